"""Writing a study's page, tables and plots into its run folder."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import Any

from turncoat.reports import document
from turncoat.reports.document import Chart, Section, Table
from turncoat.reports.templating import REPORT, fill
from turncoat.runs.folder import Folder


def publish(
    run: Folder, title: str, headline: str, sections: Sequence[Section], records: Mapping[str, Sequence[dict[str, Any]]]
) -> dict[str, Any]:
    """Returns the files' paths. Each of `records` becomes a CSV file."""
    parts = [part for section in sections for part in section.parts]
    tables = [part for part in parts if isinstance(part, Table)]
    texts = {f"{name}.csv": document.as_csv(rows) for name, rows in records.items()}
    texts |= {"tables.md": document.as_markdown(tables), "tables.tex": document.as_latex(tables)}
    for name, text in texts.items():
        (run / "tables").write(name, text.encode())
    plots, pictures = _write_plots(run / "plots", [part for part in parts if isinstance(part, Chart)])
    page = fill(
        "study.html", title=title, headline=headline, sections=sections, picture=lambda chart: pictures[id(chart)]
    )
    run.write(REPORT, page.encode())
    written = [str(run.path / "tables" / name) for name in texts]
    return {"tables": written, "plots": plots, "run": str(run.path), "report": str(run.path / REPORT)}


def _write_plots(folder: Folder, charts: Sequence[Chart]) -> tuple[list[str], dict[int, str]]:
    """The pictures' paths, and each chart's picture as text for the page."""
    from turncoat.reports.charts import draw  # Matplotlib takes half a second to import.

    stems: list[str] = []
    pictures = {}
    for chart in charts:
        stem = re.sub(r"[^a-z0-9_]+", "-", chart.title.lower()).strip("-")[:100] or "plot"
        stems.append(stem if stem not in stems else f"{stem}-{len(stems)}")
        files = draw(chart)
        for suffix, content in files.items():
            folder.write(f"{stems[-1]}.{suffix}", content)
        pictures[id(chart)] = base64.b64encode(files["png"]).decode()
    return [str(folder.path / f"{stem}.png") for stem in stems], pictures
