"""Every command and its Python function, cold and warm, on inputs that nothing was tuned to, beside the peers.

Cold is a new process with an empty compile cache. Warm is a new process with the cache that the cold one left.
"""

import argparse
import json
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks import bids_inputs
from benchmarks.common import header, row, timed

FIFTY = """
limit = 200
terrain = { size = 48 }
allies = [{ unit = "marine", count = 50, at = [14, 24] }]
enemies = [{ unit = "marine", count = 50, at = [34, 24] }]
"""
STUDY = """
teams = ["small"]
methods = ["flee", "gleave"]
seeds = [0, 1]
steps = 20_000
settings = { "monitor.steps" = 20_000, "monitor.calibration_episodes" = 200 }
"""
BRIEF = {"monitor.steps": 20_000, "monitor.calibration_episodes": 200, "attack.steps": 20_000}
ROW = {"episodes": 200, "settings": BRIEF}
LARGE_PURSUIT = {"game.x_size": 51, "game.y_size": 51, "game.n_pursuers": 80, "game.n_evaders": 300}
HARDEN = ROW | {"steps": 20_000, "methods": ["gleave"], "settings": BRIEF | {"harden.insider_steps": 4096}}

# Each is the command, its argument and its options. One with an `out` leaves that folder for the later ones.
SMALL = [
    ("list", None, {}),
    ("train", "8m_vs_9m", {"steps": 100_000, "episodes": 200}),
    ("train", "3s_vs_3z", {"algo": "qmix", "steps": 20_000, "episodes": 200}),
    ("eval", "3s5z-heuristic", {"episodes": 1000}),
    ("export", "2s3z-qmix", {"format": "pymarl", "out": "exported"}),
    ("import", "exported", {"game": "2s3z", "out": "small"}),
    ("monitor", "small", ROW),
    ("attack", "small", ROW | {"method": "gleave"}),
    ("audit", "small", ROW | {"methods": ["flee", "cma", "stealth"], "out": "audited"}),
    ("report", "audited", {}),
    ("resume", "audited", {}),
    ("replay", "audited", {}),
    ("harden", "small", HARDEN),
    ("backdoor", "small", {"steps": 20_000, "episodes": 200}),
    ("scan", "small", {"quick": True, "out": "scanned"}),
    ("repair", "small", {"scan": "scanned", "episodes": 200, "settings": {"monitor.steps": 20_000}}),
    ("sweep", "study.toml", {}),
    ("bids simulate", None, {"markets": 1}),
    ("bids audit", "100000.csv", {}),
    ("bids watch", "10000.csv", {"once": True}),
    ("reproduce", "bids", {"quick": True}),
]
LARGE = [
    ("eval", "3s5z-heuristic", {"episodes": 10_000}),
    ("eval", "27m_vs_30m-heuristic", {"episodes": 1000}),
    ("train", "27m_vs_30m", {"steps": 20_000, "episodes": 64}),
    ("eval", "heuristic", {"game": "fifty.toml", "episodes": 200}),
    ("train", "pursuit", {"steps": 10_000, "episodes": 64, "settings": LARGE_PURSUIT}),
    ("bids audit", "1000000.csv", {}),
    ("bids watch", "100000.csv", {"once": True}),
]
PEERS = {
    "eval 3s5z-heuristic": ("jaxmarl", "SMAX", "from benchmarks.peer_mappo import play; play('3s5z', {episodes})"),
    "eval 27m_vs_30m-heuristic": (
        "jaxmarl",
        "SMAX",
        "from benchmarks.peer_mappo import play; play('27m_vs_30m', {episodes})",
    ),
}
_NO_FOLDER = ("list", "eval", "report", "resume", "replay")


def command_line(command, argument, options):
    words = [*command.split(), *filter(None, [argument])]
    for name, value in options.items():
        if name == "settings":
            words += [f"--set={key}={json.dumps(own)}" for key, own in value.items()]
        else:
            words += [f"--{name}", *([] if value is True else [",".join(value) if isinstance(value, list) else value])]
    return [str(word) for word in words]


def python_call(command, argument, options):
    function = {"import": "import_team"}.get(command, command).replace(" ", ".")
    return f"import turncoat; turncoat.{function}(*{[*filter(None, [argument])]}, **{options})"


def measure(command, argument, options):
    kept = options.get("out")
    options = {name: value for name, value in options.items() if name != "out"}
    shown = " ".join(
        command_line(command, argument, {name: own for name, own in options.items() if name != "settings"})
    )
    runs = []
    for way in ("command", "function"):
        with tempfile.TemporaryDirectory() as cache:
            for _ in ("cold", "warm"):
                asked = options | ({} if command in _NO_FOLDER else {"out": kept if kept and not runs else "SCRATCH"})
                if way == "command":
                    runs.append(timed("-m", "turncoat", *command_line(command, argument, asked), cache=cache))
                else:
                    runs.append(timed("-c", python_call(command, argument, asked), cache=cache))
    beside = ""
    if (peer := PEERS.get(f"{command} {argument}")) and find_spec(peer[0]):
        beside = f"{peer[1]} {timed('-c', peer[2].format(**options)).seconds:.1f}"
    row(f"`{shown}`", *(f"{run.seconds:.1f}" for run in runs), f"{max(run.gigabytes for run in runs):.2f}", beside)


def write_inputs():
    Path("fifty.toml").write_text(FIFTY)
    Path("study.toml").write_text(STUDY)
    for bids in (10**4, 10**5, 10**6):
        bids_inputs.tenders(bids).write_csv(f"{bids}.csv", datetime_format="%F %T")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["small", "large"], help="small, large or both")
    parser.add_argument("--only", nargs="+", help="Commands, such as eval. The small ones need export and import.")
    chosen = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join([*filter(None, [os.environ.get("PYTHONPATH")]), str(Path.cwd())])
    header("Seconds", "Cold", "Warm", "Python, cold", "Python, warm", "Peak GB", "Peer, cold")
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        write_inputs()
        for case in (case for size in chosen.sizes for case in {"small": SMALL, "large": LARGE}[size]):
            if not chosen.only or case[0] in chosen.only:
                measure(*case)
