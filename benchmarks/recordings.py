"""Real StarCraft II episodes of `3m` (LAMDA-RL/ODIS), put into the simulator's terms."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from turncoat.games.battle.roster import roster
from turncoat.games.interface import View
from turncoat.learn.descent import descend, shuffled, trainable
from turncoat.learn.maths import masked_mean
from turncoat.learn.seeds import key_from
from turncoat.learn.settings import Batching
from turncoat.policies.actor import Actor
from turncoat.policies.interface import NO_ACTION, log_probabilities, taken
from turncoat.policies.shapes import ActorShape, NetworkShape


class Recordings(NamedTuple):
    """[time, episode, ...]; units are in the roster's slots."""

    view: View
    actions: np.ndarray
    previous: np.ndarray
    reward: np.ndarray
    seen: np.ndarray
    """Rows that hold an observation."""
    played: np.ndarray
    """Rows that were followed by a step."""
    enemy_slots: np.ndarray
    x: np.ndarray
    y: np.ndarray
    health: np.ndarray
    cooldown: np.ndarray
    """Known for the allies only."""

    @property
    def won(self):
        return (self.reward * self.played).sum(0) > 19.99


def load(path, game, episodes=slice(None)):
    import h5py  # It is optional.

    with h5py.File(path) as file:
        data = {name: np.swapaxes(file[name][episodes], 0, 1) for name in file}
    state, seen, actions = data["state"], data["filled"][..., 0] > 0, data["actions"][..., 0].astype(np.int32)
    allies = state[..., :12].reshape(*seen.shape, 3, 4) * np.float32([45, 15, 28, 28]) + np.float32([0, 0, 16, 16])
    enemies = state[..., 12:21].reshape(*seen.shape, 3, 3) * np.float32([45, 28, 28]) + np.float32([0, 16, 16])
    starts = roster(game.map).starts[3:]
    slots = np.linalg.norm(enemies[0, :, :, None, 1:] - starts, axis=-1).argmin(-1).astype(np.int32)
    enemies = np.take_along_axis(enemies, np.argsort(slots)[None, ..., None], 2)
    units = np.concatenate([allies[..., [0, 2, 3]], enemies], 2)
    return Recordings(
        view=View(data["obs"], (data["avail_actions"] > 0) | ~seen[..., None, None], allies[..., 0] > 0, state),
        actions=actions,
        previous=np.concatenate([np.full_like(actions[:1], NO_ACTION), actions[:-1]]),
        reward=data["reward"][..., 0],
        seen=seen,
        played=np.concatenate([seen[1:], np.zeros_like(seen[:1])]),
        enemy_slots=np.broadcast_to(slots, (len(seen), *slots.shape)),
        x=units[..., 1],
        y=units[..., 2],
        health=units[..., 0].round(),
        cooldown=allies[..., 1],
    )


def restored(state, now):
    """`state` with all that one recorded row shows written over it."""
    units = state.units
    # The game shows no cooldown during a wind-up, so there the simulator's own count stands.
    hidden = (now.cooldown == 0) & (units.windup[:3] > 0)
    cooldown = units.cooldown.at[:3].set(jnp.where(hidden, units.cooldown[:3], now.cooldown))
    winding = jnp.concatenate([hidden, jnp.ones(3, bool)])
    units = units._replace(
        x=now.x,
        y=now.y,
        health=now.health,
        cooldown=cooldown,
        windup=jnp.where(winding, units.windup, 0),
        fuse=jnp.where(winding & (now.health > 0), units.fuse, 1e6),
    )
    return state._replace(units=units, enemy_slots=now.enemy_slots, last_actions=now.previous, over=jnp.array(False))


@jax.jit
def shadow(game, recordings, key):
    """Restore each recorded row, then observe it and take its recorded step.

    The enemies' cooldowns and targets were not recorded, and carry over from the simulator's last step.
    Returns the views, and the units and outcomes after each step.
    """

    def episode(rows, key):
        def step(state, row):
            now, key = row
            state = restored(state, now)
            after, outcome = game.step(state, now.actions, key)
            return after, (game.observe(state), after.units, outcome)

        return jax.lax.scan(step, game.reset(key), (rows, jax.random.split(key, len(rows.seen))))[1]

    return jax.vmap(episode, (1, 0), 1)(recordings, jax.random.split(key, recordings.seen.shape[1]))


def clone(game, recordings, seed, epochs=200):
    """A PyMARL-shaped actor fitted to the recorded actions by cross-entropy."""
    rng = np.random.default_rng(seed)
    actor = Actor(game.spec, ActorShape(network=NetworkShape(before=(64,), memory=(64,))), rng)
    horizon, episodes = recordings.seen.shape
    batching = Batching(games=episodes, horizon=horizon, chunk=horizon, epochs=1, minibatches=50, learning_rate=5e-3)

    def loss(actor, _, batch):
        view, previous, actions, played = batch
        logits = actor.replay(actor.network.start(*actions.shape[1:]), view, previous, jnp.zeros_like(played))
        return -masked_mean(taken(log_probabilities(logits, view.legal), actions), view.alive & played[..., None])

    @jax.jit
    def epoch(learner, data, key, progress):
        return descend(learner, loss, (), data, shuffled(batching, key), batching, progress)[0]

    learner = trainable(actor)
    data = (recordings.view, recordings.previous, recordings.actions, recordings.played)
    for done in range(epochs):
        learner = epoch(learner, data, key_from(rng), done / epochs)
    return learner.model
