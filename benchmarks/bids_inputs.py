"""Simulated logs of any size, for timing."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from turncoat.bids.simulation.logs import simulated
from turncoat.bids.simulation.market import Design

_BIDS_IN_AUCTION, _BIDS_OF_BIDDER = 5.2, 20


def tenders(bids, format="lowest"):
    design = Design(abuse="none", format=format, bidders=bids // _BIDS_OF_BIDDER, auctions=int(bids / _BIDS_IN_AUCTION))
    return simulated(design, seed=0).bids


def crowded(bids, crowd):
    """Every auction has `crowd` bidders, out of twice as many."""
    rng, auctions = np.random.default_rng(0), bids // crowd
    bidders = rng.permuted(np.tile(np.arange(2 * crowd), (auctions, 1)), axis=1)[:, :crowd].ravel()
    amounts = rng.lognormal(10, 0.1, len(bidders)).round(2)
    return pl.DataFrame({"tender": np.arange(auctions).repeat(crowd), "bidder": bidders, "amount": amounts})


def write_ocds(path: Path, processes):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for (name,), bids in tenders(int(processes * _BIDS_IN_AUCTION)).group_by("auction", maintain_order=True):
            rows = bids.to_dicts()
            day, winner = rows[0]["time"], next(row for row in rows if row["winner"])
            details = [
                {
                    "id": str(number),
                    "date": f"{day}T09:00:00Z",
                    "status": "disqualified" if not row["winner"] and rng.random() < 0.05 else "valid",
                    "tenderers": [{"id": row["bidder"], "name": f"Firm {row['bidder']}"}],
                    "value": {"amount": row["amount"], "currency": "USD"},
                }
                for number, row in enumerate(rows)
            ]
            item = {"id": "1", "classification": {"scheme": "UNSPSC", "id": str(rng.integers(10**7, 10**8))}}
            release = {
                "ocid": f"ocds-213czf-{name}",
                "buyer": {"id": winner["region"], "name": f"Region {winner['region']}"},
                "tender": {
                    "title": f"Works {name}",
                    "status": "complete",
                    "procurementMethod": "open",
                    "numberOfTenderers": len(rows),
                    "value": {"amount": winner["estimate"], "currency": "USD"},
                    "tenderPeriod": {"startDate": f"{day.replace(day=1)}T00:00:00Z", "endDate": f"{day}T12:00:00Z"},
                },
                "bids": {"details": details},
                "awards": [{"id": "1", "status": "active", "suppliers": [{"id": winner["bidder"]}], "items": [item]}],
            }
            print(json.dumps(release), file=file)
