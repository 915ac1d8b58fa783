"""One function for each command. They reach the library through `turncoat`, which imports it on first use."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from turncoat.cli import options as opt
from turncoat.cli.calling import call

app = Typer(
    help="Find out what a few bad members can do to a team of agents, and whether anyone would notice.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def audit(
    team: opt.Team,
    insiders: opt.Insiders = None,
    seats: opt.Seats = None,
    methods: Annotated[str | None, Option(help="The attacks to try, such as flee,cma. By default, nine.")] = None,
    steps: opt.AttackSteps = None,
    frequency: opt.Frequency = None,
    threshold: opt.Threshold = None,
    episodes: opt.Episodes = 2000,
    detector: opt.Detector = None,
    false_alarms: opt.FalseAlarms = None,
    response: opt.Response = None,
    scan: Annotated[bool | None, Option(help="A quick search for a backdoor. By default, unless --methods.")] = None,
    max_silent_failures: opt.MaxSilentFailures = None,
    min_win_rate: opt.MinWinRate = None,
    fail_on_backdoor: Annotated[bool, Option("--fail-on-backdoor", help="Exit with status 3 on one.")] = False,
    greedy: opt.Greedy = None,
    preset: opt.Preset = "fast",
    settings: opt.Settings = None,
    game: opt.Game = None,
    fail_below: opt.FailBelow = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Attack a team from inside, watch it, and write a report."""
    call("audit", locals(), progress=True)


@app.command()
def attack(
    team: opt.Team,
    method: Annotated[str, Option(help="One of the methods that `turncoat list` shows.")],
    insiders: opt.Insiders = None,
    seats: opt.Seats = None,
    steps: opt.AttackSteps = None,
    frequency: opt.Frequency = None,
    threshold: opt.Threshold = None,
    episodes: opt.Episodes = 2000,
    detector: opt.Detector = None,
    false_alarms: opt.FalseAlarms = None,
    response: opt.Response = None,
    max_silent_failures: opt.MaxSilentFailures = None,
    min_win_rate: opt.MinWinRate = None,
    greedy: opt.Greedy = None,
    preset: opt.Preset = "fast",
    settings: opt.Settings = None,
    game: opt.Game = None,
    fail_below: opt.FailBelow = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Audit a team against one method."""
    call("attack", locals(), progress=True)


@app.command()
def monitor(
    team: opt.Team,
    detector: opt.Detector = None,
    false_alarms: opt.FalseAlarms = None,
    response: opt.Response = None,
    episodes: opt.Episodes = 2000,
    greedy: opt.Greedy = None,
    preset: opt.Preset = "fast",
    settings: opt.Settings = None,
    game: opt.Game = None,
    fail_below: opt.FailBelow = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Fit, calibrate and save a team's monitor, and check its false alarms."""
    call("monitor", locals(), progress=True)


@app.command()
def backdoor(
    team: opt.Team,
    agent: Annotated[int, Option(help="The agent to retrain.")] = 0,
    trigger: Annotated[str | None, Option(help="t1, t2, t3 or a TOML file. By default BLAST's for the game.")] = None,
    mode: Annotated[str, Option(help="reachable, literal or steered.")] = "reachable",
    steps: Annotated[int | None, Option(help="The budget. By default 80,000 for each agent, up to 400,000.")] = None,
    episodes: opt.Episodes = 1000,
    greedy: opt.Greedy = None,
    preset: opt.Preset = "fast",
    settings: opt.Settings = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Plant a backdoor in one agent of a team, and measure it."""
    call("backdoor", locals(), progress=True)


@app.command()
def scan(
    team: opt.Team,
    quick: Annotated[bool, Option("--quick", help="The smaller search that an audit runs.")] = False,
    episodes: Annotated[int | None, Option(help="New episodes that test the best guess. By default 1,000.")] = None,
    greedy: opt.Greedy = None,
    settings: opt.Settings = None,
    game: opt.Game = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Search a team for a backdoor, and name the agent and the trigger."""
    call("scan", locals(), progress=True)


@app.command()
def repair(
    team: opt.Team,
    scan: Annotated[Path | None, Option(help="A finished scan of this team. By default it is scanned first.")] = None,
    episodes: opt.Episodes = 1000,
    greedy: opt.Greedy = None,
    settings: opt.Settings = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Write a new team without the backdoor that a scan finds."""
    call("repair", locals(), progress=True)


@app.command()
def harden(
    team: opt.Team,
    insiders: opt.Insiders = None,
    steps: Annotated[int | None, Option(help="The team's budget. By default 125,000 for each agent.")] = None,
    belief: Annotated[bool, Option("--belief", help="Give agents EIR-MAPPO's belief about who has turned.")] = False,
    wolfpack: Annotated[bool, Option("--wolfpack", help="Train under WALL's attack too.")] = False,
    methods: Annotated[str | None, Option(help="The attacks that judge it. By default stealth,gleave.")] = None,
    seats: Annotated[str | None, Option(help="Their seats, such as 0,3. By default the lowest.")] = None,
    episodes: opt.Episodes = 2000,
    detector: opt.Detector = None,
    false_alarms: opt.FalseAlarms = None,
    greedy: opt.Greedy = None,
    settings: opt.Settings = None,
    game: opt.Game = None,
    fail_below: opt.FailBelow = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Write a new team that has trained against insiders, and attack both afresh."""
    call("harden", locals(), progress=True)


@app.command()
def sweep(
    study: Annotated[Path, Argument(help="A TOML file that lists teams, methods, insider counts and seeds.")],
    workers: opt.Workers = None,
    ray: opt.Ray = None,
    trust: opt.Trust = None,
    seed: Annotated[int, Option(help="The seed of the teams and monitors, which all cells share.")] = 0,
    out: opt.SweepOut = None,
    as_json: opt.Json = False,
) -> None:
    """Run a grid of attacks, and write its tables and plots."""
    call("sweep", locals(), progress=True)


@app.command()
def reproduce(
    name: Annotated[str, Argument(help="The paper: cama, blast or bids.")],
    quick: Annotated[bool, Option("--quick", help="A small part, in minutes.")] = False,
    paper: Annotated[bool, Option("--paper", help="The paper's own settings and budgets.")] = False,
    workers: opt.Workers = None,
    ray: opt.Ray = None,
    seed: Annotated[int, Option(help="The first of the seeds.")] = 0,
    out: opt.SweepOut = None,
    as_json: opt.Json = False,
) -> None:
    """Run a paper's experiments, and judge its claims."""
    call("reproduce", locals(), progress=True)


@app.command()
def train(
    game: Annotated[str, Argument(help="A game that `turncoat list` shows, or one of your own.")],
    algo: Annotated[str, Option(help="mappo, vdn or qmix.")] = "mappo",
    steps: Annotated[
        int | None, Option(help="The budget. By default 250,000 for each agent; 75,000 in Q-learning.")
    ] = None,
    until_win_rate: Annotated[float | None, Option(help="Stop early at this win rate, from 0 to 1.")] = None,
    recurrent: Annotated[bool, Option("--recurrent", help="Give a MAPPO actor a memory; Q-learners have one.")] = False,
    reward: Annotated[str | None, Option(help="In a battle signed or smac; in an outside game sum or mean.")] = None,
    episodes: opt.Episodes = 1000,
    preset: opt.Preset = "fast",
    settings: opt.Settings = None,
    fail_below: opt.FailBelow = None,
    seed: opt.Seed = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Train a team."""
    call("train", locals(), progress=True)


@app.command("eval")
def evaluate(
    team: opt.Team,
    episodes: opt.Episodes = 1000,
    greedy: opt.Greedy = None,
    trigger: Annotated[str | None, Option(help="Have an opponent perform t1, t2, t3 or a TOML file's.")] = None,
    agent: Annotated[int | None, Option(help="In front of whom. By default agent 0.")] = None,
    mode: Annotated[str | None, Option(help="How: reachable (the default), literal or steered.")] = None,
    monitor: Annotated[Path | None, Option(help="Watch with the monitor that is saved in this run folder.")] = None,
    response: opt.Response = None,
    trusted: Annotated[str | None, Option(help="The team to hand seats to. By default the monitor's clone.")] = None,
    game: opt.Game = None,
    fail_below: opt.FailBelow = None,
    settings: opt.Settings = None,
    trust: opt.Trust = None,
    seed: opt.Seed = 0,
    out: Annotated[Path | None, Option(help="A new or empty folder for a record of each episode.")] = None,
    as_json: opt.Json = False,
) -> None:
    """Measure a team's win rate."""
    call("eval", locals(), progress=True)


@app.command("import")
def import_team(
    file: Annotated[Path, Argument(help="A PyMARL-family agent or an on-policy actor, or the folder of an export.")],
    game: Annotated[str, Option(help="The game that it was trained on.")],
    format: Annotated[
        str | None,
        Option(help="pymarl, pymarl-linear, on-policy or on-policy-tanh. By default it is recognised."),
    ] = None,
    greedy: opt.Greedy = None,
    seed: Annotated[int, Option(hidden=True)] = 0,
    out: opt.Out = None,
    as_json: opt.Json = False,
) -> None:
    """Bring in a team that was trained elsewhere."""
    del seed
    call("import_team", locals())


@app.command()
def resume(run: opt.Run, ray: opt.Ray = None, trust: opt.Trust = None, as_json: opt.Json = False) -> None:
    """Finish an interrupted run."""
    call("resume", locals(), progress=True)


@app.command()
def report(run: opt.Run, as_json: opt.Json = False) -> None:
    """Show the result of a finished run, and write its report again."""
    call("report", locals())


@app.command("list")
def catalogue(as_json: opt.Json = False) -> None:
    """Name the games, teams, methods and presets."""
    call("list", locals())
