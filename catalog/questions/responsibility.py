"""Ownership across many nodes: whom to notify, what a principal owns, and what nobody owns."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

from msgspec import Struct

from catalog.graph.paging import Listing
from catalog.graph.reports import through_fields
from catalog.graph.subgraph import is_column
from catalog.graph.view import View
from catalog.graph.walks import Walk, stored_walk
from catalog.model.areas import CATALOG
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_FLOW, Direction, EdgeKind, NodeKind
from catalog.questions.owners import Ownership, contacts_of, owners_of, ownership_paths
from catalog.store.bfs import levels
from catalog.store.summary.records import Listed, listed, tally

OWNABLE = (
    NodeKind.SOURCE,
    NodeKind.DATASET,
    NodeKind.CONSUMER,
    NodeKind.ANALYSIS,
    NodeKind.INSIGHT,
    NodeKind.PAGE,
)


class Owner(Struct, frozen=True):
    principal: Annotated[Node, "The person or group."]
    contacts: Annotated[list[str], "Their email addresses and chat channels; there may be none."]


class Recipient(Struct, frozen=True):
    """An owner, how to reach them, and which of the affected nodes are theirs."""

    principal: Annotated[Node, "The person or group."]
    contacts: Annotated[list[str], "Their email addresses and chat channels; there may be none."]
    affected: list[str]


class Notification(Struct, frozen=True):
    owners: Annotated[list[Recipient], "Those with most affected nodes first."]
    unowned: Annotated[list[str], "The ids of the affected nodes that nobody answers for."]

    @property
    def without_contact(self) -> list[Node]:
        return [owner.principal for owner in self.owners if not owner.contacts]


def owners_with_contacts(view: View, node_ids: Collection[str]) -> dict[str, list[Owner]]:
    principals = {
        node_id: dict.fromkeys(tie.principal.id for tie in ties)
        for node_id, ties in owners_of(view, node_ids).items()
    }
    contacts = contacts_of(view, set().union(*principals.values()))
    return {
        node_id: [Owner(view.node(each), contacts[each]) for each in found]
        for node_id, found in principals.items()
    }


def whom_to_notify(view: View, node_ids: Sequence[str]) -> Notification:
    """The owners of these nodes, those with the most nodes first."""
    return notification_of(view, owners_of(view, node_ids))


def notification_of(view: View, owners: Mapping[str, list[Ownership]]) -> Notification:
    affected = defaultdict(list)
    for node_id, ties in owners.items():
        for principal in {tie.principal.id for tie in ties}:
            affected[principal].append(node_id)
    contacts = contacts_of(view, affected.keys())
    recipients = [
        Recipient(view.node(principal), contacts[principal], affected[principal])
        for principal in sorted(affected, key=lambda each: (-len(affected[each]), each))
    ]
    return Notification(recipients, [each for each, ties in owners.items() if not ties])


def chain_of(view: View, start: Node, *, upstream: bool) -> list[tuple[str, int]]:
    """A node and, if wanted, all that is upstream of it, with their depths, the nearest first."""
    if not upstream:
        return [(start.id, 0)]
    table = start.props.get("dataset", start.id)

    def above() -> Walk:
        return through_fields(view, stored_walk(view, table, TABLE_FLOW, Direction.UPSTREAM))

    walk = view.per_revision(("chain", table), above)
    return [(start.id, 0), *((it, walk.depths[it]) for it in walk.order if not is_column(it))]


def responsibilities(view: View, principal: Node) -> list[Ownership]:
    """Every tie from a node to this principal, directly or through one of their groups."""
    return view.per_revision(("owns", principal.id), lambda: _ties_to(view, principal))


def _ties_to(view: View, principal: Node) -> list[Ownership]:
    reader = view.reader
    groups = {
        link.end
        for link in reader.links([principal.id], [EdgeKind.MEMBER_OF], Direction.DOWNSTREAM)
    }
    to_people = (EdgeKind.OWNED_BY, EdgeKind.CREATED_BY, EdgeKind.VERIFIED_BY)
    # Two steps back along OWNED_BY also finds what is owned by a group that the principal owns.
    steps = levels(
        reader, {principal.id, *groups}, (*to_people, EdgeKind.PART_OF), Direction.UPSTREAM
    )
    held = {link.start for step in steps for link in step}
    held |= {link.end for link in reader.links(held, [EdgeKind.PRODUCED], Direction.DOWNSTREAM)}
    ties = ownership_paths(view, sorted(held))
    return [tie for each in ties.values() for tie in each if tie.principal.id == principal.id]


def unowned(view: View, kinds: Collection[NodeKind] = OWNABLE) -> Listing[str]:
    """The nodes with no owner, declared, inherited or inferred."""
    counts = tally(view.reader, CATALOG).unowned
    others = {kind: _unowned_of(view, kind) for kind in kinds if kind not in OWNABLE}

    def head(count: int) -> list[str]:
        found: list[str] = []
        for kind in dict.fromkeys(kinds):
            if kind in counts and len(found) < count:
                found += listed(view.reader, Listed.UNOWNED, kind, limit=count - len(found))
            found += others.get(kind, ())
        return found

    total = sum(counts.get(kind, 0) for kind in set(kinds)) + sum(map(len, others.values()))
    return Listing(total, head, list(kinds))


def _unowned_of(view: View, kind: NodeKind) -> list[str]:
    """For a kind of which the summary keeps no list, such as columns."""

    def find() -> list[str]:
        owners = owners_of(view, view.reader.find(kind))
        return [each for each in owners if not owners[each]]

    return view.per_revision(("unowned", kind), find)
