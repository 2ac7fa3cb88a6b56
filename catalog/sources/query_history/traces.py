"""Traces each shape of statement once, and keeps what it reads and writes, but not its text."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct, json
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, Ref
from catalog.model.kinds import EdgeKind
from catalog.model.usage import OBSERVED
from catalog.sources.query_history.executions import Client
from catalog.sources.scripts.claims import claims_of, sql_claims
from catalog.sql.script import ScriptLineage
from catalog.sql.session import SqlSession

T = TypeVar("T")

EVIDENCE = Evidence(OBSERVED)
READER = ids.consumer(None, None, "reader")  # stands for whoever runs the statement

_SYSTEM_SCHEMAS = {"information_schema", "pg_catalog", "performance_schema", "mysql", "sys"}
_SYSTEM_DATABASES = {("snowflake", "snowflake"), ("databricks", "system")}
_NAMES_THE_SYSTEM = re.compile(r"\b(?:pg_\w+|information_schema|performance_schema)\b", re.I)
_NAME = r"""(?:"[^"]+"|`[^`]+`|[\w$]+)(?: ?\. ?(?:"[^"]+"|`[^`]+`|[\w$]+))*"""
_KIND = r"(?:TEMPORARY |MATERIALIZED )?(?:TABLE|VIEW) (?:IF EXISTS )?(?:ONLY )?"
_DROP = re.compile(rf"DROP {_KIND}({_NAME}(?: ?, ?{_NAME})*)", re.I)
_ALTER = re.compile(rf"ALTER {_KIND}({_NAME}) (RENAME TO|SWAP WITH) ({_NAME})", re.I)
_COPY_OUT = re.compile(rf"COPY ?(?:({_NAME}) ?(?:\((.*)\))?|\((.*)\)) ?TO STDOUT", re.I)
_RENAME = re.compile(rf"(?:^RENAME TABLES?|,) ?({_NAME}) TO ({_NAME})", re.I)


class Trace(Struct, frozen=True, omit_defaults=True):
    edges: tuple[int, ...] = ()  # positions in the state's edges
    writes: tuple[Ref, ...] = ()
    moves: tuple[tuple[Address, Address | None], ...] = ()  # tables renamed, or else dropped
    defines_view: bool = False
    temporary: str | None = None  # the name of the temporary table that it fills
    gap: str | None = None  # why it may read or write more


class Numbered(Generic[T]):
    """An interning list: equal values share one position."""

    def __init__(self, values: list[T]) -> None:
        self._values = values
        self._positions = {json.encode(each): at for at, each in enumerate(values)}

    def position(self, value: T) -> int:
        at = self._positions.setdefault(json.encode(value), len(self._values))
        if at == len(self._values):
            self._values.append(value)
        return at


def session_of(client: Client, dialect: str, known: SqlSession) -> SqlSession:
    """With no host, which lineage.yaml may change when the statements are long gone."""
    path = [client.login if each == "$user" else each for each in client.search_path]
    path = [each for each in path if each and each not in ("pg_catalog", "pg_temp")]
    # Most logins have no schema of their own, so that is only a place to look.
    usual = (each for each in path if each != client.login or "$user" not in client.search_path)
    server = Address.of(dialect, None, client.database, next(usual, None))
    others = tuple(path) if len(path) > 1 else ()
    return SqlSession(dialect, server, known.columns, others, False, known.routines)


def trace(statements: Sequence[str], session: SqlSession, edges: Numbered[EdgeClaim]) -> Trace:
    """Traces the last of the statements. Those before it fill temporary tables."""
    if moves := tuple(_moves(statements[-1], session.server)):
        return Trace(moves=moves)
    if copy := _COPY_OUT.match(statements[-1]):
        statements = [*statements[:-1], copy[3] or f"SELECT {copy[2] or '*'} FROM {copy[1]}"]
    search = _Search(session)
    claims = sql_claims(";\n".join(statements), search.session, EVIDENCE, reader=READER)
    writes = tuple(map(search.reference, filter(_is_users, map(Ref.to, claims.logic))))
    last, found = claims.statements[-1] if claims.statements else None, claims.unit.edges
    if last and last.tables and not (writes or last.temporary or last.kind == "select"):
        # What it gives, such as a file that it exports, goes to whoever ran it.
        query = dataclasses.replace(last, kind="select", target=None, key=None)
        found = claims_of(ScriptLineage([query], claims.addresses), EVIDENCE, READER).unit.edges
    found = [each for each in found if _is_users(each.start, each.end)]
    kept = [_shared(with_tables(each, search.reference)) for each in found]
    gap = next(filter(None, (each.opaque or each.unfollowed for each in claims.statements)), None)
    if not (kept or writes) and _NAMES_THE_SYSTEM.search(statements[-1]):
        gap = None  # Tools read the server's own catalog in SQL of every kind.
    return Trace(
        tuple(sorted(set(map(edges.position, kept)))),
        writes,
        defines_view=last is not None and (last.kind, last.form) == ("create", "view"),
        temporary=ids.fold(last.target[-1]) if last and last.temporary and last.target else None,
        gap=gap,
    )


def table_of(end: str | Ref | ColumnRef) -> Ref | None:
    table = end.table if isinstance(end, ColumnRef) else end
    return table if isinstance(table, Ref) else None


def with_tables(edge: EdgeClaim, change: Callable[[Ref], Ref]) -> EdgeClaim:
    def changed(end: Any) -> Any:
        if isinstance(end, ColumnRef):
            return replace(end, table=changed(end.table))
        return change(end) if isinstance(end, Ref) else end

    return replace(
        edge, start=changed(edge.start), end=changed(edge.end), unless=changed(edge.unless)
    )


def address_of(table: Ref) -> Address:
    return table.otherwise.addresses[0]


class _Search:
    """Records the names not found along the search path, for the sync to resolve."""

    def __init__(self, session: SqlSession) -> None:
        self._given, self._missing = session, set[Address]()
        self.session = dataclasses.replace(session, columns=self._columns)

    def reference(self, table: Ref) -> Ref:
        path = tuple(replace(address_of(table), schema=each) for each in self._given.search_path)
        if not path or not self._missing.issuperset(path) or address_of(table) != path[0]:
            return table
        usual = replace(path[0], schema=self._given.server.schema or path[0].schema)
        return replace(Ref.to(usual), search_path=path)

    def _columns(self, address: Address) -> Sequence[str] | None:
        if not (found := self._given.columns(address)):
            self._missing.add(address)
        return found


def _moves(sql: str, server: Address) -> Iterator[tuple[Address, Address | None]]:
    if found := _DROP.match(sql):
        yield from ((server.table_named(each), None) for each in re.findall(_NAME, found[1]))
    elif found := _ALTER.match(sql):
        old = server.table_named(found[1])
        new = (old if server.platform == "postgres" else server).table_named(found[3])
        yield from [(old, new), (new, old)] if found[2].upper() == "SWAP WITH" else [(old, new)]
    elif sql.upper().startswith("RENAME "):
        yield from ((server.table_named(a), server.table_named(b)) for a, b in _RENAME.findall(sql))


def _is_users(*ends: str | Ref | ColumnRef) -> bool:
    """False for the server's own tables, and for a file, whose name was a literal."""
    for end in ends:
        table = table_of(end)
        if table is None or not table.otherwise.addresses:
            if end != READER:
                return False
            continue
        it = address_of(table)
        if (
            not it.table
            or ids.fold(it.schema) in _SYSTEM_SCHEMAS
            or (it.platform, ids.fold(it.database)) in _SYSTEM_DATABASES
            or (it.platform in ("postgres", "redshift") and it.table.startswith("pg_"))
            or (it.platform in ("mysql", "snowflake", "oracle") and ids.fold(it.table) == "dual")
        ):
            return False
    return True


def _shared(edge: EdgeClaim) -> EdgeClaim:
    """Without what would set it apart from the same edge of every other query."""
    evidence = edge.evidence
    if edge.kind is EdgeKind.USED_BY:
        evidence = replace(evidence, expression=None)
    if edge.kind is EdgeKind.FEEDS and evidence.coverage:
        evidence = replace(evidence, coverage=replace(evidence.coverage, observed=True))
    return replace(edge, evidence=evidence)
