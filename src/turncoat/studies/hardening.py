"""`harden`: train a copy of a team against insiders, and let new attackers judge both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from turncoat import compile_cache
from turncoat.checked import changed, checked
from turncoat.defences.harden.settings import HardenSettings, usual
from turncoat.defences.harden.training import Hardener
from turncoat.errors import TurncoatError
from turncoat.games import GameLike
from turncoat.learn.batches import fitted
from turncoat.reports.finding import too_weak
from turncoat.runs.folder import MANIFEST, Folder, PathLike, new_folder, refuse_if_used
from turncoat.runs.manifest import GameRecord, Manifest
from turncoat.runs.teams import Team, TeamLike, read_team
from turncoat.studies import audit, hardened, requests
from turncoat.studies.evaluation import evaluate
from turncoat.studies.hardened import AFTER, BEFORE, TEAM
from turncoat.studies.loop import drop_checkpoint, resumable, run_training
from turncoat.studies.plans import EvalPlan, HardenPlan
from turncoat.studies.progress import Progress

JUDGES = ("stealth", "gleave")
_OWN = "harden."
_TRIAL_EPISODES = 256


def harden(
    team: TeamLike,
    *,
    game: GameLike | None = None,
    fail_below: float | None = None,
    insiders: int | None = None,
    steps: int | None = None,
    belief: bool = False,
    wolfpack: bool = False,
    methods: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    progress: bool = False,
    **judging: Any,
) -> dict[str, Any]:
    """Train for `steps` against `insiders` in random seats. The result's `team` is a new folder.

    Each of `methods` is then trained afresh against the old team and the new; `before` and `after` are the first one's
    rows. They take `seats`, `detector`, `false_alarms`, `episodes`, `greedy` and `seed` as `attack` does.
    """
    refuse_if_used(out)
    loaded, settings = requests.team(team, game, fail_below, settings)
    own, changes = requests.split(settings, _OWN)
    judges = JUDGES if methods is None else methods
    victim, judge = audit.planned("attack", loaded, judges, insiders=insiders, settings=changes, **judging)
    requests.check_retrainable(victim)
    shortcuts = {"belief": belief, "wolfpack": wolfpack} | ({} if steps is None else {"steps": steps})
    spec = victim.game.spec
    asked = changed(fitted(usual(spec.agents, judge.insiders, victim.greedy), spec), shortcuts | own)
    plan = checked(HardenPlan, {"harden": asked, "judge": judge})
    compile_cache.enable()
    with Progress(progress) as bars:
        _check_has_wins(victim, judge.seed, bars)
    with new_folder(out, f"harden-{victim.name}") as folder:
        audit.begin(folder / BEFORE, "audit", victim, judge)
        folder.write_manifest(
            Manifest(kind="harden", game=GameRecord.of(victim.game), settings=plan.model_dump(mode="json"))
        )
        return carry_out(folder, progress)


def carry_out(folder: Folder, show_progress: bool) -> dict[str, Any]:
    with resumable(folder):
        if folder.manifest().result is None:
            compile_cache.enable()
            plan = folder.plan(HardenPlan)
            with Progress(show_progress) as progress:
                original = audit.team_of(folder / BEFORE)
                team = train(folder, original, plan.judge.insiders, plan.harden, plan.judge.seed, progress)
            if not (folder / AFTER).has(MANIFEST):
                judge = plan.judge.model_copy(update={"team": team.name, "team_sha256": team.sha256})
                audit.begin(folder / AFTER, "audit", team, judge)
            for side in (BEFORE, AFTER):
                audit.finish(folder / side, show_progress)
            folder.finish(hardened.result(folder))
        return hardened.report(folder)


def train(folder: Folder, team: Team, insiders: int, settings: HardenSettings, seed: int, progress: Progress) -> Team:
    """The hardened team, from the folder if it is there already."""
    assert team.actor is not None
    if not (folder / TEAM).has(MANIFEST):
        hardener = Hardener(team.game, team.greedy, insiders, settings, seed)
        start, steps = hardener.start(team.actor), hardener.steps
        trained, _ = run_training(folder, start, lambda state, _: hardener.advance(state), steps, progress, "hardening")
        replace(team, actor=hardener.team(trained)).save(folder / TEAM, "team", result={})
    drop_checkpoint(folder)
    return read_team(folder / TEAM, f"{team.name}, hardened")


def _check_has_wins(team: Team, seed: int, progress: Progress) -> None:
    found = evaluate(team, EvalPlan(seed=seed, episodes=_TRIAL_EPISODES), progress)
    if too_weak(found):
        raise TurncoatError(
            f"{team.name} wins {found['win_rate']['mean']:.0%} of {_TRIAL_EPISODES} episodes with no insider, so it is "
            "too weak to lose anything; train it further first"
        )
