"""Types, and conversions that give the same value on every engine, or NULL rather than lose any."""

from sqlglot import exp
from sqlglot.errors import SqlglotError

from catalog.model.errors import BadInput
from ingest_jobs.contracts import nested
from ingest_jobs.contracts.expressions import DIALECT, sql

Type = exp.DataType

TEXT = Type.build("text")
INTEGER = Type.build("bigint")
DOUBLE = Type.build("double")
BOOLEAN = Type.build("boolean")
DATE = Type.build("date")
TIMESTAMP = Type.build("timestampntz")  # always UTC

_NAMED = {
    **dict.fromkeys(("string", "str", "text", "varchar", "char", "uuid", "json", "time"), TEXT),
    **dict.fromkeys(("int", "integer", "long", "bigint", "smallint", "short", "tinyint"), INTEGER),
    **dict.fromkeys(("int32", "int64", "byte"), INTEGER),
    **dict.fromkeys(("float", "double", "real", "number", "float32", "float64"), DOUBLE),
    **dict.fromkeys(("decimal", "numeric"), Type.build("decimal(38, 9)")),
    **dict.fromkeys(("boolean", "bool"), BOOLEAN),
    **dict.fromkeys(("timestamp", "datetime", "timestamp_ntz", "timestamptz"), TIMESTAMP),
    "date": DATE,
}
_SHAPELESS = ("array", "list", "struct", "object", "map", "variant", "any")

_MOST_DIGITS = 38
_LONGEST = Type.build(f"decimal({_MOST_DIGITS}, 0)")
_LARGEST_DOUBLE = "1.7976931348623157E308"

_WHOLE = r"^[+-]?[0-9]+(\.0*)?$"
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def declared_type(name: str) -> Type | None:
    """What a contract's type name is stored as. None for one that says too little to cast to.

    >>> [str(declared_type(name)) for name in ("Integer", "varchar(20)", "decimal(9,2)", "array")]
    ['BIGINT', 'TEXT', 'DECIMAL(9, 2)', 'None']
    """
    word = name.strip().lower()
    if word in _SHAPELESS:
        return None
    if word in _NAMED:
        return _NAMED[word]
    try:
        return _portable_throughout(Type.build(name, dialect=DIALECT))
    except (SqlglotError, ValueError):
        raise BadInput(f"'{name}' is not a type") from None


def portable(type_: Type) -> Type:
    """The nearest of the few types that both engines, and Parquet, hold alike."""
    if type_.is_type("ubigint"):
        return Type.build("decimal(20, 0)")
    if type_.is_type(*Type.INTEGER_TYPES):
        return INTEGER
    if type_.is_type("float", "double"):
        return DOUBLE
    if is_moment(type_):
        return TIMESTAMP
    if type_.is_type("binary", "varbinary", "blob"):
        return Type.build("varbinary")
    return type_ if type_.is_type("decimal", "boolean", "date") or is_nested(type_) else TEXT


def is_text(type_: Type) -> bool:
    return type_.is_type(*Type.TEXT_TYPES)


def is_number(type_: Type) -> bool:
    return type_.is_type(*Type.NUMERIC_TYPES)


def is_moment(type_: Type) -> bool:
    return str(type_.this.value).startswith(("TIMESTAMP", "DATETIME"))


def is_nested(type_: Type) -> bool:
    return type_.is_type("array", "struct", "map")


def holds(wide: Type, narrow: Type) -> bool:
    """Whether the values of one portable type can be kept in another that is not text."""
    if wide.is_type("decimal") and narrow.is_type("decimal", "bigint"):
        return all(a >= b for a, b in zip(_digits(wide), _digits(narrow), strict=True))
    return wide == narrow or (narrow, wide) in ((INTEGER, DOUBLE), (DATE, TIMESTAMP))


def common(types: set[Type]) -> Type:
    """The portable type in which values of all of these can stand together."""
    if len(types) > 1 and all(map(is_number, types)):
        if DOUBLE in types:
            return DOUBLE
        whole, scale = map(max, zip(*map(_digits, types), strict=True))
        fits = whole + scale <= _MOST_DIGITS
        return Type.build(f"decimal({whole + scale}, {scale})") if fits else DOUBLE
    wide = (each for each in types if all(holds(each, other) for other in types))
    return next(wide, TEXT)


def cannot_fail(have: Type, want: Type) -> bool:
    return want == TEXT or have.is_type("null") or holds(want, portable(have))


def converted(value: exp.Expr, have: Type, want: Type) -> exp.Expr:
    """A value as the portable type `want`, or NULL where it is not one."""
    if have == want:
        return value
    if want == TEXT:
        return as_text(value, have)
    if cannot_fail(have, want):
        return exp.cast(value, want)
    if is_number(have) and want == INTEGER:
        return sql("CASE WHEN :x % 1 = 0 THEN TRY_CAST(:x AS BIGINT) END", x=value)
    if is_number(have) and is_number(want):
        # By its digits, or the double 123456789012.123 would become 123456789012.123009024.
        return _try_cast(as_text(value, have) if DOUBLE in (have, want) else value, want)
    if is_nested(want):
        return _nested(value, have, want)
    return _from_text(sql("TRIM(:x)", x=as_text(value, have)), want)


def survives(value: exp.Expr, have: Type, want: Type) -> exp.Expr:
    """Whether a number is the same after a conversion to another type of number."""
    return sql(":x <=> :back", x=value, back=converted(converted(value, have, want), want, have))


def is_rounded(value: exp.Expr, have: Type, want: Type) -> exp.Expr:
    """Whether a value converts to a `decimal` or a `double`, but loses digits."""
    if not is_number(have):
        return _is_text_rounded(sql("TRIM(:x)", x=as_text(value, have)), want)
    exact = portable(have)
    number = converted(value, have, exact)
    new, same = converted(number, exact, want), survives(number, exact, want)
    return sql(":new IS NOT NULL AND NOT :same", new=new, same=same)


def can_round(want: Type) -> bool:
    return is_number(want) and want != INTEGER


def as_text(value: exp.Expr, have: Type) -> exp.Expr:
    if is_text(have):
        return value
    if is_moment(have):
        value = exp.cast(value, TIMESTAMP)
    return sql("LINEAGE_TO_JSON(:x)", x=value) if is_nested(have) else exp.cast(value, TEXT)


def null(type_: Type) -> exp.Expr:
    return exp.cast(exp.null(), type_)


def _from_text(text: exp.Expr, want: Type) -> exp.Expr:
    """Each engine's own parser accepts spellings that the other's rejects, so a pattern decides."""
    if want == INTEGER:
        digits = sql("REGEXP_REPLACE(:x, '[.]0*$', '')", x=text)
        return _if_matches(text, _WHOLE, _try_cast(digits, want))
    if want == DOUBLE:
        number = _if_matches(text, _NUMBER, _try_cast(text, want))
        return sql(f"CASE WHEN ABS(:x) <= {_LARGEST_DOUBLE} THEN :x END", x=number)
    if is_number(want):
        return _if_matches(text, _NUMBER, _try_cast(text, want))
    if want == BOOLEAN:
        return sql(
            "CASE WHEN LOWER(:x) IN ('true', 't', 'yes', 'y', '1') THEN TRUE "
            "WHEN LOWER(:x) IN ('false', 'f', 'no', 'n', '0') THEN FALSE END",
            x=text,
        )
    if want in (DATE, TIMESTAMP):
        return sql("LINEAGE_DATE(:x)" if want == DATE else "LINEAGE_TIMESTAMP(:x)", x=text)
    return _try_cast(text, want)


def _is_text_rounded(text: exp.Expr, want: Type) -> exp.Expr:
    """Judged by the digits written, of which a `bigint` or a `double` may not hold all."""
    if want == DOUBLE:
        short = _from_text(text, INTEGER)
        long = _if_matches(text, _WHOLE, _try_cast(text, _LONGEST))
        return sql(
            "CASE WHEN :short IS NOT NULL THEN :a ELSE :b END",
            short=short,
            a=is_rounded(short, INTEGER, want),
            b=is_rounded(long, _LONGEST, want),
        )
    return sql(
        "CASE WHEN :x RLIKE '[eE]' THEN :as_double ELSE :x RLIKE :more AND :new IS NOT NULL END",
        x=text,
        as_double=is_rounded(_from_text(text, DOUBLE), DOUBLE, want),
        more=f"[.][0-9]{{{_digits(want)[1]}}}0*[1-9]",
        new=_from_text(text, want),
    )


def _nested(value: exp.Expr, have: Type, want: Type) -> exp.Expr:
    if have.this != want.this and not (have.is_type("map") and want.is_type("struct")):
        value, have = as_text(value, have), TEXT
    return exp.cast(nested.converted(value, have, want, _exactly), want)


def _exactly(value: exp.Expr, have: Type, want: Type) -> exp.Expr:
    """For the parts of a nested value, where no warning would count what was rounded."""
    new = converted(value, have, want)
    if have == want or have.is_type("null") or not can_round(want):
        return new
    return sql(
        "CASE WHEN NOT :rounded THEN :new END", rounded=is_rounded(value, have, want), new=new
    )


def _portable_throughout(type_: Type) -> Type:
    if is_nested(type_) and not type_.expressions:
        raise ValueError("it does not say what it holds")
    if not is_nested(type_):
        return portable(type_)
    for part in nested.members(type_).values() if type_.is_type("struct") else type_.expressions:
        part.replace(_portable_throughout(part.copy()).copy())
    return type_


def _if_matches(text: exp.Expr, pattern: str, value: exp.Expr) -> exp.Expr:
    return sql("CASE WHEN :x RLIKE :pattern THEN :value END", x=text, pattern=pattern, value=value)


def _try_cast(value: exp.Expr, want: Type) -> exp.Expr:
    return exp.TryCast(this=value.copy(), to=want.copy(), safe=True)


def _digits(type_: Type) -> tuple[int, int]:
    """How many a type has before the point, and after it."""
    if type_ == INTEGER:
        return 19, 0
    precision, scale, *_ = (*(int(each.name) for each in type_.expressions), 0)
    return precision - scale, scale
