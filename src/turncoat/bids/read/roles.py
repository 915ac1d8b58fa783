"""Which column plays which role. A name proposes, the content may object, and a doubt goes to the user."""

import numpy as np
import polars as pl

from turncoat.bids.read import cells, vocabulary
from turncoat.bids.settings import Reading
from turncoat.errors import TurncoatError, unknown

Roles = dict[str, tuple[str, ...]]

_SAMPLED_ROWS = 20_000
_OF_THE_AUCTION = ("closes", "estimate", "seller", "market")
_CAN_JOIN = ("auction", "bidder", "market", "time")


def given(header: list[str], reading: Reading) -> Roles:
    """The roles that the user named. One that is switched off has no column."""
    by_plain_name = {vocabulary.plain(name): name for name in header} | {name: name for name in header}

    def find(name: str) -> str | None:
        return by_plain_name.get(name) or by_plain_name.get(vocabulary.plain(name))

    roles: Roles = {}
    for role, value in reading.model_dump(include={*vocabulary.ROLES, "labels"}, exclude_none=True).items():
        if value == "none" and value not in header:
            roles[role] = ()
            continue
        parts = [value] if value in header or role not in _CAN_JOIN else value.split("+")
        if missing := [part for part in parts if not find(part)]:
            raise unknown(f"column for --{role}", missing[0], header)
        roles[role] = tuple(filter(None, map(find, parts)))
    for role, columns in roles.items():
        if role != "labels" and set(columns) & set(roles.get("labels", ())):
            raise TurncoatError(f"column {columns[0]!r} cannot be both --labels and --{role}")
    return roles


def auction_columns(table: pl.DataFrame, roles: Roles) -> tuple[str, ...]:
    """Each lot of a tender is an auction of its own."""
    if roles.get("auction"):
        return roles["auction"]
    tender, lot = (_only(table, "auction", _proposed(table, role, roles)) for role in ("auction", "lot"))
    if not tender + lot:
        raise _missing("auction", table)
    return tender + lot


def recognise(table: pl.DataFrame, auction: np.ndarray, roles: Roles) -> Roles:
    roles = dict(roles)
    rows = np.flatnonzero(auction <= np.searchsorted(np.bincount(auction).cumsum(), _SAMPLED_ROWS))
    sample, auctions = table[rows], pl.Series("auction", auction[rows])
    for role in vocabulary.ROLES:
        if role not in roles:
            names = [name for name in _proposed(table, role, roles) if cells.tidy(sample[name]).count()]
            names = [name for name in names if _fits(role, sample[name], auctions, len(table))]
            roles[role] = tuple(names) if role == "market" else _only(sample, role, names)
    if not roles["amount"]:
        raise _missing("amount", table)
    return {role: roles[role] for role in (*vocabulary.ROLES, "labels") if roles.get(role)}


def _proposed(table: pl.DataFrame, role: str, roles: Roles) -> list[str]:
    taken = {name for columns in roles.values() for name in columns}
    return [
        name
        for name, kind in table.schema.items()
        if name not in taken and not kind.is_nested() and role in vocabulary.roles_of(name)
    ]


def _fits(role: str, column: pl.Series, auctions: pl.Series, rows: int) -> bool:
    values = pl.DataFrame({"auction": auctions, "value": cells.tidy(column)}).drop_nulls()
    kinds = values.group_by("auction").agg(rows=pl.len(), kinds=pl.col("value").n_unique()).filter(pl.col("rows") > 1)
    varied = (kinds["kinds"] > 1).sum() / len(kinds) if len(kinds) else None
    if role in _OF_THE_AUCTION:
        return varied is None or varied < 0.1
    if role == "bidder":
        return varied != 0
    return role != "amount" or (varied != 0 and not _counts_rows(values, rows))


def _counts_rows(values: pl.DataFrame, rows: int) -> bool:
    """Whether the values number the file's rows, or each auction's."""
    values = values.with_columns(pl.col("value").cast(pl.Int64, strict=False))
    number = pl.col("value")
    through_file = number.is_unique().all() & (number.max() <= 2 * rows)
    through_auction = (number <= pl.len().over("auction")).all()
    return len(values) >= 10 and values.select(number.is_not_null().all() & (through_file | through_auction)).item()


def _only(table: pl.DataFrame, role: str, names: list[str]) -> tuple[str, ...]:
    """An id beside a name is no doubt, so long as they tell the same things apart."""
    if len(names) > 1:
        both = pl.DataFrame([cells.tidy(table[name]) for name in names]).unique()
        if role not in ("auction", "bidder", "seller") or any(both[name].n_unique() < len(both) for name in names):
            raise TurncoatError(f"the {role} could be column {' or '.join(map(repr, names))}; choose with --{role}")
    return tuple(sorted(names, key=vocabulary.plain)[:1])


def _missing(role: str, table: pl.DataFrame) -> TurncoatError:
    listed = ", ".join(f"{name!r:.40}" for name in table.columns[:30])
    return TurncoatError(f"no column is clearly the {role}; name it with --{role} (the columns are {listed})")
