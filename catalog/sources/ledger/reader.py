"""The run ledger as claims: what is in each table now, where it came from, and who put it there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, cast

import msgspec

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.coverage import AllColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind, SourceKind
from catalog.model.props import Props
from catalog.model.runs import Outcome, Run, RunInput
from ingest_jobs.entries import (
    ConnectorInput,
    EndpointInput,
    Entry,
    FileInput,
    Input,
    TableInput,
    Verification,
)
from ingest_jobs.ledger import Ledger
from ingest_jobs.warehouse import Warehouse

_CONTRACT = "contract"
_WORST_FIRST = ("altered", "intact", "unavailable")

Origin = FileInput | EndpointInput | ConnectorInput


@dataclass
class _TableState:
    latest: Entry
    success: Entry | None = None
    reads: dict[str, tuple[Entry, Input]] = field(default_factory=dict)  # by node; the last run


def read_ledger(
    home: str | PathLike[str], state: Mapping[str, Any] | None = None, version: str = ""
) -> Claims:
    """With the `state` of the last claims read, only newer runs are sent."""
    with Warehouse(home).read() as db:
        ledger = Ledger(db)
        identity, last = ledger.warehouse_id(), ledger.last_sequence()
        tables = _table_states(ledger)
        verifications = ledger.verifications()
        new_entries = ledger.since(_already_read(state or {}, identity, version, last))
    units = {table_id: _table_unit(state) for table_id, state in tables.items()}
    units |= _source_units(tables.values(), verifications)
    # Beside the graph, so that a check which finds nothing new makes no revision.
    checked = dict(sorted((ids.file(each.sha256), each.again or each.at) for each in verifications))
    return Claims(
        SourceKind.LEDGER,
        units,
        location=f"warehouse {identity}",  # not its path, so that a home folder can move
        runs=[_run(entry) for entry in new_entries],
        state={"warehouse": identity, "sequence": last, "reader": version, "checked": checked},
    )


def _already_read(state: Mapping[str, Any], identity: str, version: str, last: int) -> int:
    """Another warehouse, a restored one, or another version of this code starts again."""
    same = (state.get("warehouse"), state.get("reader")) == (identity, version)
    return int(state["sequence"]) if same and state["sequence"] <= last else 0


def _table_states(ledger: Ledger) -> dict[str, _TableState]:
    existing = ledger.tables()
    states: dict[str, _TableState] = {}
    for entry in ledger.newest():
        state = states.setdefault(entry.table.id, _TableState(entry))
        state.latest = entry
        if entry.outcome is Outcome.SUCCEEDED and entry.table.id in existing:
            state.success = entry
    for entry, each in ledger.contents():
        if states[entry.table.id].success:
            states[entry.table.id].reads[each.node] = (entry, each)
    for state in states.values():
        # A file feeds a table while its rows are there; any other input, while it is being read.
        if state.success:
            read = (each for each in state.success.inputs if not isinstance(each, FileInput))
            state.reads |= {each.node: (state.success, each) for each in read}
    return {table_id: state for table_id, state in states.items() if _worth_a_node(state)}


def _worth_a_node(state: _TableState) -> bool:
    """A failed first load leaves no table behind, but a contract's table is expected to exist."""
    if state.success is None:
        return state.latest.kind == _CONTRACT and state.latest.outcome is Outcome.FAILED
    return bool(state.success.rows_in_table) or state.success.quarantine_of is None


def _table_unit(state: _TableState) -> Unit:
    table, success = state.latest.table, state.success
    props = _table_props(success) if success else Props()
    aliases = {ids.dataset(None, table.name), ids.dataset(table.schema, table.name)} - {table.id}
    at = (Address.of("duckdb", None, "warehouse", table.schema, table.name),)
    unit = Unit([NodeClaim(table.id, table.name, props, tuple(sorted(aliases)), addresses=at)])
    runs = [success] if success and success is not state.latest else []
    for entry in (*runs, state.latest):
        unit.nodes.append(_run_node(entry))
        unit.edges.append(_edge(ids.run(entry.run_id), EdgeKind.WROTE, table.id, entry))
    # By being part of a contract's table, its files and its quarantine have that table's owners.
    for node, (entry, read) in sorted(state.reads.items()):
        if node != table.id:
            whole = None if isinstance(read, TableInput) else AllColumns(observed=True)
            unit.edges.append(_edge(node, EdgeKind.FEEDS, table.id, entry, whole))
        if entry.kind == _CONTRACT and isinstance(read, FileInput) and not entry.quarantine_of:
            unit.edges.append(_edge(node, EdgeKind.PART_OF, table.id, entry))
    if success and success.quarantine_of:
        unit.edges.append(_edge(table.id, EdgeKind.PART_OF, success.quarantine_of.id, success))
    if success and success.kind != _CONTRACT:
        _add_columns(unit, success)
        _add_loader(unit, table.id, success)
    return unit


def _table_props(entry: Entry) -> Props:
    assert entry.version is not None
    assert entry.changed_at is not None
    details: dict[str, Any] = {"rows": entry.rows_in_table, "loaded_by": entry.by}
    props = Props(
        version={"id": entry.version, "at": entry.changed_at, "run": ids.run(entry.version)},
        details=details,
    )
    if built_by := entry.state.get("built_by"):
        props["version"]["built_by"] = built_by
    if since := entry.state.get("outdated"):
        details["contract_changed"] = {"at": since["at"], "run": ids.run(since["run"])}
    if entry.quarantine_of:
        # It is a record of past runs, which new input does not outdate.
        details["quarantine_of"] = entry.quarantine_of.id
    elif versions := {
        each.node: each.version
        for each in entry.inputs
        if isinstance(each, TableInput) and each.version and each.node != entry.table.id
    }:
        props["input_versions"] = dict(versions)
    return props


def _add_columns(unit: Unit, entry: Entry) -> None:
    table = entry.table.id
    for position, (name, type_) in enumerate(entry.columns.items()):
        column = ids.column(table, name)
        unit.nodes.append(
            NodeClaim(column, name, {"dataset": table, "position": position, "type": type_})
        )
        unit.edges.append(EdgeClaim(table, EdgeKind.HAS_COLUMN, column, Evidence("warehouse")))


def _add_loader(unit: Unit, node: str, entry: Entry) -> None:
    """A User is known by an email address. A login name stays in the node's details."""
    if ids.is_email(entry.by):
        unit.nodes.append(NodeClaim(ids.user(entry.by), props={"email": ids.fold(entry.by)}))
        unit.edges.append(_edge(node, EdgeKind.CREATED_BY, ids.user(entry.by), entry))


def _run_node(entry: Entry) -> NodeClaim:
    """Only what is the same for every table that the run wrote."""
    details = {"by": entry.by, "pipeline_run_id": entry.pipeline_run_id, "error": entry.error}
    props = Props(
        type=entry.kind,
        status=entry.outcome.value,
        created_at=entry.started_at,
        updated_at=entry.finished_at,
        details=_present(details),
    )
    return NodeClaim(ids.run(entry.run_id), entry.run_id, props)


def _edge(
    start: str, kind: EdgeKind, end: str, entry: Entry, coverage: AllColumns | None = None
) -> EdgeClaim:
    evidence = Evidence("_lineage.runs", row=ids.run(entry.run_id), coverage=coverage)
    return EdgeClaim(start, kind, end, evidence)


def _source_units(
    tables: Iterable[_TableState], verifications: list[Verification]
) -> dict[str, Unit]:
    """A unit each, since one file may feed several tables and must be described only once."""
    uses: dict[str, list[tuple[Entry, Origin]]] = defaultdict(list)
    for state in tables:
        for node, (entry, each) in state.reads.items():
            if not isinstance(each, TableInput):
                uses[node].append((entry, each))
    checks: dict[str, list[Verification]] = defaultdict(list)
    for check in verifications:
        checks[ids.file(check.sha256)].append(check)

    units = {}
    for node, used in uses.items():
        used.sort(key=lambda use: use[0].sequence)
        entry, origin = used[-1]
        props = _origin_props(origin, entry) | _how_it_was_read(used)
        if node in checks:
            props["verification"] = _verification(checks[node])
        units[node] = Unit([NodeClaim(node, origin.name, props)], [], [*_alarms(checks.get(node))])
        if isinstance(origin, FileInput):
            _add_loader(units[node], node, entry)
    for node in checks.keys() - uses.keys():
        if uploads := [each for each in checks[node] if each.is_upload]:
            # The app declares this file; we only add what was found.
            claim = NodeClaim(
                node, props={"verification": _verification(uploads)}, placeholder=True
            )
            units[node] = Unit([claim], [], [*_alarms(uploads)])
    return units


def _origin_props(origin: Origin, entry: Entry) -> Props:
    match origin:
        case FileInput():
            details = {"read_from": origin.source, "loaded_by": entry.by}
            props = Props(type="file", path=origin.staged or origin.source, details=details)
            props |= {"sha256": origin.sha256, "size_bytes": origin.size_bytes}
            return props | {"format": origin.format} if origin.format else props
        case EndpointInput():
            return Props(type=origin.type, url=origin.url, details=origin.details)
        case ConnectorInput():
            return Props(type="connector", details=origin.details)


def _how_it_was_read(used: list[tuple[Entry, Origin]]) -> Props:
    """A run's logs belong to its endpoint or connector, or, if it has none, to its files."""
    entries = [
        entry
        for entry, origin in used
        if not isinstance(origin, FileInput)
        or not any(isinstance(each, EndpointInput | ConnectorInput) for each in entry.inputs)
    ]
    lines = {msgspec.json.encode(line): line for each in entries for line in each.flattening_log}
    rules = next((each.schema_evolution for each in entries[::-1] if each.schema_evolution), None)
    return cast(Props, _present({"flattening_log": [*lines.values()], "schema_evolution": rules}))


def _verification(checks: list[Verification]) -> dict[str, Any]:
    worst = min(checks, key=lambda check: _WORST_FIRST.index(check.status))
    return _present({"status": worst.status, "at": worst.at, "found": worst.found})


def _alarms(checks: list[Verification] | None) -> Iterator[Finding]:
    for check in checks or ():
        if check.status == "altered":
            message = f"{check.path}, the kept copy of {check.name}, no longer has its hash"
            yield Finding(FindingCode.ALTERED_FILE, Severity.ERROR, message, ids.file(check.sha256))


def _run(entry: Entry) -> Run:
    counts = entry.counts
    details = {
        "kind": entry.kind,
        "mode": entry.mode,
        "rows_added": counts and counts.added,
        "rows_aggregated": counts and counts.aggregated,
        "schema_changes": msgspec.to_builtins(list(entry.schema_changes)),
        "schema_evolution": entry.schema_evolution,
        "flattening_log": entry.flattening_log,
    }
    changed = {"content_changed": entry.changed} if counts else {}
    return Run(
        id=ids.run(entry.run_id),
        dataset=entry.table.id,
        outcome=entry.outcome,
        started_at=entry.started_at,
        finished_at=entry.finished_at,
        by=entry.by,
        pipeline_run_id=entry.pipeline_run_id,
        inputs=tuple(map(_run_input, entry.inputs)),
        rows_read=counts.read if counts else None,
        rows_written=counts.written if counts else None,
        rows_quarantined=counts.quarantined if counts else None,
        rows_filtered=counts.filtered if counts else None,
        rows_deduplicated=counts.deduplicated if counts else None,
        rows_in_table=entry.rows_in_table,
        rows_removed_by=counts.by_rule if counts else {},
        error=entry.error,
        details=entry.details | _present(details) | changed,
    )


def _run_input(each: Input) -> RunInput:
    if isinstance(each, TableInput):
        return RunInput(each.node, each.table.name, each.version)
    return RunInput(each.node, each.name, each.sha256 if isinstance(each, FileInput) else None)


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
