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


@question(json=listed("corrections"))
def corrections(
    view: View,
    ref: Annotated[str | None, "Only those of this node; else all."] = None,
    *,
    column: Column = None,
) -> list[Correction]:
    """What stewards have corrected, with who, when and why, the latest first."""
    if column and not ref:
        raise BadInput("a column needs its table")
    return corrections_on(view, find(view, ref, column)) if ref else all_corrections(view)
