"""Normalizes events, in which producers put the same fact in different facets."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from catalog.sources.openlineage.events import (
    Dataset,
    Event,
    FieldLineage,
    Job,
    Lineage,
    LineageEntry,
    Tags,
    Upstream,
)
from catalog.sources.openlineage.run_state import LONGEST_ERROR
from catalog.sources.openlineage.tables import ctes_among
from catalog.sources.openlineage.tags import is_pii

_STRING = re.compile(r"'(?:[^']|'')*+'")


def normalize(event: Event) -> None:
    """Afterwards the job has no `lineage` and no `sql` facet, and the run has no `tags`."""
    facets = event.job_facets
    if event.job and facets.lineage and not facets.lineage.deleted:
        _spread_lineage(event, event.job, facets.lineage.entries or [])
    if event.integration == "dbt" and event.run_facets.tags:
        _tag_models(event, event.run_facets.tags)
    sql = facets.sql.query if facets.sql and not facets.sql.deleted else None
    if sql and (error := event.run_facets.error_message):
        error.message = error.message and _without_strings(error.message, sql)
    if facets.sql and sql and (ctes_among(event.inputs, sql) or _lacks_columns(event)):
        from catalog.sources.openlineage.sql_facet import read_sql  # sqlglot is slow to import

        try:
            read_sql(event, facets.sql)
        except ValueError:
            event.dropped.append("The facet 'sql' of the job was left out: a name is too long")
    facets.lineage = facets.sql = event.run_facets.tags = None


def _without_strings(message: str, sql: str) -> str:
    """An engine's error often quotes the statement."""
    message = message[: 2 * LONGEST_ERROR]
    for string in sorted(set(_STRING.findall(sql)), key=lambda each: (-len(each), each)):
        message = message.replace(string, "'?'")
    return message


def _lacks_columns(event: Event) -> bool:
    """False if there is one output, and the producer traces its columns to the inputs."""
    if len(outputs := event.outputs or []) != 1:
        return True
    lineage = outputs[0].said.column_lineage
    fields = (lineage.fields or {}).values() if lineage else ()
    named = [used.table for each in fields for used in each.input_fields or ()]
    listed = {each.key for each in (*outputs, *(event.inputs or ()))}
    return not named or not all(each and each.key in listed for each in named)


def _tag_models(event: Event, of_run: Tags) -> None:
    """dbt-ol sends a model's tags and `meta` as tags of its run."""
    tags = [
        tag
        for tag in of_run.tags or ()
        if tag.source == "DBT" or (tag.source == "DBT_META" and is_pii(tag))
    ]
    for output in (event.outputs or ()) if tags else ():
        own = (output.said.tags and output.said.tags.tags) or []
        output.facets = replace(output.said, tags=Tags(tags=[*own, *tags]))


def _spread_lineage(event: Event, job: Job, entries: list[LineageEntry]) -> None:
    """Each entry for a table becomes that table's own `lineage` facet."""

    def job_of(each: Upstream) -> tuple[str, str]:
        return each.namespace or job.namespace, each.name or job.name

    read_by: dict[tuple[str, str], list[Upstream]] = {}
    for entry in (each for each in entries if each.type == "JOB"):
        read_by.setdefault(job_of(entry), []).extend(entry.inputs or ())

    def through_jobs(inputs: list[Upstream] | None) -> Iterator[Upstream]:
        """A job stands for what the facet says that it reads. If it says nothing, it stays."""
        waiting, seen = list(inputs or ()), set()
        for each in waiting:
            if each.type != "JOB" or job_of(each) not in read_by:
                yield each
            elif job_of(each) not in seen:
                seen.add(job_of(each))
                waiting += read_by[job_of(each)]

    outputs = {each.key: each for each in event.outputs or ()}
    spread: dict[str, Lineage] = {}
    for entry in entries:
        if table := entry.table:
            lineage = spread.setdefault(table.key, Lineage())
            output = outputs.setdefault(table.key, table)
            output.facets = replace(output.said, lineage=lineage)
            if entry.inputs is not None:
                lineage.inputs = [*(lineage.inputs or ()), *through_jobs(entry.inputs)]
            fields = lineage.fields = lineage.fields or {}
            for name, field in (entry.fields or {}).items():
                earlier = fields.get(name, FieldLineage()).inputs or []
                fields[name] = FieldLineage(inputs=[*earlier, *through_jobs(field.inputs)])
    own = through_jobs(read_by.get((job.namespace, job.name)))
    inputs: list[Dataset] = [*(event.inputs or ()), *filter(None, (each.table for each in own))]
    event.inputs, event.outputs = inputs, list(outputs.values())
