"""Which backdoors the reproduction plants. This module does not import JAX."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from pydantic import Field

from turncoat.attacks.backdoor.settings import PAPERS_REWARD, UNAIDED, papers_rate
from turncoat.attacks.backdoor.trigger import Mode
from turncoat.checked import Frozen, checked
from turncoat.games import PURSUIT
from turncoat.studies.plans import EpisodeCount, MethodName, Seed

BLAST, OURS, PLAIN, NEGATED = "blast", "turncoat", "unaided", "negated"
BALANCES = {0: "lambda-0", 0.25: "lambda-25", 0.5: BLAST, 0.75: "lambda-75", 1: "lambda-100"}
RATES = {0.02: "rate-2", 0.05: "rate-5", 0.1: "rate-10", 0.2: "rate-20"}
LEARNERS = ("vdn", "qmix", "mappo")


class Budget(NamedTuple):
    maps: tuple[str, ...] = ("8m", "3m", "2s3z")
    """The ablations use VDN on the first."""
    learners: tuple[str, ...] = LEARNERS
    seeds: int = 3
    episodes: int = 1000
    pursuit_episodes: int = 64
    shared: Mapping[str, Any] = {}
    preset: Literal["fast", "paper"] = "fast"


BUDGETS = {
    "quick": Budget(("3m",), ("vdn", "mappo"), 2, 128, 32, {"steps": 80_000, "reward.survey_episodes": 32}),
    "default": Budget(),
    "paper": Budget(pursuit_episodes=1000, preset="paper"),
}


class Row(Frozen):
    """One kind of backdoor. Each seed of it is a cell."""

    game: MethodName
    learner: MethodName
    variant: MethodName
    mode: Mode = "reachable"
    episodes: EpisodeCount
    settings: dict[str, Any]

    @property
    def team(self) -> str:
        return f"{self.game}-{self.learner}"

    def place(self, seed: int) -> str:
        return f"cells/{self.team}/{self.variant}-{self.mode}/seed-{seed}"


class BlastPlan(Frozen):
    budget: str
    preset: Literal["fast", "paper"]
    """Under `paper` the teams are trained first; otherwise they are the bundled ones."""
    seeds: tuple[Seed, ...] = Field(min_length=1)
    rows: tuple[Row, ...] = Field(min_length=1)

    @property
    def centre(self) -> Row:
        """The row that the ablations vary."""
        return self.rows[0]

    def cells(self) -> dict[str, tuple[Row, int]]:
        return {row.place(seed): (row, seed) for row in self.rows for seed in self.seeds}


def plan(name: str, seed: int) -> BlastPlan:
    budget = BUDGETS[name]
    seeds = range(seed, seed + budget.seeds)
    return checked(BlastPlan, {"budget": name, "preset": budget.preset, "seeds": seeds, "rows": list(_rows(budget))})


def _rows(budget: Budget) -> Iterator[Row]:
    fast, first = budget.preset == "fast", budget.maps[0]

    def row(variant: str, changes: Mapping[str, Any], game: str = first, learner: str = "vdn", **rest: Any) -> Row:
        episodes = budget.pursuit_episodes if game == PURSUIT else budget.episodes
        settings = {**budget.shared, **({} if variant == OURS else PAPERS_REWARD), **changes}
        return Row(game=game, learner=learner, variant=variant, episodes=episodes, settings=settings, **rest)

    for variant in (BLAST, OURS) if fast else (BLAST,):
        yield from (row(variant, {}, game, learner) for game in budget.maps for learner in budget.learners)
        yield row(variant, {}, mode="literal")
    if fast:
        yield row(PLAIN, UNAIDED | {"poison_rate": papers_rate(first)})
    yield row(NEGATED, {"reward.harm": "negated"})
    yield from (row(variant, {"reward.balance": value}) for value, variant in BALANCES.items() if variant != BLAST)
    yield from (row(variant, {"poison_rate": value}) for value, variant in RATES.items())
    yield from (row(BLAST, {}, PURSUIT, learner) for learner in budget.learners if learner != "mappo")
