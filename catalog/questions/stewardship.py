"""What a rename or a handover has to write down: the names and ties that hold now."""

from collections.abc import Iterator
from typing import Annotated, Any, cast

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import EVERY_SLOT, Evidence
from catalog.model.errors import AmbiguousRef, UnknownRef
from catalog.model.graph import Edge, Node
from catalog.model.kinds import BY_HAND, Direction, EdgeKind
from catalog.questions.history.past import PastReader, find_ever
from catalog.questions.history.revisions import Point, changes_after
from catalog.questions.owners import Ownership, owners_of
from catalog.sources.corrections.action import written
from catalog.sources.corrections.ties import Tie
from catalog.store.bfs import levels
from catalog.store.cut import cut_of

_TO_PEOPLE = (EdgeKind.OWNED_BY, EdgeKind.CREATED_BY, EdgeKind.VERIFIED_BY)
_TO_PARTS = (EdgeKind.HAS_COLUMN, EdgeKind.PRODUCED)
_UP, _DOWN = Direction.UPSTREAM, Direction.DOWNSTREAM


class Mention(Struct, frozen=True):
    """A place that still names an owner."""

    source: Annotated[str, "The name of the source."]
    file: Annotated[str | None, "The file, from the folder that was synced, if it has files."]
    line: Annotated[int | None, "The line of that file."]
    field: Annotated[str, "What names them there."]
    row: Annotated[str | None, "The key of the table row."]


def last_declared(view: View, ref: str) -> tuple[View, Node]:
    """The node of this name, with today's view or else the last in which it was declared."""
    if node := _declared(view, ref):
        return view, node
    text = ids.fold(ref)
    for number, changes in changes_after(view.reader, cut_of(view.reader).revision).items():
        were = (Node.merged(each.id, each.before) for each in changes.nodes if each.before)
        if any(ids.fold(e.name) in text or e.id == text for e in were if not e.placeholder):
            past = View(PastReader(view.reader, Point(number - 1, "9999")))
            if node := _declared(past, ref):
                return past, node
    return view, find_ever(view, ref)


def _declared(view: View, ref: str) -> Node | None:
    """A table that has gone leaves a placeholder for each spelling that its readers use."""
    try:
        node = find(view, ref)
    except UnknownRef:
        return None
    except AmbiguousRef as doubt:
        if all(each.placeholder for each in view.nodes(doubt.candidates).values()):
            return None
        raise
    return None if node.placeholder else node


def owners_to_keep(view: View, node: Node, new_id: str) -> Iterator[Tie]:
    """What sources say of a table's owners. What corrections say follows it anyway."""
    for tie in owners_of(view, [node.id])[node.id]:
        for said in _evidence(tie):
            if tie.path[-1].kind is EdgeKind.OWNED_BY and (tie.inherited_from or not said.by):
                kept = _tie(new_id, tie.path[-1], said)
                yield replace(kept, principal=tie.principal.id, fallback=True)


def ties_of(view: View, principal: Node, within: Node | None) -> tuple[list[Tie], list[Mention]]:
    """What to move, and where sources write it."""
    edges = view.reader.edges([principal.id], _TO_PEOPLE, _UP)
    inherited: list[Ownership] = []
    if within:
        parts = _parts(view, within.id)
        edges = [each for each in edges if each.start in parts]
        above = (each for each in owners_of(view, [within.id])[within.id] if each.inherited_from)
        inherited = [each for each in above if each.principal.id == principal.id]
    else:
        edges += view.reader.edges([principal.id], [EdgeKind.MEMBER_OF], _DOWN)
    held = [(e.end if e.kind is EdgeKind.MEMBER_OF else e.start, e, e.evidence) for e in edges]
    held += ((each.node, each.path[-1], tuple(_evidence(each))) for each in inherited)
    nodes = view.nodes(node_id for node_id, _, _ in held)
    owners = owners_of(view, nodes.keys())
    ties: list[Tie] = []
    for node_id, edge, evidence in sorted(held, key=lambda each: (each[0], each[1].link)):
        node, is_own = written(nodes[node_id]), node_id in (edge.start, edge.end)
        counting = [said for each in owners[node_id] for said in _evidence(each)]
        for said in (each for each in evidence if not each.denies):
            if said.slot == EVERY_SLOT and said not in counting:
                continue  # A later `edit` has replaced it.
            ties.append(replace(_tie(node, edge, said), inherited=not is_own))
            # The new tie hides all that fill its slot from afar, or by an earlier `edit`.
            if said.slot == EVERY_SLOT or not is_own:
                ties += (
                    replace(_tie(node, other.path[-1], its), principal=other.principal.id)
                    for other in owners[node_id]
                    for its in _evidence(other)
                    if other.principal.id != principal.id and _slot(its) == _slot(said)
                )
    mentions = {
        Mention(each.source or "", each.file, each.line, each.field, each.row)
        for edge in edges
        for each in edge.evidence
        if each.source != BY_HAND
    }
    in_order = sorted(
        mentions, key=lambda e: (e.source, e.file or "", e.line or 0, e.field, e.row or "")
    )
    return list(dict.fromkeys(ties)), in_order


def _parts(view: View, node_id: str) -> set[str]:
    """A node and all that inherits its owners."""
    steps = levels(view.reader, [node_id], (EdgeKind.PART_OF, EdgeKind.GOVERNS), _UP)
    parts = {node_id, *(link.start for step in steps for link in step)}
    return parts | {link.end for link in view.reader.links(parts, _TO_PARTS, _DOWN)}


def _evidence(tie: Ownership) -> list[Evidence]:
    edge = tie.path[-1]
    is_owner = edge.kind is EdgeKind.OWNED_BY
    return [e for e in edge.evidence if not is_owner or (e.role or "owner") == tie.role]


def _slot(evidence: Evidence) -> str:
    return evidence.slot or evidence.role or "owner"


def _tie(node: str, edge: Edge, said: Evidence) -> Tie:
    fallback = said.details.get("fallback", False)
    return Tie(node, cast(Any, edge.kind.value), said.role, said.slot, fallback=fallback)
