"""The routes between two nodes."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.arguments import DataOnly
from catalog.operations.registry import question
from catalog.operations.shapes import Shape, fields, shape
from catalog.questions.paths import MAX_PATHS, Path, Paths, paths_between


@question(command="path")
def paths(
    view: View,
    start: Annotated[str, "One node."],
    end: Annotated[str, "The other."],
    *,
    limit: Annotated[int, f"How many paths, up to {MAX_PATHS}."] = 10,
    data_only: DataOnly = False,
) -> Paths:
    """The routes between two nodes, shortest first, with each edge's evidence."""
    return paths_between(view, find(view, start), find(view, end), limit, data_only=data_only)


@shape(Path)
def _path(it: Path) -> Shape:
    return {"length": it.length, "certain": it.doubt is None} | fields(it)
