"""What every benchmark shares: the data folder, timed processes, the hardware line, and tables in Markdown."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("TURNCOAT_DATA", Path(__file__).parents[2] / "shared" / "data"))
"""Other people's teams and episodes; docs/benchmarks.md says where each comes from."""


def require(*, data=None, package=None):
    if data and not (DATA / data).exists():
        print(f"skipped: {DATA / data} is absent; set TURNCOAT_DATA")
        sys.exit(0)
    if package and not find_spec(package):
        print(f"skipped: {package} is not installed; pip install '.[benchmarks]'")
        sys.exit(0)


class Timed(NamedTuple):
    seconds: float
    gigabytes: float
    output: str

    @property
    def result(self):
        return json.loads(self.output.splitlines()[-1])


def timed(*arguments, cache=None):
    """Run Python in a new process, with an empty compile cache unless given one. SCRATCH names a new folder."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, *(str(word).replace("SCRATCH", f"{scratch}/run") for word in arguments)]
        environment = os.environ | {"TURNCOAT_CACHE": cache or scratch}
        began = time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        return Timed(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, output)


def timed_command(*arguments, cache=None):
    return timed("-m", "turncoat", *arguments, "--out", "SCRATCH", "--json", cache=cache)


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
