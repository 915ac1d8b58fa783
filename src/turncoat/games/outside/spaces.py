"""One agent's Gymnasium spaces, as a row of numbers and a list of choices."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from turncoat.errors import TurncoatError
from turncoat.games.outside.source import MOST_ACTIONS, not_discrete

_MASK = "action_mask"


class Seat:
    def __init__(self, name: Any, observations: spaces.Space, actions: spaces.Space) -> None:
        self.name, self.choices = name, _choices(actions)
        self._masked = isinstance(observations, spaces.Dict) and _MASK in observations.spaces
        if isinstance(observations, spaces.Dict) and self._masked:
            observations = spaces.Dict({key: own for key, own in observations.items() if key != _MASK})
        if not observations.is_np_flattenable:
            raise TurncoatError(f"the observation of {name} has a changing shape ({type(observations).__name__})")
        self._space, self._is_box = observations, isinstance(observations, spaces.Box)
        self.size = spaces.flatdim(observations)

    def read(self, observation: Any, mask: Any) -> tuple[np.ndarray, Any]:
        """The features, and the mask: the observation's own, or else `mask`, which may be None."""
        features = np.asarray(observation).ravel() if self._is_box else spaces.flatten(self._space, observation)
        if len(features) != self.size:
            raise TurncoatError(
                f"the observation of {self.name} has {len(features)} numbers, "
                f"but its space has {self.size}; an observation cannot change its shape"
            )
        mask = observation[_MASK] if self._masked else mask
        if mask is not None and len(mask) != len(self.choices):
            raise TurncoatError(f"{self.name} has {len(self.choices)} actions, but a mask of {len(mask)}")
        return features, mask


def _choices(space: spaces.Space) -> Sequence[Any]:
    """What the game is sent for each of our action numbers."""
    if isinstance(space, spaces.Discrete):
        return range(int(space.start), int(space.start + space.n))
    if isinstance(space, spaces.MultiDiscrete):
        if (count := math.prod(map(int, space.nvec.flat))) > MOST_ACTIONS:
            raise TurncoatError(f"an agent's choices combine into {count:,} actions, and {MOST_ACTIONS:,} is the most")
        combinations = product(*map(range, space.nvec.flat))
        return [space.start + np.array(own, space.dtype).reshape(space.shape) for own in combinations]
    raise not_discrete(space)
