"""The catalog from above, opening down to its tables."""

from typing import Annotated

from catalog.graph.paging import Page
from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.operations.arguments import After, First
from catalog.operations.registry import question
from catalog.operations.shapes import Shape, fields, paged, shape
from catalog.questions.areas import Area, Areas, areas_in, contents_of
from catalog.questions.filters import Filter


@question()
def areas(
    view: View,
    within: Annotated[str | None, "An area's id or name; else the whole catalog."] = None,
    *,
    first: First = 50,
    after: After = None,
) -> Areas:
    """Domains, databases and tools, or the systems or schemas of one, and the flows between."""
    return areas_in(view, within, first, after)


@question(json=paged("nodes"))
def contents(
    view: View,
    area: Annotated[str, "An area's id or name, such as `sales` or `sales#crm`."],
    *,
    only: Annotated[Filter | None, "Which of them to list."] = None,
    first: First = 50,
    after: After = None,
) -> Page[Node]:
    """The tables, origins and readers in an area."""
    return contents_of(view, area, first, after, only)


@shape(Area)
def _area(it: Area) -> Shape:
    return fields(it) | {
        "counts": [{"kind": kind, "count": count} for kind, count in it.counts],
        "layers": [{"layer": layer, "count": count} for layer, count in it.layers],
    }


@shape(Areas)
def _areas(it: Areas) -> Shape:
    return fields(it, "areas") | {"areas": paged("items")(it.areas)}
