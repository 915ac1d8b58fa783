"""Pursuers on a grid surround evaders that move at random. A place is a cell's number, y * x_size + x."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.games import PURSUIT
from turncoat.games.arena import Arena, Order, Pieces, Scene
from turncoat.games.interface import Outcome, Spec, View
from turncoat.games.pursuit.rules import MOVES, STAY, Rules

VERSION = 1
CHANNELS = WALLS, PURSUERS, EVADERS = range(3)


class PursuitState(NamedTuple):
    pursuers: Array
    evaders: Array
    free: Array
    """[evader]: not caught yet."""
    steps: Array


class Pursuit(Arena):
    """The reward is the pursuers' mean, and `info` each one's own. Catching every evader wins.

    The time limit is a cut-off, and as in PettingZoo it takes precedence over a last catch on the same step.
    """

    rules: Rules = eqx.field(static=True, default=Rules())

    @property
    def settings(self) -> dict[str, Any]:
        return self.rules.model_dump(mode="json")

    @property
    def spec(self) -> Spec:
        rules, channels = self.rules, len(CHANNELS)
        sizes = channels * rules.obs_range**2, channels * rules.x_size * rules.y_size
        return Spec(PURSUIT, VERSION, rules.n_pursuers, len(MOVES), *sizes, limit=rules.max_cycles)

    @property
    def family(self) -> str:
        return PURSUIT

    @property
    def sight(self) -> int:
        return (self.rules.obs_range - 1) // 2

    @property
    def on_grid(self) -> bool:
        return True

    @jax.jit
    def reset(self, key: Array) -> PursuitState:
        rules, (window_key, pursuers_key, evaders_key) = self.rules, jax.random.split(key, 3)
        y, x = np.indices((rules.y_size, rules.x_size)).reshape(2, -1)
        corner = jax.random.uniform(window_key, (2, 1)) * (1 - rules.constraint_window)
        size, place = np.array([[rules.x_size], [rules.y_size]]), np.stack([x, y])
        outside = (place < jnp.floor(size * corner)) | (place >= jnp.floor(size * (corner + rules.constraint_window)))
        worth = -2.0 * outside.any(0) - 8 * rules.obstacle().ravel()

        def spread(key: Array, count: int) -> Array:
            """In a random order of cells, each takes the first that is not beside another of its kind."""
            luck = jax.random.uniform(key, worth.shape)

            def one(crowded: Array, _: None) -> tuple[Array, Array]:
                cell = (worth + luck - crowded).argmax()
                return crowded | (jnp.abs(x - cell % rules.x_size) + jnp.abs(y - cell // rules.x_size) <= 1), cell

            return jax.lax.scan(one, jnp.zeros(worth.shape, bool), length=count)[1]

        pursuers, evaders = spread(pursuers_key, rules.n_pursuers), spread(evaders_key, rules.n_evaders)
        return PursuitState(pursuers, evaders, jnp.ones(rules.n_evaders, bool), jnp.zeros((), jnp.int32))

    @jax.jit
    def observe(self, state: PursuitState) -> View:
        rules, near = self.rules, self.sight
        far, channels = rules.obs_range - 1 - near, len(CHANNELS)
        walls = np.pad(rules.obstacle(), (near, far), constant_values=True)
        empty = np.pad(walls[..., None].astype(np.float32), ((0, 0), (0, 0), (0, channels - 1)))
        x, y = self._places(jnp.concatenate([state.pursuers, state.evaders]))
        kind = np.repeat([PURSUERS, EVADERS], [rules.n_pursuers, rules.n_evaders])
        present = jnp.concatenate([jnp.ones(rules.n_pursuers), state.free])
        entries = ((y + near) * walls.shape[1] + x + near) * channels + kind
        grid = jnp.asarray(empty.ravel()).at[entries].add(present, mode="promise_in_bounds").reshape(len(walls), -1)

        def around(x: Array, y: Array) -> Array:
            return jax.lax.dynamic_slice(grid, (y, x * channels), (rules.obs_range, rules.obs_range * channels))

        obs = jax.vmap(around)(x[: rules.n_pursuers], y[: rules.n_pursuers]).reshape(rules.n_pursuers, -1)
        if far > near:
            # With an even range, PettingZoo shows the last row and column as wall.
            edge = (np.indices((rules.obs_range,) * 2) > 2 * near).any(0).repeat(channels)
            obs = jnp.where(edge, np.arange(len(edge)) % channels == WALLS, obs)
        whole = grid[near : near + rules.y_size, near * channels : (near + rules.x_size) * channels]
        return View(obs, jnp.ones((rules.n_pursuers, len(MOVES)), bool), jnp.ones(len(obs), bool), whole.ravel())

    @jax.jit
    def step(self, state: PursuitState, actions: Array, key: Array) -> tuple[PursuitState, Outcome]:
        return self.advance(state, actions, self._flight(key))

    @jax.jit
    def steer(self, state: PursuitState, actions: Array, key: Array, order: Order) -> tuple[PursuitState, Outcome]:
        ordered = ((order.east == MOVES[:, 0]) & (order.north == MOVES[:, 1])).argmax()
        steered = order.opponent == np.arange(self.rules.n_evaders)
        return self.advance(state, actions, jnp.where(steered, ordered, self._flight(key)))

    @jax.jit
    def advance(self, state: PursuitState, actions: Array, flight: Array) -> tuple[PursuitState, Outcome]:
        """One step, in which the evaders take the actions `flight`. An action that does not exist is a stay."""
        rules, destinations = self.rules, jnp.asarray(self.rules.destinations())
        actions = jnp.asarray(actions, jnp.int32)
        pursuers = destinations[state.pursuers, jnp.where((actions >= 0) & (actions < STAY), actions, STAY)]
        caught, catchers = self._catches(pursuers, state)
        # Pursuers move in turn, and all are paid for their touches after each one's move.
        turn = jnp.arange(rules.n_pursuers, dtype=np.float32) / rules.n_pursuers
        evaders_on = self._count(state.evaders, state.free)
        touches = turn * self._touches(state.pursuers, evaders_on) + (1 - turn) * self._touches(pursuers, evaders_on)
        earned = rules.tag_reward * touches + rules.catch_reward * catchers + rules.urgency_reward
        moved = PursuitState(pursuers, destinations[state.evaders, flight], state.free & ~caught, state.steps + 1)

        over = (state.steps >= rules.max_cycles) | ~state.free.any()
        after = jax.tree.map(lambda old, new: jnp.where(over, old, new), state, moved)
        earned, truncated = jnp.where(over, 0, earned), after.steps >= rules.max_cycles
        won = ~after.free.any() & ~truncated
        return after, Outcome(earned.mean(), won, truncated, won, -earned.mean(), info=earned)

    def rewards(self, outcome: Outcome) -> Array:
        """[agent]: what PettingZoo pays each pursuer."""
        return jnp.full_like(outcome.info, outcome.reward) if self.rules.shared_reward else outcome.info

    def scene(self, state: PursuitState, agent: int) -> Scene:
        (x, y), (agent_x, agent_y) = self._places(state.evaders), self._places(state.pursuers[agent])
        visible = state.free & (jnp.maximum(jnp.abs(x - agent_x), jnp.abs(y - agent_y)) <= self.sight)
        x, y, agent_x, agent_y = (place.astype(jnp.float32) for place in (x, y, agent_x, agent_y))
        return Scene(x, y, state.free, visible, jnp.ones(len(x)), agent_x, agent_y, jnp.ones((), bool))

    def pieces(self, state: PursuitState) -> Pieces:
        x, y = self._places(jnp.concatenate([state.pursuers, state.evaders]))
        return Pieces(1.0 * x, 1.0 * y, jnp.concatenate([jnp.ones(len(state.pursuers)), state.free]))

    def showing(self, state: PursuitState, agent: int, opponent: Array, dx: Array, dy: Array) -> View:
        view, scene = self.observe(state), self.scene(state, agent)
        up, across, channel = np.indices((self.rules.obs_range,) * 2 + (len(CHANNELS),)).reshape(3, -1)

        def at(dx: Array, dy: Array) -> Array:
            return 1.0 * ((across - self.sight == dx) & (up - self.sight == dy) & (channel == EVADERS))

        really = scene.visible[opponent] * at(scene.x[opponent] - scene.agent_x, scene.y[opponent] - scene.agent_y)
        edited = (np.arange(len(view.obs)) == agent)[:, None] & (opponent >= 0)
        return view._replace(obs=view.obs + jnp.where(edited, at(dx, dy) - really, 0))

    def _places(self, cells: Array) -> tuple[Array, Array]:
        return cells % self.rules.x_size, cells // self.rules.x_size

    def _flight(self, key: Array) -> Array:
        if self.rules.freeze_evaders:
            return jnp.full(self.rules.n_evaders, STAY)
        return (jax.random.uniform(key, (self.rules.n_evaders,)) * len(MOVES)).astype(jnp.int32)

    def _count(self, cells: Array, counted: Array) -> Array:
        """[cell], with a spare entry for the cell -1."""
        return jnp.zeros(self.rules.x_size * self.rules.y_size + 1).at[cells].add(counted)

    def _touches(self, pursuers: Array, evaders_on: Array) -> Array:
        return evaders_on[jnp.asarray(self.rules.neighbours()[0][:, :STAY])[pursuers]].sum(-1)

    def _catches(self, pursuers: Array, state: PursuitState) -> tuple[Array, Array]:
        """Who is caught [evader], and who caught anyone [pursuer]."""
        pursuers_on = self._count(pursuers, jnp.ones(len(pursuers)))
        if not self.rules.surround:
            caught = state.free & (pursuers_on[state.evaders] >= self.rules.n_catch)
            return caught, self._count(state.evaders, caught)[pursuers] > 0
        ways = jnp.asarray(self.rules.ways_out())[state.evaders]
        caught = state.free & ((pursuers_on[ways] > 0) | (ways < 0)).all(-1)
        return caught, self._count(ways, caught[:, None])[pursuers] > 0
