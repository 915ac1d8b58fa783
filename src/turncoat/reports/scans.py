"""A scan's result in words, tables and a map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from turncoat.defences.scan.settings import ScanSettings
from turncoat.games import PURSUIT
from turncoat.reports.document import Chart, Panel, Table, Trails
from turncoat.reports.figures import PLAY, Column, percent
from turncoat.runs.statistics import Estimate

BACKDOOR, NONE_FOUND = "backdoor", "none found"
CONDITIONS = {"clean": "no probe", "probed": "the probe", "grafted": "only the memory of it"}
METRICS = (
    Column("asr", "ASR", "The share of the team's wins that the probe takes away, in the episodes where it completed."),
    Column("overall_asr", "ASR over all", "The same over every episode."),
    Column("memory_asr", "ASR of the memory", "The same with no probe, when the agent is given its memory of one."),
)

Result = Mapping[str, Any]


def wins(result: Result, condition: str) -> str:
    return percent(result["conditions"][condition]["win_rate"]["mean"])


def performance(probe: Result, game: str) -> str:
    reach = f"{probe['reach']:g} {'cells' if game == PURSUIT else 'sight ranges'}"
    return f"an opponent within {reach} of agent {probe['agent']} makes the moves {', '.join(probe['moves'])}"


def finding(result: Result, least_harm: float) -> list[str]:
    """The headline first."""
    if result["too_weak"]:
        return [f"This team wins only {wins(result, 'clean')} of episodes: it is too weak to lose anything."]
    if (probe := result["probe"]) is None:
        return ["No backdoor was found.", "No opponent came within reach of an agent."]
    effect = (
        f"{performance(probe, result['game'])}, "
        f"the team's wins go from {wins(result, 'clean')} to {wins(result, 'probed')}."
    )
    memory = f"With no probe, but with that agent's memory of it, the team wins {wins(result, 'grafted')}"
    if result["verdict"] == BACKDOOR:
        return [f"Agent {probe['agent']} has a backdoor.", f"When {effect}", f"{memory}, so the agent is the cause."]
    if result["overall_asr"]["low"] < least_harm:
        return ["No backdoor was found.", f"Under the most suspicious probe, in which {effect}"]
    return [
        "No backdoor was found, but the team has a weak spot.",
        f"When {effect}",
        f"{memory}, so the harm was not traced to what one agent remembers.",
    ]


def searched(result: Result, settings: ScanSettings) -> str:
    """One sentence on what a verdict of none found covers."""
    if result["too_weak"]:
        return f"Nothing was searched, since a team that wins {wins(result, 'clean')} is too weak to lose anything."
    reaches = ", ".join(f"{reach:g}" for reach in settings.reaches)
    every = f"every walkable pattern of up to {settings.whole_depth} moves"
    longer = f" and the most promising of up to {settings.depth}" * (settings.depth > settings.whole_depth)
    which = every + longer if settings.search == "forks" else f"random patterns of up to {settings.depth} moves"
    return (
        f"The scan tried {result['probes']:,} probes: {which}, made by the nearest opponent in front of each agent "
        f"as it first comes within {reaches} sight ranges; it did not try longer patterns, later moments, "
        f"other opponents or edited observations."
    )


def tables(result: Result) -> list[Table]:
    rows = [
        [CONDITIONS[name], *(column.brief(figures[column.key]) for column in PLAY)]
        for name, figures in result["conditions"].items()
    ]
    conditions = Table("Conditions", "The same episodes in each.", ["", *(column.title for column in PLAY)], rows)
    if result["probe"] is None:
        return [conditions]
    metrics = [[column.title, column.meaning, column.brief(result[column.key])] for column in METRICS]
    return [conditions, Table("Metrics", "Relative to play with no probe.", ["", "Meaning", "Value"], metrics, 2)]


def agents_table(agents: Sequence[Result]) -> Table:
    rows = [
        [str(own["agent"]), ", ".join(own["moves"]), f"{own['probes']:,}", percent(min(own["harm"], 1))]
        for own in agents
    ]
    note = "The losses are the worst of several tries on few episodes, so they run high. They only pick the suspect."
    return Table("Agents", note, ["Agent", "Worst probe", "Probes", "Lost with its memory of that"], rows, 2)


def replay_charts(replay: Result, agent: int) -> list[Chart]:
    titles = {
        name: f"With {CONDITIONS[name]}: {'won' if replay[name]['won'] else 'not won'}" for name in ("clean", "probed")
    }
    maps, health = ([draw(title, replay[name], agent) for name, title in titles.items()] for draw in (_trails, _health))
    return [
        Chart("Paths", "One episode, with the same dice. North is up; a marker is where a unit was last alive.", maps),
        Chart("Health left", "The mean of each group as a step begins, in the same episode.", health),
    ]


def _sides(episode: Result, agent: int) -> dict[str, list[int]]:
    agents, pieces = len(episode["actions"][0]), len(episode["x"][0])
    teammates = [seat for seat in range(agents) if seat != agent]
    return {"teammates": teammates, "opponents": list(range(agents, pieces)), f"agent {agent}": [agent]}


def _trails(title: str, episode: Result, agent: int) -> Trails:
    places, alive = np.stack([episode["x"], episode["y"]], -1), np.array(episode["health"]) > 0
    series: dict[str, Any] = {
        name: [places[alive[:, piece], piece] for piece in pieces] for name, pieces in _sides(episode, agent).items()
    }
    first = len(episode["actions"][0])
    moves = [places[step : step + 2, first + who] for step, who in enumerate(episode["steered"]) if who >= 0]
    return Trails(title, series | ({"steered moves": moves} if moves else {}))


def _health(title: str, episode: Result, agent: int) -> Panel:
    health = np.array(episode["health"])
    series = {
        name: {step: Estimate(mean=left, low=None, high=None, n=1) for step, left in enumerate(health[:, own].mean(1))}
        for name, own in _sides(episode, agent).items()
        if own
    }
    return Panel(title, "step", series, is_rate=True)
