"""The transformations that work on each row by itself."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.olc import transformations as olc
from ingest_jobs.contracts import casts, json_text
from ingest_jobs.contracts.expressions import all_of, first_true, parse, sql
from ingest_jobs.contracts.flow import Action, Check, Flow
from ingest_jobs.contracts.frames import Frame

_WHITE_SPACE = " \t\r\n"
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def rename(step: olc.Rename) -> Action:
    if not step.pairs:
        raise BadInput("give `from` and `to`, or `mappings`")

    def apply(flow: Flow, _: str) -> None:
        rows = flow.rows
        # Files that already use the new name need no renaming.
        due = {old: new for old, new in step.pairs.items() if rows.find(old) or not rows.find(new)}
        renamed = {rows.spelled(old): new for old, new in due.items()}
        names = [renamed.get(name, name) for name in rows.schema]
        for new in renamed.values():
            if [name.lower() for name in names].count(new.lower()) > 1:
                raise BadInput(f"there is a column '{new}' already. Drop it first")
        flow.rows = rows.derive(rows.select(dict(zip(names, rows.columns().values(), strict=True))))

    return Action(apply, [*step.pairs, *step.pairs.values()])


def select(step: olc.Columns) -> Action:
    def apply(flow: Flow, _: str) -> None:
        flow.rows = flow.rows.only([*step.columns, *flow.rows.hidden])

    return Action(apply)


def drop(step: olc.Columns) -> Action:
    def apply(flow: Flow, name: str) -> None:
        if absent := [each for each in step.columns if not flow.rows.find(each)]:
            flow.warnings.append(f"{name} drops {', '.join(absent)}, which the rows do not have.")
        flow.rows = flow.rows.without(step.columns)

    return Action(apply, step.columns)


def derive(step: olc.Derive, engine: str) -> Action:
    if engine == "duckdb" and step.sql_duckdb:
        tree = parse(step.sql_duckdb, "duckdb")
    else:
        tree = parse((engine == "spark" and step.sql_spark) or step.sql)

    def apply(flow: Flow, _: str) -> None:
        flow.set({step.field: flow.expression(tree)})

    return Action(apply, [step.field], [tree])


def cast(step: olc.Cast) -> Action:
    types = {name: _type(type_) for name, type_ in step.columns.items()}
    return Action(lambda flow, _: flow.screen(flow.convert(types)), list(types))


def trim(step: olc.Trim) -> Action:
    side = {"both": "BOTH", "left": "LEADING", "right": "TRAILING"}[step.side]
    template = f"TRIM({side} :space FROM :x)"
    return _each(step.fields, lambda text: sql(template, x=text, space=_WHITE_SPACE))


def lower(step: olc.Fields) -> Action:
    return _each(step.fields, lambda text: sql("LOWER(:x)", x=text))


def upper(step: olc.Fields) -> Action:
    return _each(step.fields, lambda text: sql("UPPER(:x)", x=text))


def coalesce(step: olc.Coalesce) -> Action:
    def value(rows: Frame) -> exp.Expr:
        return first_present(rows, step.sources or [step.field], step.default)

    return _one(step.output or step.field, value)


def split(step: olc.Split) -> Action:
    if not step.delimiter:
        raise BadInput("`delimiter` is empty")
    pattern = "".join(f"\\x{{{ord(character):x}}}" for character in step.delimiter)
    return _one(
        step.output or step.field,
        lambda rows: sql("SPLIT(:x, :pattern)", x=rows.text(step.field), pattern=pattern),
    )


def map_values(step: olc.MapValues) -> Action:
    """A value that is not listed becomes the default, or with none stays as it is."""

    def value(rows: Frame) -> exp.Expr:
        results = [*step.mapping.values(), step.default]
        have = rows.type_of(step.field)
        kinds = {_type_of(each) for each in results if each is not None}
        if step.default is None:
            kinds.add(casts.portable(have))
        want = casts.common(kinds)
        branches = [
            (equals(rows, step.field, old), constant(new, want))
            for old, new in step.mapping.items()
        ]
        unlisted = rows.as_type(step.field, want)
        return first_true(
            branches, unlisted if step.default is None else constant(step.default, want)
        )

    return _one(step.output or step.field, value)


def json_extract(step: olc.JsonExtract) -> Action:
    types = {step.field: _type(step.cast)} if step.cast else {}
    path = step.path if step.path.startswith("$") else f"$.{step.path}"

    def apply(flow: Flow, _: str) -> None:
        text = flow.rows.text(step.source)
        if casts.is_text(flow.rows.type_of(step.source)):
            valid = sql(":x IS NULL OR LINEAGE_IS_JSON(:x)", x=text)
            flow.screen(
                [Check(f"{step.source}_type", valid, f"{step.source} is not JSON", "schema")]
            )
        flow.set({step.field: json_text.at(text, exp.Literal.string(path))})
        flow.screen(flow.convert(types))

    return Action(apply, [step.field])


def bucket(step: olc.Bucket) -> Action:
    def within(rows: Frame, bin_: olc.Bin) -> exp.Expr:
        number = number_in(rows, step.source)
        bounds = {"<": bin_.lt, "<=": bin_.lte, ">": bin_.gt, ">=": bin_.gte}
        tests = [
            sql(f":x {op} :at", x=number, at=at) for op, at in bounds.items() if at is not None
        ]
        return all_of([*tests, *([] if bin_.eq is None else [equals(rows, step.source, bin_.eq)])])

    def value(rows: Frame) -> exp.Expr:
        branches = [(within(rows, each), each.label) for each in step.bins]
        return first_true(branches, constant(step.default, casts.TEXT))

    return _one(step.field, value)


def date_diff(step: olc.DateDiff) -> Action:
    """Days and longer units count by the calendar; shorter ones count whole units elapsed."""
    unit = step.unit.removesuffix("s")
    if unit in _SECONDS:
        span, size = (
            "UNIX_MICROS(CAST(:b AS TIMESTAMP)) - UNIX_MICROS(CAST(:a AS TIMESTAMP))",
            _SECONDS[unit] * 10**6,
        )
    elif unit in _DAYS:
        span, size = "DATEDIFF(:b, :a)", _DAYS[unit]
    elif unit in _MONTHS:
        span, size = "(YEAR(:b) - YEAR(:a)) * 12 + MONTH(:b) - MONTH(:a)", _MONTHS[unit]
    else:
        raise Unsupported(f"the unit '{step.unit}'")

    def apply(flow: Flow, _: str) -> None:
        a, b = readable(flow, [step.from_col, step.to_col], casts.TIMESTAMP)
        flow.set({step.field: sql(f"({span}) DIV {size}", a=a, b=b)})

    return Action(apply, [step.field])


def readable(flow: Flow, names: Sequence[str], type_: casts.Type) -> list[exp.Expr]:
    """Columns as another type, once the rows in which they are not have been quarantined."""
    rows = flow.rows
    checks = [
        Check(
            f"{name}_type",
            sql(
                "NULLIF(TRIM(:old), '') IS NULL OR :new IS NOT NULL",
                old=rows.text(name),
                new=rows.as_type(name, type_),
            ),
            f"{name} cannot be read as {type_.sql('duckdb').lower()}",
            "schema",
        )
        for name in names
        if not casts.cannot_fail(rows.type_of(name), type_)
    ]
    flow.screen(checks)
    return [flow.rows.as_type(name, type_) for name in names]


def first_present(rows: Frame, names: Sequence[str], default: Any) -> exp.Expr:
    kinds = {casts.portable(rows.type_of(name)) for name in names}
    want = casts.common(kinds if default is None else kinds | {_type_of(default)})
    if len(kinds) == 1 and kinds <= {casts.DATE, casts.TIMESTAMP}:  # YAML may give a date as text
        want = kinds.pop()
    values = [*(rows.as_type(name, want) for name in names), constant(default, want)]
    return exp.Coalesce(this=values[0], expressions=values[1:])


def number_in(rows: Frame, name: str) -> exp.Expr:
    return rows[name] if casts.is_number(rows.type_of(name)) else rows.as_type(name, casts.DOUBLE)


def equals(rows: Frame, name: str, value: Any) -> exp.Expr:
    """Whether a column holds a value from the contract, whichever of the two is text."""
    have = casts.portable(rows.type_of(name))
    if value is None:
        return sql(":x IS NULL", x=rows[name])
    if isinstance(value, bool):
        return sql(":x = :value", x=rows.as_type(name, casts.BOOLEAN), value=value)
    if isinstance(value, int | float):
        return sql(":x = :value", x=number_in(rows, name), value=value)
    wanted = casts.converted(exp.Literal.string(str(value)), casts.TEXT, have)
    return sql(":x = :value", x=rows[name], value=wanted)


def constant(value: Any, type_: casts.Type) -> exp.Expr:
    if value is None:
        return casts.null(type_)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    literal = exp.Literal.string(text)
    if type_ in (casts.DATE, casts.TIMESTAMP):  # the cast fails the run for text that is no date
        iso = casts.converted(literal, casts.TEXT, type_)
        return sql("COALESCE(:iso, :cast)", iso=iso, cast=exp.cast(literal, type_))
    return literal if type_ == casts.TEXT else exp.cast(literal, type_)


def _type_of(value: Any) -> casts.Type:
    return {bool: casts.BOOLEAN, int: casts.INTEGER, float: casts.DOUBLE}.get(
        type(value), casts.TEXT
    )


def _type(name: str) -> casts.Type:
    if type_ := casts.declared_type(name):
        return type_
    raise BadInput(f"'{name}' does not say what it holds. Write it as in array<string>")


def _one(name: str, value: Callable[[Frame], exp.Expr]) -> Action:
    return _setting([name], lambda rows: {name: value(rows)})


def _each(names: Sequence[str], value: Callable[[exp.Expr], exp.Expr]) -> Action:
    return _setting(names, lambda rows: {rows.spelled(n): value(rows.text(n)) for n in names})


def _setting(names: Sequence[str], values: Callable[[Frame], Mapping[str, exp.Expr]]) -> Action:
    return Action(lambda flow, _: flow.set(values(flow.rows)), names)
