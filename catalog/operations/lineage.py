"""Impact and origins."""

from typing import Annotated

from catalog.graph.view import View
from catalog.model.kinds import Direction
from catalog.operations.arguments import Column, DataOnly, Ref
from catalog.operations.registry import lazy_question
from catalog.operations.shapes import Shape, as_json, edge, fields, node, notification, shape
from catalog.questions.answers import Hit, Lineage, whole_lineage
from catalog.questions.filters import Filter
from catalog.questions.impact import Order, OriginOrder, Reach

Only = Annotated[Filter | None, "Which hits to list. The walk goes on through the others."]
MaxDepth = Annotated[int | None, "Go at most this many steps."]
ValuesOnly = Annotated[bool, "Only where the value flows, and not filters, joins or groupings."]
Certain = Annotated[bool, "Only certain hits."]


def _whole(_: View, reach: Reach) -> Lineage:
    return whole_lineage(reach)


@lazy_question(_whole)
def impact(
    view: View,
    ref: Ref,
    *,
    column: Column = None,
    only: Only = None,
    data_only: DataOnly = False,
    max_depth: MaxDepth = None,
    values_only: ValuesOnly = False,
    certain: Certain = False,
    order: Annotated[Order, "The nearest hits first, or the most used."] = Order.DEPTH,
) -> Reach:
    """What does this affect, and whom should I tell?"""
    towards = Direction.DOWNSTREAM
    reach = Reach.of(
        view,
        ref,
        column,
        towards,
        only,
        data_only=data_only,
        max_depth=max_depth,
        values_only=values_only,
        certain=certain,
    )
    return reach.ordered(order)


@lazy_question(_whole)
def origins(
    view: View,
    ref: Ref,
    *,
    column: Column = None,
    only: Only = None,
    data_only: DataOnly = False,
    max_depth: MaxDepth = None,
    values_only: ValuesOnly = False,
    certain: Certain = False,
    order: Annotated[OriginOrder, "The nearest first, or the files read."] = OriginOrder.DEPTH,
) -> Reach:
    """Where did this come from?"""
    towards = Direction.UPSTREAM
    return Reach.of(
        view,
        ref,
        column,
        towards,
        only,
        data_only=data_only,
        max_depth=max_depth,
        values_only=values_only,
        certain=certain,
    ).ordered(order)


@shape(Lineage)
def _lineage(it: Lineage) -> Shape:
    own = fields(it, "direction", "notify", "nodes", "arrivals")
    if it.start.formerly:
        own["start"]["formerly"] = it.start.formerly
    return {"total": it.total} | own | notification(it.notify)


@shape(Hit)
def _hit(it: Hit) -> Shape:
    found = node(it.node) | fields(it, "node", "via", "doubt", "owners", "loaded", "usage")
    seldom = (("dataset", it.node.props.get("dataset")), ("doubt", it.doubt), ("loaded", it.loaded))
    for key, value in seldom:
        if value:
            found[key] = value
    if it.usage:
        found["usage"] = as_json(it.usage)
    found["certain"] = it.certain
    found["owners"] = list({owner.principal.id: None for owner in it.owners})
    found["via"] = edge(it.via)
    return found


def with_paths(answer: Lineage) -> Shape:
    found = _lineage(answer)
    for hit in found["hits"]:
        hit["path"] = as_json(answer.path(hit["id"]))
    return found
