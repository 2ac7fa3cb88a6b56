"""Impact, origins, paths and neighbourhoods."""

from typing import Annotated

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model.kinds import Direction
from catalog.operations.arguments import Column, DataOnly, Ref
from catalog.operations.registry import lazy_question, question
from catalog.operations.shapes import Shape, as_json, edge, fields, node, notification, shape
from catalog.questions import neighborhood as around
from catalog.questions.answers import Hit, Lineage, whole_lineage
from catalog.questions.impact import Filter, Reach
from catalog.questions.paths import MAX_PATHS, Path, Paths, paths_between

Only = Annotated[Filter | None, "Which hits to list. The walk goes on through the others."]
MaxDepth = Annotated[int | None, "Go at most this many steps."]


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
) -> Reach:
    """What does this affect, and whom should I tell?"""
    towards = Direction.DOWNSTREAM
    return Reach.of(view, ref, column, towards, only, data_only=data_only, max_depth=max_depth)


@lazy_question(_whole)
def origins(
    view: View,
    ref: Ref,
    *,
    column: Column = None,
    only: Only = None,
    data_only: DataOnly = False,
    max_depth: MaxDepth = None,
) -> Reach:
    """Where did this come from?"""
    towards = Direction.UPSTREAM
    return Reach.of(view, ref, column, towards, only, data_only=data_only, max_depth=max_depth)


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


@shape(Lineage)
def _lineage(it: Lineage) -> Shape:
    own = fields(it, "direction", "notify", "nodes", "arrivals")
    return {"total": it.total} | own | notification(it.notify)


@shape(Hit)
def _hit(it: Hit) -> Shape:
    found = node(it.node) | fields(it, "node", "via", "doubt", "owners", "loaded")
    seldom = (("dataset", it.node.props.get("dataset")), ("doubt", it.doubt), ("loaded", it.loaded))
    for key, value in seldom:
        if value:
            found[key] = value
    found["certain"] = it.certain
    found["owners"] = list({owner.principal.id: None for owner in it.owners})
    found["via"] = edge(it.via)
    return found


@shape(Path)
def _path(it: Path) -> Shape:
    return {"length": it.length, "certain": it.doubt is None} | fields(it)


def with_paths(answer: Lineage) -> Shape:
    found = _lineage(answer)
    for hit in found["hits"]:
        hit["path"] = as_json(answer.path(hit["id"]))
    return found
