"""Reads in a few round trips what the events of many jobs are likely to need.

The reader caches what it reads, so a wrong guess costs time and changes no result.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from catalog.model import ids
from catalog.model.graph import Link
from catalog.model.kinds import EdgeKind
from catalog.model.matching import index_keys, keys_read
from catalog.sources.openlineage.buckets import bucket_keys
from catalog.sources.openlineage.events import Dataset, Event
from catalog.sources.openlineage.job_state import NO_OUTPUT
from catalog.sources.openlineage.records import CHILDREN, JOB_RUNS, JOBS, OUTPUTS, STATEMENTS
from catalog.sources.openlineage.run_state import run_key
from catalog.sources.openlineage.statements import Statement, digest
from catalog.sources.openlineage.tables import Rules, table_claim
from catalog.sources.openlineage.units import RUNS_UNIT
from catalog.store.collections import (
    JOB_SOURCES,
    LATEST_RERUNS,
    NAMES,
    ONLY,
    RERUNS,
    SUBSCRIPTION,
    UNITS,
    UNMERGED,
    key,
)
from catalog.store.cut import CUT_KEY
from catalog.store.protocol import Reader

Said = Sequence[tuple[str, Event, Statement]]  # with the job's id


def prefetch_records(reader: Reader, said: Said, rules: Rules) -> None:
    """Each job's state and the tables whose runs end, then all the tables that a new job names."""
    keys = {CUT_KEY, key(SUBSCRIPTION.name, ONLY), key(RERUNS.name, LATEST_RERUNS)}
    for job, event, statement in said:
        keys.update(key(each.name, job) for each in (JOBS, JOB_SOURCES))
        keys.update(key(OUTPUTS.name, job, each) for each in (NO_OUTPUT, *statement.outputs))
        keys.update(key(JOB_RUNS.name, each) for each in bucket_keys(job, run_key(event)))
        if (parent := event.run_facets.parent) and parent.run and parent.run.run_id:
            for table in statement.outputs or [NO_OUTPUT]:
                buckets = bucket_keys(job, key(parent.run.run_id, table))
                keys.update(key(CHILDREN.name, each) for each in buckets)
        keys.add(key(STATEMENTS.name, job, digest(statement)))
        keys.update(key(UNITS.name, _runs_unit(job, e)) for e in _written(event, statement))
        keys.update(_table_keys(_written(event, statement).values(), rules))
    found = reader.records(keys)
    new = (statement for job, _, statement in said if key(JOBS.name, job) not in found)
    tables = [table for each in new for table in (each.inputs | each.outputs).values()]
    addresses = (at for each in tables for at in table_claim(each, rules).addresses)
    places = (key(NAMES.name, name) for at in addresses for name in keys_read(at) | index_keys(at))
    reader.records({*_table_keys(tables, rules), *places})


def prefetch_graph(reader: Reader, said: Said, rules: Rules) -> None:
    """The tables whose runs end, with those runs and those displaced, and a new job's tables."""
    known = reader.records([key(JOBS.name, job) for job, _, _ in said])
    nodes, links = set[str](), set[Link]()

    def id_of(table: Dataset) -> str:
        reported = table_claim(table, rules).id
        return str(UNMERGED.one(reader, reported) or reported)

    for job, event, statement in said:
        for name, table in _written(event, statement).items():
            stored, table_id = UNITS.one(reader, _runs_unit(job, name)), id_of(table)
            runs = [str(edge.start) for edge in stored.unit.edges] if stored else []
            nodes.update([table_id, run_key(event), *runs])
            links.update(Link(run, EdgeKind.WROTE, table_id) for run in runs)
        if key(JOBS.name, job) not in known:
            for table, columns in _named(statement):
                table_id = id_of(table)
                column_ids = [ids.column(table_id, each) for each in columns]
                nodes.update([job, table_id, *column_ids])
                links.update(Link(table_id, EdgeKind.HAS_COLUMN, each) for each in column_ids)
    found = reader.nodes(list(filter(ids.is_id, nodes)))
    reader.edges_at([link for link in links if link.start in found and link.end in found])


def _named(statement: Statement) -> Iterator[tuple[Dataset, set[str]]]:
    """Each table with the columns of its schema, and those that column lineage reads of it."""
    read = defaultdict(set)
    for lineage in filter(None, (each.said.column_lineage for each in statement.outputs.values())):
        for field in (lineage.fields or {}).values():
            for used in field.input_fields or ():
                read[used.name].add(used.field or "")
    for table in (statement.inputs | statement.outputs).values():
        yield table, read[table.name] | {each.name for each in table.columns}


def _written(event: Event, statement: Statement) -> Mapping[str, Dataset]:
    return {} if event.event_type == "START" else statement.outputs


def _runs_unit(job: str, table: str) -> str:
    return key(job, RUNS_UNIT + digest(table))


def _table_keys(tables: Iterable[Dataset], rules: Rules) -> Iterator[str]:
    for table in tables:
        claim = table_claim(table, rules)
        for name in {claim.id, *claim.aliases, *claim.same_as}:
            yield from (key(NAMES.name, name), key(UNMERGED.name, name))
