"""Descriptions of an actor, from which it can be rebuilt. They hold no weights and do not import JAX."""

from typing import Annotated, Literal

from pydantic import Field

from turncoat.checked import Frozen

Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]

InputConvention = Literal["obs", "obs+id", "obs+action", "obs+action+id", "on-policy"]
"""What an actor reads: its observation, then its previous action and its id, one-hot; or on-policy's order."""


class NetworkShape(Frozen):
    """Dense layers, then GRU layers, then dense layers, then a linear head."""

    before: Widths = (64, 64)
    memory: Widths = ()
    after: Widths = ()
    activation: Literal["relu", "tanh"] = "relu"
    input_norm: bool = False
    layer_norm: bool = False
    """Normalise after each dense layer's activation, and after the last GRU layer."""


class ActorShape(Frozen):
    inputs: InputConvention = "obs+action+id"
    network: NetworkShape = NetworkShape()
