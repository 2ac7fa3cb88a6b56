"""The nodes around one node."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.arguments import Column, Ref
from catalog.operations.registry import question
from catalog.questions import neighborhood as around


@question()
def neighborhood(
    view: View,
    ref: Ref,
    *,
    column: Column = None,
    upstream: Annotated[int, "How many steps upstream."] = 1,
    downstream: Annotated[int, "How many steps downstream."] = 1,
    fan_out: Annotated[int, "The most neighbours to add for one node."] = 25,
    max_nodes: Annotated[int, "The most nodes in all."] = 300,
) -> around.Neighborhood:
    """The nodes around one node, with a count of the neighbours that are not shown."""
    steps = {"upstream": upstream, "downstream": downstream}
    centre = find(view, ref, column)
    return around.neighborhood(view, centre, **steps, fan_out=fan_out, max_nodes=max_nodes)
