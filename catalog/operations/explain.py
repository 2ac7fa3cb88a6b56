"""Why a number may be wrong."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.operations.arguments import WHEN, Column, Ref
from catalog.operations.registry import question
from catalog.operations.shapes import Shape, fields, node, shape
from catalog.questions.explain import explanation
from catalog.questions.explain.explanation import RECENTLY, Explanation
from catalog.questions.history.moments import When


@question()
def explain(
    view: View,
    ref: Ref,
    *,
    column: Column = None,
    since: Annotated[
        When, f"From when a change is a suspect: {WHEN} 7d counts from a mark's `since`, if any."
    ] = RECENTLY,
) -> Explanation:
    """Why a number may be wrong: the suspects, its formula, and the rows lost on the way."""
    return explanation.explain(view, find(view, ref, column), since)


@shape(Explanation)
def _explanation(it: Explanation) -> Shape:
    found = fields(it, "nodes")
    for formula in found["formulas"]:
        formula["inputs"] = [node(it.nodes[each]) for each in formula["inputs"]]
    return found
