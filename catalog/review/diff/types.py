"""Whether a column's new type still holds every value of its old one."""

import re
from typing import NamedTuple

from catalog.model.ids import fold
from catalog.review.diff.changes import ChangeCode

_UNLIMITED = 2**63
_SIZED = re.compile(r"(\w+)\((\d{1,9})(?:,(\d{1,9}))?\)")
# Each family from its narrowest type to its widest, with the spellings of each.
# `int8` is in none: it is 8 bits to Arrow, and 8 bytes to DuckDB and Postgres.
_FAMILIES = {
    "whole": (
        "tinyint byte",
        "smallint short int16 int2",
        "int integer int32 int4",
        "bigint long int64",
    ),
    "float": ("float real float32 float4", "double float64 float8 doubleprecision"),
    "boolean": ("boolean bool",),
    "timestamp": ("timestamp datetime timestampwithouttimezone",),
}
_TEXT = ("string", "str", "text", "varchar", "charactervarying")
_DECIMAL = ("decimal", "numeric")


class _Type(NamedTuple):
    family: str
    room: tuple[int, ...] = ()


_PLAIN = {
    **{
        name: _Type(family, (width,))
        for family, widths in _FAMILIES.items()
        for width, names in enumerate(widths)
        for name in names.split()
    },
    **dict.fromkeys(_TEXT, _Type("text", (_UNLIMITED,))),
    **dict.fromkeys(_DECIMAL, _Type("decimal of the engine's own size")),
}


def type_change(old: str | None, new: str | None) -> ChangeCode:
    """
    >>> [type_change("int", new).value for new in ("INTEGER", "long", "text")]
    ['description-changed', 'type-widened', 'type-changed']
    """
    before, after = _read(old), _read(new)
    if before == after:
        return ChangeCode.DESCRIPTION_CHANGED
    if before.family == after.family and all(map(int.__le__, before.room, after.room)):
        return ChangeCode.TYPE_WIDENED
    return ChangeCode.TYPE_CHANGED


def _read(written: str | None) -> _Type:
    name = "".join(fold(written or "").split())
    sized = _SIZED.fullmatch(name)
    if sized and sized[1] in _TEXT:
        return _Type("text", (int(sized[2]),))
    if sized and sized[1] in _DECIMAL:
        digits, fraction = int(sized[2]), int(sized[3] or 0)
        return _Type("decimal", (digits - fraction, fraction))
    return _PLAIN.get(name, _Type(name))
