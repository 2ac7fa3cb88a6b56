"""Takes JSON text apart, with its numbers as they are written.

Both engines read a fraction as a double, which makes 1.10 into 1.1 and cuts a long one short. So
numbers go through their parsers as strings with a mark.
"""

from sqlglot import exp

from ingest_jobs.contracts.expressions import sql

_MARK = "~number-4f9c1e7b~"
_MARKS = f'"{_MARK}([^"]*)"|^{_MARK}'  # inside a list or an object, or alone
_INEXACT = "[0-9][.eE]|[0-9]{19}|-0"  # a number that may not come back as it is written


def items(text: exp.Expr) -> exp.Expr:
    """The items of a list, as text. NULL for anything else."""
    return _each(text, "LINEAGE_JSON_LIST", _unmarked(sql("__piece")))


def entries(text: exp.Expr) -> exp.Expr:
    """The `key` and `value` of each member of an object, as text. NULL for anything else."""
    entry = sql(
        "STRUCT(__piece.key AS key, :value AS value)", value=_unmarked(sql("__piece.value"))
    )
    return _each(text, "LINEAGE_JSON_ENTRIES", entry)


def at(text: exp.Expr, path: exp.Expr) -> exp.Expr:
    return _unmarked(_found(text, path))


def each_at(text: exp.Expr, path: exp.Expr) -> exp.Expr:
    """For a path with a wildcard, at which DuckDB finds a list."""
    piece = _unmarked(sql("__piece"))
    return sql("TRANSFORM(:list, __piece -> :piece)", list=_found(text, path), piece=piece)


def _found(text: exp.Expr, path: exp.Expr) -> exp.Expr:
    return exp.func("GET_JSON_OBJECT", _marked(text), path, dialect="spark")


def _each(text: exp.Expr, split: str, part: exp.Expr) -> exp.Expr:
    """`part` of each `__piece`. In a list of one, the text is marked only once."""
    parts = f"TRANSFORM(ARRAY(:x), __json -> TRANSFORM({split}(__json), __piece -> :part))"
    return sql(f"TRY_ELEMENT_AT({parts}, 1)", x=_marked(text), part=part)


def _marked(text: exp.Expr) -> exp.Expr:
    """Strings are matched too, to pass over their digits, and then lose the empty mark they get."""
    return sql(
        "CASE WHEN LINEAGE_IS_JSON(:x) THEN CASE WHEN :x RLIKE :inexact "
        "THEN REPLACE(LINEAGE_MARK(:x, :mark), :empty, '') ELSE :x END END",
        x=text,
        inexact=_INEXACT,
        mark=_MARK,
        empty=f'"{_MARK}"',
    )


def _unmarked(text: exp.Expr) -> exp.Expr:
    return sql("LINEAGE_UNMARK(:x, :marks)", x=text, marks=_MARKS)
