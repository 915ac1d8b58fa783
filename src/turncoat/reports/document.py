"""A study's report as plain data, and its tables as CSV, Markdown and LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from turncoat.runs.statistics import Estimate

FORMULA_START = r"\s*[=+\-@]"


class Table(NamedTuple):
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many columns, from the left, hold words and not figures."""


class Panel(NamedTuple):
    title: str
    x_label: str
    series: dict[str, dict[Any, Estimate]]
    """For each line, its points by x: names are evenly spaced, and numbers make a curve."""
    is_rate: bool = False
    joined: bool = True


class Trails(NamedTuple):
    """A map of where things went."""

    title: str
    series: dict[str, Sequence[Any]]
    """For each kind of thing, each one's way [step, (x, y)]. Later kinds are drawn over earlier ones."""


class Chart(NamedTuple):
    title: str
    note: str
    panels: Sequence[Panel | Trails]


class Section(NamedTuple):
    title: str
    text: Sequence[str]
    parts: Sequence[Table | Chart]


def as_csv(rows: Sequence[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{value}" if isinstance(value, str) and re.match(FORMULA_START, value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def as_markdown(tables: Iterable[Table]) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|#$~&!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = []
    for table in tables:
        rule = ("---" if index < table.labels else "---:" for index in range(len(table.header)))
        lines += [f"## {plain(table.title)}", "", plain(table.note), "", line(map(plain, table.header)), line(rule)]
        lines += [*(line(map(plain, row)) for row in table.rows), ""]
    return "\n".join(lines)


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"}
)


def as_latex(tables: Iterable[Table]) -> str:
    def plain(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(plain, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for table in tables:
        columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
        lines += [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{plain(table.title)}. {plain(table.note)}}}"]
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
        ]
        lines += [r"\toprule", line(table.header), r"\midrule", *map(line, table.rows), r"\bottomrule"]
        lines += [r"\end{tabular}}", r"\end{table}", ""]
    return "\n".join(lines)
