"""What a view reads: a table, a derived table's SQL, or another explore."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.model.ids import fold
from catalog.sources.bi.logic import with_logic
from catalog.sources.bi.model import ANY, ROWS, Use
from catalog.sources.bi.native_sql import Query
from catalog.sources.looker.liquid import BRANCHES, DYNAMIC, UNKNOWN, Renderings
from catalog.sql.relation import Derivation, Input

_NAME = re.compile(r'(?:[\w$.#-]|"[^"]*+"|`[^`]*+`|\[[^\]]*+\])++')

traced = lru_cache(maxsize=4096)(Query)  # A view is traced for each explore that joins it.


class Rows(NamedTuple):
    """What `${TABLE}` stands for."""

    column: Callable[[str], list[Use]]  # what one, or `ANY`, is made from
    uses: Sequence[Use] = ()  # what it reads, and what decides its rows
    opaque: str | None = None  # why it may read tables that are not known


def nothing(opaque: str | None = None) -> Rows:
    return Rows(lambda name: [], [], opaque)


def is_a_name(sql: str) -> bool:
    return _NAME.fullmatch(sql) is not None


def stored(table: Address) -> Rows:
    """Where Liquid names the schema, the table is matched by its name alone."""
    if UNKNOWN in fold(table.table):
        return nothing(DYNAMIC)
    unknown = {e: "" for e in ("database", "schema") if UNKNOWN in fold(getattr(table, e))}
    doubt, place = DYNAMIC if unknown else None, replace(table, **unknown)

    def column(name: str) -> list[Use]:
        if UNKNOWN in fold(name):
            return [Use(ANY, place, Derivation.COMPUTED, DYNAMIC)]
        return [Use(name, place, doubt=doubt)]

    return Rows(column, [Use(ROWS, place, doubt=doubt)])


def derived(query: Query, known: dict[str, Rows], doubt: str | None) -> Rows:
    """A query, in which the tables `known` stand for views. `doubt`: it may read any column."""
    inner = [rows_at(each, known) for each in query.tables]
    guesses = [
        replace(use, how=Derivation.COMPUTED, doubt=doubt or query.opaque)
        for each in inner
        for use in each.column(ANY)
    ]

    def column(name: str) -> list[Use]:
        if name == ANY:
            uses = query.uses(e for each in query.relation.everything() for e in each.inputs)
        elif (found := query.column(name)) is not None:
            uses = found
        else:
            reason = doubt or f"the derived table's SQL has no column '{name}'"
            return [replace(each, doubt=reason) for each in guesses]
        return list(resolved(uses, known))

    uses = list(resolved(query.whole, known))
    uses += (replace(each, how=Derivation.FILTERS) for each in guesses if doubt)
    unread = query.opaque if not query.tables else None
    return Rows(column, uses, next(filter(None, [unread, *(e.opaque for e in inner)]), None))


def either(options: list[Rows], renderings: Renderings) -> Rows:
    """One of these, as Liquid chooses."""
    if len(options) == 1:
        return options[0]
    return Rows(
        lambda name: common([each.column(name) for each in options], renderings),
        common([each.uses for each in options], renderings),
        next(filter(None, (each.opaque for each in options)), None),
    )


def common(options: Sequence[Sequence[Use]], renderings: Renderings) -> list[Use]:
    """The uses of all the renderings. Only what each of them reads is certain."""
    read = [{(use.of, fold(use.name), use.table) for use in each} for each in options]
    always = set.intersection(*read) if renderings.is_every else set()
    return [
        use if (use.of, fold(use.name), use.table) in always else replace(use, doubt=BRANCHES)
        for use in dict.fromkeys(use for each in options for use in each)
    ]


def rows_at(table: Address, known: dict[str, Rows]) -> Rows:
    if owner := known.get(fold(table.schema)):  # `FROM ${TABLE}.an_array`, with no dialect given
        return Rows(lambda name: owner.column(table.table))
    return known.get(fold(table.table)) or stored(table)


def resolved(uses: Iterable[Use], known: dict[str, Rows]) -> Iterator[Use]:
    """With what a view's column is made from in the place of that column."""
    for use in uses:
        if isinstance(use.of, Address):
            rows = rows_at(use.of, known)
            found = rows.uses if use.name == ROWS else through(rows.column(use.name), use)
            yield from with_logic(found, use.logic) if use.logic else found


def through(inner: Iterable[Use], outer: Use) -> Iterator[Use]:
    for use in inner:
        both = Input("", "", use.how, use.expression, use.reveals).through(
            outer.how, outer.expression or use.expression or "", outer.reveals
        )
        yield replace(
            use,
            how=both.derivation,
            reveals=both.reveals,
            expression=both.expression or None,
            doubt=use.doubt or outer.doubt,
            optional=use.optional or outer.optional,
        )
