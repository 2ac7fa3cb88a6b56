"""A lineage catalog: where a number came from, what it affects, and who answers for it.

from catalog import Catalog

with Catalog() as catalog:
    catalog.sync("contracts")
    for hit in catalog.impact("silver_orders").hits:
        print(hit.depth, hit.node.name)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from catalog.model.errors import LineageError
from catalog.model.kinds import EdgeKind, NodeKind

if TYPE_CHECKING:
    from catalog.questions.filters import Filter
    from catalog.service.catalog import Catalog

__all__ = ["Catalog", "EdgeKind", "Filter", "LineageError", "NodeKind"]

# Imported on demand, so that the lower layers can be imported without the upper ones.
_MODULE_OF = {"Catalog": "catalog.service.catalog", "Filter": "catalog.questions.filters"}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(_MODULE_OF[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
