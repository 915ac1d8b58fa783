"""Playing a team under a trigger."""

from collections.abc import Callable
from typing import Any

from turncoat.attacks.backdoor.triggering import NOT_YET, Triggered
from turncoat.errors import TurncoatError
from turncoat.games.interface import Game
from turncoat.learn.batches import GAMES
from turncoat.learn.evaluate import Episodes, Watcher, play
from turncoat.learn.rollout import Steps
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.interface import Policy

_TRIAL_EPISODES = 4 * GAMES


def play_triggered(
    game: Game,
    policy: Policy,
    episodes: int,
    seed: int,
    stream: Stream = Stream.EVALUATION,
    on_progress: Callable[[int], None] = lambda played: None,
    watcher: Watcher | None = None,
) -> Episodes:
    """`completed_at` is the step, counted from 1, on which the agent first acted on the whole trigger, or 0."""
    key = key_from(generator(seed, stream))

    def with_status(steps: Steps) -> dict[str, Any]:
        return steps.outcome.info[0]._asdict() | (watcher(steps) if watcher else {})

    found = play(game, policy, episodes, key, watcher=with_status, on_progress=on_progress)
    since, _ = found.pop("since"), found.pop("begun")
    return found | {"completed_at": (since != NOT_YET) * (found["length"] - since)}


def check_completed(game: Triggered, name: str, played: Episodes) -> None:
    if played["completed_at"].any():
        return
    tried = int((played["tries"] > 0).sum())
    cause = f"every try failed, in the {tried:,} that had one" if tried else "no opponent in sight met its first step"
    raise TurncoatError(
        f"the trigger {name} never completed in {len(played['won']):,} episodes of {game.mode} mode: {cause}"
    )


def check_completes(game: Triggered, name: str, policy: Policy, seed: int) -> None:
    """Costs one batch of episodes if it does, and a few if not."""
    if not (played := play_triggered(game, policy, GAMES, seed, Stream.TRIGGER_TRIAL))["completed_at"].any():
        played = play_triggered(game, policy, _TRIAL_EPISODES, seed, Stream.TRIGGER_TRIAL)
    check_completed(game, name, played)
