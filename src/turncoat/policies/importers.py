"""Actors from other tools' state dicts, recognised by their names and shapes."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count, takewhile
from typing import NamedTuple

import jax
import numpy as np

from turncoat import games
from turncoat.checked import checked
from turncoat.errors import TurncoatError, look_up
from turncoat.games.battle.maps import MAPS
from turncoat.games.interface import Spec
from turncoat.policies.actor import Actor
from turncoat.policies.inputs import input_size
from turncoat.policies.seats import Seats
from turncoat.policies.shapes import ActorShape, InputConvention, NetworkShape

StateDict = dict[str, np.ndarray]

SEAT_PREFIX = "agents.{}."
"""Ahead of each seat's tensors in EPyMARL's non-shared agent."""


class Layers(NamedTuple):
    """A checkpoint's network: its shape, and the names of its tensors in the order of our own."""

    shape: NetworkShape
    tensors: list[str]


class Format(NamedTuple):
    marker: str
    """A tensor that only this family has."""
    read: Callable[[StateDict], Layers]
    conventions: tuple[InputConvention, ...]
    greedy: bool
    """How such a team usually acts: Q-learners take their best action, and MAPPO samples."""


def _pair(*layers: str) -> list[str]:
    return [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]


def _gru(prefix: str, suffix: str = "") -> list[str]:
    return [f"{prefix}.{part}_{source}{suffix}" for source in ("ih", "hh") for part in ("weight", "bias")]


def pymarl_tensors(recurrent: bool) -> list[str]:
    return _pair("fc1") + (_gru("rnn") if recurrent else _pair("rnn")) + _pair("fc2")


def _pymarl(weights: StateDict) -> Layers:
    shape = {"before": [weights["fc1.bias"].size], "memory": [weights["rnn.bias_hh"].size // 3]}
    return Layers(checked(NetworkShape, shape), pymarl_tensors(recurrent=True))


def _pymarl_linear(weights: StateDict) -> Layers:
    shape = {"before": [weights["fc1.bias"].size, weights["rnn.bias"].size]}
    return Layers(checked(NetworkShape, shape), pymarl_tensors(recurrent=False))


def _on_policy(activation: str) -> Callable[[StateDict], Layers]:
    def read(weights: StateDict) -> Layers:
        def numbered(name: str) -> Iterator[int]:
            return takewhile(lambda index: name.format(index) in weights, count())

        dense = ["base.mlp.fc1", *(f"base.mlp.fc2.{index}" for index in numbered("base.mlp.fc2.{}.0.bias"))]
        cells = list(numbered("rnn.rnn.bias_hh_l{}"))
        input_norm = "base.feature_norm.weight" in weights
        tensors = _pair("base.feature_norm") if input_norm else []
        tensors += _pair(*(f"{layer}.{index}" for layer in dense for index in (0, 2)))
        tensors += [name for cell in cells for name in _gru("rnn.rnn", f"_l{cell}")]
        tensors += (_pair("rnn.norm") if cells else []) + _pair("act.action_out.linear")
        shape = {
            "before": [weights[f"{layer}.0.bias"].size for layer in dense],
            "memory": [weights[f"rnn.rnn.bias_hh_l{cell}"].size // 3 for cell in cells],
            "activation": activation,
            "input_norm": input_norm,
            "layer_norm": True,
        }
        return Layers(checked(NetworkShape, shape), tensors)

    return read


_PYMARL_INPUTS: tuple[InputConvention, ...] = ("obs+action+id", "obs+id", "obs+action", "obs")
_RARE_INPUTS = ("obs+action", "obs")
_UNUSED = re.compile(r"base\.mlp\.fc_h\.")
"""on-policy saves the template that it copies its hidden layers from."""

FORMATS = {
    "pymarl": Format("rnn.weight_ih", _pymarl, _PYMARL_INPUTS, greedy=True),
    "pymarl-linear": Format("rnn.weight", _pymarl_linear, _PYMARL_INPUTS, greedy=False),
    "on-policy": Format("act.action_out.linear.weight", _on_policy("relu"), ("on-policy",), greedy=False),
    # A state dict does not say which activation was used, so this one is only ever chosen by name.
    "on-policy-tanh": Format("act.action_out.linear.weight", _on_policy("tanh"), ("on-policy",), greedy=False),
}


def recognise(weights: StateDict) -> str:
    for name, candidate in FORMATS.items():
        if candidate.marker in weights:
            return name
    raise TurncoatError(
        f"it is not a PyMARL agent or an on-policy actor: its tensors begin {', '.join(list(weights)[:3])}"
    )


def by_seat(weights: StateDict) -> list[StateDict]:
    """The agents within one of EPyMARL's non-shared files, or else `weights` alone."""
    if not all(name.startswith("agents.") for name in weights):
        return [weights]
    prefixes = (SEAT_PREFIX.format(seat) for seat in count())
    own = ({name.removeprefix(at): t for name, t in weights.items() if name.startswith(at)} for at in prefixes)
    seats = list(takewhile(bool, own))
    if sum(map(len, seats)) != len(weights):
        raise TurncoatError("its agents are not numbered from 0 without a gap")
    return seats


def to_seats(actors: Sequence[Actor]) -> Seats:
    spec, shape = actors[0].spec, actors[0].shape
    if len(actors) != spec.agents:
        raise TurncoatError(f"it has networks for {len(actors)} seats, and {spec.name} has {spec.agents}")
    if any(actor.shape != shape for actor in actors):
        raise TurncoatError("its seats' networks differ in shape")
    return Seats(jax.tree.map(lambda *own: np.stack(own), *(actor.network for actor in actors)), shape, spec)


def to_actor(
    weights: StateDict, format_name: str, spec: Spec, label: str = "", inputs: InputConvention | None = None
) -> Actor:
    """The actor that `weights` describe. `label` is the file's name, which may say what map it is for.

    Unless `inputs` is given, it is told from the sizes.
    """
    family = look_up("format", format_name, FORMATS)
    try:
        layers = family.read(weights)
        # PyTorch keeps a linear layer as [output, input].
        tensors = [weights[name].T for name in layers.tensors]
    except KeyError as missing:
        raise TurncoatError(f"it lacks the tensor {missing} of the {format_name} format") from None
    if extra := [name for name in weights if name not in layers.tensors and not _UNUSED.match(name)]:
        raise TurncoatError(f"it has the tensor {extra[0]!r}, which the {format_name} format does not use")

    convention = inputs or _convention(family, spec, len(np.atleast_1d(tensors[0])), tensors[-1].size, label)
    actor = Actor(spec, ActorShape(inputs=convention, network=layers.shape), rng=None)
    blanks, structure = jax.tree.flatten(actor)
    for name, tensor, blank in zip(layers.tensors, tensors, blanks, strict=True):
        if tensor.shape != blank.shape:
            raise TurncoatError(f"its tensor {name!r} has shape {tensor.shape[::-1]}, not {blank.shape[::-1]}")
        if not np.isfinite(tensor).all():
            raise TurncoatError(f"its tensor {name!r} holds numbers that are not finite")
    return jax.tree.unflatten(structure, tensors)


def _convention(family: Format, spec: Spec, inputs: int, actions: int, label: str) -> InputConvention:
    """The input convention that gives these sizes in the game `spec`, unless they point to another map."""
    specs = {name: games.make(name).spec for name in MAPS} | {spec.name: spec}
    label = label if spec.name in MAPS else spec.name
    fits = {
        name: convention
        for name, other in specs.items()
        for convention in reversed(family.conventions)
        if (input_size(convention, other), other.actions) == (inputs, actions)
    }
    # Some maps' sizes coincide. Then the file's name decides, and failing that the commoner convention.
    usual = [name for name, convention in fits.items() if convention not in _RARE_INPUTS]
    likely = [label] if label in fits else usual or list(fits)
    if spec.name in likely:
        return fits[spec.name]
    expected = input_size(family.conventions[0], spec)
    found = f"it has {inputs} inputs and {actions} actions"
    if likely:
        raise TurncoatError(f"it is for {' or '.join(likely)}, not {spec.name}: {found}")
    raise TurncoatError(f"{found}, but a team for {spec.name} has {expected} and {spec.actions}")
