"""The tables and columns that an analysis's cells read, and how sure of them we are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, EdgeClaim, NodeClaim, Ref, Unit
from catalog.model.coverage import AllColumns, ColumnCoverage, ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic
from catalog.sources.app.python_cells import HOLE, read_python
from catalog.sources.app.queries import Reading, TableName, Use
from catalog.sources.app.rows import Log, covered
from catalog.sources.app.sql_cells import DIALECT, MAX_CELL_LENGTH, SqlSession
from catalog.sql.fingerprints import fingerprint_python, fingerprint_sql
from catalog.sql.relation import Reveals, digest

_IN_PYTHON = "Found in a string in Python code, which may never have run."
_FAILED = "The log shows an error after this query."
_GUESSED = "Named after FROM or JOIN in SQL that could not be followed."
_WRITTEN = "An analysis's notebook fills this table, which may have been changed since."
_UNUSED = "The query names this column, for example to sort by, but is not seen to show its value."


@dataclass(frozen=True)
class _Query:
    log: Log
    reading: Reading
    doubt: str | None = None


def with_notebook(unit: Unit, logs: Sequence[Log]) -> Unit:
    """An analysis's unit, with all that its logs add."""
    [analysis] = unit.nodes
    logic: Logic = {"fingerprints": {"whole": _fingerprint(logs)}}
    analysis = replace(analysis, props=analysis.props | {"logic": logic})
    notebook = _Notebook(analysis.id, logs)
    # The SQL that the app's agent writes is not saved, so it may have used any attached column.
    agent_ran = analysis.props.get("type") == "quick_insight" or any(map(_asks_agent, logs))
    edges = unit.edges if agent_ran else [notebook.settled(edge) for edge in unit.edges]
    findings = [*unit.findings, *notebook.findings()]
    return Unit([analysis, *notebook.tables()], [*edges, *notebook.edges()], findings)


class _Notebook:
    def __init__(self, analysis: str, logs: Sequence[Log]) -> None:
        self._analysis = analysis
        session = SqlSession()
        self._queries = list(_queries(session, logs))
        self._written = {n: w for n, w in session.written.items() if HOLE not in "".join(n)}
        self._python = [log for log in logs if log.content and log.tool_name == "python"]
        readings = [query.reading for query in self._queries]
        self._spellings = {name: text for each in readings for name, text in each.tables.items()}
        self._schemas = {name: path for each in readings for name, path in each.schemas.items()}
        self._stars = {star for each in readings for star in each.stars}
        self._untracked = {name for each in readings for name in each.untracked}
        self._used = {(use.table, use.column) for each in readings for use in each.uses}
        self._opaque = bool(self._python) or any(each.problems for each in readings)

    def tables(self) -> Iterator[NodeClaim]:
        """Those that it leaves in `main`, where other notebooks find them by a bare name."""
        for name, written in sorted(self._written.items()):
            if written.created and name[:-1] == ("main",) and self._inputs(name):
                yield NodeClaim(ids.dataset(*name), name[-1])

    def edges(self) -> Iterator[EdgeClaim]:
        for name in sorted(self._written):
            # A bare name may be any source's table, unless the notebook itself made it.
            anywhere = name[:-1] == ("main",) and not self._written[name].created
            target = self._ref(name[-1:] if anywhere else name)
            for table in self._inputs(name):
                log = next(query.log for query in self._queries if table in query.reading.tables)
                evidence = log.evidence("content", inferred=True, note=_WRITTEN)
                yield EdgeClaim(self._ref(table), EdgeKind.FEEDS, target, evidence)
        for query in self._queries:
            sureness = {"inferred": query.doubt is not None, "note": query.doubt}
            for name in sorted(query.reading.tables):
                evidence = covered(query.log.evidence("content", **sureness), self._coverage(name))
                yield EdgeClaim(self._ref(name), EdgeKind.ANALYZED_IN, self._analysis, evidence)
            for use in _settled(query.reading.uses):
                yield from self._column_edge(query.log, use, sureness)
            unused = {use for use in query.reading.named if use[:2] not in self._used}
            for use in _settled(unused):
                yield from self._column_edge(query.log, use, sureness | {"note": _UNUSED})

    def findings(self) -> Iterator[Finding]:
        for query in self._queries:
            for problem in dict.fromkeys(query.reading.problems):
                fault = f"the SQL {problem}, so the analysis may read more than is shown"
                yield query.log.finding(FindingCode.UNREADABLE_SQL, self._analysis, fault)
        for log in self._python[:1]:
            fault = "the analysis runs Python, which may read more than the SQL in its strings"
            yield log.finding(FindingCode.UNREADABLE_SQL, self._analysis, fault, Severity.INFO)

    def settled(self, edge: EdgeClaim) -> EdgeClaim:
        """An attached table's edge, with its columns known if the SQL reads that table."""
        if edge.kind is EdgeKind.ANALYZED_IN and isinstance(table := edge.start, str):
            for name in sorted(self._spellings):
                if table in self._ref(name).tries or name == (ids.default_name(table),):
                    return replace(edge, evidence=covered(edge.evidence, self._coverage(name)))
        return edge

    def _inputs(self, name: TableName) -> list[TableName]:
        inputs = self._written[name].inputs.intersection(self._spellings)
        return sorted(each for each in inputs if self._ref(each).tries[0] != ids.dataset(*name))

    def _coverage(self, name: TableName) -> ColumnCoverage:
        untraced = self._opaque or name in self._untracked
        if left_out := [without for table, without in self._stars if table == name]:
            return AllColumns(() if untraced else tuple(sorted(frozenset.intersection(*left_out))))
        return UnknownColumns() if untraced else ListedColumns()

    def _column_edge(self, log: Log, use: Use, sureness: dict[str, Any]) -> Iterator[EdgeClaim]:
        if use.table in self._spellings and HOLE not in use.column:
            column = ColumnRef(self._ref(use.table), use.column, use.optional)
            concealed = use.derivation.gives_value and use.reveals is not Reveals.VALUE
            details = {"reveals": use.reveals.value} if concealed else {}
            evidence = log.evidence(
                "content", derivation=use.derivation.value, details=details, **sureness
            )
            yield EdgeClaim(column, EdgeKind.USED_BY, self._analysis, evidence)

    def _ref(self, name: TableName) -> Ref:
        # DuckDB looks for a bare name along its search path, and then in `main`.
        schemas = (*self._schemas.get(name, ()), "main", None)
        spellings = [(each, *name) for each in schemas] if len(name) == 1 else [name, name[-2:]]
        tries = tuple(dict.fromkeys(ids.dataset(*parts) for parts in spellings))
        text = self._spellings.get(name, ".".join(name))
        at = (Address.from_sql(name, DIALECT),) if len(name) > 1 else ()
        return Ref(text, tries, NodeClaim(tries[-1], placeholder=True), addresses=at)


def _fingerprint(logs: Sequence[Log]) -> str:
    """Of the cells in order. One that only runs again changes nothing."""
    cells = (
        fingerprint_python(code) if log.tool_name == "python" else fingerprint_sql(code, DIALECT)
        for log in logs
        if (code := log.content) and len(code) <= MAX_CELL_LENGTH
    )
    unread = (code for log in logs if (code := log.content) and len(code) > MAX_CELL_LENGTH)
    return digest(*dict.fromkeys(cells), *dict.fromkeys(unread))


def _queries(session: SqlSession, logs: Sequence[Log]) -> Iterator[_Query]:
    variables: set[str] = set()
    for log, following in zip_longest(logs, logs[1:]):
        if log.content and log.tool_name == "python":
            cell = read_python(log.content)
            variables |= cell.variables
            for sql in cell.queries:
                for query in _read(session, log, sql, _IN_PYTHON):
                    _drop_python_names(query.reading, variables)
                    yield query
        elif (
            log.content and following and (following.reports_error or following.log_type == "error")
        ):
            # What it set out to create may be a table that was there already.
            yield from _read(session.copy(), log, log.content, _FAILED)
        elif log.content:
            yield from _read(session, log, log.content, None)


def _read(session: SqlSession, log: Log, sql: str, doubt: str | None) -> Iterator[_Query]:
    reading = session.read(sql)
    yield _Query(log, reading, doubt)
    if reading.problems:
        guesses = session.guess_tables(sql).items()
        tables = {name: text for name, text in guesses if name not in reading.tables}
        yield _Query(log, Reading(tables), _GUESSED)


def _drop_python_names(reading: Reading, variables: set[str]) -> None:
    for name in list(reading.tables):
        if any(HOLE in part for part in name) or (len(name) == 1 and name[0] in variables):
            del reading.tables[name]


def _settled(uses: set[Use]) -> list[Use]:
    """The uses in order, without the doubt about any column that is certainly named elsewhere."""
    certain = {(use.table, use.column) for use in uses if not use.optional}
    return sorted({use._replace(optional=(use.table, use.column) not in certain) for use in uses})


def _asks_agent(log: Log) -> bool:
    is_cell = log.tool_name in ("sql", "python", "markdown")
    return log.log_type in ("user_query", "tool_use") and not is_cell
