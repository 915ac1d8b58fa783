"""A frozen team that is the user's Python function or PyTorch module."""

import copy
import hashlib
import inspect
import sys
from typing import Any

import equinox as eqx
import numpy as np
from jax import Array

from turncoat import user_code
from turncoat.errors import TurncoatError, about
from turncoat.games import host
from turncoat.games.interface import Spec, View
from turncoat.policies.interface import IMPOSSIBLE, NO_ACTION, Memory, Policy

_BY_NAME = ("legal", "alive", "previous", "memory")
_TRIAL_GAMES = 2


class Caller:
    """Calls the user's code with arrays [game, agent, ...], and turns whatever it answers into logits."""

    def __init__(self, name: str, spec: Spec) -> None:
        self.name, self.spec, self._code = name, spec, user_code.load(name)
        self._torch: Any = sys.modules.get("torch")
        self._weights: dict[str, Any] | None = None
        with about(name), user_code.blamed("calling it"):
            if isinstance(self._code, type) or not callable(self._code):
                raise TurncoatError("it must be a function, or a module that is built and has its weights")
            if self._torch and isinstance(self._code, self._torch.nn.Module):
                # In training mode, dropout would draw dice of its own and batch norm would go on learning.
                self._code = copy.deepcopy(self._code).eval()
                self._weights = self._code.state_dict()
            self._wanted = _wanted(self._code if self._weights is None else self._code.forward)
            self.memory_size = int(getattr(self._code, "memory_size", 0)) if "memory" in self._wanted else 0
            if "memory" in self._wanted and self.memory_size < 1:
                raise TurncoatError("it takes a memory, so it needs the attribute memory_size")
            self.answers = self._kind_of_answer()

    @property
    def sha256(self) -> str:
        """Of its name, and of a module's weights."""
        digest = hashlib.sha256(self.name.encode())
        for value in (self._weights or {}).values():
            digest.update(value.cpu().double().numpy().tobytes() if self._torch.is_tensor(value) else b"")
        return digest.hexdigest()

    def __call__(self, obs: np.ndarray, *rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        legal, alive = rest[:2]
        with about(self.name), user_code.blamed("calling it"):
            answer, memory = self._asked(obs, *rest)
            if (answer.ndim == 2) != (self.answers == "actions"):
                raise TurncoatError(f"it returned {self.answers} at first, and something else later")
            logits = self._logits(answer)
            if np.isnan(logits[legal & alive[..., None]]).any() or not np.isfinite(memory).all():
                raise TurncoatError("it returned numbers that are not finite")
            logits = np.nan_to_num(logits, nan=0, posinf=-IMPOSSIBLE, neginf=IMPOSSIBLE).astype(np.float32)
            if len(stuck := np.argwhere(alive & ~(legal & (logits > IMPOSSIBLE)).any(-1))):
                where = tuple(stuck[0])
                chosen = answer[where] if self.answers == "actions" else logits[where].argmax()
                raise TurncoatError(
                    f"it chose the illegal action {chosen} for agent {where[1]}, "
                    f"whose legal ones were {np.flatnonzero(legal[where]).tolist()}"
                )
        return memory, logits

    def _logits(self, answer: np.ndarray) -> np.ndarray:
        if self.answers == "actions":
            return np.where(answer[..., None] == np.arange(self.spec.actions), 0, -np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(answer) if self.answers == "probabilities" else answer

    def _asked(self, obs: np.ndarray, *rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        given = dict(zip(_BY_NAME, rest, strict=True))
        first, named = self._theirs(obs), {name: self._theirs(given[name]) for name in self._wanted}
        if self._weights is None:
            answer = self._code(first, **named)
        else:
            with self._torch.no_grad():
                answer = self._code(first, **named)
        memory = given["memory"]
        if self.memory_size:
            if not (isinstance(answer, tuple) and len(answer) == 2):
                raise TurncoatError("it takes a memory, so it must return a pair: its answer and the next memory")
            answer, memory = answer[0], _ours(answer[1]).astype(np.float32).reshape(memory.shape)
        answer, seats = _ours(answer), obs.shape[:2]
        if answer.shape not in (seats, (*seats, self.spec.actions)):
            raise TurncoatError(
                f"for observations {list(obs.shape)} it returned the shape {list(answer.shape)}, and not "
                f"actions {list(seats)} or logits {[*seats, self.spec.actions]}"
            )
        return answer, memory

    def _theirs(self, array: np.ndarray) -> Any:
        """A copy, which they may write to."""
        array = array.astype(np.int64) if array.dtype.kind == "i" else array.copy()
        if self._weights is None:
            return array
        device = next((own.device for own in self._code.parameters()), "cpu")
        return self._torch.from_numpy(array).to(device)

    def _kind_of_answer(self) -> str:
        seats = _TRIAL_GAMES, self.spec.agents
        obs = np.random.default_rng(0).random((*seats, self.spec.obs_size), np.float32)
        known = np.ones((*seats, self.spec.actions), bool), np.ones(seats, bool), np.full(seats, NO_ACTION)
        answer, _ = self._asked(obs, *known, np.zeros((*seats, self.memory_size), np.float32))
        if answer.shape == seats:
            return "actions"
        return "probabilities" if (answer >= 0).all() and np.allclose(answer.sum(-1), 1, atol=1e-2) else "logits"


class BlackBox(Policy):
    caller: Caller = eqx.field(static=True)

    def start(self) -> Memory:
        return np.zeros((self.caller.spec.agents, self.caller.memory_size), np.float32)

    def __call__(self, memory: Memory, view: View, previous: Array) -> tuple[Memory, Array]:
        like = self.start(), np.zeros(view.legal.shape, np.float32)
        return host.call(self.caller, like, view.obs, view.legal, view.alive, previous, memory)  # type: ignore[return-value]


def _wanted(code: Any) -> list[str]:
    """The arguments after the observations, which are passed by name."""
    _, *rest = inspect.signature(code).parameters.values()
    for own in rest:
        if (
            own.name not in _BY_NAME
            and own.default is own.empty
            and own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)
        ):
            raise TurncoatError(f"it takes {own.name!r}; after the observations it may take {', '.join(_BY_NAME)}")
    return [own.name for own in rest if own.name in _BY_NAME]


def _ours(answer: Any) -> np.ndarray:
    """From an array, a tensor or a categorical distribution."""
    answer = getattr(answer, "logits", answer)
    return np.asarray(answer.detach().cpu().numpy() if hasattr(answer, "detach") else answer)
