"""What query history has seen, in terms of today's nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from catalog.graph.ambiguity import alternatives
from catalog.graph.column_edges import Part, Place, entering, leaving
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import Subgraph
from catalog.graph.view import View
from catalog.model import ids, time
from catalog.model.address import Address
from catalog.model.graph import Node
from catalog.model.kinds import Direction, NodeKind
from catalog.model.matching import keys_read
from catalog.model.usage import SILENCE, Observation, Period, Table, Usage, Use, joined
from catalog.store.collections import USAGE
from catalog.sync.names import NameIndex, matcher


@dataclass(frozen=True)
class Observed:
    """The statements of one client that read and write the same."""

    source: str
    login: str | None
    application: str | None
    consumer: str | None  # the id of the client's Consumer, unless they only write
    reads: frozenset[str]  # the ids of the tables that they name, without those that they write
    writes: frozenset[str]
    touches: frozenset[str]  # `reads`, what lies behind views, and the columns read of all
    count: int
    first: datetime
    last: datetime

    @property
    def client(self) -> str:
        return self.application or self.login or "an unknown client"


@dataclass(frozen=True)
class History:
    observed: list[Observed]
    uses: dict[str, Use]  # of each table, column and consumer that was seen
    recorded: dict[str, list[Usage]]  # by database

    def covers(self, table: Node) -> bool:
        """Whether there is any history of a table's database."""
        return not self.recorded.keys().isdisjoint(_databases(table))

    def blind_spot(self, table: Node, since: datetime) -> str | None:
        """Why a table may have been used unseen between `since` and now. None if it cannot."""
        found = [usage for each in _databases(table) for usage in self.recorded.get(each, ())]
        if not found:
            return "no query history of its database has been synced"
        if all(usage.partial for usage in found):
            return found[0].partial
        periods = joined(each for usage in found if not usage.partial for each in usage.periods)
        if any(start <= since and end >= datetime.now(UTC) - SILENCE for start, end in periods):
            return None
        return f"history covers {_in_words(periods)}, not all the time since {since:%Y-%m-%d}"


def history_of(view: View) -> History:
    return view.per_commit("query history", lambda: _history(view))


def uses_of(view: View, node_ids: Collection[str]) -> dict[str, Use]:
    """Leaves out the nodes of which history can say nothing."""
    history = history_of(view)
    tables = {each: ids.dataset_of(each) for each in node_ids if each not in history.uses}
    covered = {each for each, node in view.nodes(tables.values()).items() if history.covers(node)}
    unread = {each: Use() for each, table in tables.items() if table in covered}
    return unread | {each: history.uses[each] for each in node_ids if each in history.uses}


def is_view(table: Node) -> bool:
    """Whether reading it reads its inputs."""
    return any(claim.props.get("type") == "view" for claim in table.claims)


def _history(view: View) -> History:
    stored = view.per_commit("usage", lambda: USAGE.scan(view.reader))
    if not stored:
        return History([], {}, {})
    resolver = _Resolver(view, [each for usage in stored.values() for each in usage.observations])
    observed: list[Observed] = []
    recorded = defaultdict(list)
    for source, usage in stored.items():
        found = [resolver.observed(source, each) for each in usage.observations]
        tables = view.nodes({table for each in found for table in each.reads | each.writes})
        for database in {each for table in tables.values() for each in _databases(table)}:
            recorded[database].append(usage)
        observed += found
    by_node = defaultdict(list)
    for each in observed:
        for node_id in filter(None, (*each.touches, each.consumer)):
            by_node[node_id].append(each)
    return History(observed, {each: _use(by_node[each]) for each in by_node}, dict(recorded))


def _use(seen: list[Observed]) -> Use:
    last = time.stamp(max(each.last for each in seen))
    return Use(sum(each.count for each in seen), len({each.client for each in seen}), last)


class _Resolver:
    def __init__(self, view: View, observations: list[Observation]) -> None:
        named = {t for each in observations for t in (*each.writes, *(r.table for r in each.reads))}
        self._nodes = _meanings(view, named)
        self._views: set[str] = set()
        self._flow = ColumnFlow(Subgraph(view))
        self._behind: dict[Place, set[str]] = {}
        tables = {each for nodes in self._nodes.values() for each in nodes}
        while views := {each for each, node in view.nodes(tables).items() if is_view(node)}:
            self._views |= views
            self._flow.grow(views, Direction.UPSTREAM)
            subgraph = self._flow.subgraph
            tables = {subgraph.holder(edge.start) for edge in subgraph.edges} - self._views
        self._flow.subgraph.list_columns({t for nodes in self._nodes.values() for t in nodes})

    def observed(self, source: str, seen: Observation) -> Observed:
        writes = frozenset(each for table in seen.writes for each in self._nodes[table])
        reads, touches = set(), set[str]()
        for read in seen.reads:
            for table in self._nodes[read.table]:
                reads.add(table)
                named = (Place(ids.column(table, name)) for name in read.columns or ())
                places = [leaving(table)] if read.columns is None else [entering(table), *named]
                touches.update(*map(self._reached, places))
        client = seen.login, seen.application, seen.consumer
        own = writes if len(seen.writes) == 1 else ()  # To update a table is not to use it.
        tables = frozenset(reads.difference(own)), writes, frozenset(touches.difference(own))
        return Observed(source, *client, *tables, seen.count, seen.first, seen.last)

    def _reached(self, start: Place) -> set[str]:
        """The tables and columns that are read when this is."""
        if start not in self._behind:
            places, seen = [start], {start}
            for place in places:
                is_viewed = self._flow.subgraph.holder(place.node) in self._views
                edges = self._flow.edges(place, Direction.UPSTREAM)
                onward = {edge.start for edge in edges if is_viewed or not edge.stored} - seen
                seen |= onward
                places += onward
            self._behind[start] = {each.node for each in seen if each.part is not Part.REST}
        return self._behind[start]


def _meanings(view: View, tables: set[Table]) -> dict[Table, list[str]]:
    """The first that is declared, or else the first. An ambiguous one means each alternative."""
    index, names = NameIndex(view.reader), {each for table in tables for each in table}
    addresses = filter(None, map(Address.from_id, names))
    index.load(names.union(*map(keys_read, addresses)))
    meant = dict(zip(names, map(matcher(index.before).meant_by, names), strict=True))
    view.nodes(each for found in meant.values() for each in found)  # in one batch

    def nodes_of(table: Table) -> list[str]:
        found = [view.nodes(meant[each]) for each in table]
        declared = (each for each in found if not all(node.placeholder for node in each.values()))
        nodes = next(declared, next(filter(None, found), {}))
        return [*nodes, *view.nodes(r for each in nodes for r in alternatives(view).get(each, ()))]

    return {table: nodes_of(table) for table in tables}


def _databases(table: Node) -> set[str]:
    """Of each of a table's ids that is an address, the part before the schema."""
    found = set()
    for name in (table.id, *table.aliases) if table.kind is NodeKind.DATASET else ():
        server, is_address, dotted = name.rpartition("/")
        if is_address:
            found.add("/".join([server, *dotted.split(".")[:-2]]))
    return found


def _in_words(periods: Iterable[Period]) -> str:
    *earlier, last = [f"{start:%Y-%m-%d} to {end:%Y-%m-%d}" for start, end in periods] or ["no day"]
    return f"{last} and, before a break, earlier days" if earlier else last
