"""`bids simulate`."""

from collections.abc import Iterator, Mapping
from typing import Any

from turncoat.bids.settings import checked_seed, judging
from turncoat.bids.simulation.logs import TRUTH, Simulated, simulated
from turncoat.bids.simulation.market import Design
from turncoat.bids.simulation.power import measure
from turncoat.checked import checked
from turncoat.errors import TurncoatError
from turncoat.runs.folder import PathLike, new_folder
from turncoat.studies.progress import Progress

_LOG, _MOST_MARKETS = "bids.csv", 10_000


def simulate(
    *,
    markets: int = 10,
    fdr: float | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: bool = False,
    **design: Any,
) -> dict[str, Any]:
    """Audit labelled markets, measure each check's power and false alarms, and write the first market's log.

    Further keywords are the fields of `turncoat.bids.simulation.market.Design`, such as `abuse="shill"`.
    """
    planned, judged, seed = checked(Design, design), judging(fdr, settings), checked_seed(seed)
    if not 1 <= markets <= _MOST_MARKETS:
        raise TurncoatError(f"--markets must be from 1 to {_MOST_MARKETS:,}, not {markets}")
    with (
        new_folder(out, f"bids-{planned.abuse}") as folder,
        Progress(progress) as bars,
        bars.bar("markets", markets) as advance,
    ):
        first = simulated(planned, seed)
        folder.write(_LOG, first.bids.write_csv(datetime_format="%F %T").encode())

        def each() -> Iterator[Simulated]:
            for number in range(markets):
                yield simulated(planned, seed, number) if number else first
                advance(number + 1)

        described = {"design": planned.model_dump() | {"format": first.format}, "markets": markets, "seed": seed}
        result = described | {"fdr": judged.fdr} | measure(each(), judged)
        folder.write_json("power.json", result)
    return result | {"log": str(folder.path / _LOG), "labels": TRUTH}
