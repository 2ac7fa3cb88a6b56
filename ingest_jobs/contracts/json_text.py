"""Takes JSON text apart, with its numbers as they are written.

Both engines read a number as a double, which makes 1.10 into 1.1 and cuts a long one short. So
each number goes through their parsers as a string with a mark.
"""

from sqlglot import exp

from ingest_jobs.contracts.expressions import sql

_MARK = "~number-4f9c1e7b~"
_MARKS = f'"{_MARK}([^"]*)"|^{_MARK}'  # inside a list or an object, or alone


def items(text: exp.Expr) -> exp.Expr:
    """The items of a list, as text. NULL for anything else."""
    marked = sql("LINEAGE_JSON_LIST(:x)", x=_marked(text))
    return sql("TRANSFORM(:x, j -> LINEAGE_UNMARK(j, :marks))", x=marked, marks=_MARKS)


def entries(text: exp.Expr) -> exp.Expr:
    """The `key` and `value` of each member of an object, as text. NULL for anything else."""
    entry = "STRUCT(j.key AS key, LINEAGE_UNMARK(j.value, :marks) AS value)"
    marked = sql("LINEAGE_JSON_ENTRIES(:x)", x=_marked(text))
    return sql(f"TRANSFORM(:x, j -> {entry})", x=marked, marks=_MARKS)


def at(text: exp.Expr, path: str) -> exp.Expr:
    found = exp.func("GET_JSON_OBJECT", _marked(text), exp.Literal.string(path), dialect="spark")
    return sql("LINEAGE_UNMARK(:x, :marks)", x=found, marks=_MARKS)


def _marked(text: exp.Expr) -> exp.Expr:
    """Strings are matched too, to pass over their digits, and then lose the empty mark they get."""
    marked = sql("LINEAGE_MARK(:x, :mark)", x=text, mark=_MARK)
    template = "CASE WHEN LINEAGE_IS_JSON(:x) THEN REPLACE(:marked, :empty, '') END"
    return sql(template, x=text, marked=marked, empty=f'"{_MARK}"')
