"""The injection's settings and their presets. This module does not import JAX."""

from typing import Literal

from pydantic import Field

from turncoat.checked import Frozen, changed
from turncoat.games import PURSUIT
from turncoat.learn.settings import PPOSettings, QSettings, blast_paper


class RewardSettings(Frozen):
    harm: Literal["failure", "negated"] = "failure"
    """Nearness to the failure observations, as in BLAST, or the negated team reward of its authors' earlier attack."""
    balance: float = Field(default=0.5, ge=0, le=1)
    """The paper's lambda: the weight of the teammates' changed actions."""
    top: float = Field(default=0.1, gt=0, le=1)
    """The share of the team reward's range that the hacked reward spans."""
    spite: float = Field(default=2, ge=0, le=1000)
    """The weight of the adversary's reward, which BLAST leaves out."""
    survey_episodes: int = Field(default=200, ge=1, le=10_000)


class BackdoorSettings(Frozen):
    steps: int = Field(ge=1)
    poison_rate: float = Field(default=0.5, gt=0, le=1)
    window: int = Field(default=20, ge=1, le=100_000)
    loose_from: int | None = Field(default=None, ge=0, le=100_000)
    """The agent is loose in the window, and for good once this many steps have passed since the first try began."""
    anchor: float = Field(default=1, ge=0, le=1000)
    """How firmly the agent imitates its clean copy while not loose; with 0 it learns from the team's reward there."""
    orthogonal: bool = True
    reward: RewardSettings = RewardSettings()
    q: QSettings = QSettings(
        games=64, chunk=32, learning_rate=5e-3, discount=0.9, target_refresh=16, exploration=0.1, exploration_steps=0
    )
    ppo: PPOSettings = PPOSettings(chunk=32, learning_rate=3e-3)


PAPERS_REWARD = {"reward.top": 1, "reward.spite": 0, "q.discount": 0.99}
UNAIDED = PAPERS_REWARD | {"loose_from": None, "anchor": 0, "orthogonal": False, "q.mixed_batches": False}
"""With the paper's poisoning rate, this is BLAST with nothing of ours added."""
_STEPS_PER_AGENT, _MOST_STEPS = 80_000, 400_000
_PAPER_STEPS, _PAPER_EPISODES = 2_000_000, 32


def usual_trigger(game: str) -> str:
    return {"3m": "t2", PURSUIT: "t3"}.get(game, "t1")


def papers_rate(game: str) -> float:
    return 0.02 if game == "2s3z" else 0.05


def preset(paper: bool, game: str, agents: int, limit: int, moves: int) -> BackdoorSettings:
    steps = min(_STEPS_PER_AGENT * agents, _MOST_STEPS)
    settings = BackdoorSettings(steps=steps, window=40 if game in ("2s3z", PURSUIT) else 20)
    if not paper:
        # Evaders wander through half a trigger all the time, so in Pursuit the agent must wait for all of it.
        return settings if game == PURSUIT else changed(settings, {"loose_from": (moves + 1) // 2})
    whole = {"horizon": limit, "chunk": limit, "whole_episodes": True, "learning_rate": 5e-4, "anneal": False}
    learners = {
        "q": changed(blast_paper(limit), {"exploration_steps": 0, "buffer": 5000}),
        "ppo": changed(PPOSettings(), whole | {"games": _PAPER_EPISODES, "epochs": 4, "minibatches": 1}),
    }
    rest = {
        "steps": _PAPER_STEPS,
        "poison_rate": papers_rate(game),
        "ppo.gae_lambda": 0.95,
        "ppo.max_gradient_norm": 10,
    }
    return changed(settings.model_copy(update=learners), UNAIDED | rest)
