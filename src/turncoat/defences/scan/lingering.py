"""Whether a probe stays on an agent's mind.

An honest agent that is shown ordinary play again soon acts as if it had seen nothing else. A backdoored one must
remember its trigger for as long as the attack lasts. That shows within a few steps, and needs no more simulation.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from turncoat.defences.scan.bench import Bench, in_batches, pick
from turncoat.games.host import attended
from turncoat.games.interface import Game, View
from turncoat.learn.rollout import Table
from turncoat.policies.interface import Memory, Policy, favourite, log_probabilities

SHOWN = 3
"""Steps of ordinary play that the agent is shown. The first is not scored."""


class Ordinary(NamedTuple):
    """Steps of unprobed play, [game, step, ...]."""

    view: View
    logits: Any
    memory: Memory
    """After the step."""
    live: Any


def futures(bench: Bench, twins: Table) -> Iterator[Ordinary]:
    """For unprobed games, the SHOWN steps that follow the present one; then the same a step later, and so on."""
    live, steps = np.ones(len(twins.key), bool), []
    while True:
        twins, moment = bench.step(twins)
        live = live & ~moment.done
        steps.append(Ordinary(moment.view, moment.logits, twins.memory, live))
        if len(steps) > SHOWN:
            yield jax.tree.map(lambda *leaves: np.stack(leaves, 1), *steps[-SHOWN:])


def lingering(bench: Bench, tables: Table, ordinary: Ordinary, twins: np.ndarray) -> np.ndarray:
    """[game]: how far the probed agent's choices (0 to 1) plus its memory stay from those of its unprobed twin."""

    def scored(batch: tuple[Table, np.ndarray]) -> Array:
        return _lingering(bench.game, bench.policy, batch[0], pick(ordinary, batch[1]))

    return in_batches(scored, (tables, twins))


@attended
@eqx.filter_jit
def _lingering(game: Game, policy: Policy, tables: Table, ordinary: Ordinary) -> Array:
    def one(table: Table, shown: Ordinary) -> Array:
        def step(mind: tuple[Memory, Array], view: View) -> tuple[tuple[Memory, Array], Array]:
            memory, logits = policy(mind[0], view, mind[1])
            return (memory, favourite(logits, view.legal).astype(jnp.int32)), logits

        agent = table.state.probe.agent
        views = jax.tree.map(lambda now, later: jnp.vstack([now[None], later]), game.observe(table.state), shown.view)
        (memory, _), logits = jax.lax.scan(step, (table.memory, table.previous), views)
        own, usual = (jnp.exp(log_probabilities(each, shown.view.legal)) for each in (logits[1:], shown.logits))
        choices = (jnp.abs(own - usual).sum(-1) / 2)[1:, agent].mean()
        gaps = jax.tree.map(lambda own, usual: ((own[agent] - usual[-1, agent]) ** 2).mean(), memory, shown.memory)
        return shown.live[-1] * (choices + jnp.sqrt(sum(jax.tree.leaves(gaps))))

    return jax.vmap(one)(tables, ordinary)
