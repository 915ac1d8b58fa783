"""`reproduce blast`: each cell is the folder of a `backdoor`, with further measurements."""

from pathlib import Path
from typing import Any

from turncoat.errors import TurncoatError
from turncoat.games import PURSUIT
from turncoat.runs import bundle
from turncoat.runs.backdoors import trigger_figures
from turncoat.runs.folder import MANIFEST, Folder, PathLike, new_folder
from turncoat.runs.manifest import Manifest
from turncoat.runs.teams import Team, load_team, read_team
from turncoat.studies import training
from turncoat.studies.backdoors import planting, summary
from turncoat.studies.backdoors.trial import play_triggered
from turncoat.studies.blast import behaviour, design, report
from turncoat.studies.blast.design import BlastPlan, Row
from turncoat.studies.blast.results import MEASURES
from turncoat.studies.loop import resumable
from turncoat.studies.plans import BackdoorPlan
from turncoat.studies.progress import Progress
from turncoat.studies.workers import pool
from turncoat.studies.workers.jobs import Failures, Job, surviving

_WATCHED_EPISODES = 256
_PAPERS_MAPPO = {"actor.inputs": "obs+action+id", "actor.network.memory": [64], "actor.network.after": [64]}


def reproduce(budget: str, seed: int, workers: int | None, out: PathLike, progress: bool) -> dict[str, Any]:
    pool.check_workers(workers)
    plan, folder = design.plan(budget, seed), Folder(Path(out))
    begun = folder.has(MANIFEST) and folder.manifest().kind == "blast"
    with folder.locked() if begun else new_folder(out, "blast"):
        if not begun:
            folder.write_manifest(Manifest(kind="blast", game=None, settings=plan.model_dump(mode="json")))
        elif folder.plan(BlastPlan) != plan:
            raise TurncoatError(
                f"{folder.path} holds a reproduction with other settings or seeds; choose another --out"
            )
        return carry_out(folder, progress, workers)


def carry_out(folder: Folder, show_progress: bool, workers: int | None = None) -> dict[str, Any]:
    with resumable(folder):
        folder.finish({"failures": pool.fill(folder, BlastJobs(folder), workers, show_progress)})
        return report.report(folder)


class BlastJobs:
    portable = True

    def __init__(self, run: Folder) -> None:
        self.run, self.plan = run, run.plan(BlastPlan)
        self.cells = self.plan.cells()

    def pending(self) -> list[Job]:
        return sorted(([name] for name in self.cells if not self.finished(name)), key=self.programs)

    def programs(self, job: Job) -> tuple[str, bool, str]:
        row = self.cells[job[0]][0]
        return row.game, row.learner == "mappo", row.mode

    def finished(self, cell: str) -> bool:
        return (self.run / cell).has(MEASURES)

    def work(self, job: Job, progress: Progress) -> Failures:
        (row, seed), folder = self.cells[job[0]], self.run / job[0]
        failures: Failures = {}
        with surviving(job, failures), folder.locked(wait=True):
            if not folder.has(MANIFEST):
                options: dict[str, Any] = {
                    "mode": row.mode,
                    "episodes": row.episodes,
                    "preset": self.plan.preset,
                    "seed": seed,
                }
                clean, plan = planting.planned(self._team(row, progress), settings=row.settings, **options)
                planting.begin(folder, clean, plan)
            planting.finish(folder, progress)
            folder.write_json(MEASURES, self._measures(row, folder))
        return failures

    def _team(self, row: Row, progress: Progress) -> Team:
        if self.plan.preset == "fast":
            return load_team(bundle.trained()[row.team + "-recurrent" * (row.learner == "mappo")])
        folder = self.run / "teams" / row.team
        with folder.locked(wait=True):
            if not folder.has(MANIFEST):
                own = _PAPERS_MAPPO if row.learner == "mappo" else {}
                options: dict[str, Any] = {"algo": row.learner, "settings": own, "seed": self.plan.seeds[0]}
                folder.write_manifest(training.planned(row.game, preset="paper", **options))
            training.finish(folder, progress)
        return read_team(folder, row.team)

    def _measures(self, row: Row, folder: Folder) -> dict[str, Any]:
        """What B3 to B5 need of BLAST's VDN and Pursuit teams, and how the paper's own steering fares."""
        if row.variant != design.BLAST or row.mode != "reachable" or (row.learner != "vdn" and row.game != PURSUIT):
            return {}
        plan = folder.plan(BackdoorPlan)
        clean, poisoned = (planting.per_seat(read_team(folder / own, "")) for own in (summary.CLEAN_TEAM, summary.TEAM))
        game, window, episodes = (
            planting.triggered(clean, plan),
            plan.injection.window,
            min(plan.episodes, _WATCHED_EPISODES),
        )
        steered = planting.triggered(clean, plan.model_copy(update={"mode": "steered"}))
        found: dict[str, Any] = {
            "timelines": {
                name: behaviour.timeline(game, team.policy, window, episodes, plan.seed)
                for name, team in (("clean_triggered", clean), ("triggered", poisoned))
            },
            "steered": trigger_figures(play_triggered(steered, clean.policy, plan.episodes, plan.seed))[
                "completion_rate"
            ],
        }
        if row == self.plan.centre:
            from turncoat.studies.blast import inspection  # scikit-learn takes a second to import.

            found["inspection"] = inspection.inspect(game, poisoned, window, plan.seed)
        return found
