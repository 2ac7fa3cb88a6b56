"""Whether converting a column to its declared type can reject a row."""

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
    return _family(type_) is not None


def can_fail(from_type: str | None, to_type: str) -> bool:
    """
    >>> can_fail("string", "float"), can_fail("INT", "double"), can_fail(None, "date")
    (True, False, True)
    """
    pair = _family(from_type), _family(to_type)
    if pair == ("decimal", "decimal"):
        return fold(from_type or "") != fold(to_type)
    return pair[0] != pair[1] and pair not in _WIDENINGS


def _family(type_: str | None) -> str | None:
    return _FAMILIES.get(fold(type_ or "").partition("(")[0].strip())
