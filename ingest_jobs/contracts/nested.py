"""Conversions to a list, a struct or a map, which succeed only if every value in it is kept.

An engine's own cast would drop undeclared members and blank those that it cannot read, and Spark
would pair members by position. Text is read as JSON.
"""

from collections.abc import Callable

from sqlglot import exp

from ingest_jobs.contracts import json_text
from ingest_jobs.contracts.expressions import all_of, sql

Type = exp.DataType
Convert = Callable[[exp.Expr, Type, Type], exp.Expr]  # NULL for a value that would not survive

_TEXT = Type.build("text")


def converted(value: exp.Expr, have: Type, want: Type, convert: Convert) -> exp.Expr:
    """`value` is text, or of the same kind as `want`, or a map that is to be a struct."""
    if want.is_type("array"):
        return _list(value, have, want, convert)
    if have.is_type("struct"):
        return _from_struct(value, have, want, convert)
    is_map = have.is_type("map")
    entries = sql("MAP_ENTRIES(:x)", x=value) if is_map else json_text.entries(value)
    key, item = have.expressions if is_map else (_TEXT, _TEXT)
    if want.is_type("map"):
        return _given(entries, want, lambda given: _map(given, key, item, want, convert))
    return _given(entries, want, lambda given: _struct(given, item, want, convert))


def members(struct: Type) -> dict[str, Type]:
    return {each.name: each.args["kind"] for each in struct.expressions}


def _list(value: exp.Expr, have: Type, want: Type, convert: Convert) -> exp.Expr:
    is_list = have.is_type("array")
    old = value if is_list else json_text.items(value)
    item = have.expressions[0] if is_list else _TEXT
    new = _each(old, want, lambda each: convert(each, item, want.expressions[0]))
    return _given(new, want, lambda new: _if(_filled(new).eq(_filled(old)), new))


def _from_struct(value: exp.Expr, have: Type, want: Type, convert: Convert) -> exp.Expr:
    old = {
        name.lower(): (exp.Dot(this=exp.paren(value), expression=_quoted(name)), type_)
        for name, type_ in members(have).items()
    }
    new = {}
    for name, type_ in members(want).items():
        member, had = old.get(name.lower(), (exp.null(), Type.build("null")))
        new[name.lower()] = convert(member, had, type_)
    kept = (
        sql(":old IS NULL OR :new IS NOT NULL", old=member, new=new.get(name))
        for name, (member, _) in old.items()
    )
    whole = all_of([sql(":x IS NOT NULL", x=value), *kept])
    return _if(whole, _named_struct(want, list(new.values())))


def _struct(entries: exp.Expr, have: Type, want: Type, convert: Convert) -> exp.Expr:
    def member(name: str, type_: Type) -> exp.Expr:
        found = "FILTER(:entries, e -> LOWER(CAST(e.key AS STRING)) = :name)"
        first = f"TRY_ELEMENT_AT(TRANSFORM({found}, f -> f.value), 1)"
        value = sql(first, entries=entries, name=name.lower())
        return _given(value, type_, lambda value: convert(value, have, type_), "member")

    values = [member(name, type_) for name, type_ in members(want).items()]
    present = sql("ARRAY()")
    present.set("expressions", [_if(sql(":x IS NOT NULL", x=v), exp.true()) for v in values])
    return _if(_filled(present).eq(_filled(_values(entries))), _named_struct(want, values))


def _map(entries: exp.Expr, key: Type, value: Type, want: Type, convert: Convert) -> exp.Expr:
    keys = sql("TRANSFORM(:x, e -> e.key)", x=entries)
    keys = _each(keys, want, lambda each: convert(each, key, want.expressions[0]))
    values = _each(_values(entries), want, lambda each: convert(each, value, want.expressions[1]))
    distinct = sql("SIZE(ARRAY_DISTINCT(ARRAY_COMPACT(:new))) = SIZE(:new)", new=keys)
    whole = all_of([distinct, _filled(values).eq(_filled(_values(entries)))])
    return _if(whole, sql("MAP_FROM_ARRAYS(:k, :v)", k=keys, v=values))


def _named_struct(type_: Type, values: list[exp.Expr]) -> exp.Expr:
    pairs = zip(members(type_), values, strict=True)
    return exp.Struct(expressions=[exp.PropertyEQ(this=_quoted(n), expression=v) for n, v in pairs])


def _values(entries: exp.Expr) -> exp.Expr:
    return sql("TRANSFORM(:x, e -> e.value)", x=entries)


def _filled(items: exp.Expr) -> exp.Expr:
    return sql("SIZE(ARRAY_COMPACT(:x))", x=items)


def _if(condition: exp.Expr, value: exp.Expr) -> exp.Expr:
    return sql("CASE WHEN :condition THEN :value END", condition=condition, value=value)


def _each(
    items: exp.Expr, level: Type, function: Callable[[exp.Expr], exp.Expr], role: str = "item"
) -> exp.Expr:
    """The variable is named by the size of the type, so that an inner one hides no outer one."""
    variable = exp.to_identifier(f"__{role}_{len(list(level.walk()))}")
    body = exp.Lambda(this=function(variable), expressions=[variable.copy()])
    return exp.Transform(this=items.copy(), expression=body)


def _given(
    value: exp.Expr, level: Type, function: Callable[[exp.Expr], exp.Expr], role: str = "whole"
) -> exp.Expr:
    """Names a value that is used several times, or the SQL would multiply with each level."""
    once = _each(sql("ARRAY(:x)", x=value), level, function, role)
    return sql("TRY_ELEMENT_AT(:once, 1)", once=once)


def _quoted(name: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=True)
