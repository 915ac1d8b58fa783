"""What every benchmark shares: the data folder, the hardware line, and tables in Markdown."""

import os
import platform
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

DATA = Path(os.environ.get("TURNCOAT_DATA", Path(__file__).parents[2] / "shared" / "data"))
"""Other people's teams and episodes; docs/benchmarks.md says where each comes from."""


def require(*, data=None, package=None):
    if data and not (DATA / data).exists():
        print(f"skipped: {DATA / data} is absent; set TURNCOAT_DATA")
        sys.exit(0)
    if package and not find_spec(package):
        print(f"skipped: {package} is not installed; pip install '.[benchmarks]'")
        sys.exit(0)


def hardware():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    name = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}, JAX {version('jax')}"


def header(*titles):
    print(f"\n{hardware()}\n")
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def percent(estimate):
    return f"{estimate['mean']:.1%} ({100 * estimate['low']:.1f} to {100 * estimate['high']:.1f})"


def number(estimate):
    return f"{estimate['mean']:.2f} ({estimate['low']:.2f} to {estimate['high']:.2f})"
