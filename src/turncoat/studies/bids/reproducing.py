"""`reproduce bids`."""

import base64
from collections import Counter
from typing import Any

from jinja2 import Environment, PackageLoader

from turncoat.bids.paper import claims, game
from turncoat.bids.settings import checked_seed
from turncoat.errors import TurncoatError
from turncoat.reports import document
from turncoat.reports.document import Chart, Section, Table
from turncoat.runs.folder import PathLike, new_folder
from turncoat.studies.bids.auditing import REPORT
from turncoat.studies.progress import Progress

_QUICK, _PAPER = claims.Budget(10, 500, 3), claims.Budget(50, game.TRAINING_EPISODES, 10)


def reproduce(
    quick: bool = False, paper: bool = False, seed: int = 0, out: PathLike | None = None, progress: bool = False
) -> dict[str, Any]:
    """Rerun the malicious-bidding paper's experiment and judge its claims. The paper's budget is the default."""
    from turncoat.reports.charts import draw  # Matplotlib takes half a second to import.

    if quick and paper:
        raise TurncoatError("give either --quick or --paper")
    budget, seed = _QUICK if quick else _PAPER, checked_seed(seed)
    with new_folder(out, "reproduce-bids") as folder:
        with Progress(progress) as bars, bars.bar("experiments", 2 + len(claims.ABUSES)) as advance:
            judged, sections = claims.experiments(budget, seed, advance)
        count = Counter(claim["verdict"] for claim in judged)
        headline = (
            f"The paper's {len(judged)} claims here: {count[claims.HOLDS]} holding, {count[claims.FAILS]} not holding, "
            f"{count[claims.UNDECIDED]} undecided."
        )
        method = (
            f"Seed {seed}. Each game trains for {budget.episodes:,} episodes and is tested on {game.TEST_EPISODES}."
        )
        sections.append(Section("How this was measured", [method], ()))
        tables = [part for section in sections for part in section.parts if isinstance(part, Table)]
        files = {
            "claims.csv": document.as_csv(judged),
            "tables.md": document.as_markdown(tables),
            "tables.tex": document.as_latex(tables),
        }
        for name, text in files.items():
            (folder / "tables").write(name, text.encode())

        def picture(chart: Chart) -> str:
            return base64.b64encode(draw(chart)["png"]).decode()

        template = Environment(loader=PackageLoader("turncoat.reports"), autoescape=True).get_template("study.html")
        page = template.render(title="malicious bidding", headline=headline, sections=sections, picture=picture)
        folder.write(REPORT, page.encode())
    paths = [str(folder.path / "tables" / name) for name in files]
    return {
        "headline": headline,
        "claims": judged,
        "tables": paths,
        "run": str(folder.path),
        "report": str(folder.path / REPORT),
    }
