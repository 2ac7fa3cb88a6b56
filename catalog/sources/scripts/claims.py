"""From SQL text to claims: a script, a view's definition, a routine's body or a logged query."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, Ref, Unit
from catalog.model.coverage import UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic
from catalog.sql.claims import coverage_of, derives, logic_of
from catalog.sql.fingerprints import fingerprint_sql
from catalog.sql.session import SqlSession
from catalog.sql.statements import StatementLineage, trace_script


@dataclass
class SqlClaims:
    """`unit` has edges and findings, and declares nothing: its tables are references."""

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
    claims, server = SqlClaims(), session.server

    def ref(name: str) -> Ref:
        return Ref.to(claims.addresses.setdefault(name, server.table_named(name)))

    first = trace_script(sql, session.dialect, literals=session.literals)
    names = {n for e in first for n in (*e.tables, ".".join(e.target or ())) if n}
    known = {n: found for n in names if (found := session.columns(server.table_named(n)))}
    claims.statements = trace_script(sql, session.dialect, known, literals=session.literals)
    for each in claims.statements:
        at = replace(evidence, line=each.line) if evidence.file else evidence
        target = server.table_named(each.target) if each.target else view
        if each.opaque:
            node = target.id if target else reader
            claims.unit.findings.append(
                Finding(
                    FindingCode.UNREADABLE_SQL,
                    Severity.WARNING,
                    each.opaque,
                    node,
                    at.file,
                    at.line,
                )
            )
        end = Ref.to(target) if target else reader
        if end is None or each.temporary:
            continue
        rows, edges = each.relation, claims.unit.edges
        if target:
            whole = fingerprint_sql(sql, session.dialect)
            claims.logic[target] = logic_of(whole, rows.row_logic, rows.columns)
        for name in each.tables:
            coverage = UnknownColumns(each.opaque) if each.opaque else coverage_of(name, rows.rest)
            kind = EdgeKind.FEEDS if target else EdgeKind.SERVES
            if ref(name) != end:
                edges.append(EdgeClaim(ref(name), kind, end, replace(at, coverage=coverage)))
        uses = [(used, "") for used in rows.conditions]
        uses += [(used, column.name) for column in rows.columns for used in column.inputs]
        for used, name in uses:
            if target and name:
                column = ColumnRef(end, ids.unquoted(name))
                edges.append(derives(used, ref(used.table), column, at))
            else:
                edge = derives(used, ref(used.table), "", at)
                edges.append(replace(edge, end=end, kind=edge.kind if target else EdgeKind.USED_BY))
    return claims
