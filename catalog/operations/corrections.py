"""The corrections that hold now."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.claims import Correction
from catalog.model.errors import BadInput
from catalog.operations.arguments import Column
from catalog.operations.registry import question
from catalog.operations.shapes import listed
from catalog.questions.corrections import all_corrections, corrections_on
from catalog.questions.listings import columns_of


@question(json=listed("corrections"))
def corrections(
    view: View,
    ref: Annotated[str | None, "Only those of this node and its columns; else all."] = None,
    *,
    column: Column = None,
) -> list[Correction]:
    """What stewards have corrected, with who, when and why, the latest first."""
    if column and not ref:
        raise BadInput("a column needs its table")
    if not ref:
        return list(all_corrections(view))
    node = find(view, ref, column)
    return corrections_on(view, node, *columns_of(view, [node.id])[node.id])


@question(command=None)
def export_corrections(view: View) -> str:
    """Every correction as YAML, which `sync --corrections` reads."""
    from catalog.sources.corrections.files import as_yaml

    return as_yaml(all_corrections(view))
