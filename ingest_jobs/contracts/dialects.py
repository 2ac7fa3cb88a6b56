"""Generates each engine's SQL, so that DuckDB and Spark give the same rows."""

from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError
from sqlglot.transforms import eliminate_qualify

from catalog.model.errors import Unsupported
from ingest_jobs.contracts import casts, iso8601, json_text
from ingest_jobs.contracts.expressions import DIALECT, FROM_CONTRACT, filled, sql

_ZEROS = "0" * 40
# Functions of the plan's own, for what sqlglot does not translate. Arguments are `a`, `b`, `c`.
_FUNCTIONS = {
    "LINEAGE_ROW_ID": ("ROW_NUMBER() OVER ()", "MONOTONICALLY_INCREASING_ID()"),
    "LINEAGE_FROM_HEX": ("CAST('0x' || $a AS BIGINT)", "CAST(CONV(:a, 16, 10) AS BIGINT)"),
    # As `natural_order` does: each run of digits is padded to one length.
    "LINEAGE_NATURAL_ORDER": (
        rf"REGEXP_REPLACE(REGEXP_REPLACE(REPLACE($a, '/', CHR(1)), '(\d+)', '{_ZEROS}\1', 'g'), "
        r"'0*(\d{40,})', '\1', 'g') || CHR(1) || $a",
        rf"CONCAT(REGEXP_REPLACE(REGEXP_REPLACE(REPLACE(:a, '/', CHR(1)), '([0-9]+)', "
        f"'{_ZEROS}$1'), '0*([0-9]{{40,}})', '$1'), CHR(1), :a)",
    ),
    "LINEAGE_IS_JSON": ("JSON_VALID($a)", "TRY_PARSE_JSON(:a) IS NOT NULL"),
    "LINEAGE_TO_JSON": (
        "CAST(TO_JSON($a) AS TEXT)",
        "TO_JSON(:a, MAP('ignoreNullFields', 'false'))",
    ),
    "LINEAGE_JSON_TEXT": (
        "CASE WHEN TYPEOF($a) = 'VARCHAR' THEN CAST($a AS TEXT) ELSE CAST(TO_JSON($a) AS TEXT) END",
        ":a",
    ),
    "LINEAGE_MARK": (
        r"""REGEXP_REPLACE($a, '("(?:[^"\\]|\\.)*")|(-?\d[\d.eE+-]*)', """
        r"""'\1"' || $b || '\2"', 'g')""",
        # Possessive, or a long string would overflow Java's stack.
        r"""REGEXP_REPLACE(:a, '("(?:[^"\\\\]++|\\\\.)*+")|(-?\\d[\\d.eE+-]*)', """
        r"""CONCAT('$1"', :b, '$2"'))""",
    ),
    "LINEAGE_UNMARK": (r"REGEXP_REPLACE($a, $b, '\1', 'g')", "REGEXP_REPLACE(:a, :b, '$1')"),
    "LINEAGE_JSON_LIST": (
        "CASE WHEN JSON_TYPE($a) = 'ARRAY' THEN JSON_EXTRACT_STRING($a, '$[*]') END",
        "FROM_JSON(:a, 'array<string>')",
    ),
    "LINEAGE_JSON_ENTRIES": (
        "CASE WHEN JSON_TYPE($a) = 'OBJECT' "
        "THEN CAST(LIST_ZIP(JSON_KEYS($a), JSON_EXTRACT_STRING($a, '$.*')) "
        "AS STRUCT(key TEXT, value TEXT)[]) END",
        "MAP_ENTRIES(FROM_JSON(:a, 'map<string, string>'))",
    ),
    "LINEAGE_DAYS": (
        "CAST(GENERATE_SERIES($a, $b, TO_DAYS($c)) AS DATE[])",
        "SEQUENCE(:a, :b, MAKE_DT_INTERVAL(:c))",
    ),
}

_TIMES = ("LINEAGE_DATE", "LINEAGE_TIMESTAMP")
_INSTANT = exp.DataType.build("timestamptz")  # Spark's TIMESTAMP
# Spark's functions that are casts: to which type, and whether a bad value is NULL.
_CASTS = {
    "TRY_TO_DATE": (casts.DATE, True),
    "TRY_TO_TIMESTAMP": (_INSTANT, True),
    "TO_TIMESTAMP_NTZ": (casts.TIMESTAMP, False),
}
_LEVELLED = "levelled"  # marks, in `meta`, a value that is a date or a time already

_GROUPINGS = (exp.Group, exp.Cube, exp.Rollup, exp.GroupingSets, exp.Tuple, exp.Paren)

# Spark cuts off a fraction that DuckDB would round.
_TO_INTEGER = (
    "CASE WHEN REGEXP_MATCHES(TYPEOF($x), '^(DOUBLE|FLOAT|DECIMAL)') "
    "AND TRY_CAST($x AS DOUBLE) % 1 <> 0 THEN $whole ELSE $cast END"
)


def for_duckdb(tree: exp.Expr) -> str:
    root = _exact(tree.copy(), "duckdb")
    for node in reversed(list(root.this.dfs())):
        if (levelled := _as_duckdb(node)) is not node:
            node.replace(levelled)
    return _written(root.this, "duckdb")


def for_spark(tree: exp.Expr) -> str:
    root = _exact(without_qualify(tree), "spark")
    for node in reversed(list(root.this.dfs())):
        if isinstance(node, exp.Div):
            node.replace(exp.Anonymous(this="TRY_DIVIDE", expressions=[node.left, node.right]))
        elif isinstance(node, exp.Anonymous) and node.name in _FUNCTIONS:
            node.replace(_call(node, _FUNCTIONS[node.name][1], "spark"))
        elif isinstance(node, exp.Anonymous) and node.name in _TIMES:
            node.replace(_time(node, "spark"))
    return _written(root.this, "spark")


def without_qualify(tree: exp.Expr) -> exp.Expr:
    """A copy for Spark, which has no QUALIFY. sqlglot would add a column to a `SELECT *`."""
    root = exp.Paren(this=tree.copy())
    for node in reversed(list(root.this.find_all(exp.Select))):
        if node.is_star and node.args.get("qualify"):
            inner = node.copy()
            outer = eliminate_qualify(inner)
            added = [exp.column(each.alias_or_name) for each in inner.selects[len(node.selects) :]]
            outer.set("expressions", [exp.Star(except_=added)])
            node.replace(outer)
    result: exp.Expr = root.this
    return result


def _exact(tree: exp.Expr, dialect: str) -> exp.Paren:
    """Has a contract's own SQL read JSON's numbers and ISO 8601 as the plan's steps do."""
    root = exp.Paren(this=tree)
    for node in reversed(list(root.find_all(exp.Func))):
        if node.meta.get(FROM_CONTRACT) and (new := _exactly(node, dialect)):
            is_column = isinstance(node.parent, exp.Select) and node.arg_key == "expressions"
            name = node.output_name or node.sql(DIALECT)
            node.replace(exp.alias_(new, name, quoted=True) if is_column else new)
    return root


def _exactly(node: exp.Func, dialect: str) -> exp.Expr | None:
    match node:
        case exp.JSONExtractScalar() | exp.JSONExtract() if _gives_json_text(node):
            text, path = sql("LINEAGE_JSON_TEXT(:x)", x=node.this), node.expression.copy()
            gives_list = dialect == "duckdb" and "*" in path.sql()
            return json_text.each_at(text, path) if gives_list else json_text.at(text, path)
        case exp.Anonymous(name=name) if len(node.expressions) == 1 and name.upper() in _CASTS:
            type_, safe = _CASTS[name.upper()]
            return _cast_to_time(
                exp.TryCast(this=node.expressions[0].copy(), to=type_.copy(), safe=safe)
            )
        case exp.Cast() if casts.portable(node.to) in (casts.DATE, casts.TIMESTAMP):
            return _cast_to_time(node)
        case exp.TsOrDsToDate() if not node.args.get("format"):
            return _cast_to_time(exp.Cast(this=node.this.copy(), to=casts.DATE.copy()))
        case exp.TimeStrToTime():
            return _cast_to_time(exp.Cast(this=node.this.copy(), to=_INSTANT.copy()))
        case exp.TsOrDsAdd() | exp.LastDay():
            node.set("this", _cast_to_time(exp.Cast(this=node.this.copy(), to=casts.DATE.copy())))
    return None


def _gives_json_text(node: exp.Expr) -> bool:
    """`->` gives JSON, which is as good as text only on its way to a `->>`."""
    if isinstance(node, exp.JSONExtract) and node.parent:
        return _gives_json_text(node.parent)
    return isinstance(node, exp.JSONExtractScalar)


def _cast_to_time(cast: exp.Cast) -> exp.Expr:
    """What is not text in ISO 8601 is left to the engine's cast, which may fail."""
    if cast.this.meta.get(_LEVELLED):
        return cast.copy()
    text = exp.cast(cast.this, casts.TEXT)
    if cast.to == casts.DATE:  # a file's 20260301 is read as a number
        kinds, iso = "^(VARCHAR|STRING|BIGINT)", sql("LINEAGE_DATE(TRIM(:x))", x=text)
    else:
        kinds, iso = "^(VARCHAR|STRING)", sql("LINEAGE_TIMESTAMP(TRIM(:x))", x=text)
        iso = exp.Cast(this=iso, to=cast.to.copy())
    result = sql(
        "COALESCE(CASE WHEN UPPER(TYPEOF(:x)) RLIKE :kinds THEN :iso END, :cast)",
        x=cast.this,
        kinds=kinds,
        iso=iso,
        cast=cast,
    )
    result.meta[_LEVELLED] = True
    return result


def _time(node: exp.Anonymous, dialect: str) -> exp.Expr:
    """As text, since sqlglot need not translate it."""
    template = iso8601.template(dialect, of_day=node.name == "LINEAGE_DATE")
    text = _written(exp.paren(node.expressions[0]), dialect)
    return exp.Var(this=template.replace(iso8601.ARGUMENT, text))


def _as_duckdb(node: exp.Expr) -> exp.Expr:
    match node:
        case exp.Anonymous() if node.name in _FUNCTIONS:
            return _call(node, _FUNCTIONS[node.name][0], "duckdb")
        case exp.Anonymous() if node.name in _TIMES:
            return _time(node, "duckdb")
        case exp.Cast():
            return _cast(node)
        case exp.TsOrDsToDate():
            node.set("safe", None)
        case exp.Group():
            return _group(node)
        case exp.GroupingId() if not node.expressions and node.parent_select:
            node.set("expressions", _grouped_by(node.parent_select))
    return node


def _group(node: exp.Group) -> exp.Group:
    """Spark's `a, b WITH CUBE` is `CUBE (a, b)`, and its `a, b GROUPING SETS …` only the sets."""
    for suffix in (*node.args.get("cube", ()), *node.args.get("rollup", ())):
        if not suffix.expressions:
            suffix.set("expressions", node.expressions)
            return exp.Group(expressions=[suffix])
    sets = node.args.get("grouping_sets")
    return exp.Group(expressions=sets) if sets else node


def _grouped_by(select: exp.Select) -> list[exp.Expr]:
    """What `GROUPING_ID()` means with no arguments."""
    group = select.args.get("group")
    terms = group.dfs(prune=lambda node: not isinstance(node, _GROUPINGS)) if group else ()
    return [each.copy() for each in dict.fromkeys(terms) if not isinstance(each, _GROUPINGS)]


def _cast(node: exp.Cast) -> exp.Expr:
    """A plain CAST fails on a bad value, as in Spark 4; sqlglot would have it give NULL."""
    kind = exp.TryCast if node.args.get("safe") else exp.Cast
    cast = kind(this=node.this.copy(), to=node.to.copy())
    if node.to.is_type("timestamptz", "timestampltz"):
        return exp.Cast(this=cast, to=exp.DataType.build("timestamp"))
    if node.to.is_type(*exp.DataType.INTEGER_TYPES) and not isinstance(node.this, exp.Null):
        whole = filled("TRUNC(TRY_CAST($x AS DOUBLE))", "duckdb", {"x": node.this})
        parts = {"x": node.this, "whole": kind(this=whole, to=node.to.copy()), "cast": cast}
        return filled(_TO_INTEGER, "duckdb", parts)
    return cast


def _call(node: exp.Anonymous, template: str, dialect: str) -> exp.Expr:
    return exp.paren(filled(template, dialect, dict(zip("abc", node.expressions, strict=False))))


def _written(tree: exp.Expr, dialect: str) -> str:
    try:
        return tree.sql(dialect, comments=False, unsupported_level=ErrorLevel.RAISE, copy=False)
    except UnsupportedError as error:
        raise Unsupported(f"its SQL cannot be translated for {dialect}: {error}") from error
