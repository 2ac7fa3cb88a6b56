"""What a run reads and writes, without what differs from one run to the next.

A job that does the same every night has the same statement, which is stored once, by its digest.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from msgspec import Struct, json, structs

from catalog.sources.openlineage.events import Dataset, DatasetFacets, Event, Query

_canonical = json.Encoder(order="sorted").encode


def digest(value: object) -> str:
    return blake2b(_canonical(value), digest_size=10).hexdigest()


class Statement(Struct, omit_defaults=True):
    """Of one event, or the sum of a run's events. Tables are by their `key`."""

    inputs: dict[str, Dataset] = {}
    outputs: dict[str, Dataset] = {}
    queries: list[Query] = []
    integration: str = ""
    dropped: list[str] = []

    @property
    def has_whole_schemas(self) -> bool:
        """dbt-ol lists only documented columns unless it has catalog.json, and does not say so."""
        return self.integration != "dbt"


def statement_of(event: Event) -> Statement:
    outputs = [event.dataset] if event.job is None and event.dataset else event.outputs
    return Statement(
        _each_once(event.inputs or []),
        _each_once(outputs or []),
        event.queries,
        event.integration,
        sorted(set(event.dropped)),
    )


def sum_of(statements: list[Statement]) -> Statement:
    """Merges the statements of one run's events, given the earliest first."""
    inputs = overlaid(table for each in statements for table in each.inputs.values())
    outputs = overlaid(table for each in statements for table in each.outputs.values())
    for table in (*inputs.values(), *outputs.values()):
        deleted = (name for name, facet in _given(table.said).items() if facet.deleted)
        table.facets = structs.replace(table.said, **dict.fromkeys(deleted))
    return Statement(
        inputs,
        outputs,
        next((each.queries for each in reversed(statements) if each.queries), []),
        max(each.integration for each in statements),
        sorted({part for each in statements for part in each.dropped}),
    )


def overlaid(datasets: Iterable[Dataset]) -> dict[str, Dataset]:
    """Each table once, with the latest value of each of its facets."""
    tables: dict[str, Dataset] = {}
    for new in datasets:
        old = tables.get(key := new.key, new)
        namespace, name = min((old.namespace, old.name), (new.namespace, new.name))
        facets = new.said if old is new else structs.replace(old.said, **_given(new.said))
        tables[key] = Dataset(namespace=namespace, name=name, facets=facets)
    return dict(sorted(tables.items()))


def _each_once(listed: list[Dataset]) -> dict[str, Dataset]:
    """The order of an event's tables means nothing, even if it lists one twice."""
    tables = {each.key: _lasting(each) for each in listed}
    if len(tables) < len(listed):
        return overlaid(map(_lasting, sorted(listed, key=_canonical)))
    return dict(sorted(tables.items()))


def _lasting(table: Dataset) -> Dataset:
    facets = structs.replace(table.said, version=None, output_statistics=None)
    return Dataset(namespace=table.namespace, name=table.name, facets=facets)


def _given(facets: DatasetFacets) -> dict[str, Any]:
    return {name: facet for name, facet in structs.asdict(facets).items() if facet}
