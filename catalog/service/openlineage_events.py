"""Our own runs as OpenLineage events."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any
from urllib.parse import urlsplit
from uuid import NAMESPACE_URL, UUID, uuid5

from catalog.model.runs import Outcome
from catalog.sql import relation
from catalog.sql.relation import Derivation, Relation, Reveals
from ingest_jobs.entries import ConnectorInput, EndpointInput, Entry, FileInput, Input, TableInput
from ingest_jobs.run import Run
from ingest_jobs.sql import Table

Json = dict[str, Any]

PRODUCER = "urn:lineage-catalog"

_SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"
_FACET_VERSIONS = {
    "ColumnLineageDatasetFacet": "1-2-0",
    "DatasetVersionDatasetFacet": "1-0-1",
    "ErrorMessageRunFacet": "1-0-1",
    "LifecycleStateChangeDatasetFacet": "1-0-1",
    "OutputStatisticsOutputDatasetFacet": "1-0-2",
    "ParentRunFacet": "1-2-0",
    "SchemaDatasetFacet": "1-2-0",
}
_SUBTYPES = {
    Derivation.COPIED: "IDENTITY",
    Derivation.COMPUTED: "TRANSFORMATION",
    Derivation.AGGREGATED: "AGGREGATION",
    Derivation.FILTERS: "FILTER",
    Derivation.JOINS: "JOIN",
    Derivation.GROUPS: "GROUP_BY",
}


class Describer:
    def __init__(self, namespace: str, warehouse_id: str) -> None:
        self._namespace = namespace
        self._warehouse_id = warehouse_id

    def events(self, run: Run) -> Iterator[Json]:
        """The start and the end of a recorded run. Its job is named after its table."""
        entries = [run.failure] if run.failure else run.entries
        first = entries[0]
        inputs = {each.node: each for each in chain.from_iterable(e.inputs for e in entries)}
        event = {
            "producer": PRODUCER,
            "schemaURL": _SPEC + "RunEvent",
            "job": {"namespace": self._namespace, "name": str(run.table)},
            "inputs": [*map(self._input, inputs.values())],
        }
        facets = self._run_facets(first)
        yield event | {
            "eventType": "START",
            "eventTime": first.started_at,
            "run": {"runId": first.run_id, "facets": facets},
            "outputs": [self._table(each.table) for each in entries],
        }
        if failed := first.outcome is Outcome.FAILED:
            error = {"message": first.error or "", "programmingLanguage": "python"}
            facets = facets | {"errorMessage": _facet("ErrorMessageRunFacet", **error)}
        yield event | {
            "eventType": "FAIL" if failed else "COMPLETE",
            "eventTime": first.finished_at,
            "run": {"runId": first.run_id, "facets": facets},
            "outputs": [self._output(run, each) for each in entries],
        }

    def _output(self, run: Run, entry: Entry) -> Json:
        output = self._table(entry.table) | _written(entry)
        if run.column_lineage and entry.counts and entry.table == run.table:
            output["facets"] |= self._column_lineage(run.column_lineage, entry)
        return output

    def _column_lineage(self, lineage: Relation, entry: Entry) -> Json:
        """Only from tables. A column that draws on a file is left out, and so claims nothing."""
        tables = {each.node: each.table for each in entry.inputs if isinstance(each, TableInput)}
        traced = {
            column.name: {"inputFields": self._fields(column.inputs, tables)}
            for column in lineage.columns
            if all(each.table in tables for each in column.inputs)
        }
        stamps: Json = {name: {"inputFields": []} for name in entry.stamp.names.values()}
        conditions = self._fields(lineage.conditions, tables)
        facet = _facet("ColumnLineageDatasetFacet", fields=traced | stamps, dataset=conditions)
        return {"columnLineage": facet} if tables else {}

    def _fields(self, inputs: Iterable[relation.Input], tables: Mapping[str, Table]) -> list[Json]:
        return [
            self._table(tables[each.table])
            | {"field": each.column, "transformations": [_transformation(each)]}
            for each in inputs
            if each.table in tables
        ]

    def _run_facets(self, entry: Entry) -> Json:
        ours = {"_producer": PRODUCER, "_schemaURL": _SPEC + "RunFacet", "id": self._warehouse_id}
        facets = {"lineage_warehouse": ours}
        if entry.pipeline_run_id:
            run = {"runId": _as_uuid(entry.pipeline_run_id)}
            job = {"namespace": self._namespace, "name": "pipeline"}
            facets["parent"] = _facet("ParentRunFacet", run=run, job=job)
        return facets

    def _table(self, table: Table) -> Json:
        return {"namespace": f"lineage://{self._namespace}", "name": str(table)}

    def _input(self, read: Input) -> Json:
        match read:
            case FileInput():
                return {"namespace": "file", "name": read.source, "facets": _version(read.sha256)}
            case EndpointInput():
                url = urlsplit(read.url)
                return {"namespace": f"{url.scheme}://{url.netloc}", "name": read.name}
            case ConnectorInput():
                return {"namespace": "connector", "name": read.name}
        return self._table(read.table) | {"facets": _version(read.version)}


def _transformation(used: relation.Input) -> Json:
    is_direct = used.derivation.gives_value
    return {
        "type": "DIRECT" if is_direct else "INDIRECT",
        "subtype": _SUBTYPES[used.derivation],
        "masking": is_direct and used.reveals in (Reveals.HASH, Reveals.NOTHING),
    }


def _written(entry: Entry) -> Json:
    if entry.counts is None:
        return {}
    fields = [{"name": name, "type": type_} for name, type_ in entry.columns.items()]
    facets = {"schema": _facet("SchemaDatasetFacet", fields=fields)}
    if entry.mode == "overwrite":
        change = _facet("LifecycleStateChangeDatasetFacet", lifecycleStateChange="OVERWRITE")
        facets["lifecycleStateChange"] = change
    statistics = _facet("OutputStatisticsOutputDatasetFacet", rowCount=entry.counts.written)
    return {
        "facets": facets | _version(entry.version, changedAt=entry.changed_at),
        "outputFacets": {"outputStatistics": statistics},
    }


def _version(version: str | None, **more: object) -> Json:
    facet = _facet("DatasetVersionDatasetFacet", datasetVersion=version, **more)
    return {"version": facet} if version else {}


def _facet(schema: str, /, **fields: object) -> Json:
    url = f"https://openlineage.io/spec/facets/{_FACET_VERSIONS[schema]}/{schema}.json"
    return {"_producer": PRODUCER, "_schemaURL": f"{url}#/$defs/{schema}", **fields}


def _as_uuid(text: str) -> str:
    """A scheduler's own run id, such as `scheduled__2026-03-31`, is not one."""
    try:
        return str(UUID(text))
    except ValueError:
        return str(uuid5(NAMESPACE_URL, f"{PRODUCER}:{text}"))
