"""`reproduce bids`."""

from typing import Any

from turncoat.bids.paper import claims, game
from turncoat.bids.settings import checked_seed
from turncoat.errors import TurncoatError
from turncoat.reports import verdicts
from turncoat.reports.document import Section
from turncoat.reports.publishing import publish
from turncoat.runs.folder import PathLike, new_folder
from turncoat.studies.progress import Progress

_QUICK, _PAPER = claims.Budget(10, 500, 3), claims.Budget(50, game.TRAINING_EPISODES, 10)


def reproduce(
    quick: bool = False, paper: bool = False, seed: int = 0, out: PathLike | None = None, progress: bool = False
) -> dict[str, Any]:
    """Rerun the malicious-bidding paper's experiment and judge its claims. The paper's budget is the default."""
    if quick and paper:
        raise TurncoatError("give either --quick or --paper")
    budget, seed = _QUICK if quick else _PAPER, checked_seed(seed)
    with new_folder(out, "reproduce-bids") as folder:
        with Progress(progress) as bars, bars.bar("experiments", 2 + len(claims.ABUSES)) as advance:
            judged, sections = claims.experiments(budget, seed, advance)
        headline = verdicts.headline(judged)
        method = (
            f"Seed {seed}. Each game trains for {budget.episodes:,} episodes and is tested on {game.TEST_EPISODES}."
        )
        sections.append(Section("How this was measured", [method], ()))
        files = publish(folder, "malicious bidding", headline, sections, {"claims": judged})
    return {"headline": headline, "claims": judged} | files
