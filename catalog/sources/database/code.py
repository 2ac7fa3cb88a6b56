"""The claims of a database's SQL: what views read, and what routines and triggers write."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
from catalog.sources.database.description import Code, Column, Kind, Name, Table
from catalog.sources.database.state import Traced
from catalog.sources.database.tables import column_claim
from catalog.sources.scripts.claims import SqlClaims, sql_claims
from catalog.sql.claims import derives
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.parse import dialect_named, guarded
from catalog.sql.relation import Derivation, Input, Reveals, Untraceable, digest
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
        self._bodies: dict[tuple[Kind, Name], SqlClaims] = {}

    def trace(self, code: Code) -> Traced:
        unit = self._view(code) if code.kind is Kind.VIEW else self._routine(code)
        return Traced(code.kind, code.name, unit)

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
        logic.setdefault("fingerprints", {"whole": digest(fingerprint_sql(query, self._dialect))})
        unit.findings = [replace(each, node=address.id) for each in unit.findings]
        self._add_calls(unit, view, logic)
        unit.edges += list(self._recorded_reads(unit, view, is_traced=not reasons))
        unit.nodes.append(NodeClaim.at(address, {"logic": logic}))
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
        """A view reads what the functions that it calls read, though no server records that."""
        node, called = view.name.on(self._server).id, [view]
        for caller in called:
            for word in dict.fromkeys(_CALL.findall(ids.fold(caller.sql or ""))):
                called += [each for each in self._routines.get(word, ()) if each not in called]
        for function in called[1:]:
            body, reason = self._body(function), f"it is read by the function {function.name}"
            evidence = Evidence("view definition", note=reason, coverage=UnknownColumns(reason))
            for name in dict.fromkeys(name for each in body.statements for name in each.tables):
                if name in body.addresses and (read := body.addresses[name]).id != node:
                    unit.edges.append(EdgeClaim(Ref.to(read), EdgeKind.FEEDS, node, evidence))
            if body.unit.findings or function.sql is None:
                message = f"{view.name} calls {function.name}, which was not read in full"
                unit.findings.append(
                    Finding(FindingCode.UNDECLARED_READS, Severity.INFO, message, node)
                )
            prints = logic["fingerprints"]
            prints["whole"] = digest(
                prints["whole"], fingerprint_sql(function.sql or "", self._dialect)
            )

    def _routine(self, code: Code) -> Unit:
        """It is a Job if it writes tables, and a Consumer if it only queries them."""
        body, reader = self._body(code), self._reader(code)
        unit = Unit(list(body.unit.nodes), list(body.unit.edges), list(body.unit.findings))
        ends = {edge.end for edge in unit.edges if isinstance(edge.end, str)}
        if reader.id in ends | {each.node for each in unit.findings}:
            unit.nodes.append(reader)
        if body.logic:
            job = ids.job(str(self._server), self._full_name(code))
            unit.nodes.append(NodeClaim(job, str(code.name), {"type": code.kind.value}))
            unit.edges += (
                EdgeClaim(job, EdgeKind.WROTE, Ref.to(each), _evidence(code)) for each in body.logic
            )
        return unit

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

    def _session(self, code: Code) -> SqlSession:
        server, (database, schema, _) = self._server, code.name
        # Its callers' search path is not known. They are likely to have its own schema on it.
        path = tuple(dict.fromkeys((*code.search_path, schema))) if code.search_path else ()
        here = Address.of(server.platform, server.host, database, schema)
        return SqlSession(self._dialect, here, self._columns, path)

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
