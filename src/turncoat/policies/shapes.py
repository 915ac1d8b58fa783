"""Descriptions of an actor, from which it can be rebuilt. They hold no weights and do not import JAX."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from turncoat.checked import Frozen

_MOST_PARAMETERS = 250_000_000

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

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        links = list(pairwise((0, *self.before, *self.memory, *self.after)))
        cells = links[len(self.before) :][: len(self.memory)]
        if sum(a * b for a, b in links) + sum(2 * a * b + 3 * b * b for a, b in cells) > _MOST_PARAMETERS:
            raise ValueError(f"its hidden layers may have {_MOST_PARAMETERS:,} parameters at most")
        return self


class ActorShape(Frozen):
    inputs: InputConvention = "obs+action+id"
    network: NetworkShape = NetworkShape()
