"""What a job's runs say: each table's version, what it was made from, and its history."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind
from catalog.model.props import Props, Version
from catalog.model.runs import Outcome, Run, RunInput
from catalog.model.versions import as_of
from catalog.sources.namespaces import NamespaceRule
from catalog.sources.openlineage.fold import JobState, RunState, Table
from catalog.sources.openlineage.structure import written_by
from catalog.sources.openlineage.tables import table_claim

_LONGEST_ERROR = 2_000
_NO_LOAD = {"ALTER": "altered", "DROP": "dropped", "TRUNCATE": "truncated"}


def runs_unit(job_id: str, state: JobState, rules: Sequence[NamespaceRule]) -> Unit:
    """The latest success, and a later failure."""
    unit, tables, success = Unit(), written_by(state), state.success
    claims = {key: replace(table_claim(each, rules), name=None) for key, each in tables.items()}
    shown = [(success, sorted(success.outputs))] if success else []
    if (ended := state.ended) and _outcome(ended) is Outcome.FAILED:
        # A failure seldom names its outputs, and then bears on all that the job writes.
        failed = sorted(ended.outputs.keys() & tables.keys() if ended.outputs else tables)
        shown = [*(each for each in shown if each[0].id != ended.id), (ended, failed)]
    for run, keys in shown:
        node = _run_node(job_id, run)
        evidence = Evidence("outputs", row=node.id, inferred=not run.outputs)
        unit.nodes += [node] if keys else []
        unit.edges += [EdgeClaim(node.id, EdgeKind.WROTE, claims[key].id, evidence) for key in keys]
    if success:
        read = _input_versions(success, state.shape or success, rules)
        for key, table in sorted(success.outputs.items()):
            props = Props(version=_version(success, table), input_versions=read)
            claims[key] = replace(claims[key], props=props)
    unit.nodes += claims.values()
    return unit


def run_records(job_id: str, run: RunState, rules: Sequence[NamespaceRule]) -> Iterator[Run]:
    """A record for each table that a finished run names as an output.

    A failure that names none is filed under its job, whose tables may be known only later.
    """
    if run.id is None or run.ending is None:
        return
    read = [(table_claim(table, rules), table) for _, table in sorted(run.inputs.items())]
    inputs = tuple(RunInput(each.id, each.name, _named_version(table)) for each, table in read)
    record = Run(
        id=ids.run(run.id),
        dataset=job_id,
        outcome=_outcome(run),
        started_at=run.began,
        finished_at=run.ending[0],
        job=job_id,
        pipeline_run_id=_parent(run),
        inputs=inputs,
        error=_error(run),
    )
    if not run.outputs and record.outcome is Outcome.FAILED:
        yield record
    for key, table in sorted(run.outputs.items()):
        facets = table.latest.facets
        rows = facets.output_statistics.row_count if facets.output_statistics else None
        change = (
            facets.lifecycle_state_change and facets.lifecycle_state_change.lifecycle_state_change
        )
        # A run may empty a table and fill it again.
        only = None if rows or run.inputs.keys() - {key} else _NO_LOAD.get(change or "")
        yield replace(
            record,
            dataset=table_claim(table, rules).id,
            rows_written=rows,
            details={"only": only} if only else {},
        )


def _run_node(job_id: str, run: RunState) -> NodeClaim:
    assert run.id is not None
    assert run.ending is not None
    details = {"job": job_id, "pipeline_run_id": _parent(run), "error": _error(run)}
    props = Props(
        type="openlineage",
        status=_outcome(run).value,
        created_at=run.began,
        updated_at=run.ending[0],
        details={key: value for key, value in details.items() if value},
    )
    return NodeClaim(ids.run(run.id), run.id, props)


def _version(run: RunState, table: Table) -> Version:
    assert run.id is not None
    facet = table.latest.facets.version
    at = (facet and facet.changed_at) or run.completed_at
    return {"id": _named_version(table) or run.id, "at": at, "run": ids.run(run.id)}


def _input_versions(
    run: RunState, shape: RunState, rules: Sequence[NamespaceRule]
) -> dict[str, str]:
    """A run that names no input is taken to have read those of the job's edges."""
    return {
        table_claim(table, rules).id: as_of(
            run.began, _named_version(table) if run.inputs else None
        )
        for key, table in sorted((run.inputs or shape.inputs).items())
        if key not in run.outputs
    }


def _named_version(table: Table) -> str | None:
    facet = table.latest.facets.version
    return (
        None if not facet or facet.dataset_version is None else str(facet.dataset_version).strip()
    )


def _outcome(run: RunState) -> Outcome:
    return Outcome.SUCCEEDED if run.ending and run.ending[1] == "COMPLETE" else Outcome.FAILED


def _parent(run: RunState) -> str | None:
    parent = run.latest.facets.parent
    return parent.run.run_id if parent and parent.run else None


def _error(run: RunState) -> str | None:
    if run.ending is None or _outcome(run) is Outcome.SUCCEEDED:
        return None
    facet = run.latest.facets.error_message
    message = (facet and facet.message) or f"the job reported {run.ending[1]}"
    return message if len(message) <= _LONGEST_ERROR else message[:_LONGEST_ERROR] + "…"
