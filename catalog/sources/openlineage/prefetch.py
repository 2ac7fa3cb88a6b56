"""Reads in one round trip the records that events are likely to need.

An increment's reader caches records, so a wrong guess costs time and changes no result.
"""

from collections.abc import Iterable, Iterator, Sequence

from catalog.model.matching import index_keys, keys_read
from catalog.sources.namespaces import NamespaceRule
from catalog.sources.openlineage.events import Dataset, Event
from catalog.sources.openlineage.records import JOB_RUNS, JOBS, STATEMENTS
from catalog.sources.openlineage.run_state import run_key
from catalog.sources.openlineage.statements import Statement, digest
from catalog.sources.openlineage.tables import table_claim
from catalog.sources.openlineage.units import RUNS_UNIT
from catalog.store.collections import JOB_SOURCES, MANIFESTS, NAMES, UNITS, UNMERGED, key
from catalog.store.protocol import Reader

Rules = Sequence[NamespaceRule]


def prefetch_job(
    reader: Reader, job: str, said: Iterable[tuple[Event, Statement]], rules: Rules
) -> None:
    """The job's state, and what the end of a run changes. A START changes no table."""
    keys = {key(collection.name, job) for collection in (JOBS, JOB_SOURCES, MANIFESTS)}
    written: dict[str, Dataset] = {}
    for event, statement in said:
        keys.add(key(JOB_RUNS.name, job, run_key(event)))
        keys.add(key(STATEMENTS.name, job, digest(statement)))
        if event.event_type != "START":
            written |= statement.outputs
    keys.update(key(UNITS.name, job, RUNS_UNIT + digest(table)) for table in written)
    reader.records(keys.union(_table_keys(written.values(), rules)))


def prefetch_tables(reader: Reader, statements: Iterable[Statement], rules: Rules) -> None:
    """A new job links every table that it names."""
    tables = {k: t for each in statements for k, t in (each.inputs | each.outputs).items()}
    reader.records(set(_table_keys(tables.values(), rules)))


def _table_keys(tables: Iterable[Dataset], rules: Rules) -> Iterator[str]:
    for table in tables:
        claim = table_claim(table, rules)
        places = (name for at in claim.addresses for name in keys_read(at) | index_keys(at))
        names = (claim.id, *claim.aliases, *claim.same_as)
        yield from (key(NAMES.name, name) for name in (*names, *places))
        yield from (key(UNMERGED.name, name) for name in names)
