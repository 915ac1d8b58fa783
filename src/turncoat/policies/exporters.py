"""Networks as state dicts of PyMARL's and EPyMARL's agent: two hidden layers of one width, the second a GRU or not."""

import numpy as np

from turncoat.policies.importers import SEAT_PREFIX, StateDict, pymarl_tensors
from turncoat.policies.networks import Linear, Network
from turncoat.policies.shapes import ActorShape

Affine = tuple[np.ndarray, np.ndarray]
"""A weight [input, output] and its bias."""

_GATES = 3


def misfit(shape: ActorShape) -> str | None:
    """What keeps such an actor from being written exactly, if anything."""
    network = shape.network
    if shape.inputs == "on-policy":
        return "it reads on-policy's inputs"
    if network.input_norm or network.layer_norm:
        return "its network normalises its layers"
    if network.activation != "relu":
        return f"its network uses {network.activation}"
    if network.memory:
        fits = len(network.before) <= 1 and len(network.memory) == 1 and not network.after
    else:
        fits = len(network.before + network.after) <= 2
    return None if fits else "its network has layers that PyMARL's agent lacks"


def to_state_dict(network: Network) -> StateDict:
    """The same function, for a network with no `misfit`. Missing layers pass on their input; added units stay 0."""
    layers = [_affine(layer.linear) for layer in (*network.before, *network.after)]
    recurrent = [_affine(part) for cell in network.cells for part in (cell.from_input, cell.from_memory)]
    rest = [*recurrent, _affine(network.head)]
    if not layers:
        # x = relu(x) - relu(-x)
        (weight, bias), *later = rest
        both_signs = np.hstack([np.eye(len(weight)), -np.eye(len(weight))])
        layers, rest = [(both_signs, np.zeros(2 * len(weight)))], [(np.vstack([weight, -weight]), bias), *later]
    if not recurrent and len(layers) == 1:
        size = len(layers[0][1])
        layers.append((np.eye(size), np.zeros(size)))

    first, *middle, head = layers + rest
    width = max(len(first[1]), len(head[0]))
    widened = [
        _widened(first, len(first[0]), width),
        *(_widened(layer, width, width, _GATES if recurrent else 1) for layer in middle),
        _widened(head, width, len(head[1])),
    ]
    tensors = [np.ascontiguousarray(part.T, np.float32) for layer in widened for part in layer]
    return dict(zip(pymarl_tensors(bool(recurrent)), tensors, strict=True))


def non_shared(seats: list[StateDict]) -> StateDict:
    return {SEAT_PREFIX.format(seat) + name: t for seat, own in enumerate(seats) for name, t in own.items()}


def _affine(linear: Linear) -> Affine:
    return np.asarray(linear.weight), np.asarray(linear.bias)


def _widened(layer: Affine, inputs: int, outputs: int, gates: int = 1) -> Affine:
    """Padded with zeros, each gate's block on its own."""
    weight, bias = layer[0].reshape(len(layer[0]), gates, -1), layer[1].reshape(gates, -1)
    added = (0, outputs - bias.shape[-1])
    weight = np.pad(weight, [(0, inputs - len(weight)), (0, 0), added])
    return weight.reshape(inputs, -1), np.pad(bias, [(0, 0), added]).ravel()
