"""Fresh play for one update of a learner."""

from typing import NamedTuple

import numpy as np

from turncoat.games.interface import Game
from turncoat.learn.bonus import Lesson
from turncoat.learn.evaluate import Episodes, finished
from turncoat.learn.rollout import Cursor, Steps, begin, rollout
from turncoat.learn.settings import LearnerSettings
from turncoat.policies.interface import Policy


class Update(NamedTuple):
    """What one round of play and learning did."""

    steps: int
    episodes: Episodes
    losses: dict[str, float]
    lesson: Lesson | None = None


def gather(
    game: Game, policy: Policy, cursor: Cursor, settings: LearnerSettings
) -> tuple[Cursor, Steps, np.ndarray, Update]:
    """Also returns the steps [time, game] that count, and an update that has no losses yet."""
    cursor, steps = rollout(game, policy, cursor, settings.horizon)
    episode = np.asarray(steps.tally.episode)
    valid = episode == episode[0] if settings.whole_episodes else np.ones_like(episode, bool)
    episodes = finished(steps, {"valid": valid})
    counted = episodes.pop("valid")
    if not game.spec.winnable:
        del episodes["won"]
    if settings.whole_episodes:
        cursor = begin(game, policy, cursor.key, settings.games, cursor.next_episode)
    return cursor, steps, valid, Update(int(valid.sum()), {name: own[counted] for name, own in episodes.items()}, {})
