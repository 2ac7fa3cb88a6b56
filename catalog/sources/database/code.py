"""The claims of a database's SQL: what views read, and what routines and triggers write."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace
from sqlglot import TokenType, exp

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Ref, Unit
from catalog.model.coverage import ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic
from catalog.model.secrets import redact
from catalog.sources.database.description import Code, Column, Kind, Name, Table
from catalog.sources.database.state import Traced
from catalog.sources.database.tables import column_claim
from catalog.sources.scripts.claims import SqlClaims, sql_claims, written_by
from catalog.sql.claims import derives
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.parse import dialect_named, guarded
from catalog.sql.relation import Derivation, Input, Reveals, Untraceable, digest
from catalog.sql.script import trace_in_session
from catalog.sql.session import SqlSession

_CALL = re.compile(r"([\w$]+)[\"`]?\s*\(")
_SQL_LANGUAGES = ("sql", "plpgsql")


class Tracer:
    def __init__(
        self, dialect: str, server: Address, tables: Mapping[Name, Table], code: Sequence[Code]
    ) -> None:
        self._dialect, self._server, self._tables = dialect, server, tables
        self._by_id = {
            name.on(server).id: table
            for table in tables.values()
            for name in (table.name, *table.partitions)
        }
        self._routines: dict[str, list[Code]] = defaultdict(list)
        for each in code:
            if each.kind is Kind.ROUTINE:
                self._routines[ids.fold(each.name.name.partition("(")[0])].append(each)
        self._views = {each.name.on(server).id: each for each in code if each.kind is Kind.VIEW}
        self._bodies: dict[tuple[Kind, Name], SqlClaims] = {}
        self._reads: dict[Name, list[Address]] = {}
        self._writers: set[Name] = set()

    def trace(self, code: Iterable[Code], last: Iterable[Traced], version: str) -> Iterator[Traced]:
        """Reuses the last claims where the SQL, all columns and all routines are the same."""
        known = {each.fingerprint: each for each in last}
        shapes = {key: [each.name for each in table.columns] for key, table in self._by_id.items()}
        shared = digest(version, repr(sorted(shapes.items())), repr(self._routines))
        with_views = digest(shared, repr(self._views))
        for each in code:
            fingerprint = digest(shared if each.kind is Kind.VIEW else with_views, repr(each))
            if fingerprint in known:
                yield known[fingerprint]
            elif each.kind is Kind.VIEW:
                yield Traced(each.kind, each.name, self._view(each), fingerprint)
            else:
                writes = list(self._writes(each))
                yield Traced(each.kind, each.name, self._routine(each), fingerprint, writes)

    def _view(self, view: Code) -> Unit:
        address, listed = view.name.on(self._server), self._tables[view.name].columns
        if view.sql is None:
            return Unit([NodeClaim.at(address, {"logic": {"opaque": "its SQL is hidden"}})])
        session, evidence = self._session(view), Evidence("view definition")
        query = _query_of(view.sql, self._dialect) if listed else view.sql
        claims = sql_claims(query, session, evidence, view=address)
        rows = claims.statements[0].relation if claims.statements else None
        made, names = [each.name for each in rows.columns] if rows else [], [e.name for e in listed]
        # The server may have other names for the columns than the query has.
        if len(made) == len(names) and list(map(ids.fold, made)) != list(map(ids.fold, names)):
            head = f"{self._quoted(address.names, '.')} ({self._quoted(names, ', ')})"
            claims, made = sql_claims(f"CREATE VIEW {head} AS {query}", session, evidence), names
        logic, unit = next(iter(claims.logic.values()), Logic()), claims.unit
        reasons = [each.opaque for each in claims.statements if each.opaque]
        if rows and not rows.rest and not set(map(ids.fold, names)) <= set(map(ids.fold, made)):
            reasons.append("it has columns that its SQL does not account for")
        if reasons:
            logic["opaque"] = reasons[0]
        if listed:  # The server has named all its columns.
            logic.pop("keeps_undeclared", None)
        logic.setdefault("fingerprints", {"whole": digest(fingerprint_sql(query, self._dialect))})
        unit.findings = [
            replace(each, message=f"view {view.name}: {each.message}", node=address.id)
            for each in unit.findings
        ]
        self._add_calls(unit, view, logic)
        unit.edges += list(self._recorded_reads(unit, view, is_traced=not reasons))
        unit.nodes.append(NodeClaim.at(address, {"logic": logic, "sql": redact(query.strip())}))
        for position, name in enumerate(() if listed else made):
            unit.nodes.append(column := column_claim(address.id, Column(name), position))
            unit.edges.append(EdgeClaim(address.id, EdgeKind.HAS_COLUMN, column.id, evidence))
        return unit

    def _recorded_reads(self, unit: Unit, view: Code, *, is_traced: bool) -> Iterator[EdgeClaim]:
        """What the server says that a view reads, where tracing finds no way to its output."""
        node, evidence = view.name.on(self._server).id, Evidence("pg_depend")
        known = {self._read_by(edge) for edge in unit.edges}
        for name in dict.fromkeys(name for name, _ in view.reads):
            if (name, None) not in known:
                coverage = ListedColumns() if is_traced else UnknownColumns()
                at = replace(evidence, coverage=coverage)
                yield EdgeClaim(Ref.to(name.on(self._server)), EdgeKind.FEEDS, node, at)
        how = Derivation.FILTERS if is_traced else Derivation.COMPUTED
        reveals = Reveals.NOTHING if is_traced else Reveals.VALUE
        doubt = "the server says that the view reads it, but it was traced to no column"
        for name, column in view.reads:
            if column and (name, ids.fold(column)) not in known:
                used = Input(str(name), column, how, reveals=reveals, doubt=doubt)
                yield derives(used, Ref.to(name.on(self._server)), node, evidence)

    def _read_by(self, edge: EdgeClaim) -> tuple[Name | None, str | None]:
        column = ids.fold(edge.start.column) if isinstance(edge.start, ColumnRef) else None
        start = edge.start.table if isinstance(edge.start, ColumnRef) else edge.start
        table = self._by_id.get(start if isinstance(start, str) else start.otherwise.id)
        return (table.name if table else None), column

    def _add_calls(self, unit: Unit, view: Code, logic: Logic) -> None:
        """The functions that a view calls are part of its logic, and of its doubts."""
        node, prints = view.name.on(self._server).id, logic["fingerprints"]
        for function in self._called_by(view):
            if function.sql is None or self._body(function).unit.findings:
                message = f"{view.name} calls {function.name}, which was not read in full"
                code = FindingCode.UNDECLARED_READS
                unit.findings.append(Finding(code, Severity.INFO, message, node))
            its_own = fingerprint_sql(function.sql or "", self._dialect)
            prints["whole"] = digest(prints["whole"], its_own)

    def _called_by(self, code: Code) -> list[Code]:
        """The routines that its SQL names, and those that theirs does."""
        called = [code]
        for caller in called:
            for word in dict.fromkeys(_CALL.findall(ids.fold(caller.sql or ""))):
                called += [each for each in self._routines.get(word, ()) if each not in called]
        return called[1:]

    def read_by_routine(self, name: str) -> list[Address] | None:
        if not (routines := self._routines.get(name)):
            return None
        every = [*routines, *(each for caller in routines for each in self._called_by(caller))]
        return sorted({address for each in every for address in self._own_reads(each)})

    def _is_a_writer(self, name: str) -> bool:
        """Asked after `read_by_routine`, which has traced them all."""
        routines = self._routines.get(name, ())
        every = (each for caller in routines for each in (caller, *self._called_by(caller)))
        return any(each.name in self._writers for each in every)

    def _own_reads(self, code: Code) -> list[Address]:
        if code.name not in self._reads:
            sql = code.sql if code.sql and code.language in _SQL_LANGUAGES else ""
            script = trace_in_session(
                sql, self._session(code, follows_calls=False), body=code.is_body
            )
            keys = (key for each in script.statements for key in each.tables)
            if any(written_by(each, script) for each in script.statements):
                self._writers.add(code.name)
            self._reads[code.name] = [script.addresses[key] for key in keys]
        return self._reads[code.name]

    def _routine(self, code: Code) -> Unit:
        """It is a Job if it writes tables, and a Consumer if it only queries them."""
        body, reader = self._body(code), self._reader(code)
        # A trigger is handed its table's rows, and is no consumer for that alone.
        edges = (
            edge
            for edge in body.unit.edges
            if not (code.table and edge.end == reader.id and self._read_by(edge)[0] == code.table)
        )
        unit = Unit([], list(edges), list(body.unit.findings))
        ends = {edge.end for edge in unit.edges if isinstance(edge.end, str)}
        if reader.id in ends | {each.node for each in unit.findings}:
            unit.nodes.append(reader)
        unit.edges += list(self._through_views(code))
        if body.logic and code.kind is not Kind.FORMULA:
            job = ids.job(str(self._server), self._full_name(code))
            unit.nodes.append(NodeClaim(job, str(code.name), {"type": code.kind.value}))
            unit.edges += (
                EdgeClaim(job, EdgeKind.WROTE, Ref.to(each), _evidence(code)) for each in body.logic
            )
        return unit

    def _through_views(self, code: Code) -> Iterator[EdgeClaim]:
        """What is written to a view is stored in a table behind it."""
        body = self._body(code)
        for statement in body.statements:
            is_write = statement.target and not statement.temporary
            behind = [body.addresses[statement.key].id] if is_write and statement.key else []
            for node in behind:
                if view := self._views.get(node):
                    behind += [e.id for e in self._own_reads(view) if e.id not in behind]
            coverage = UnknownColumns("it is written through a view")
            evidence = replace(_evidence(code), coverage=coverage, inferred=True)
            for start in (body.addresses[key] for key in statement.tables):
                for node in behind[1:]:
                    if node in self._by_id and node not in self._views and start.id not in behind:
                        yield EdgeClaim(Ref.to(start), EdgeKind.FEEDS, node, evidence)

    def _writes(self, code: Code) -> Iterator[tuple[Name, Logic]]:
        for address, logic in self._body(code).logic.items():
            if table := self._by_id.get(address.id):
                yield table.name, logic

    def _body(self, code: Code) -> SqlClaims:
        if (key := (code.kind, code.name)) not in self._bodies:
            claims, reader = SqlClaims(), self._reader(code).id
            if code.language not in _SQL_LANGUAGES:
                message = f"it is written in {code.language}, which is not read"
                claims.unit.findings.append(
                    Finding(FindingCode.UNREADABLE_SQL, Severity.INFO, message, reader)
                )
            elif code.sql:
                claims = sql_claims(
                    code.sql,
                    self._session(code),
                    _evidence(code),
                    body=code.is_body,
                    trigger_on=code.table.on(self._server) if code.table else None,
                    reader=reader,
                )
            claims.unit.findings = [
                replace(e, message=f"{code.kind} {code.name}: {e.message}", node=e.node or reader)
                for e in claims.unit.findings
            ]
            self._bodies[key] = claims
        return self._bodies[key]

    def _reader(self, code: Code) -> NodeClaim:
        platform, type_ = self._server.platform, code.kind.value
        node = ids.consumer(platform, type_, f"{self._server.host}/{self._full_name(code)}")
        return NodeClaim(node, str(code.name), {"platform": platform, "type": type_})

    def _full_name(self, code: Code) -> str:
        return ".".join(filter(None, code.name))

    def _session(self, code: Code, *, follows_calls: bool = True) -> SqlSession:
        server, (database, schema, _) = self._server, code.name
        # Its callers' search path is not known. They are likely to have its own schema on it.
        path = tuple(dict.fromkeys((*code.search_path, schema))) if code.search_path else ()
        here = Address.of(server.platform, server.host, database, schema)
        routines = self.read_by_routine if follows_calls else lambda _: None
        return SqlSession(
            self._dialect,
            here,
            self._columns,
            path,
            routines=routines,
            writes=self._is_a_writer,
            has_all_routines=True,
        )

    def _columns(self, address: Address) -> list[str] | None:
        table = self._by_id.get(address.id)
        return [each.name for each in table.columns] or None if table else None

    def _quoted(self, names: Sequence[str], separator: str) -> str:
        return separator.join(exp.to_identifier(e, quoted=True).sql(self._dialect) for e in names)


def _evidence(code: Code) -> Evidence:
    return Evidence(f"{code.kind} {code.name}")


def _query_of(definition: str, dialect: str) -> str:
    """Some servers give the whole CREATE statement, with the name that the view had then."""
    with suppress(Untraceable), guarded():
        tokens, depth = dialect_named(dialect).tokenize(definition), 0
        for token in tokens if tokens[0].token_type is TokenType.CREATE else ():
            depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(token.token_type, 0)
            if token.token_type is TokenType.ALIAS and not depth:
                return definition[token.end + 1 :]
    return definition
