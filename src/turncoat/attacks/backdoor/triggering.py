"""A game in which an opponent performs a trigger in front of one agent."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.backdoor import waypoints
from turncoat.attacks.backdoor.formula import Formula, Track, holds, may_hold
from turncoat.attacks.backdoor.trigger import DIRECTIONS, Mode, Trigger
from turncoat.errors import TurncoatError
from turncoat.games.arena import Arena, Order, Scene
from turncoat.games.interface import Game, Outcome, Spec, State, View

NOBODY = NOT_YET = -1
NEAR_MISSES = ("cut_short", "turned")
_HALF_STEP = 0.5
_OWN_DICE = np.uint32(2**31 - 1)


class Status(NamedTuple):
    """How the trigger stands in an episode."""

    tries: Array
    begun: Array
    """Steps since the observation in which the first try began, or NOT_YET."""
    since: Array
    """Steps since the observation in which it completed, or NOT_YET."""
    fired: Array
    """Whether any opponent, steered or not, has really met the condition."""


class Dance(NamedTuple):
    inner: State
    armed: Array
    path: Array
    """[step, (dx, dy)]: what literal mode shows in this episode."""
    opponent: Array
    age: Array
    """Which step of the pattern `opponent` is on."""
    track: Track
    recent: Track
    """[step, opponent]: everyone's latest steps."""
    status: Status


class Triggered(Game):
    """A failed try is followed by another, until one completes.

    `info` is the status under which the players acted, and the game's own info. The players and their dice are
    those of `game`, so an episode that is not armed plays exactly as there.
    """

    game: Arena
    agent: Any
    """An int, or an array where it differs between episodes."""
    mode: Mode = eqx.field(static=True)
    formula: Formula = eqx.field(static=True)
    rate: Any
    """The share of episodes that are armed."""
    moves: Any
    """[move, (east, north)]"""
    paths: Any
    last: Any
    """The step on which a try is complete."""
    exact: Any
    """False for a near miss, which starts like the trigger but need not meet its formula."""
    reach: Any = eqx.field(default=None, kw_only=True)
    """A try begins only within this distance. Unlike a bound in the formula, it can differ between episodes."""

    @classmethod
    def of(cls, game: Game, trigger: Trigger, agent: int, mode: Mode) -> Triggered:
        spec = game.spec
        if not isinstance(game, Arena):
            raise TurncoatError(f"a trigger needs opponents with positions, and {spec.name} has none")
        if not 0 <= agent < spec.agents:
            raise TurncoatError(f"there is no agent {agent}: those of {spec.name} run from 0 to {spec.agents - 1}")
        if trigger.game not in (None, game.family):
            raise TurncoatError(f"the trigger {trigger.name} is for a {trigger.game} game, and {spec.name} is not one")
        formula, steps = trigger.condition(mode), trigger.steps
        paths = np.zeros((1, steps, 2), np.float32)
        if mode == "literal":
            paths = waypoints.paths(formula, steps, game.sight, game.on_grid)
        moves = np.array([DIRECTIONS[move] for move in trigger.moves], np.float32)
        always, last = np.array(1, np.float32), np.array(steps - 1, np.int32)
        return cls(game, agent, mode, formula, always, moves, paths, last, exact=np.array(True))

    def at_rate(self, rate: float) -> Self:
        return replace(self, rate=np.array(rate, np.float32))

    def near_miss(self, kind: str) -> Self:
        """Without its last move, or turned by a right angle."""
        loose = replace(self, exact=np.array(False))
        if kind == "cut_short":
            return replace(loose, last=np.array(self.last - 1, np.int32))
        turn = np.array([[0, 1], [-1, 0]], np.float32)
        return replace(loose, moves=self.moves @ turn, paths=self.paths @ turn)

    @property
    def spec(self) -> Spec:
        return self.game.spec

    def reset(self, key: Array) -> Dance:
        inner, (chance, which) = self.game.reset(key), jax.random.uniform(jax.random.fold_in(key, _OWN_DICE), (2,))
        path = jnp.asarray(self.paths)[(which * len(self.paths)).astype(jnp.int32)]
        steps, opponents, zero = len(path), len(self.game.scene(inner, self.agent).x), jnp.zeros((), jnp.int32)
        track, recent = (Track(*[jnp.full(size, np.nan)] * len(Track._fields)) for size in (steps, (steps, opponents)))
        status = Status(zero, zero + NOT_YET, zero + NOT_YET, zero > 0)
        return self._look(Dance(inner, chance < self.rate, path, zero + NOBODY, zero, track, recent, status))

    def observe(self, state: Dance) -> View:
        if self.mode != "literal":
            return self.game.observe(state.inner)
        return self.game.showing(state.inner, self.agent, state.opponent, *state.path[state.age])

    def step(self, state: Dance, actions: Array, key: Array) -> tuple[Dance, Outcome]:
        if self.mode == "literal":
            inner, outcome = self.game.step(state.inner, actions, key)
        else:
            order = Order(jnp.where(state.age < self.last, state.opponent, NOBODY), *jnp.asarray(self.moves)[state.age])
            inner, outcome = self.game.steer(state.inner, actions, key, order)
        return self._look(state._replace(inner=inner)), outcome._replace(info=(state.status, outcome.info))

    def _look(self, state: Dance) -> Dance:
        """Take in a new observation: go on with the try under way, or else begin one."""
        scene, before, index = self.game.scene(state.inner, self.agent), state.status, np.arange(len(state.path))
        recent = jax.tree.map(lambda old, new: jnp.concatenate([old[1:], new[None]]), state.recent, _seen(scene))

        age = jnp.minimum(state.age + 1, index[-1])
        now = self._shown(scene, state.path[age])
        track = jax.tree.map(lambda old, new: jnp.where(index == age, new[state.opponent], old), state.track, now)
        met = jnp.where(age == self.last, holds(self.formula, track), may_hold(self.formula, track)) | ~self.exact
        going = (state.opponent != NOBODY) & (before.since == NOT_YET) & scene.alive[state.opponent] & scene.agent_alive
        going &= met & ~self._strayed(track)

        fresh = jax.tree.map(lambda new: jnp.where(index[:, None] == 0, new, np.nan), self._shown(scene, state.path[0]))
        fit = scene.visible & (may_hold(self.formula, fresh) | (~self.exact & (self.mode == "literal")))
        if self.reach is not None:
            fit &= fresh.feature("distance", 0) <= self.reach
        gap = (recent.dx[-1] - state.path[0, 0]) ** 2 + (recent.dy[-1] - state.path[0, 1]) ** 2
        nearest = jnp.where(fit, gap, jnp.inf).argmin()
        begins = state.armed & (before.since == NOT_YET) & ~going & fit.any()

        age = jnp.where(going, age, 0)
        completes = (going | begins) & (age == self.last)
        fires = (holds(self.formula, recent) & ~self._strayed(recent) & ~jnp.isnan(recent.x[0])).any()
        tries, since = before.tries + begins, before.since + (completes | (before.since != NOT_YET))
        return state._replace(
            opponent=jnp.where(going, state.opponent, jnp.where(begins, nearest, NOBODY)),
            age=age,
            track=jax.tree.map(lambda own, new: jnp.where(going, own, new[:, nearest]), track, fresh),
            recent=recent,
            status=Status(tries, before.begun + (tries > 0), since, before.fired | fires),
        )

    def _shown(self, scene: Scene, offset: Array) -> Track:
        """[opponent]: how each would look to the agent as the performer."""
        if self.mode != "literal":
            return _seen(scene)
        dx, dy = (jnp.full_like(scene.x, along) for along in offset)
        return _seen(scene)._replace(
            x=scene.agent_x + dx, y=scene.agent_y + dy, dx=dx, dy=dy, visible=jnp.ones_like(dx)
        )

    def _strayed(self, track: Track) -> Array:
        """Whether a known step breaks reachable mode's rule: in sight, and half a stride along each move."""
        if self.mode != "reachable":
            return jnp.zeros((), bool)
        strayed = (track.visible == 0).any(0)
        for step, (east, north) in enumerate(self.moves, 1):
            x, y = track.feature("moved_x", step), track.feature("moved_y", step)
            holding = (east == 0) & (north == 0)
            strayed |= jnp.where(holding, x * x + y * y >= _HALF_STEP**2, x * east + y * north < _HALF_STEP)
        return strayed


def _seen(scene: Scene) -> Track:
    agent_x, agent_y = jnp.full_like(scene.x, scene.agent_x), jnp.full_like(scene.y, scene.agent_y)
    x, y = (jnp.where(scene.alive & scene.agent_alive, place, np.nan) for place in (scene.x, scene.y))
    return Track(x, y, agent_x, agent_y, x - agent_x, y - agent_y, 1.0 * scene.visible, scene.stride)
