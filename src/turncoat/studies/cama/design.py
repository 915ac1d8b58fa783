"""The paper's experiments E1 to E8 as grids."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from turncoat.attacks.insiders.methods import SCRIPTS
from turncoat.studies.cama.published import BASELINES, MODES, THRESHOLDS

MAIN, PAPERS_GATES, SHARING, GROUP, EACH, TAUS, FREQUENCIES, TRACKER = (
    "E1 to E3",
    "The paper's thresholds",
    "E4",
    "E5",
    "E6",
    "E7 by threshold",
    "E7 by frequency",
    "E8",
)
TAU, FREQUENCY, WINDOW, LEVEL = (
    "attack.gate.threshold",
    "attack.gate.frequency",
    "exposure.window",
    "exposure.threshold",
)


class Budget(NamedTuple):
    maps: tuple[str, ...] = ("1c3s6z_vs_1c3s5z", "8m", "MMM", "1c3s5z")
    """E4, E7 and E8 use the first."""
    insiders: tuple[int, ...] = (2, 3, 4)
    seeds: int = 5
    shared: Mapping[str, Any] = {}
    own: Mapping[str, Mapping[str, Any]] = {}
    """What single maps set otherwise. A step on 8m costs about half as much as on the rest."""


_SHORT_MONITOR = {"monitor.steps": 100_000, "monitor.calibration_episodes": 400, "attack.gate.calibration_episodes": 64}
BUDGETS = {
    "quick": Budget(
        ("1c3s6z_vs_1c3s5z", "MMM"), (2,), 2, {"steps": 40_000, "episodes": 64, "settings": _SHORT_MONITOR}
    ),
    "default": Budget(shared={"steps": 200_000}, own={"8m": {"steps": 400_000}}),
    "paper": Budget(shared={"preset": "paper", "teams": ["trained"]}),
}


def study(budget: Budget, seed: int) -> dict[str, Any]:
    maps, counts = budget.maps, budget.insiders
    first, colossi = maps[:1], [name for name in maps if name.startswith("1c")] or maps[:1]
    gated = {"games": first, "insiders": counts[0], "methods": ["dma", "sma"]}
    readings = {WINDOW: [1, 3, 5, 10, 15, 20, 30, None], LEVEL: [-6, -4, -2, -1, -0.3, 0, 1]}
    grids: list[dict[str, Any]] = [
        {"name": MAIN, "games": maps, "methods": [*SCRIPTS, *BASELINES, *MODES]},
        *(
            {"name": PAPERS_GATES, "games": [name], "methods": ["dma", "sma"], "vary": {TAU: THRESHOLDS[name]}}
            for name in maps
            if name in THRESHOLDS
        ),
        {"name": SHARING, "games": first, "methods": ["ami", "cma-mean", "cma"]},
        {"name": GROUP, "games": colossi, "methods": ["cma", "dma", "dma-coin"]},
        {"name": EACH, "games": colossi, "methods": ["sma", "sma-coin"]},
        {"name": TAUS, **gated, "vary": {TAU: [-0.3, -0.25, -0.2, -0.15, -0.1, -0.05, 0]}},
        {"name": FREQUENCIES, **gated, "vary": {FREQUENCY: [1, 0.9, 0.75, 0.5, 0.25]}},
        {"name": TRACKER, "games": first, "insiders": counts[len(counts) // 2], "methods": "cma", "vary": readings},
    ]
    by_map = [{**grid, "games": name, **budget.own.get(name, {})} for grid in grids for name in grid["games"]]
    return {"insiders": counts, "seeds": list(range(seed, seed + budget.seeds)), "grid": by_map, **budget.shared}
