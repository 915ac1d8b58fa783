"""The usual names of columns."""

import re
import unicodedata

ROLES = ("auction", "bidder", "amount", "time", "closes", "winner", "estimate", "seller", "market", "currency")

_ID = "(id|no|nr|num|number|name|code|ref|reference|key)?"
_UNIT = "(in)?(usd|eur|gbp|chf|cad|aud|jpy|inr|brl|cny)?"
_TENDER = "tender|project|contract|procurement|solicitation|letting|rfq|rfp|ocid|ausschreibung|licitacion|licitacao"
_FIRM = "supplier|vendor|contractor|tenderer|offeror"
_WHEN = "(date|time|datetime|timestamp|at)"
_NAMES = {
    "auction": f"({_TENDER}|auction|listing|sale|auktion){_ID}",
    "lot": f"(lot|los|lote|lineitem){_ID}",
    "bidder": f"({_FIRM}|bidder|competitor|company|firm|participant|user|account|buyer|seller|bieter|firma)s?{_ID}",
    "amount": f"((total)?(bid|offer|quote|quoted|tender|tendered)?(amount|value|price|total|sum)|bid|offer|quote"
    f"|betrag|preis|angebot|gebot|montant|prix|importe|valor){_UNIT}",
    "time": f"(bid|submission|submitted|tender|auction|letting|opening|created|placed)?{_WHEN}"
    "|submitted|year|period|datum|fecha",
    "closes": f"(auction)?(close|closes|closing|end|ends){_WHEN}|closes|ends|deadline",
    "winner": f"(is)?(winner|won|win|winning|awarded|gewinner|zuschlag)(flag|bid|bidder)?{_ID}",
    "estimate": f"((engineers?|pretender|cost)?estimated?(value|cost|price|pte)?|reserve(price)?|budget|pte){_UNIT}",
    "seller": f"(seller|buyer|vendor|agency|authority|contractingauthority|procuringentity|auctioneer){_ID}",
    "market": f"(market|category|region|district|sector|trade|item|product|cpv|(contract|work)type){_ID}",
    "currency": "(bid)?currency(code)?",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _NAMES.items()}


def plain(name: str) -> str:
    """Letters and digits alone, in lower case and without accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))


def roles_of(name: str) -> list[str]:
    """A remark in brackets, such as a unit, is no part of the name."""
    bare = plain(re.sub(r"[(\[][^()\[\]]*[)\]]\s*$", "", name))
    return [role for role, pattern in _PATTERNS.items() if pattern.fullmatch(bare)]


def speaks_of_tenders(name: str) -> bool:
    return bool(re.match(f"{_TENDER}|{_FIRM}", plain(name)))
