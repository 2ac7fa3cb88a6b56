"""The SQL inside a report or a model, as what it uses."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.model.errors import UnknownValue
from catalog.model.ids import fold
from catalog.model.secrets import redact
from catalog.sources.bi.logic import with_logic
from catalog.sources.bi.model import ANY, ROWS, Use
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.parse import dialect_named, guarded, known_dialect, parse
from catalog.sql.queries import Queries
from catalog.sql.relation import Derivation, Input, Relation, Untraceable
from catalog.sql.script import trace_in_session
from catalog.sql.session import SqlSession
from catalog.sql.trace import KnownTables

_NAMED = "named in its SQL, which fails without it"


def dialect_of(server: Address) -> str | None:
    try:
        return known_dialect(server.platform)
    except UnknownValue:
        return None


class Query:
    """A query, traced. What cannot be traced possibly uses any column, and nothing is raised.

    >>> query = Query("SELECT fare * 2 AS paid FROM trips WHERE ok", Address.of("postgres"))
    >>> [(str(each.of), each.name) for each in query.column("paid")]
    [('postgres/public.trips', 'fare')]
    >>> [(each.name, each.how.value) for each in query.rows]
    [('', 'copied'), ('ok', 'filters')]

    Args:
        sql: Its last SELECT counts, and may read temporary tables that are made before it.
        server: The platform and host, and the default database and schema.
        doubt: Why the text may not be what runs, such as a template in it.
    """

    def __init__(self, sql: str, server: Address, doubt: str | None = None) -> None:
        script = trace_in_session(sql, SqlSession(dialect_of(server), server))
        selects = [each for each in script.statements if each.kind == "select"]
        statements = selects[-1:] or script.statements
        reasons = [each.opaque or each.unfollowed for each in statements]
        if not selects:
            reasons.append("it is not a query")
        self.opaque = next(filter(None, reasons), None)
        self.relation = selects[-1].relation if selects else Relation()
        self.addresses = script.addresses  # by the names that `relation` gives tables
        self.tables = [script.addresses[name] for each in statements for name in each.tables]
        self._sql, self._dialect, self._doubt = sql, dialect_of(server), doubt

    @property
    def names(self) -> list[str]:
        """The columns that it names. A `*` gives more."""
        return [each.name for each in self.relation.columns]

    @property
    def rows(self) -> list[Use]:
        """What it reads, and what decides its rows: the `uses` of a `Table` or a `Model`."""
        uses = [Use(ROWS, each) for each in self.tables] + self.uses(self.relation.conditions)
        if reason := self._doubt or self.opaque:
            uses += [Use(ANY, each, Derivation.FILTERS, reason) for each in self.tables]
            return with_logic(uses, fingerprint_sql(redact(self._sql), self._dialect))
        constants = (each.logic for each in self.relation.columns if not each.inputs)
        return with_logic(uses, self.relation.row_logic, *constants)

    @cached_property
    def whole(self) -> list[Use]:
        """As `rows`, for SQL that every chart runs, and so needs even what it never shows."""
        named = {(each.of, fold(each.name)): each for each in self._named()}
        for use in (rows := self.rows):
            if not use.doubt:
                named.pop((use.of, fold(use.name)), None)
        return [*rows, *named.values()]

    def _named(self) -> Iterator[Use]:
        tracer = Queries(dialect_named(self._dialect), KnownTables(()).read)
        with suppress(Untraceable), guarded():  # `opaque` has the reason.
            for statement in parse(self._sql, self._dialect)[-1:]:
                tracer.trace(statement)
        tables = {fold(".".join(["", *each.names])): each for each in self.tables}
        for named in sorted(tracer.notes.named, key=lambda e: (e[:2], not e.doubt, e.doubt or "")):
            for name, table in tables.items():
                if named.column != ANY and name.endswith(fold(f".{named.table}")):
                    doubt = named.doubt or self._doubt or self.opaque
                    use = replace(use_of(named, table), doubt=doubt, expression=_NAMED)
                    yield replace(use, how=Derivation.FILTERS)

    def column(self, name: str) -> list[Use] | None:
        """What an output column is made from. None if the query certainly has no such column."""
        found = self.relation.find(name)
        reason = self.opaque or (None if found else self._doubt)
        guesses = [Use(ANY, each, Derivation.COMPUTED, reason) for each in self.tables if reason]
        if not found:
            return guesses if reason else None
        uses = [*self.uses(found.inputs), *guesses]
        return uses if found.logic == fold(name) else with_logic(uses, found.logic)

    def uses(self, inputs: Iterable[Input]) -> list[Use]:
        found = [use_of(each, self.addresses[each.table]) for each in inputs]
        if reason := self._doubt or self.opaque:
            return [replace(each, doubt=reason, optional=False) for each in found]
        return found


def use_of(used: Input, table: Address) -> Use:
    how, expression = used.derivation, used.expression
    return Use(used.column, table, how, used.doubt, used.candidate, used.reveals, expression)
