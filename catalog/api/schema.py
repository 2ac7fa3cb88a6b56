"""The schema: the root fields of every module, joined."""

from typing import Any

import strawberry
from strawberry.extensions import ParserCache, ValidationCache
from strawberry.tools import merge_types

from catalog.api import nodes  # noqa: F401  (registers the type of each kind of node)
from catalog.api.browse import BrowseQuery
from catalog.api.context import NodeBatch
from catalog.api.explain import ExplainQuery
from catalog.api.history import HistoryQuery
from catalog.api.lineage import LineageQuery
from catalog.api.map import MapQuery
from catalog.api.ownership import OwnershipQuery
from catalog.api.pii import PiiQuery
from catalog.api.pipeline import PipelineQuery
from catalog.api.plain_lists import PlainListExecutor
from catalog.api.slos import SloQuery
from catalog.api.staleness import Mutation, StalenessQuery

_CACHED_QUERIES = 256
_ROOTS = (
    LineageQuery,
    OwnershipQuery,
    BrowseQuery,
    StalenessQuery,
    ExplainQuery,
    PiiQuery,
    SloQuery,
    HistoryQuery,
    PipelineQuery,
    MapQuery,
)


class _Schema(strawberry.Schema):
    def process_errors(self, *_: Any, **__: Any) -> None:
        """Users' mistakes are not logged; `execute` logs the errors that are ours."""


schema = _Schema(
    query=merge_types("Query", _ROOTS),
    mutation=Mutation,
    execution_context_class=PlainListExecutor,
    types=list(NodeBatch.types.values()),
    extensions=[lambda: ParserCache(_CACHED_QUERIES), lambda: ValidationCache(_CACHED_QUERIES)],
)
