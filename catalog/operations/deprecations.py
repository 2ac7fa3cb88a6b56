"""What is deprecated, and who still reads it."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.registry import question
from catalog.operations.shapes import listed
from catalog.questions.deprecations import Migration, deprecated, deprecations_on, migration_of


@question(json=listed("deprecations"))
def deprecations(
    view: View, ref: Annotated[str | None, "Only those of this node, or upstream of it."] = None
) -> list[Migration]:
    """What is deprecated, who must move, and who still reads it; the earliest first."""
    node_id = find(view, ref).id if ref else None
    found = deprecations_on(view, [node_id])[node_id] if node_id else deprecated(view).values()
    return [migration_of(view, each.node) for each in found]
