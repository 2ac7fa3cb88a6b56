"""From SQL text to claims: a script, a view's definition, a routine's body or a logged query."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, Copy, EdgeClaim, Evidence, Ref, Unit
from catalog.model.coverage import AllColumns, ColumnCoverage, ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic
from catalog.model.secrets import redact
from catalog.sql.claims import coverage_of, derives, logic_of
from catalog.sql.executor import by_column
from catalog.sql.namespace import is_system
from catalog.sql.relation import Input, Relation, digest
from catalog.sql.script import ScriptLineage, trace_in_session
from catalog.sql.session import SqlSession
from catalog.sql.statements import StatementLineage, joined
from catalog.sql.writes import BY_POSITION, by_name


@dataclass
class SqlClaims:
    """The claims of some SQL. `unit` has edges and findings; its tables are only references."""

    unit: Unit = field(default_factory=Unit)
    statements: list[StatementLineage] = field(default_factory=list)
    addresses: dict[str, Address] = field(default_factory=dict)  # by the statements' table names
    logic: dict[Address, Logic] = field(default_factory=dict)  # of each table that is written


def sql_claims(
    sql: str,
    session: SqlSession,
    evidence: Evidence,
    *,
    view: Address | None = None,
    body: bool = False,
    trigger_on: Address | None = None,
    reader: str | None = None,
) -> SqlClaims:
    """What SQL says. What cannot be read is a finding, and nothing is raised.

    Args:
        sql: Any number of statements.
        session: Where it runs.
        evidence: Goes on each edge, with the statement's line if it has a `file`.
        view: The view that `sql` defines, if it is only a query.
        body: It is the inside of a procedure or a function.
        trigger_on: It is the body of a trigger, and NEW and OLD are rows of this table.
        reader: The id of a Consumer, which is given what plain queries read.
    """
    script = trace_in_session(sql, session, view=view, body=body, trigger_on=trigger_on)
    return claims_of(script, evidence, reader)


def claims_of(script: ScriptLineage, evidence: Evidence, reader: str | None) -> SqlClaims:
    claims = SqlClaims(Unit(), script.statements, script.addresses)
    writes: defaultdict[Address, list[StatementLineage]] = defaultdict(list)
    for each in script.statements:
        at = replace(evidence, line=each.line) if evidence.file else evidence
        target = written_by(each, script)
        if target:
            writes[target].append(each)
        is_a_read = each.kind == "select" and reader is not None
        if target or is_a_read:
            end = ref_to(each.key, script) if target and each.key else str(reader)
            claims.unit.edges += dict(_keyed(_Edges(each, script, at, end).all())).values()
        matters = each.opaque and (target or _hides_a_flow(each, script))
        if reason := joined([each.opaque if matters else None, each.unfollowed]):
            node = target.id if target else None
            code, message = FindingCode.UNREADABLE_SQL, redact(reason)
            finding = Finding(code, Severity.WARNING, message, node, at.file, at.line)
            claims.unit.findings.append(finding)
    claims.unit.findings = list(dict.fromkeys(claims.unit.findings))
    claims.logic = {address: _logic(each) for address, each in writes.items()}
    return claims


def ref_to(name: str, script: ScriptLineage) -> Ref:
    return replace(Ref.to(script.addresses[name]), search_path=script.search_paths.get(name, ()))


def written_by(statement: StatementLineage, script: ScriptLineage) -> Address | None:
    is_write = statement.target and statement.key and not statement.temporary
    return script.addresses[statement.key] if is_write and statement.key else None


def _hides_a_flow(statement: StatementLineage, script: ScriptLineage) -> bool:
    """What is doubtful of a temporary table or a variable is reported where it is used, too."""
    if statement.kind in ("unknown", "call") or not statement.tables:
        return True
    return not all(is_system(script.addresses[each]) for each in statement.tables)


def _keyed(edges: Iterator[EdgeClaim]) -> Iterator[tuple[object, EdgeClaim]]:
    """Edges are not hashable, and a table that is renamed may have had two names."""
    for edge in edges:
        how = edge.evidence.derivation, edge.evidence.expression, edge.evidence.coverage
        yield (_name(edge.start), edge.kind, _name(edge.end), *how, edge.star), edge


def _name(end: str | Ref | ColumnRef) -> object:
    if isinstance(end, ColumnRef):
        return _name(end.table), end.column, end.optional, end.position
    return end if isinstance(end, str) else end.otherwise.id


def _logic(writes: Sequence[StatementLineage]) -> Logic:
    relations = list(map(_rows, writes))
    rows = relations[0] if len(relations) == 1 else by_name(relations)
    whole = digest(*(each.fingerprint for each in writes))
    # Which column a change falls on cannot be told where the SQL does not name them.
    unnamed = (e.fingerprint for e in writes if e.opaque or e.unplaced is not None)
    is_placed = all(each.unplaced is None for each in writes)
    logic = logic_of(whole, digest(rows.row_logic, *unnamed), rows.columns if is_placed else ())
    if opaque := joined(each.opaque for each in writes):
        logic["opaque"] = redact(opaque)
    if not any(each.complete for each in writes):
        logic["keeps_undeclared"] = True
    return logic


def _rows(statement: StatementLineage) -> Relation:
    rows = statement.relation
    if statement.kind == "create" and not statement.tables:  # A bare definition gives no value.
        return rows.only(each for each in rows.columns if each.formula != each.name)
    return by_column(rows) if statement.kind == "update" else rows


class _Edges:
    """Those of one statement, into a table or a reader."""

    def __init__(
        self, statement: StatementLineage, script: ScriptLineage, at: Evidence, end: str | Ref
    ) -> None:
        self._statement, self._at, self._end = statement, at, end
        self._rows = _rows(statement)
        self._into_table = isinstance(end, Ref)
        hidden = (key for key, _ in statement.hidden)
        keys = [*statement.tables, *hidden, *([statement.key] if statement.key else [])]
        self._refs = {
            key: ref_to(key, script)
            for key in keys
            if self._into_table or not is_system(script.addresses[key])
        }

    def all(self) -> Iterator[EdgeClaim]:
        statement, rows = self._statement, self._rows
        for key in statement.tables:
            yield from self._table_edges(key, self._coverage(key))
        for key, function in statement.hidden:
            yield from self._table_edges(key, UnknownColumns(f"the function {function} reads it"))
        for used in rows.conditions:
            yield from self._column_edges(used, self._end)
        picking = {(each.table, each.column) for each in rows.conditions if not each.doubt}
        for position, column in enumerate(rows.columns):
            end, doubt = self._column(position, column.name)
            for used in column.inputs:
                if used.derivation.gives_value or (used.table, used.column) not in picking:
                    yield from self._column_edges(used, end, doubt)
        is_alone = len(rows.columns) + len(rows.rest) == 1 or not self._into_table
        doubt = None if is_alone else "it makes columns whose names only the database can tell"
        for used in (each for rest in rows.rest for each in rest.inputs):
            yield from self._column_edges(used, self._end, doubt)

    def _coverage(self, key: str) -> ColumnCoverage:
        statement = self._statement
        if statement.opaque:
            return UnknownColumns(redact(statement.opaque))
        coverage = coverage_of(key, self._rows.rest)
        if isinstance(coverage, ListedColumns):
            return coverage
        if not self._into_table:
            return AllColumns(coverage.without)
        return coverage if statement.unplaced is None else UnknownColumns(BY_POSITION)

    def _table_edges(self, key: str, coverage: ColumnCoverage) -> Iterator[EdgeClaim]:
        if (start := self._refs.get(key)) is None or _name(start) == _name(self._end):
            return
        statement, rests = self._statement, self._rows.rest
        evidence = replace(self._at, coverage=coverage, inferred=statement.kind == "unknown")
        kind = EdgeKind.FEEDS if self._into_table else EdgeKind.SERVES
        stars = [each for each in rests if each.table == key and self._into_table]
        star = None
        if len(stars) == 1 and not statement.opaque:
            without, listed = tuple(sorted(stars[0].without)), statement.unplaced
            if listed is None:
                star = Copy(without)
            elif len(rests) == 1 and not (without and self._rows.columns):
                star = Copy(without, stars[0].at, listed)
        yield EdgeClaim(start, kind, self._end, evidence, star=star)

    def _column(self, position: int, name: str) -> tuple[str | Ref | ColumnRef, str | None]:
        """Where a value goes, and why that is in doubt."""
        listed, rests = self._statement.unplaced, self._rows.rest
        if not self._into_table:
            return self._end, None
        if listed is None:
            return ColumnRef(self._end, name), None
        is_before_stars = all(position < each.at for each in rests)
        if is_before_stars and not listed:
            return ColumnRef(self._end, name, position=position), None
        if not is_before_stars:
            position += len(listed) - len(self._rows.columns)
        is_known = len(rests) == 1 and not rests[0].without and 0 <= position < len(listed)
        is_known = is_known and (is_before_stars or self._statement.kind != "create")
        return (
            (ColumnRef(self._end, listed[position]), None) if is_known else (self._end, BY_POSITION)
        )

    def _column_edges(
        self, used: Input, end: str | Ref | ColumnRef, doubt: str | None = None
    ) -> Iterator[EdgeClaim]:
        if (start := self._refs.get(used.table)) is None:
            return
        is_own = _name(start) == _name(self._end)
        if is_own and isinstance(end, ColumnRef) and ids.fold(end.column) == ids.fold(used.column):
            return
        at = self._at
        if doubt := doubt or self._statement.opaque:  # No table's columns can settle this one.
            used, at = used._replace(doubt=redact(doubt)), replace(at, inferred=True)
        edge = replace(derives(used, start, "", at), end=end)
        if _name(edge.start) != _name(end):
            yield edge if self._into_table else replace(edge, kind=EdgeKind.USED_BY)
