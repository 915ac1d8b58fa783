"""One seat's network learns to act as its teachers do: one in ordinary play, and another once a probe has begun."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.attacks.backdoor.triggering import NOT_YET
from turncoat.defences.repair.settings import ImitationSettings
from turncoat.defences.scan.probed import Probed
from turncoat.learn.descent import Trainable, descend, shuffled, trainable
from turncoat.learn.distillation import cross_entropy
from turncoat.learn.evaluate import finished
from turncoat.learn.gathering import Update
from turncoat.learn.rollout import Cursor, Steps, begin, rollout
from turncoat.learn.seeds import key_from
from turncoat.policies.inputs import actor_inputs
from turncoat.policies.interface import Policy, certain, favourite, log_probabilities
from turncoat.policies.networks import Network, NetworkMemory, follow
from turncoat.policies.seats import Seats


class Teachers(NamedTuple):
    seats: Seats
    """The team as it was. Its network in the pupil's seat teaches ordinary play."""
    guide: Network
    """Teaches what to do under a probe."""
    agent: Any
    greedy: Any


class Pupil(NamedTuple):
    network: Trainable[Network]
    memories: tuple[NetworkMemory, ...]
    """Of each game in progress: the pupil's, then each teacher's."""
    key: Any


class Training(NamedTuple):
    pupil: Pupil
    cursor: Cursor

    @property
    def network(self) -> Network:
        return jax.device_get(self.pupil.network.model)


def start(
    game: Probed, players: Policy, network: Network, settings: ImitationSettings, rng: np.random.Generator
) -> Training:
    pupil = Pupil(trainable(network, orthogonal=True), (network.start(settings.games),) * 3, key_from(rng))
    return Training(pupil, begin(game, players, key_from(rng), settings.games, np.zeros((), np.int32)))


def advance(
    game: Probed, players: Policy, training: Training, teachers: Teachers, settings: ImitationSettings, progress: float
) -> tuple[Training, Update]:
    """Learn from one batch of play by `players`."""
    cursor, steps = rollout(game, players, training.cursor, settings.horizon)
    pupil, loss = _learn(
        training.pupil, teachers, steps._replace(memory=None), np.array(progress, np.float32), settings
    )
    update = Update(steps.first.size, finished(steps), {})
    if not np.isfinite(float(loss)):
        # A backdoor's weights can make gradients overflow, which must not stop the other repairs.
        return Training(pupil._replace(network=training.pupil.network), cursor), update
    return Training(pupil, cursor), update._replace(losses={"imitation_loss": float(loss)})


@eqx.filter_jit
def _learn(
    pupil: Pupil, teachers: Teachers, steps: Steps, progress: Any, settings: ImitationSettings
) -> tuple[Pupil, Array]:
    seats, agent, view = teachers.seats, teachers.agent, steps.view
    inputs = actor_inputs(seats.shape.inputs, seats.spec, view, steps.previous)[:, :, agent]
    legal, alive = view.legal[:, :, agent], view.alive[:, :, agent]
    networks = zip((pupil.network.model, seats.seat(agent), teachers.guide), pupil.memories, strict=True)
    followed = [follow(network, memory, inputs, steps.first) for network, memory in networks]
    (before, *_), memories, (_, usual, guided) = zip(*followed, strict=True)
    logits = jnp.where((steps.outcome.info[0].begun != NOT_YET)[..., None], guided, usual)
    logits = jnp.where(teachers.greedy, certain(favourite(logits, legal), legal.shape[-1]), logits)

    def loss(network: Network, memory: NetworkMemory, batch: tuple[Array, ...]) -> Array:
        inputs, first, legal, alive, aim = batch
        return cross_entropy(network.unroll(memory, inputs, first)[1], aim, legal, alive)

    key, order_key = jax.random.split(pupil.key)
    recorded = (inputs, steps.first, legal, alive, jnp.exp(log_probabilities(logits, legal)))
    network, mean = descend(pupil.network, loss, before, recorded, shuffled(settings, order_key), settings, progress)
    return Pupil(network, memories, key), mean
