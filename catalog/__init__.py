"""A lineage catalog: where a number came from, what it affects, and who answers for it.

from catalog import Catalog

with Catalog() as catalog:
    catalog.sync("contracts")
    for hit in catalog.impact("silver_orders").hits:
        print(hit.depth, hit.node.name)
"""

from typing import TYPE_CHECKING, Any

from catalog.model.errors import LineageError
from catalog.model.kinds import EdgeKind, NodeKind

if TYPE_CHECKING:
    from catalog.service.catalog import Catalog

__all__ = ["Catalog", "EdgeKind", "LineageError", "NodeKind"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that the lower layers can be imported without the upper ones.
    if name == "Catalog":
        from catalog.service.catalog import Catalog

        return Catalog
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
