"""Who answers for a node, and why.

Owners are stored only where they were declared. A column inherits from its table, a table from
its system, a system from its domain, and an insight from its analysis. Each `ownership` key (the
team, the contacts) comes from the nearest level that sets it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import EVERY_SLOT
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind

_TO_PEOPLE = (EdgeKind.OWNED_BY, EdgeKind.CREATED_BY, EdgeKind.VERIFIED_BY)
_TO_PARENT = (EdgeKind.PART_OF, EdgeKind.GOVERNS)
TO_OWNERS = _TO_PEOPLE + _TO_PARENT
_FROM_PARENT = (EdgeKind.HAS_COLUMN, EdgeKind.PRODUCED)
_HAVE_PARENT_UPSTREAM = (NodeKind.COLUMN.prefix, NodeKind.INSIGHT.prefix)
_COMMON = ("system:", "domain:", "user:", "group:")


class Reason(StrEnum):
    DECLARED = "declared"
    INHERITED = "inherited"
    MEMBER = "member"  # of a group that owns it
    CREATOR = "creator"
    VERIFIER = "verifier"


class Ownership(Struct, frozen=True):
    """One tie between a node and a User or Group. `path` leads from the node to the principal."""

    node: Annotated[str, "What they answer for."]
    principal: Annotated[Node, "The person or group."]
    role: Annotated[str, "As declared, such as `domain_owner`; or `creator`, `verifier`."]
    reason: Annotated[Reason, "Why they answer for it."]
    path: Annotated[tuple[Edge, ...], "The edges between the node and the principal."]
    inherited_from: Annotated[Node | None, "What declares the tie, if not the node."] = None
    through: Annotated[Node | None, "The group through which a person answers for it."] = None
    inferred: Annotated[bool, "Nobody declared them an owner; they stand in for one."] = False


def owners_of(view: View, node_ids: Collection[str]) -> dict[str, list[Ownership]]:
    """Each node's owners. Where none is declared or inherited, falls back on its creator."""
    ties = _ties(view, node_ids)
    return {
        each: ties.owners(each) or ties.creators(each) if ties.has_any(each) else []
        for each in node_ids
    }


def ownership_paths(view: View, node_ids: Collection[str]) -> dict[str, list[Ownership]]:
    """Everyone who answers for each node: owners, their members, creator and verifier."""
    ties = _ties(view, node_ids)
    owners = {each: ties.owners(each) for each in node_ids}
    people = people_of(view, {o.principal.id for each in owners.values() for o in each})
    return {
        each: [
            *owners[each],
            *(
                _member(view, owner, edge)
                for owner in owners[each]
                for edge in people[owner.principal.id]
            ),
            *ties.creators(each, inferred=not owners[each]),
            *ties.verifiers(each),
        ]
        for each in node_ids
    }


def people_of(view: View, principal_ids: Iterable[str]) -> defaultdict[str, list[Edge]]:
    """For each group, the edges to its own owner and from its members."""
    groups = {each for each in principal_ids if each.startswith(NodeKind.GROUP.prefix)}
    people = defaultdict(list)
    for edge in view.reader.edges(groups, [EdgeKind.OWNED_BY], Direction.DOWNSTREAM):
        people[edge.start].append(edge)
    for edge in view.reader.edges(groups, [EdgeKind.MEMBER_OF], Direction.UPSTREAM):
        people[edge.end].append(edge)
    for edges in people.values():
        edges.sort(key=lambda edge: edge.link)
    view.nodes(person(edge) for edges in people.values() for edge in edges)
    return people


def person(edge: Edge) -> str:
    """The User at one end of an edge from `people_of`."""
    return edge.start if edge.kind is EdgeKind.MEMBER_OF else edge.end


def contacts_of(view: View, principal_ids: Collection[str]) -> dict[str, list[str]]:
    """What reaches each principal: its email address or else its people's, then its channels."""
    principals = view.nodes(principal_ids)
    people = people_of(view, (each for each, node in principals.items() if not email_of(node)))

    def emails(principal: Node) -> list[str]:
        if own := email_of(principal):
            return [own]
        found = {email_of(view.node(person(edge))) for edge in people[principal.id]}
        return sorted(filter(None, found))

    return {each: emails(it) + it.props.get("channels", []) for each, it in principals.items()}


def email_of(principal: Node) -> str | None:
    from_id = ids.default_name(principal.id)
    return principal.props.get("email") or (from_id if ids.is_email(from_id) else None)


def _member(view: View, owner: Ownership, edge: Edge) -> Ownership:
    usual = "member" if edge.kind is EdgeKind.MEMBER_OF else "owner"
    role = next((evidence.role for evidence in edge.evidence if evidence.role), usual)
    user, path = view.node(person(edge)), (*owner.path, edge)
    group = owner.principal
    return Ownership(owner.node, user, role, Reason.MEMBER, path, owner.inherited_from, group)


def _ties(view: View, node_ids: Collection[str]) -> "_Ties":
    ties = view.once("ownership ties", lambda: _Ties(view))
    ties.load(node_ids)
    return ties


class _Ties:
    """The edges from nodes to people and to parents, fetched in one batch for each level."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._people: dict[str, list[Edge]] = {}
        self._parents: defaultdict[str, list[tuple[str, Edge]]] = defaultdict(list)

    def load(self, node_ids: Collection[str]) -> None:
        mentioned = set()
        frontier = set(node_ids).difference(self._people)
        while frontier:
            self._people |= {each: [] for each in frontier}
            parents = set()
            for edge in self._edges_of(frontier):
                if edge.kind in _TO_PEOPLE:
                    self._people[edge.start].append(edge)
                    mentioned.add(edge.end)
                else:
                    upward = edge.kind in _TO_PARENT
                    child, parent = (edge.start, edge.end) if upward else (edge.end, edge.start)
                    self._parents[child].append((parent, edge))
                    parents.add(parent)
            mentioned |= parents
            frontier = parents.difference(self._people)
        if mentioned and all(each.startswith(_COMMON) for each in mentioned):
            self._view.load_common(mentioned)
        self._view.nodes(mentioned)

    def _edges_of(self, level: set[str]) -> list[Edge]:
        def fetch() -> list[Edge]:
            reader = self._view.reader
            children = [each for each in level if each.startswith(_HAVE_PARENT_UPSTREAM)]
            edges = reader.edges(level, TO_OWNERS, Direction.DOWNSTREAM)
            edges += reader.edges(children, _FROM_PARENT, Direction.UPSTREAM)
            return sorted(edges, key=lambda edge: (edge.start, edge.end))

        # Systems and domains are few, and nearly every question about owners ends at them.
        if all(each.startswith(("system:", "domain:")) for each in level):
            return self._view.per_commit(("ties", frozenset(level)), fetch)
        return fetch()

    def has_any(self, node_id: str) -> bool:
        return bool(self._people[node_id] or node_id in self._parents)

    def owners(self, node_id: str) -> list[Ownership]:
        parents = self._parents.get(node_id, ())
        if self._people[node_id] or len(parents) != 1:
            return self._resolve(node_id)
        # Most nodes just have their parent's, so those are resolved once for all its children.
        ((parent, edge),) = parents
        return [
            replace(
                tie,
                node=node_id,
                reason=Reason.INHERITED,
                path=(edge, *tie.path),
                inherited_from=tie.inherited_from or self._view.node(parent),
            )
            for tie in self._view.once(("owners", parent), lambda: self._resolve(parent))
        ]

    def _resolve(self, node_id: str) -> list[Ownership]:
        found: dict[tuple[str, str], Ownership] = {}
        filled_by: dict[str, int] = {}
        lineage = self._lineage(node_id)
        for holder, route in lineage:
            corrected = _set_by_correction(edges := self._to(holder, EdgeKind.OWNED_BY))
            for edge in corrected or edges:
                for role, slot in _roles(edge):
                    if filled_by.setdefault(slot, len(route)) == len(route):
                        reason = Reason.INHERITED if route else Reason.DECLARED
                        tie = self._tie(node_id, role, reason, route, edge, edge.inferred)
                        found.setdefault((edge.end, role), tie)
            if corrected:
                return list(found.values())
        # A renamed table keeps those of its owners whose slots no source fills now.
        for holder, route in lineage:
            for edge in self._to(holder, EdgeKind.OWNED_BY):
                for role, slot in _roles(edge, fallback=True):
                    if slot not in filled_by:
                        reason = Reason.INHERITED if route else Reason.DECLARED
                        tie = self._tie(node_id, role, reason, route, edge, False)
                        found.setdefault((edge.end, role), tie)
        return list(found.values())

    def creators(self, node_id: str, inferred: bool = True) -> list[Ownership]:
        for holder, route in self._lineage(node_id):
            if edges := self._to(holder, EdgeKind.CREATED_BY):
                return [
                    self._tie(node_id, "creator", Reason.CREATOR, route, edge, inferred)
                    for edge in edges
                ]
        return []

    def verifiers(self, node_id: str) -> list[Ownership]:
        edges = self._to(node_id, EdgeKind.VERIFIED_BY)
        return [self._tie(node_id, "verifier", Reason.VERIFIER, (), edge, False) for edge in edges]

    def _lineage(self, node_id: str) -> list[tuple[str, tuple[Edge, ...]]]:
        """The node and what it inherits from, the nearest first, each with the way there."""
        line: list[tuple[str, tuple[Edge, ...]]] = [(node_id, ())]
        seen = {node_id}
        for holder, route in line:
            for parent, edge in self._parents.get(holder, ()):
                if parent not in seen:
                    seen.add(parent)
                    line.append((parent, (*route, edge)))
        return line

    def _to(self, node_id: str, kind: EdgeKind) -> list[Edge]:
        return [edge for edge in self._people[node_id] if edge.kind is kind]

    def _tie(
        self,
        node_id: str,
        role: str,
        reason: Reason,
        route: tuple[Edge, ...],
        edge: Edge,
        inferred: bool,
    ) -> Ownership:
        principal = self._view.node(edge.end)
        holder = self._view.node(edge.start) if route else None
        return Ownership(node_id, principal, role, reason, (*route, edge), holder, None, inferred)


def _set_by_correction(edges: list[Edge]) -> list[Edge]:
    """The owners that the latest `edit` names, who replace those declared or inherited."""
    said = [(edge, e) for edge in edges for e in edge.evidence if e.slot == EVERY_SLOT and e.by]
    latest = max((each.recency for _, each in said), default=None)
    return [replace(edge, evidence=(each,)) for edge, each in said if each.recency == latest]


def _roles(edge: Edge, fallback: bool = False) -> Iterator[tuple[str, str]]:
    for evidence in edge.evidence:
        role = evidence.role or "owner"
        if not evidence.denies and evidence.details.get("fallback", False) == fallback:
            yield role, evidence.slot or role
