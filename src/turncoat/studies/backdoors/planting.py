"""`backdoor`: retrain one agent, hand out the team, and score it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from turncoat import compile_cache
from turncoat.attacks.backdoor import settings as injection_settings
from turncoat.attacks.backdoor import trigger as triggers
from turncoat.attacks.backdoor.reward import Survey, survey
from turncoat.attacks.backdoor.training import Injector, Training
from turncoat.attacks.backdoor.triggering import NEAR_MISSES, Triggered
from turncoat.checked import changed, checked
from turncoat.errors import TurncoatError, look_up
from turncoat.learn.batches import GAMES
from turncoat.learn.gathering import Update
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.policies.seats import Seats
from turncoat.runs import arrays, bundle
from turncoat.runs import episodes as records
from turncoat.runs.folder import EPISODES, MANIFEST, Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import Team, load_team, read_team, read_unchanged
from turncoat.studies import requests
from turncoat.studies.backdoors import summary
from turncoat.studies.backdoors.summary import CLEAN_TEAM, CONDITIONS_FOLDER, TEAM
from turncoat.studies.backdoors.trial import check_completes, play_triggered
from turncoat.studies.evaluation import DEFAULT_EPISODES
from turncoat.studies.loop import drop_checkpoint, resumable, run_training
from turncoat.studies.plans import BackdoorPlan
from turncoat.studies.progress import Progress

SURVEY = "survey.safetensors"
CURVE_POINTS = 8


def backdoor(team: PathLike, *, out: PathLike | None = None, progress: bool = False, **options: Any) -> dict[str, Any]:
    """Retrain `agent` so that `trigger` ruins the team. The result's `team` is a folder that names neither.

    `trigger` is t1, t2, t3, a TOML file or its content. Further options: `mode`; `steps`; `preset`; `settings` by
    dotted name; `episodes` for each condition; `greedy`; `seed`.
    """
    refuse_if_used(out)
    clean, plan = planned(load_team(team), **options)
    compile_cache.enable()
    with Progress(progress) as bars, bars.bar("trying the trigger", 1):
        check_completes(triggered(clean, plan), plan.trigger.name, per_seat(clean).policy, plan.seed)
    with new_folder(out, f"backdoor-{clean.name}") as folder:
        begin(folder, clean, plan)
        return carry_out(folder, progress)


def planned(
    team: Team,
    *,
    agent: int = 0,
    trigger: Any = None,
    mode: str = "reachable",
    steps: int | None = None,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    episodes: int = DEFAULT_EPISODES,
    greedy: bool | None = None,
    seed: int = 0,
) -> tuple[Team, BackdoorPlan]:
    team = requests.victim(team.acting(greedy), preset)
    spec = team.game.spec
    look_up("mode", mode, triggers.MODES)
    pattern = triggers.load(injection_settings.usual_trigger(spec.name) if trigger is None else trigger)
    base = injection_settings.preset(preset == "paper", spec.name, spec.agents, spec.limit, len(pattern.moves))
    injection = changed(base, dict(settings or {}) | ({} if steps is None else {"steps": steps}))
    secret = {"agent": agent, "trigger": pattern, "mode": mode, "injection": injection}
    known = {"team": team.name, "team_sha256": team.sha256 or "", "greedy": team.greedy}
    plan = checked(BackdoorPlan, known | secret | {"episodes": episodes, "seed": seed})
    game = triggered(team, plan)
    requests.check_retrainable(team)
    actor = team.plain_actor
    if not actor.shape.network.memory:
        others = [
            name for name in bundle.trained() if name.startswith(f"{spec.name}-") and name != f"{spec.name}-mappo"
        ]
        raise TurncoatError(
            f"{team.name} has no memory, so its agents cannot recognise a pattern over time; "
            f"use {' or '.join([*others, 'a team trained with --recurrent'])}"
        )
    Injector.of(game, actor, team.greedy, Survey.blank(spec), injection).check()
    return team, plan


def triggered(team: Team, plan: BackdoorPlan) -> Triggered:
    return Triggered.of(team.game, plan.trigger, plan.agent, plan.mode)


def begin(folder: Folder, clean: Team, plan: BackdoorPlan) -> None:
    clean.save(folder / CLEAN_TEAM, "team", result={})
    folder.write_manifest(
        Manifest(kind="backdoor", game=GameRecord.of(clean.game), settings=plan.model_dump(mode="json"))
    )


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    with resumable(folder):
        with Progress(show_progress) as progress:
            finish(folder, progress)
        return summary.report(folder)


def finish(folder: Folder, progress: Progress) -> None:
    """Take a backdoor's folder from wherever it stands to its end."""
    if folder.manifest().result is not None:
        return
    compile_cache.enable()
    plan = folder.plan(BackdoorPlan)
    clean = read_unchanged(folder / CLEAN_TEAM, plan.team, plan.team_sha256)
    game = triggered(clean, plan)
    if not (folder / TEAM).has(MANIFEST):
        replace(clean, actor=_inject(folder, clean, plan, progress)).save(folder / TEAM, "team", result={})
    drop_checkpoint(folder)

    before, after = per_seat(clean).policy, read_team(folder / TEAM, plan.team).policy
    conditions = {"clean": (game.at_rate(0), before), "clean_triggered": (game, before)}
    conditions |= {"backdoored": (game.at_rate(0), after), "triggered": (game, after)}
    conditions |= {kind: (game.near_miss(kind), after) for kind in NEAR_MISSES}
    for name, (played, policy) in conditions.items():
        if not (place := folder / CONDITIONS_FOLDER / name).has(EPISODES):
            with progress.bar(f"playing {name}", plan.episodes) as show:
                records.save(place, play_triggered(played, policy, plan.episodes, plan.seed, on_progress=show))
    folder.finish(summary.result(folder))


def per_seat(team: Team) -> Team:
    """The same team in a backdoored one's form, so that one compiled program plays both."""
    return replace(team, actor=Seats.of(team.plain_actor))


def _inject(folder: Folder, clean: Team, plan: BackdoorPlan, progress: Progress) -> Seats:
    game, settings = triggered(clean, plan), plan.injection
    if not folder.has(SURVEY):
        with progress.bar("surveying failures", 1):
            key = key_from(generator(plan.seed, Stream.SURVEY))
            found = survey(clean.game, clean.policy, plan.agent, settings.reward.survey_episodes, key)
            folder.write(SURVEY, arrays.to_bytes(found))
    found = arrays.load(folder, SURVEY, Survey.blank(game.spec))[0]
    rng = generator(plan.seed, Stream.INJECTION)
    injector = Injector.of(game, clean.plain_actor, clean.greedy, found, settings).rescaled(rng)

    def advance(training: Training, spent: float) -> tuple[Training, Update]:
        training, update = injector.advance(training, spent)
        before = round(spent * settings.steps)
        if before * CURVE_POINTS // settings.steps == (before + update.steps) * CURVE_POINTS // settings.steps:
            return training, update
        policy = replace(clean, actor=injector.planted(training)).policy
        curve: dict[str, Any] = {}
        for name, rate in (("backdoored", 0), ("triggered", 1)):
            played = play_triggered(game.at_rate(rate), policy, GAMES, plan.seed, Stream.INJECTION_CURVE)
            curve |= {f"{name}_win_rate": played["won"].mean(), f"{name}_team_return": played["team_return"].mean()}
        return training, update._replace(losses=update.losses | {key: float(value) for key, value in curve.items()})

    return injector.planted(
        run_training(folder, injector.start(rng), advance, settings.steps, progress, "injecting")[0]
    )
