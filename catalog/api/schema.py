"""The schema: a field for every operation that is not local, and those of the map and the past."""

from typing import Any

import strawberry
from strawberry.extensions import ParserCache, ValidationCache

# These say where a type or a field differs from the one that would be derived.
from catalog.api import (  # noqa: F401
    areas,
    browse,
    explain,
    lineage,
    mine,
    nodes,
    ownership,
    pii,
    pipeline,
    slos,
    staleness,
    unused,
)
from catalog.api.batches import NodeBatch
from catalog.api.caller import CallerQuery
from catalog.api.graph import Node
from catalog.api.history import HistoryQuery
from catalog.api.map import MapQuery
from catalog.api.plain_lists import PlainListExecutor
from catalog.api.roots import root_field
from catalog.operations.registry import all_operations

_CACHED_QUERIES = 256


class _Schema(strawberry.Schema):
    def get_fields(self, type_definition: Any) -> list[Any]:
        """Only a list of nodes can come from a search."""
        fields: list[Any] = type_definition.fields
        if type_definition.name != "Connection" or Node in type_definition.type_var_map.values():
            return fields
        return [each for each in fields if each.name != "corrected"]

    def process_errors(self, *_: Any, **__: Any) -> None:
        """Users' mistakes are not logged; `execute` logs the errors that are ours."""


def _root(name: str, description: str, *bases: type, writes: bool) -> Any:
    served = (each for each in all_operations().values() if each.graphql and not each.local)
    fields = {each.name: root_field(each) for each in served if each.writes is writes}
    return strawberry.type(type(name, bases, fields), description=description)


def build_schema() -> strawberry.Schema:
    return _Schema(
        query=_root(
            "Query",
            "A request sees one revision.",
            HistoryQuery,
            MapQuery,
            CallerQuery,
            writes=False,
        ),
        mutation=_root("Mutation", "Changes that people make. Syncs never undo them.", writes=True),
        execution_context_class=PlainListExecutor,
        types=list(NodeBatch.types.values()),
        extensions=[lambda: ParserCache(_CACHED_QUERIES), lambda: ValidationCache(_CACHED_QUERIES)],
    )


schema = build_schema()
