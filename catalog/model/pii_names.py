"""Guesses from a column's name and type that it holds personal data."""

import re
from functools import lru_cache

from catalog.model import ids

_PEOPLE = (
    "customer|client|user|member|subscriber|employee|staff|person|people|patient|student|contact"
    "|driver|rider|passenger|guest|buyer|recipient|requester|holder|applicant|lead"
)
_NOT_TEXT = "bool|bit|int|num|dec|float|double|real|date|time"

# What it is, how its name ends, and the types that cannot hold it. A word that others end in
# needs `\b`; the rest are also found in `customerEmail`, which an id has in lower case.
_KINDS = (
    ("an email address", r"e ?mail( ?addr(ess)?)?", _NOT_TEXT),
    (
        "a phone number",
        r"((?<!\bi)(?<!micro)(?<!head)(?<!smart)phone|\bmobile|\bfax|\btel|msisdn)"
        r"( ?(number|num|no))?",
        "bool|bit|float|double|real|date|time",
    ),
    (
        "a person's name",
        rf"(first|last|full|given|family|middle|maiden|\bsur|\bfore|\buser|{_PEOPLE}) ?name",
        _NOT_TEXT,
    ),
    ("a date of birth", r"\bdob|birth ?(date|day|year)|(date|year) ?of ?birth", "bool|bit"),
    ("an IP address", r"\bip(v[46])?( ?addr(ess)?)?|ip ?address", "bool|bit|date|time"),
    (
        "a postal address",
        r"(\b|home|street|billing|shipping|postal)(?<!mac )address( ?line)?|\bstreet( name)?",
        _NOT_TEXT,
    ),
    ("a postcode", r"post(al)? ?code|zip ?code|\bzip", "bool|bit|date|time"),
    (
        "an official identifier",
        r"\bssn|\bnino|(social ?security|passport|licen[cs]e ?plate|driv\w+ ?licen[cs]e)"
        r"( ?(number|num|no))?|(national|tax) ?id( ?number)?|licen[cs]e ?(number|no)",
        "bool|bit|date|time",
    ),
    (
        "a bank account or card",
        r"\biban|(credit ?card|bank ?account)( ?(number|num|no))?|card ?(number|num|no)"
        r"|\b(last ?(4|four))( digits)?|\bcvv",
        "bool|bit|date|time",
    ),
)
_ENDINGS = [(kind, re.compile(rf"(?:{end})(?: ?\d| raw)?$"), types) for kind, end, types in _KINDS]
_ABOUT_A_VALUE = re.compile(r"(is|has|was|no|num|n|count|total|avg|pct|send|allow|verify) ")
_OF_PEOPLE = re.compile(rf"\b({_PEOPLE})s?( (profile|account|detail)s?)?$")
_SEPARATORS = re.compile(r"[\W_]+")


def suggested_pii(column_id: str, type_name: str | None = None) -> str | None:
    """What kind of personal data the column looks like, if any.

    The store's summary lists such columns, so a change to these rules needs a new `LINKER`.

    >>> suggested_pii("column:shop.orders#billing_email", "varchar")
    'an email address'
    >>> suggested_pii("column:shop.orders#has_email"), suggested_pii("column:shop.orders#name")
    (None, None)
    """
    table, _, name = column_id.rpartition("#")
    if name == "name" and _OF_PEOPLE.search(_words(ids.key_of(table))):
        name = "full name"
    found = _by_name(name)
    if found is None or re.match(rf"(u|big|small|tiny)*({found[1]})", (type_name or "").lower()):
        return None
    return found[0]


@lru_cache(maxsize=4096)
def _by_name(name: str) -> tuple[str, str] | None:
    words = _words(name)
    if _ABOUT_A_VALUE.match(words):
        return None
    return next(((kind, types) for kind, end, types in _ENDINGS if end.search(words)), None)


def _words(name: str) -> str:
    return _SEPARATORS.sub(" ", name).strip()
