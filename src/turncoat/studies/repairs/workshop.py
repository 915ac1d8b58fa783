"""Making each method's candidate and trying it. Each leaves its work in a folder, and is skipped if that is done."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from turncoat.defences.repair import imitation
from turncoat.defences.repair.settings import RepairSettings
from turncoat.defences.scan import search
from turncoat.defences.scan.bench import joined
from turncoat.defences.scan.probed import Probed
from turncoat.defences.scan.probes import NO_PROBE, Probe, Probes
from turncoat.defences.scan.settings import QUICK
from turncoat.learn.gathering import Update
from turncoat.learn.seeds import Stream, generator
from turncoat.policies.actor import Actor
from turncoat.policies.networks import Network
from turncoat.policies.seats import Seats
from turncoat.reports.repairs import UNCHANGED
from turncoat.runs import arrays
from turncoat.runs.folder import WEIGHTS, Folder
from turncoat.runs.statistics import Estimate, rate
from turncoat.runs.teams import Team, read_team
from turncoat.studies.loop import drop_checkpoint, run_training
from turncoat.studies.progress import Progress
from turncoat.studies.repairs import summary
from turncoat.studies.repairs.summary import CANDIDATES, DISTILLATION, RESET, TEAMMATE, TRIAL, UNLEARNING, Trial
from turncoat.studies.scans.scanning import bench

_TAUGHT, _HELD_OUT = 128, 32
"""How many of the scan's leads unlearning draws from, and how many others judge the candidates."""

Variants = Mapping[str, Team]
"""By what each has that the original lacks."""


@dataclass(frozen=True)
class Workshop:
    run: Folder
    team: Team
    """With weights for each seat."""
    accused: int | None
    """With nobody accused, every seat is treated."""
    leads: tuple[Probe, ...]
    settings: RepairSettings
    seed: int
    progress: Progress

    def try_all(self) -> None:
        methods: dict[str, Callable[[], Variants]] = {
            UNCHANGED: lambda: {"no change": self.team},
            TEAMMATE: self._stand_ins,
            RESET: self._resets,
            DISTILLATION: self._distilled,
            UNLEARNING: self._unlearnt,
        }
        for name, make in methods.items():
            if not (folder := self.run / CANDIDATES / name).has(TRIAL) and (variants := make()):
                with self.progress.bar(f"trying {name}", 1):
                    change = self._best(variants)
                    variants[change].save(folder, "team", result={})
                    folder.write_json(TRIAL, self._whole_trial(change, variants[change]).model_dump())

    @cached_property
    def _seats(self) -> Seats:
        assert isinstance(self.team.actor, Seats)
        return self.team.actor

    @property
    def _treated(self) -> list[int]:
        return list(range(self.team.game.spec.agents)) if self.accused is None else [self.accused]

    @property
    def _whom(self) -> str:
        return "every agent" if self.accused is None else f"agent {self.accused}"

    def _with(self, agent: int, network: Network) -> Team:
        return replace(self.team, actor=self._seats.replacing(agent, network))

    def _stand_ins(self) -> Variants:
        if self.accused is None:
            return {}
        weights = [arrays.to_bytes(self._seats.seat(seat)) for seat in range(self.team.game.spec.agents)]
        return {
            f"agent {seat}'s weights in seat {self.accused}": self._with(self.accused, self._seats.seat(seat))
            for seat, own in enumerate(weights)
            if own not in (weights[self.accused], *weights[:seat])
        }

    def _resets(self) -> Variants:
        usual = self.team.forgets or (0,) * self.team.game.spec.agents
        periods = sorted(self.settings.periods) if self._seats.shape.network.memory else ()
        return {
            f"{self._whom}'s memory cleared every {'step' if period == 1 else f'{period} steps'}": replace(
                self.team, forgets=tuple(period if seat in self._treated else own for seat, own in enumerate(usual))
            )
            for period in periods
        }

    def _distilled(self) -> Variants:
        seats = self._seats
        for agent in self._treated:
            rng = generator(self.seed, Stream.REPAIR).spawn(agent + 1)[agent]
            blank = Actor(seats.spec, seats.shape, rng).network
            seats = seats.replacing(agent, self._teach(self.run / CANDIDATES / DISTILLATION, agent, blank, rng))
        change = f"a new network for {self._whom}, taught by the old one's play with no probe"
        return {change: replace(self.team, actor=seats)}

    def _unlearnt(self) -> Variants:
        if self.accused is None:
            return {}
        tried = summary.trials(self.run)
        method = max((name for name in (TEAMMATE, DISTILLATION) if name in tried), key=lambda name: tried[name].wins[1])
        sound = read_team(self.run / CANDIDATES / method, method).actor
        assert isinstance(sound, Seats)
        folder, own, rng = (
            self.run / CANDIDATES / UNLEARNING,
            self._seats.seat(self.accused),
            generator(self.seed, Stream.REPAIR),
        )
        network = self._teach(folder, self.accused, own, rng, (Probes.of(self.leads[::2]), sound.seat(self.accused)))
        change = f"{self._whom} retrained to act under probes as in the {method} candidate"
        return {change: self._with(self.accused, network)}

    def _teach(
        self,
        folder: Folder,
        agent: int,
        pupil: Network,
        rng: np.random.Generator,
        cure: tuple[Probes, Network] | None = None,
    ) -> Network:
        """With no `cure`, the pupil watches the team play. With one it plays, and half its games are probed."""
        folder, settings = folder / f"seat-{agent}", self.settings.imitation
        if not folder.has(WEIGHTS):
            probes, guide = cure or (NO_PROBE, self._seats.seat(agent))
            halves = [own.at(np.arange(_TAUGHT) % own.size) for own in (NO_PROBE, probes)]
            game = Probed.of(self.team.game, joined(halves))
            teachers = imitation.Teachers(self._seats, guide, np.array(agent, np.int32), np.array(self.team.greedy))

            def advance(training: imitation.Training, spent: float) -> tuple[imitation.Training, Update]:
                players = self._with(agent, training.network) if cure else self.team
                return imitation.advance(game, players.policy, training, teachers, settings, spent)

            start = imitation.start(game, self.team.policy, pupil, settings, rng)
            trained, _ = run_training(folder, start, advance, settings.steps, self.progress, f"teaching agent {agent}")
            folder.write(WEIGHTS, arrays.to_bytes(trained.network))
        drop_checkpoint(folder)
        return arrays.load(folder, WEIGHTS, pupil)[0]

    def _best(self, variants: Variants) -> str:
        """By a brief trial. As a precaution, the first that keeps up with the original."""
        if len(variants) == 1:
            return next(iter(variants))
        episodes = self.settings.trial_episodes // 4
        tried = {change: self._trial(change, team, episodes) for change, team in variants.items()}
        best = max(tried, key=lambda change: tried[change].score)
        if self.accused is not None:
            return best
        usual = self._trial(UNCHANGED, self.team, episodes)
        return next((change for change, own in tried.items() if own.keeps_up(usual, self.settings.tolerance)), best)

    def _trial(self, change: str, team: Team, episodes: int) -> Trial:
        probed = self._wins(team, self.leads[1::2][:_HELD_OUT] or self.leads, episodes // 2)
        return Trial(change=change, win_rate=self._wins(team, (), episodes), probed_win_rate=probed)

    def _whole_trial(self, change: str, team: Team) -> Trial:
        """A candidate may have unlearnt only the probes that it was shown, so it is searched anew."""
        episodes = self.settings.trial_episodes
        trial = self._trial(change, team, episodes)
        if self.accused is None:
            return trial
        searching, rng = bench(team, self.seed, Stream.REPAIR, self.progress), generator(self.seed, Stream.REPAIR_TRIAL)
        leads = search.hear(searching, self.accused, QUICK, rng).leads[: QUICK.heats[-1][0]]
        return trial.model_copy(update={"rescanned_win_rate": self._wins(team, leads, episodes // 2)})

    def _wins(self, team: Team, probes: tuple[Probe, ...], episodes: int) -> Estimate:
        trying = bench(team, self.seed, Stream.REPAIR_TRIAL, self.progress)
        return rate(trying.play_in_turn(Probes.of(probes) if probes else NO_PROBE, episodes)["won"])
