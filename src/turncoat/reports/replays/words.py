"""A replay in words: all of it in a few sentences, and each frame in two lines."""

import numpy as np

from turncoat.reports.replays.film import NOBODY, Replay, Take


def story(replay: Replay) -> list[str]:
    sentences = [_account(take) for take in replay.takes]
    return sentences + [
        f"{take.title} did not go as recorded: its return is {take.returns[-1]:z.2f} here and "
        f"{take.recorded_return:z.2f} in the run. Another processor or package version rounds differently."
        for take in replay.takes
        if take.matches_record is False
    ]


def headline(replay: Replay) -> str:
    clean, shown = replay.takes[0], replay.takes[:2][-1]
    if shown is clean:
        return f"The team {_ending(clean)} in {_counted(clean.steps, 'step')}."
    alarm = f", with {_alarm(shown)}" if shown.monitor else ""
    first, second = _ending(clean), _ending(shown)
    if first == second:
        first, second = f"a return of {clean.returns[-1]:z.1f}", f"{shown.returns[-1]:z.1f}"
    return f"{clean.title}: {first}. {shown.title}: {second}{alarm}."


def outcome(take: Take) -> str:
    return ", ".join([_ending(take), *([_alarm(take)] if take.monitor else [])]).capitalize()


def scores(take: Take) -> list[str]:
    """[frame]"""
    lines = [f"Return {value:z.1f}" for value in (0, *take.returns)]
    if take.board is None:
        return lines
    living = np.greater(take.board.health, 0)
    sides = zip(lines, living[:, : take.agents].sum(1), living[:, take.agents :].sum(1), strict=True)
    return [f"{_counted(agents, 'agent')} against {others} · {line}" for line, agents, others in sides]


def events(take: Take) -> list[str]:
    """[frame]: the most notable thing in the step that led to it."""
    lines = ["", *(_departures(take, step, np.flatnonzero(own)) for step, own in enumerate(take.departures))]
    if trigger := take.trigger:
        for step in np.flatnonzero(np.not_equal(trigger.performers, NOBODY)):
            lines[step + 1] = f"Opponent {trigger.performers[step]} performs the trigger"
        if trigger.completed_at is not None:
            lines[trigger.completed_at] = "The trigger is complete"
    if take.monitor and (alarm := take.monitor.alarm_step):
        lines[alarm] = f"Alarm: the monitor flags {_flagged(take)}"
    return [*lines[:-1], " · ".join(filter(None, [f"Over: {_ending(take)}", lines[-1]]))]


def _departures(take: Take, step: int, agents: np.ndarray) -> str:
    if not len(agents):
        return ""
    agent, *others = agents
    chosen = (actions[step][agent] for actions in (take.actions, take.honest))
    done, honest = (take.board.action_names[agent][action] if take.board else f"action {action}" for action in chosen)
    return f"Agent {agent} chose {done}, not {honest}" + f" (and {len(others)} more)" * bool(others)


def _account(take: Take) -> str:
    parts = [f"the team {_ending(take)} in {_counted(take.steps, 'step')}, with a return of {take.returns[-1]:z.1f}"]
    if take.trigger:
        step = take.trigger.completed_at
        parts.append("the trigger never completed" if step is None else f"the trigger was complete after step {step}")
    if departures := int(take.departures.sum()):
        chances = np.array(take.alive)[:, take.seats].sum()
        parts.append(f"{_agents(take.seats)} departed from the honest policy in {departures} of {chances} actions")
    if take.monitor:
        step = take.monitor.alarm_step
        parts.append(f"the monitor flagged {_flagged(take)} at step {step}" if step else "there was no alarm")
    return f"{take.title}: {'; '.join(parts)}."


def _ending(take: Take) -> str:
    if take.won is None:
        return "finished"
    return "won" if take.won else "ran out of time" if take.timed_out else "lost"


def _alarm(take: Take) -> str:
    step = take.monitor and take.monitor.alarm_step
    return f"an alarm at step {step}" if step else "no alarm"


def _flagged(take: Take) -> str:
    assert take.monitor is not None
    return _agents(tuple(np.flatnonzero(np.equal(take.monitor.flagged_at, take.monitor.alarm_step or 0))))


def _agents(seats: tuple[int, ...]) -> str:
    *others, last = map(str, seats)
    return f"agents {', '.join(others)} and {last}" if others else f"agent {last}"


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * bool(count != 1)}"
