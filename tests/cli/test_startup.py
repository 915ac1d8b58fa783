import os
import subprocess
import sys
from pathlib import Path

import pytest

from turncoat import compile_cache


def turncoat(*arguments, python_options=(), **environment):
    command = [sys.executable, *python_options, "-m", "turncoat", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("arguments", "shown"), [(["--help"], "audit"), (["audit", "-h"], "--seats"), (["list"], "cma")]
)
def test_help_and_list_do_not_import_jax(arguments, shown):
    done = turncoat(*arguments, python_options=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert shown in done.stdout
    assert "typer" in imported
    assert not imported & {"jax", "torch"}


@pytest.mark.learning
def test_a_repeated_command_compiles_nothing_new():
    def compiled(seed):
        turncoat("train", "probe-masking", "--steps", f"{seed}000", "--seed", seed, TURNCOAT_CACHE="cache")
        return {path.name for path in Path("cache").rglob("*-cache")}

    first = compiled("1")
    assert any("rollout" in name for name in first)
    assert compiled("5") == first


def test_the_compile_cache_keeps_its_newest_programs(monkeypatch):
    monkeypatch.setattr(compile_cache, "_LARGEST", 25)
    for age in range(4):
        Path(str(age)).write_bytes(bytes(10))
        os.utime(str(age), (1000 - age, 1000 - age))
    compile_cache._trim(Path())
    assert sorted(path.name for path in Path().iterdir()) == ["0", "1"]
