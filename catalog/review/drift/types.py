"""Whether a database's type is what a contract promises."""

import re
from contextlib import suppress

from sqlglot import exp

from catalog.model.errors import BadInput
from catalog.model.ids import fold
from catalog.sql.parse import guarded, known_dialect
from catalog.sql.relation import Untraceable

# A contract's words for a family of types, whichever the database has.
_FAMILIES = {
    "text": "string str text varchar nvarchar char nchar bpchar name tinytext mediumtext longtext",
    "integer": "integer long short byte int16 int32 int64 serial smallserial bigserial tinyint "
    "smallint mediumint int bigint int128 utinyint usmallint umediumint uint ubigint uint128",
    "decimal": "decimal numeric bigdecimal money smallmoney",
    "float": "float double real float32 float64",
    "number": "number",
    "boolean": "boolean bool bit",
    "date": "date",
    "timestamp": "timestamp timestamp_ntz timestamptz timestampltz timestampntz datetime "
    "datetime2 smalldatetime timestamp_s timestamp_ms timestamp_ns",
    "time": "time timetz",
    "uuid": "uuid",
    "enum": "enum",
    "json": "json jsonb variant super",
    "object": "object struct map hstore",
    "array": "array list",
    "binary": "binary varbinary bytes blob",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
# What else a logical type may be stored as. To ODCS 3.0, any time is a `date`.
_ALSO = {
    "text": {"uuid", "enum", "json"},
    "number": {"integer", "decimal", "float"},
    "float": {"decimal"},
    "date": {"timestamp", "time"},
    "object": {"json"},
    "array": {"json"},
}
_SAME = {"serial": "int", "smallserial": "smallint", "bigserial": "bigint", "bpchar": "char"}
_SIZES = re.compile(r"\((\d[\d, ]*)\)")


def fits(promised: str, actual: str, platform: str, *, physical: bool) -> bool | None:
    """None if it cannot be told. A logical type names a family; a size counts where one is given.

    >>> [fits("integer", each, "postgres", physical=False) for each in ("bigint", "text", "mood")]
    [True, False, None]
    """
    if "".join(fold(promised).split()) == "".join(fold(actual).split()):
        return True
    found, wanted = _kind(actual, platform), _kind(promised, platform) if physical else None
    bare = fold(promised).partition("(")[0].strip()
    wanted_family = _FAMILY_OF.get(wanted or bare) or _FAMILY_OF.get(
        _kind(promised, platform) or ""
    )
    family = _FAMILY_OF.get(found or "")
    sizes, actual_sizes = _sizes(promised), _sizes(actual)
    if wanted_family is None or family is None:
        return found == wanted if found and wanted else None
    if family == "decimal" and wanted_family == "integer":  # as Snowflake and Oracle store them
        return actual_sizes[1:] == [0] and (not physical or platform in ("snowflake", "oracle"))
    if platform == "mysql" and wanted_family == "boolean":
        return found in ("tinyint", "bit", "boolean")
    if wanted_family != family:
        return not physical and family in _ALSO.get(wanted_family, ())
    if sizes and family in ("text", "decimal"):
        return [*sizes, 0][:2] == [*actual_sizes, 0][:2]
    if family == "array" and physical and "[" in promised and "[" in actual:
        return fits(promised.partition("[")[0], actual.partition("[")[0], platform, physical=True)
    # These have one type of each family, under many names.
    is_alias = platform in ("snowflake", "bigquery")
    return not wanted or wanted == found or is_alias or bare == "string"


def _kind(written: str, platform: str) -> str | None:
    """The parser's one name for a type; None for a user's own."""
    dialect = None
    with suppress(BadInput):
        dialect = known_dialect(platform)
    with suppress(Untraceable), guarded():
        name = str(exp.DataType.build(written, dialect=dialect).this.name).lower()
        return None if name in ("userdefined", "unknown") else _SAME.get(name, name)
    return None


def _sizes(written: str) -> list[int]:
    found = _SIZES.search(written)
    return [int(each) for each in found[1].replace(",", " ").split()] if found else []
