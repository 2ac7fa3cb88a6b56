"""Whom an incident concerns, and the message that each audience gets."""

from collections import Counter, defaultdict
from collections.abc import Collection
from urllib.parse import quote

from catalog.graph.subgraph import READER_KINDS, holder_of, is_column
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Node
from catalog.model.kinds import Direction, NodeKind
from catalog.notify.incidents import Cause, Incident
from catalog.notify.records import LISTED, Message, MessageCause, MessageNode
from catalog.notify.routes import Topic
from catalog.notify.watches import watchers
from catalog.questions.gaps import node_gaps, source_gaps
from catalog.questions.owners import contacts_of, owners_of

_READING_ORDER = [NodeKind.CONSUMER, NodeKind.INSIGHT, *READER_KINDS, *NodeKind]
_TITLES = {
    (Topic.STALE, False): "Stale",
    (Topic.STALE, True): "Stale mark cleared",
    (Topic.FAILED, False): "Failed",
    (Topic.SLO, False): "SLO breached",
    (Topic.SLO, True): "SLO met again",
    (Topic.BREAKING, False): "Breaking change",
    (Topic.DEPRECATED, False): "Deprecated",
    (Topic.PII, False): "PII exposed",
    (Topic.SOURCE, False): "A source is not syncing",
    (Topic.SOURCE, True): "A source syncs again",
}


class Audience:
    """The owners and watchers of an incident's causes and of all that they reach."""

    def __init__(self, view: View, incident: Incident, map_url: str) -> None:
        self._view, self._incident, self._map_url = view, incident, map_url
        causes = incident.causes
        self._reached = set().union(*(cause.reached for cause in causes))
        concerned = self._reached | {cause.node for cause in causes if cause.node}
        self._nodes: dict[str, Node] = {}
        self.principals: dict[str, set[str]] = {each: set() for each in concerned}  # by node
        for each in (view, *incident.earlier):
            found = each.nodes(concerned.difference(self._nodes))
            self._nodes |= found
            for node_id, ties in owners_of(each, found).items():
                self.principals[node_id] = {tie.principal.id for tie in ties}
        self._unowned = sum(not self.principals[each] for each in self._reached)
        self._add_watchers(concerned)
        self.nodes_of: defaultdict[str, set[str]] = defaultdict(set)  # by principal
        for node_id, principals in self.principals.items():
            for principal in principals:
                self.nodes_of[principal].add(node_id)
        met = set(view.nodes(concerned))
        start = causes[0].node if len(causes) == 1 and causes[0].node in met else None
        gaps = [*node_gaps(view, met, Direction.DOWNSTREAM, start), *source_gaps(view)]
        self._gaps = [] if incident.topic is Topic.SOURCE else [gap.message for gap in gaps]

    def mailboxes(self, principals: Collection[str]) -> dict[str, list[str]]:
        """Each email address, with those of the principals whom it reaches."""
        contacts, found = contacts_of(self._view, principals), defaultdict(list)
        for each in sorted(principals):
            # A watcher need not be in the catalog.
            for contact in contacts.get(each, [ids.default_name(each)]):
                if ids.is_email(contact):
                    found[contact.lower()].append(each)
        return found

    def message(self, principals: Collection[str]) -> Message:
        """With no principals, the whole incident."""
        incident = self._incident
        theirs = set().union(*(self.nodes_of[each] for each in principals))
        causes = [
            cause
            for cause in incident.causes
            if not principals or cause.node in theirs or not theirs.isdisjoint(cause.reached)
        ]
        doubts: dict[str, str | None] = {}
        for cause in causes:
            for each in theirs.intersection(cause.reached) if principals else cause.reached:
                if doubts.get(each, True):  # One certain way there settles it.
                    doubts[each] = cause.reached[each]
        order = sorted(doubts, key=lambda each: (_READING_ORDER.index(ids.kind_of(each)), each))
        return Message(
            type=f"{incident.topic}.cleared" if incident.cleared else incident.topic.value,
            at=incident.at,
            title=self._title(causes),
            owners=sorted(principals),
            causes=[
                MessageCause(it.node, it.node and self._name(it.node), it.text, it.since)
                for it in causes[:LISTED]
            ],
            cause_count=len(causes),
            affected=[
                MessageNode(each, ids.kind_of(each), self._name(each), doubts[each])
                for each in order[:LISTED]
            ],
            affected_count=len(order),
            affected_by_kind=dict(Counter(ids.kind_of(each).value for each in order)),
            possible_count=sum(map(bool, doubts.values())),
            total_affected_count=len(self._reached),
            unowned_count=self._unowned,
            gaps=self._gaps[:LISTED],
            gap_count=len(self._gaps),
            link=self._link(causes, order),
        )

    @property
    def title(self) -> str:
        return self._title(self._incident.causes)

    def _add_watchers(self, concerned: set[str]) -> None:
        """A table's watcher hears of its columns, and a column's of its table as a whole."""
        by_column = defaultdict(list)
        for each in filter(is_column, concerned):
            by_column[self._holder(each)].append(each)
        for watched, principal in watchers(self._view):
            meant = [watched, *by_column.get(watched, ())]
            if self._holder(watched) not in by_column:
                meant.append(self._holder(watched))
            for each in concerned.intersection(meant):
                self.principals[each].add(principal)

    def _title(self, causes: list[Cause]) -> str:
        title = _TITLES[self._incident.topic, self._incident.cleared]
        if not (nodes := list(dict.fromkeys(each.node for each in causes if each.node))):
            return title
        more = f" and {len(nodes) - 1:,} more" if len(nodes) > 1 else ""
        return f"{title}: {self._name(nodes[0])}{more}"

    def _name(self, node_id: str) -> str:
        node = self._node(node_id)
        name, holder = node.name if node else ids.default_name(node_id), self._holder(node_id)
        return name if holder == node_id else f"{name} in {self._name(holder)}"

    def _holder(self, node_id: str) -> str:
        node = self._node(node_id)
        return holder_of(node) if node else ids.dataset_of(node_id)

    def _node(self, node_id: str) -> Node | None:
        return self._nodes.get(node_id) or self._view.nodes([node_id]).get(node_id)

    def _link(self, causes: list[Cause], affected: list[str]) -> str:
        """To the first cause's impact or, if that node is gone, to its table or what it reached."""
        first = causes[0].node
        for each in self._view.nodes(
            [first, self._holder(first), *affected[:LISTED]] if first else ()
        ):
            page = "impact" if each == first else "map"
            return f"{self._map_url}/#/{page}?ref={quote(each, safe='')}"
        return f"{self._map_url}/#/"
