"""The fields of an OCDS release that are read, with the irregular types that publishers give them.

Polars reads nested JSON five times more slowly than msgspec does with these types.
"""

from msgspec import Struct, field


class _Part(Struct, frozen=True, gc=False, rename="camel"):
    pass


class Named(_Part, frozen=True):
    id: str | int | None = None


class Value(_Part, frozen=True):
    amount: float | None = None
    currency: str | None = None


Parties = tuple[Named, ...] | Named | None


class Bid(_Part, frozen=True):
    status: str | None = None
    date: str | None = None
    value: Value | None = None
    tenderers: Parties = None
    lots: tuple[str | int, ...] | None = field(default=None, name="relatedLots")


class Bids(_Part, frozen=True):
    details: tuple[Bid, ...] | None = None


class Item(_Part, frozen=True):
    classification: Named | None = None


class Award(_Part, frozen=True):
    status: str | None = None
    suppliers: Parties = None
    items: tuple[Item, ...] | None = None
    lots: tuple[str | int, ...] | None = field(default=None, name="relatedLots")


class Period(_Part, frozen=True):
    start_date: str | None = None
    end_date: str | None = None


class Tender(_Part, frozen=True):
    status: str | None = None
    procurement_method: str | None = None
    procurement_method_details: str | None = None
    number_of_tenderers: float | None = None
    tender_period: Period | None = None
    procuring_entity: Named | None = None
    value: Value | None = None


class Release(_Part, frozen=True):
    ocid: str | int | None = None
    buyer: Named | None = None
    tender: Tender | None = None
    bids: Bids | None = None
    awards: tuple[Award, ...] | None = None
