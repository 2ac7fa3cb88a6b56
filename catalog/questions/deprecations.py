"""What is deprecated, what is built on it, and who must move."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Annotated

from msgspec import Struct

from catalog.graph.findings import findings_with
from catalog.graph.refs import find
from catalog.graph.subgraph import holder_of, holders_of, is_column
from catalog.graph.view import View
from catalog.model import time
from catalog.model.errors import AmbiguousRef, UnknownRef
from catalog.model.findings import FindingCode
from catalog.model.graph import Edge, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction
from catalog.questions.gaps import Gap, gaps_of
from catalog.questions.impact import Reach
from catalog.questions.responsibility import Owner, owners_with_contacts


class Deprecation(Struct, frozen=True):
    """That a table or a column should no longer be used."""

    node: Annotated[Node, "The table or column."]
    on: Annotated[str, "The day from which it should not be used."]
    replacement: Annotated[Node | None, "What to use in its place."]
    by: Annotated[str, "The steward, or the name of the source, that says so."]
    reason: Annotated[str | None, "Why."]


class DirectReader(Struct, frozen=True):
    """What reads a deprecated node with nothing in between, and so must move."""

    node: Annotated[Node, "The table, consumer or analysis."]
    doubt: Annotated[str | None, "Why it only possibly reads it."]
    via: Annotated[Edge, "The edge, whose evidence says where it is read."]
    owners: Annotated[list[Owner], "Who must move it."]


class Client(Struct, frozen=True):
    """A login and application that query history has seen reading a node."""

    login: Annotated[str | None, "The login."]
    application: Annotated[str | None, "The application."]
    queries: Annotated[int, "The statements seen, those through views included."]
    last_used: Annotated[str, "When the last one ran, in ISO 8601 and UTC."]


class Migration(Struct, frozen=True):
    """A deprecation, and who has yet to act on it."""

    deprecation: Annotated[Deprecation, "What is deprecated."]
    readers: Annotated[list[DirectReader], "What reads it directly."]
    downstream: Annotated[int, "How many nodes are downstream of it in all."]
    clients: Annotated[list[Client] | None, "The latest first; null if no query history covers it."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]


def deprecated(view: View) -> dict[str, Deprecation]:
    """By the node's id, the earliest first."""

    def read() -> dict[str, Deprecation]:
        findings = findings_with(view, FindingCode.DEPRECATED)
        nodes = view.nodes(each.node for each in findings if each.node).values()
        found = (deprecation_of(view, each) for each in nodes if "deprecation_date" in each.props)
        return {each.node.id: each for each in sorted(found, key=lambda e: (e.on, e.node.id))}

    return view.per_commit("deprecations", read)  # A rerun changes nodes with no revision.


def deprecation_of(view: View, node: Node) -> Deprecation:
    on, replacement = node.props["deprecation_date"], None
    if use := node.props.get("replacement"):
        with suppress(UnknownRef, AmbiguousRef):
            replacement = find(view, use.replace("dataset:", "column:", "#" in use))
    said = [e.evidence for e in node.claims if e.evidence and "deprecation_date" in e.overrides]
    if latest := max(said, key=lambda each: each.recency, default=None):
        return Deprecation(node, on, replacement, latest.by or latest.source or "", latest.note)
    source = next(each.source for each in node.claims if "deprecation_date" in each.props)
    return Deprecation(node, on, replacement, source, None)


def deprecations_on(view: View, node_ids: Collection[str]) -> dict[str, list[Deprecation]]:
    """Those of each node itself, of its table or columns, and of all that its data comes from."""
    if not (found := deprecated(view)):
        return {each: [] for each in node_ids}
    holders = holders_of(view, node_ids)
    above = view.reader.walk(set(holders.values()), TABLE_DATA_FLOW, Direction.UPSTREAM)

    def bears_on(node: Node, node_id: str) -> bool:
        table, holder = holder_of(node), holders[node_id]
        if table != holder and table not in above.get(holder, ()):
            return False
        if node.id in (table, node_id) or node_id == table:
            return True
        return node_id in view.once(("below", node.id), lambda: _below(view, node))

    return {each: [it for it in found.values() if bears_on(it.node, each)] for each in node_ids}


def deprecations_in(reach: Reach) -> list[Deprecation]:
    """Those that bear on the start of an answer, and those of its hits."""
    if not (found := deprecated(reach.view)):
        return []
    own, hits = deprecations_on(reach.view, [reach.start.id])[reach.start.id], set(reach.hits)
    return [each for key, each in found.items() if each in own or key in hits]


def readers_of(view: View, node: Node) -> list[DirectReader]:
    reach = Reach(view, node, Direction.DOWNSTREAM, data_only=True, max_depth=1)
    edges, doubts = reach.walk.arrival_edges(view, reach.hits), reach.walk.doubts
    holders = holders_of(view, reach.hits)
    surest = {holders[hit]: hit for hit in sorted(reach.hits, key=lambda hit: hit not in doubts)}
    surest.pop(holder_of(node), None)
    owners = owners_with_contacts(view, surest.keys())
    return [
        DirectReader(reader, doubts.get(surest[each]), edges[surest[each]], owners[each])
        for each, reader in view.nodes(sorted(surest)).items()
    ]


def migration_of(view: View, node: Node) -> Migration:
    reach = Reach(view, node, Direction.DOWNSTREAM, data_only=True)
    readers, clients = readers_of(view, node), _clients(view, node)
    return Migration(deprecation_of(view, node), readers, len(reach.hits), clients, gaps_of(reach))


def _below(view: View, column: Node) -> set[str]:
    hits = Reach(view, column, Direction.DOWNSTREAM, data_only=True).hits
    return {*hits, *holders_of(view, filter(is_column, hits)).values()}


def _clients(view: View, node: Node) -> list[Client] | None:
    from catalog.questions.usage import history_of  # slow to import

    history = history_of(view)
    if not history.covers(view.node(holder_of(node))):
        return None
    seen = defaultdict(list)
    for each in history.observed:
        if node.id in each.touches:
            seen[each.login, each.application].append(each)
    clients = (
        Client(*who, sum(each.count for each in runs), time.stamp(max(each.last for each in runs)))
        for who, runs in seen.items()
    )
    return sorted(clients, key=lambda each: each.last_used, reverse=True)
