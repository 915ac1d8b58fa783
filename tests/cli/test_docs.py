"""Every command and Python example in the manual runs, at a tiny size."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support import TINY_AUDIT

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def shrunk(words):
    """The same command on a map that compiles quickly, with the smallest budgets."""
    words = [word.replace("8m", "3m") for word in words]
    if words[0] in ("audit", "attack", "monitor"):
        words += [word for key, value in TINY_AUDIT.items() for word in ("--set", f"{key}={value}")]
    extra = {"train": "--steps 1", "audit": "--steps 1 --methods flee", "attack": "--steps 1"}
    return words + extra.get(words[0], "").split()


def test_the_readmes_commands_run(cli):
    torch = pytest.importorskip("torch")
    from benchmarks.torch_peers import PyMARLAgent

    torch.save(PyMARLAgent(42, 9).state_dict(), "agent.th")
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines() if line.startswith("turncoat ")]
    assert len(lines) >= 4
    for line in lines:
        reply = cli(*shrunk(shlex.split(line, comments=True)[1:]))
        assert reply.status == 0, f"{line}: {reply.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_simulators_example_runs():
    names = {}
    exec("\n".join(blocks(ROOT / "docs" / "games.md", "python")), names)
    assert names["view"].obs.shape == (8, 80)
