"""What nothing reads."""

from typing import Annotated

from catalog.graph.view import View
from catalog.operations.registry import question
from catalog.operations.shapes import Shape, fields, node, shape
from catalog.questions.unused import Unread, Unused, unused_in


@question()
def unused(view: View, *, days: Annotated[int, "How many days to look back."] = 30) -> Unused:
    """The tables and columns that query history shows nothing to read."""
    return unused_in(view, days)


@shape(Unread)
def _unread(it: Unread) -> Shape:
    table = it.node.props.get("dataset")
    return node(it.node) | ({"dataset": table} if table else {}) | fields(it, "node")
