"""What a job's runs say: each table's version, what it was made from, and its history."""

from collections.abc import Iterator

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind
from catalog.model.props import InputVersion, Props, Version
from catalog.model.runs import Outcome, Run, RunInput
from catalog.model.versions import as_of
from catalog.sources.openlineage.events import Dataset
from catalog.sources.openlineage.job_state import OutputState, RunSummary
from catalog.sources.openlineage.records import JobRecords
from catalog.sources.openlineage.run_state import RunState
from catalog.sources.openlineage.tables import Rules, table_claim

_NO_LOAD = {"ALTER": "altered", "DROP": "dropped", "RENAME": "renamed", "TRUNCATE": "truncated"}


def runs_unit(
    records: JobRecords, table: Dataset, state: OutputState, latest: RunSummary | None, rules: Rules
) -> Unit:
    """A table's latest success, and its `latest` run if that failed."""
    claim, unit = replace(table_claim(table, rules), name=None), Unit()
    failure = latest if latest and latest.outcome is Outcome.FAILED else None
    for each in filter(None, (state.success, failure)):
        node = _run_node(records.job, records.run(each.run))
        evidence = Evidence("outputs", row=node.id, inferred=each.run not in state.runs)
        unit.nodes.append(node)
        unit.edges.append(EdgeClaim(node.id, EdgeKind.WROTE, claim.id, evidence))
    props, last = Props(), state.success or state.best
    if state.success:
        props["version"] = _version(records.run(state.success.run), table.key)
        props["input_versions"] = _input_versions(records, table.key, state, rules)
    if last.settled and records.statement(last.statement).outputs[table.key].change == "DROP":
        props["status"] = "dropped"
    unit.nodes.append(replace(claim, props=props))
    return unit


def run_records(
    records: JobRecords, run: RunState, rules: Rules
) -> Iterator[tuple[NodeClaim | None, Run]]:
    """A record for each output of a run that has ended, or of a stream, with that table.

    A failure that names none is filed under its job, whose tables may be known only later.
    """
    if run.id is None or run.state is None:
        return
    outcome, at = run.state
    job_id, statement = records.job, records.statement(run.statement)
    record = Run(
        id=ids.run(run.id),
        dataset=job_id,
        outcome=outcome,
        started_at=run.began,
        finished_at=at,
        job=job_id,
        pipeline_run_id=run.parent[1] or None,
        error=run.failure,
    )

    def inputs(tables: dict[str, Dataset]) -> tuple[RunInput, ...]:
        claims = ((key, table_claim(tables[key], rules)) for key in sorted(tables))
        return tuple(RunInput(each.id, each.name, _version_read(run, key)) for key, each in claims)

    if not statement.outputs and outcome is Outcome.FAILED:
        yield None, replace(record, inputs=inputs(statement.inputs))
    for key, flow in records.flows(run.statement).items():
        table, rows = statement.outputs[key], run.rows[key][1] if key in run.rows else None
        # A run may empty a table and fill it again.
        only = None if rows or flow.sources.keys() - {key} else _NO_LOAD.get(table.change or "")
        own = {key: statement.inputs[key]} if key in statement.inputs else {}
        claim = table_claim(table, rules)
        details = {"only": only} if only else {}
        read = inputs(flow.sources | own)
        yield (
            claim,
            replace(record, dataset=claim.id, inputs=read, rows_written=rows, details=details),
        )


def _run_node(job_id: str, run: RunState) -> NodeClaim:
    assert run.id is not None
    assert run.state is not None
    details = {"job": job_id, "pipeline_run_id": run.parent[1], "error": run.failure}
    props = Props(
        type="openlineage",
        status=run.state[0].value,
        created_at=run.began,
        updated_at=run.state[1],
        details={key: value for key, value in details.items() if value},
    )
    return NodeClaim(ids.run(run.id), run.id, props)


def _version(run: RunState, key: str) -> Version:
    assert run.id is not None
    _, named, changed_at = run.versions_written.get(key, ("", "", ""))
    return {"id": named or run.id, "at": changed_at or run.last("COMPLETE"), "run": ids.run(run.id)}


def _input_versions(
    records: JobRecords, key: str, state: OutputState, rules: Rules
) -> dict[str, InputVersion]:
    """Each input, as the last run to read it saw it.

    A run that names no input is taken to have read those of the table's edges, unless it is one
    statement of their application.
    """
    assert state.success is not None
    success = state.success
    versions: dict[str, InputVersion] = {}
    is_sibling = bool(success.parent) and success.parent == state.best.parent
    if success.has_inputs or is_sibling:
        siblings = (each for each in state.siblings if is_sibling and each.succeeded)
        readers = [(each, each) for each in (*siblings, success)]
    else:
        readers = [(success, each) for each in state.statements]
    for reader, summary in readers:
        run, statement = records.run(reader.run), records.statement(summary.statement)
        for source, table in sorted(records.flows(summary.statement)[key].sources.items()):
            seen = as_of(run.began, _version_read(run, source))
            if source in statement.outputs:  # A script reads what it has just written.
                made = _version(run, source)
                seen = as_of(run.last("COMPLETE"), made["id"])
            if source != key:
                versions[table_claim(table, rules).id] = seen
    return versions


def _version_read(run: RunState, key: str) -> str | None:
    return run.versions_read.get(key, ("", "", ""))[1] or None
