"""`turncoat export`, and its results on the terminal."""

import shlex
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any

from typer import Argument, Option

from turncoat.cli import options as opt
from turncoat.cli.calling import call

Result = Mapping[str, Any]

_TOOLS = {"pymarl": "PyMARL", "epymarl": "EPyMARL"}


def export(
    source: Annotated[list[str], Argument(help="A team for pymarl; otherwise one or several run folders.")],
    format: Annotated[str, Option(help="pymarl, tensorboard or marl-eval.")],
    distil: Annotated[bool, Option("--distil", help="Train one shared PyMARL agent, even if a copy fits.")] = False,
    steps: Annotated[int | None, Option(help="The budget of a distillation. By default 200,000.")] = None,
    episodes: Annotated[int | None, Option(help="Episodes that measure its loss. By default 2,000.")] = None,
    greedy: opt.Greedy = None,
    settings: opt.Settings = None,
    game: opt.Game = None,
    fail_below: opt.FailBelow = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Write a team for PyMARL, or results for TensorBoard or marl-eval."""
    call("export", locals(), _show, progress=True)


def _show(result: Result) -> None:
    {"pymarl": _team, "tensorboard": _logs, "marl-eval": _trials}[result["format"]](result)


def _team(result: Result) -> None:
    from turncoat.reports.figures import WIN_RATE

    def figure(estimate: Any) -> str:
        return f"{WIN_RATE.mean({WIN_RATE.key: estimate})} ({WIN_RATE.interval({WIN_RATE.key: estimate})})"

    if distilled := result["distillation"]:
        lost = distilled["lost_wins"]
        print(f"Distilled into one shared agent in {distilled['steps']:,} steps, because {distilled['reason']}.")
        print(
            f"The team wins {figure(distilled['team_win_rate'])}, its student {figure(distilled['student_win_rate'])}."
        )
        print(f"Loss in wins: {figure(lost)} of {lost['n']:,} paired episodes. Intervals are 95%.")
    else:
        print(f"Copied exactly, {'with a file for each seat' if result['per_seat'] else 'as one shared agent'}.")
    if "pymarl" not in result["commands"]:
        print("PyMARL itself has only a shared agent with a GRU; --distil trains one.")
    for tool, command in result["commands"].items():
        print(f"\nTo play it in {_TOOLS[tool]}, with {result['mode']} actions:\n  {command}")
    print(f"\nCheckpoint: {result['out']}")


def _logs(result: Result) -> None:
    print(f"TensorBoard runs: {len(result['runs']):,}. View them with:")
    print(f"  tensorboard --logdir {shlex.quote(result['out'])}")


def _trials(result: Result) -> None:
    for name, environment in result["environments"].items():
        tasks = environment["seeds"]
        algorithms = next(iter(tasks.values()))
        print(f"Environment {name!r}\n  Tasks: {', '.join(tasks)}\n  Algorithms: {', '.join(algorithms)}")
        print(f"  Runs of each: {len(next(iter(algorithms.values())))}")
        if cut := environment["curves_cut_at"]:
            print(f"  The curves stop at {cut:,} steps, with the shortest training.")
    for reason, entries in groupby(result["left_out"], itemgetter("reason")):
        first, *others = entries
        print(f"Left out, as {reason}: {first['source']}{f' and {len(others):,} more' * bool(others)}")
    print(f"File: {result['file']}")
