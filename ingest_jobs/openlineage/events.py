"""Our own runs as OpenLineage events."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from openlineage.client import event_v2 as spec
from openlineage.client.facet_v2 import (
    RunFacet,
    column_lineage_dataset,
    dataset_version_dataset,
    error_message_run,
    lifecycle_state_change_dataset,
    output_statistics_output_dataset,
    parent_run,
    schema_dataset,
)

from catalog.model.runs import Outcome
from catalog.sql import relation
from catalog.sql.relation import Derivation, Relation, Reveals
from ingest_jobs.entries import ConnectorInput, EndpointInput, Entry, FileInput, Input, TableInput
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table

Facets = dict[str, Any]

PRODUCER = "urn:lineage-catalog"

_SUBTYPES = {
    Derivation.COPIED: "IDENTITY",
    Derivation.COMPUTED: "TRANSFORMATION",
    Derivation.AGGREGATED: "AGGREGATION",
    Derivation.FILTERS: "FILTER",
    Derivation.JOINS: "JOIN",
    Derivation.GROUPS: "GROUP_BY",
}


class EventBuilder:
    def __init__(self, namespace: str, warehouse_id: str) -> None:
        self._namespace = namespace
        self._tables = f"lineage://{namespace}"
        self._warehouse_id = warehouse_id

    def events(self, run: WarehouseRun) -> tuple[spec.RunEvent, spec.RunEvent]:
        """The start and the end of a recorded run. Its job is named after its table."""
        entries = [run.failure] if run.failure else run.entries
        first = entries[0]
        inputs = {each.node: each for entry in entries for each in entry.inputs}

        def event(
            state: spec.RunState, at: str, outputs: list[spec.OutputDataset]
        ) -> spec.RunEvent:
            return spec.RunEvent(
                eventType=state,
                eventTime=at,
                producer=PRODUCER,
                run=spec.Run(first.run_id, self._run_facets(first, state)),
                job=spec.Job(self._namespace, str(run.table)),
                inputs=[*map(self._input, inputs.values())],
                outputs=outputs,
            )

        named = [spec.OutputDataset(self._tables, str(each.table)) for each in entries]
        ending = spec.RunState.FAIL if first.outcome is Outcome.FAILED else spec.RunState.COMPLETE
        return (
            event(spec.RunState.START, first.started_at, named),
            event(ending, first.finished_at, [self._output(run, each) for each in entries]),
        )

    def _run_facets(self, entry: Entry, state: spec.RunState) -> Facets:
        ours = RunFacet(producer=PRODUCER).with_additional_properties(id=self._warehouse_id)
        facets: Facets = {"lineage_warehouse": ours}
        if entry.pipeline_run_id:
            run = parent_run.Run(_as_uuid(entry.pipeline_run_id))
            job = parent_run.Job(self._namespace, "pipeline")
            facets["parent"] = parent_run.ParentRunFacet(run, job, producer=PRODUCER)
        if state is spec.RunState.FAIL:
            facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(
                entry.error or "", "python", producer=PRODUCER
            )
        return facets

    def _input(self, read: Input) -> spec.InputDataset:
        match read:
            case FileInput():
                return spec.InputDataset("file", read.source, facets=_version(read.sha256))
            case EndpointInput():
                url = urlsplit(read.url)
                host = url.netloc.rpartition("@")[2]
                return spec.InputDataset(f"{url.scheme}://{host}", read.name)
            case ConnectorInput():
                return spec.InputDataset("connector", read.name)
        return spec.InputDataset(self._tables, str(read.table), facets=_version(read.version))

    def _output(self, run: WarehouseRun, entry: Entry) -> spec.OutputDataset:
        if entry.counts is None:
            return spec.OutputDataset(self._tables, str(entry.table))
        fields = [schema_dataset.SchemaDatasetFacetFields(*each) for each in entry.columns.items()]
        facets = _version(entry.version, changedAt=entry.changed_at)
        facets["schema"] = schema_dataset.SchemaDatasetFacet(fields, producer=PRODUCER)
        if entry.mode == "overwrite":
            lifecycle = lifecycle_state_change_dataset
            facets["lifecycleStateChange"] = lifecycle.LifecycleStateChangeDatasetFacet(
                lifecycle.LifecycleStateChange.OVERWRITE, producer=PRODUCER
            )
        if run.column_lineage and entry.table == run.table:
            facets |= self._column_lineage(run.column_lineage, entry)
        rows = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(
            entry.counts.written, producer=PRODUCER
        )
        counts: Facets = {"outputStatistics": rows}
        return spec.OutputDataset(self._tables, str(entry.table), counts, facets=facets)

    def _column_lineage(self, lineage: Relation, entry: Entry) -> Facets:
        """Only from tables. A column that draws on a file is left out, and so claims nothing."""
        tables = {each.node: each.table for each in entry.inputs if isinstance(each, TableInput)}
        traced = {
            column.name: column_lineage_dataset.Fields(self._fields(column.inputs, tables))
            for column in lineage.columns
            if all(each.table in tables for each in column.inputs)
        }
        stamps = {name: column_lineage_dataset.Fields([]) for name in entry.stamp.names.values()}
        facet = column_lineage_dataset.ColumnLineageDatasetFacet(
            traced | stamps, self._fields(lineage.conditions, tables), producer=PRODUCER
        )
        return {"columnLineage": facet} if tables else {}

    def _fields(
        self, inputs: Iterable[relation.Input], tables: Mapping[str, Table]
    ) -> list[column_lineage_dataset.InputField]:
        return [
            column_lineage_dataset.InputField(
                self._tables, str(tables[each.table]), each.column, [_transformation(each)]
            )
            for each in inputs
            if each.table in tables
        ]


def _transformation(used: relation.Input) -> column_lineage_dataset.Transformation:
    """With no description, since an expression may hold a key or a salt."""
    is_direct = used.derivation.gives_value
    return column_lineage_dataset.Transformation(
        "DIRECT" if is_direct else "INDIRECT",
        _SUBTYPES[used.derivation],
        masking=is_direct and used.reveals in (Reveals.HASH, Reveals.NOTHING),
    )


def _version(version: str | None, **more: object) -> Facets:
    if not version:
        return {}
    facet = dataset_version_dataset.DatasetVersionDatasetFacet(version, producer=PRODUCER)
    return {"version": facet.with_additional_properties(**more)}


def _as_uuid(text: str) -> str:
    """A scheduler's own run id, such as `scheduled__2026-03-31`, is not one."""
    try:
        return str(UUID(text))
    except ValueError:
        return str(uuid5(NAMESPACE_URL, f"{PRODUCER}:{text}"))
