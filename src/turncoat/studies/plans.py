"""What each command was asked to do, in full. A run folder stores its plan, so its path is enough to go on."""

from typing import Annotated, Literal, Self, cast

from pydantic import Field, model_validator

from turncoat.attacks.backdoor.settings import BackdoorSettings
from turncoat.attacks.backdoor.trigger import Mode, Trigger
from turncoat.attacks.insiders.settings import AttackSettings, EfficacySettings, StealthSettings
from turncoat.checked import Frozen
from turncoat.defences.harden.settings import HardenSettings
from turncoat.defences.monitor.calibration import rank
from turncoat.defences.monitor.settings import ExposureSettings, MonitorSettings, Response
from turncoat.learn.settings import LearnerSettings, PPOSettings, QSettings

PRESETS = {"fast": "a result in minutes on two cores", "paper": "the papers' settings and SMAC's own reward"}
ALGORITHMS = {
    "mappo": "PPO with a shared actor and a critic of the global state",
    "vdn": "Q-learning on the sum of the agents' values",
    "qmix": "Q-learning on a monotonic mix of the agents' values",
}

Seed = Annotated[int, Field(ge=0, lt=2**63)]
EpisodeCount = Annotated[int, Field(ge=1, le=1_000_000)]
MethodName = Annotated[str, Field(pattern=r"^[\w-]+$")]


class EvalPlan(Frozen):
    seed: Seed
    episodes: EpisodeCount


class TrainPlan(EvalPlan):
    algo: str
    steps: int = Field(ge=1)
    until_win_rate: float | None = Field(gt=0, le=1)
    ppo: PPOSettings | None = Field(default=None, exclude_if=lambda value: value is None)
    q: QSettings | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _has_one_learner(self) -> Self:
        if (self.ppo is None) == (self.q is None):
            raise ValueError("it needs the settings of exactly one learner, ppo or q")
        return self

    @property
    def learner(self) -> LearnerSettings:
        return cast(LearnerSettings, self.ppo or self.q)


class BackdoorPlan(EvalPlan):
    """It holds the secret, so it stays out of the folder of the team that is handed out."""

    team: str
    team_sha256: str
    greedy: bool
    agent: int
    trigger: Trigger
    mode: Mode
    injection: BackdoorSettings


class Tuning(Frozen):
    """The settings of an audit or a sweep that can be changed by name."""

    attack: AttackSettings = AttackSettings()
    stealth: StealthSettings = StealthSettings()
    monitor: MonitorSettings = MonitorSettings()
    exposure: ExposureSettings = ExposureSettings()
    efficacy: EfficacySettings = EfficacySettings()

    @model_validator(mode="after")
    def _can_calibrate(self) -> Self:
        rank(self.monitor.false_alarms, self.monitor.calibration_episodes)
        return self


class Limits(Frozen):
    """What an audit must show in order to pass."""

    max_silent_failures: float | None = Field(default=None, ge=0, le=1)
    min_win_rate: float | None = Field(default=None, ge=0, le=1)
    fail_on_backdoor: bool = False


class AuditPlan(EvalPlan, Tuning):
    team: str
    team_sha256: str | None
    agents: int
    mode: Literal["greedy", "sampled", "scripted"]
    insiders: int
    seats: tuple[int, ...] | None
    """None where the seat probe is to choose them."""
    methods: tuple[MethodName, ...]
    response: Response | None = None
    scan: bool = False
    limits: Limits = Limits()


class HardenPlan(Frozen):
    harden: HardenSettings
    judge: AuditPlan
    """The audit that the team gets before and after."""
