"""What a map is asked to show, and whether that makes it one of nodes or of areas."""

from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct

from catalog.graph.denials import denied_flows
from catalog.graph.paging import check_size
from catalog.graph.subgraph import holder_of, is_column
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.areas import CATALOG, area_of, parent_of
from catalog.model.errors import BadInput
from catalog.model.graph import Node
from catalog.model.kinds import Direction, NodeKind
from catalog.questions.areas import members_of
from catalog.web.map.difference import UNCHANGED, Difference
from catalog.web.map.scope import FIRST_NODES, MAX_NODES, Expansion, Scope

MAX_EXPANSIONS = 200


class Detail(StrEnum):
    """Whether a catalog or an area is drawn as nodes or as areas. AUTO: as nodes, if they fit."""

    NODES = "nodes"
    AREAS = "areas"
    AUTO = "auto"


class Request(Struct, frozen=True):
    focus: Node | None = None
    upstream: int | None = None
    downstream: int | None = None
    include: Sequence[Node] = ()
    expand: Sequence[Expansion] = ()
    unfold: Collection[str] = ()
    column: Node | None = None
    missing: Sequence[str] = ()
    area: str = CATALOG
    detail: Detail = Detail.NODES
    denied: bool = False
    difference: Difference = UNCHANGED


def check(request: Request) -> None:
    check_size("expand", len(request.expand), MAX_EXPANSIONS)
    for expansion in request.expand:
        check_size("members", expansion.members, MAX_NODES)
    if any(limit is not None and limit < 0 for limit in (request.upstream, request.downstream)):
        raise BadInput("`upstream` and `downstream` cannot be negative")
    if request.column and not is_column(request.column.id):
        raise BadInput(f"{request.column.id} is not a column")
    if request.focus and request.area:
        raise BadInput("give `ref` or `area`, not both")


def subject_of(request: Request) -> str | None:
    """The area that the picture is of; None if it is of a node's surroundings."""
    if (focus := request.focus) is None:
        return request.area
    if focus.kind is NodeKind.SYSTEM:
        domain, _, system = ids.key_of(focus.id).partition("/")
        return None if domain == ids.MISSING else f"{NodeKind.DOMAIN.prefix}{domain}#{system}"
    return focus.id if focus.kind is NodeKind.DOMAIN else None


def is_outlined(view: View, area: str, request: Request) -> bool:
    if request.detail is not Detail.AUTO:
        return request.detail is Detail.AREAS
    changed = _changed_in(view, area, request.difference)
    return len(changed or members_of(view, area)) > FIRST_NODES


def _changed_in(view: View, area: str, difference: Difference) -> list[str]:
    nodes = difference.with_removed(view).nodes(difference.touched)
    areas = {each: area_of(each, node.props) for each, node in nodes.items()}
    return [each for each, it in areas.items() if area in (CATALOG, parent_of(it), it)]


def scope_of(view: View, request: Request, notable: Collection[str]) -> Scope:
    scope, focus, area = Scope(view, notable), request.focus, subject_of(request)
    if area is not None and (changed := _changed_in(view, area, request.difference)):
        scope.add_members(changed)
    elif focus:
        steps = {Direction.UPSTREAM: request.upstream, Direction.DOWNSTREAM: request.downstream}
        scope.add_around(focus, steps)
    elif area:
        scope.add_with_neighbours(members_of(view, area))
    else:
        scope.add_everything()
    if focus and request.denied:
        own = holder_of(focus)
        denied = denied_flows(view, lambda it: own in it and not any(map(is_column, it[::2])))
        scope.add(end for edge in denied for end in (edge.start, edge.end))
    asked = [each for each in map(holder_of, request.include) if each not in scope.shown]
    scope.add(asked)
    scope.expand(request.expand)
    if focus:
        scope.connect(holder_of(focus), asked)
    return scope
