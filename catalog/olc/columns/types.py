"""Whether converting a column to its declared type can reject a row."""

from functools import lru_cache

from catalog.model.ids import fold

_SYNONYMS = {
    "integer": "int integer long bigint smallint short tinyint byte int32 int64",
    "float": "float double real number float32 float64",
    "decimal": "decimal numeric",
    "boolean": "boolean bool",
    "timestamp": "timestamp datetime timestamp_ntz timestamptz",
    "date": "date",
}
_FAMILIES = {name: family for family, names in _SYNONYMS.items() for name in names.split()}
_WIDENINGS = {
    ("integer", "float"),
    ("decimal", "float"),
    ("date", "timestamp"),
    ("timestamp", "date"),
}


def is_parsed(type_: str | None) -> bool:
    """Whether some text is not a value of this type."""
    return type_family(type_) is not None


def safe_from(to_type: str) -> list[str]:
    """The families of type that always convert to this one; for a decimal, that very type."""
    family = type_family(to_type)
    same = fold(to_type) if family == "decimal" else family
    return sorted({same or "", *(narrow for narrow, wide in _WIDENINGS if wide == family)})


def can_fail(from_type: str | None, to_type: str) -> bool:
    """
    >>> can_fail("string", "float"), can_fail("INT", "double"), can_fail(None, "date")
    (True, False, True)
    """
    pair = type_family(from_type), type_family(to_type)
    if pair == ("decimal", "decimal"):
        return fold(from_type or "") != fold(to_type)
    return pair[0] != pair[1] and pair not in _WIDENINGS


@lru_cache(maxsize=1024)
def type_family(type_: str | None) -> str | None:
    return _FAMILIES.get(fold(type_ or "").partition("(")[0].strip())
