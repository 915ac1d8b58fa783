"""How fast bids are audited, beside pandas and Cardinal: python -m benchmarks.bids_speed [FOLDER [PART ...]]

The simulated logs are kept in FOLDER, and made only if absent. The part `inputs` just makes them.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import bids_inputs
from benchmarks.common import header, require, row, timed
from turncoat import bids
from turncoat.bids.checks.red_flags import red_flags
from turncoat.bids.checks.screens import screens
from turncoat.bids.read import ocds
from turncoat.bids.read.loading import load
from turncoat.bids.settings import Reading, Settings

LOGS = {
    "30,000 bids": lambda: bids_inputs.tenders(30_000).select("auction", "bidder", "amount"),
    "1 million bids": lambda: bids_inputs.tenders(10**6).select("auction", "bidder", "amount"),
    "1 million tender bids": lambda: bids_inputs.tenders(10**6),
    "10 million tender bids": lambda: bids_inputs.tenders(10**7),
    "200,000 bids, 500 to an auction": lambda: bids_inputs.crowded(200_000, 500),
    "2 million bids, 5,000 to an auction": lambda: bids_inputs.crowded(2 * 10**6, 5000),
    "1 million ascending bids": lambda: bids_inputs.tenders(10**6, "ascending").head(10**6),
}
OCDS, PROCESSES = "releases.jsonl", 100_000


def inputs(folder):
    for name, make in LOGS.items():
        if not (folder / name).exists():
            make().write_csv(folder / name, datetime_format="%F %T")
    if not (folder / OCDS).exists():
        bids_inputs.write_ocds(folder / OCDS, PROCESSES)


def plain_pandas(path):
    import pandas as pd

    def one(amounts):
        b = amounts.sort_values()
        n, low, high, second = len(b), b.iloc[0], b.iloc[-1], b.iloc[min(1, len(b) - 1)]
        u, i = (b.to_numpy() - low) / (high - low), np.arange(1, n + 1)
        distance = np.maximum(i / n - u, u - (i - 1) / n).max()
        gaps = high / low - 1, second / low - 1, (second - low) / b.iloc[1:].std()
        return b.std() / b.mean(), *gaps, b.skew(), b.kurt(), distance

    with np.errstate(all="ignore"):
        return np.array(pd.read_csv(path).groupby("auction")["amount"].apply(one).tolist())


def vectorised_pandas(path):
    import pandas as pd

    table = pd.read_csv(path)
    table = table.assign(auction=pd.factorize(table["auction"], sort=True)[0]).sort_values(["auction", "amount"])
    auction, amount = table["auction"], table["amount"]
    every = amount.groupby(auction)
    place, n, low, high = every.cumcount(), *(every.transform(how) for how in ("size", "min", "max"))
    u, losers = (amount - low) / (high - low), amount.where(place > 0).groupby(auction)
    distance = np.maximum((place + 1) / n - u, u - place / n).groupby(auction).max()
    low, second = every.min(), losers.min()
    gaps = every.max() / low - 1, second / low - 1, (second - low) / losers.std()
    return np.column_stack([every.std() / every.mean(), *gaps, every.skew(), every.kurt(), distance])


def our_screens(path):
    log = load(path, Reading(format="lowest")).log
    return np.column_stack(list(screens(log.amount, log.size).values()))


def our_audit(path):
    with tempfile.TemporaryDirectory() as out:
        return bids.audit(path, format="lowest", out=out)


def best_of(repeats, work, *arguments):
    times = []
    for _ in range(repeats):
        began, result = time.perf_counter(), work(*arguments)
        times.append(time.perf_counter() - began)
    return min(times), result


def command(path, *options):
    return timed("-m", "turncoat", "bids", "audit", path, *options, "--out", "SCRATCH")


def pandas(folder):
    require(package="pandas")
    header(
        "From CSV, in seconds",
        "pandas, a function for each group",
        "pandas, vectorised",
        "Our screens",
        "Our whole audit",
    )
    for name in list(LOGS)[:2]:
        (theirs, expected), (ours, found) = (
            best_of(3, work, folder / name) for work in (vectorised_pandas, our_screens)
        )
        full = ~np.isnan(found).any(axis=1)
        np.testing.assert_allclose(found[full], expected[full], rtol=1e-3, atol=1e-4)
        plain, whole = (best_of(1, work, folder / name)[0] for work in (plain_pandas, our_audit))
        row(name, *(f"{seconds:.2f}" for seconds in (plain, theirs, ours, whole)))


def scale(folder):
    header("The command, with its report and tables", "Seconds", "GB")
    for name in ["sample", *list(LOGS)[2:]]:
        done = command(name if name == "sample" else folder / name)
        row(name, f"{done.seconds:.1f}", f"{done.gigabytes:.2f}")


def cardinal(folder):
    require(package="ocdscardinal")
    import ocdscardinal

    path = folder / OCDS
    header(f"{PROCESSES:,} releases, {path.stat().st_size / 1e6:.0f} MB", "Seconds")
    row("`ocdscardinal.coverage`", f"{best_of(3, ocdscardinal.coverage, str(path))[0]:.2f}")
    row("Our 11 red flags", f"{best_of(3, lambda: red_flags(ocds.read(path), Settings()))[0]:.2f}")
    row("The command, with `--amount none`", f"{command(path, '--amount', 'none').seconds:.2f}")
    row("The command, with every check", f"{command(path).seconds:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        for part in ("inputs", *(sys.argv[2:] or ("scale", "cardinal", "pandas"))):
            globals()[part](home)
