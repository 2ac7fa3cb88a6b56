"""Narrows a list of nodes by kind, place, owner and name."""

from collections import defaultdict
from typing import Annotated

from msgspec import Struct

from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.subgraph import holders_of, is_table
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.areas import CATALOG, AreaKind, kind_of, name_of
from catalog.model.errors import UnknownValue
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind, NodeKind
from catalog.questions.owners import ownership_paths
from catalog.store.bfs import links_beyond
from catalog.store.protocol import Where
from catalog.store.search import plain
from catalog.store.summary.records import tally

Kinds = Annotated[tuple[NodeKind, ...], "Only nodes of these kinds."]
Domains = Annotated[tuple[str, ...], "Only these domains' tables, and their readers."]
Layers = Annotated[tuple[str, ...], "Only these layers' tables, and their readers."]
Owners = Annotated[tuple[str, ...], "Only what these people or groups answer for."]
Matching = Annotated[str | None, "Only nodes whose name has all these words."]

_INTO_READERS = TABLE_DATA_FLOW - {EdgeKind.FEEDS}
_USUAL_LAYERS = ("bronze", "silver", "gold")


class Filter(Struct, frozen=True):
    """Which hits to list. The walk goes on through those that are left out.

    A column is in its table's domain and layer. A consumer, analysis, insight or page is in those
    of every table that it reads, directly or through others of its like.
    """

    kinds: Kinds = ()
    domains: Domains = ()
    layers: Layers = ()
    published: Annotated[bool | None, "Only insights that are, or are not, published."] = None
    verified: Annotated[bool | None, "Only insights that are, or are not, verified."] = None
    decision: Annotated[bool | None, "Only insights that are, or are not, decisions."] = None
    owners: Owners = ()
    matching: Matching = None

    def apply(self, view: View, candidates: list[str]) -> list[str]:
        if self.kinds:
            prefixes = tuple(kind.prefix for kind in self.kinds)
            candidates = [each for each in candidates if each.startswith(prefixes)]
        flags = {"published": self.published, "verified": self.verified, "decision": self.decision}
        if where := {key: [value] for key, value in flags.items() if value is not None}:
            matching = set(view.reader.having(candidates, where))
            candidates = [each for each in candidates if each in matching]
        names = {"domain": self.domains, "layer": self.layers}
        if place := {key: list(map(ids.fold, each)) for key, each in names.items() if each}:
            _check_names(view, place)
            candidates = _placed_in(view, candidates, place)
        if words := plain(self.matching or "").split():
            candidates = _named(view, candidates, words)
        return _held_by(view, candidates, self.owners) if self.owners else candidates


class FilterValues(Struct, frozen=True):
    """What the filters of a list accept."""

    domains: Annotated[list[str], "Every domain."]
    layers: Annotated[list[str], "Every layer that a table is in."]
    owners: Annotated[list[Node], "Every group, then every person."]


def filter_values(view: View) -> FilterValues:
    def read() -> FilterValues:
        principals = [each for kind in PRINCIPALS[::-1] for each in sorted(view.reader.ids(kind))]
        owners = list(view.nodes(principals).values())
        return FilterValues(sorted(_in_use(view, "domain")), sorted(_in_use(view, "layer")), owners)

    return view.per_revision("filter values", read)


def _in_use(view: View, key: str) -> set[str]:
    counted = tally(view.reader, CATALOG)
    domains = (name_of(each) for each in counted.parts if kind_of(each) is AreaKind.DOMAIN)
    found = set(filter(None, domains if key == "domain" else counted.layers))
    declared = view.reader.ids(NodeKind.DOMAIN) if key == "domain" else ()
    return found.union(map(ids.default_name, declared))


def _named(view: View, node_ids: list[str], words: list[str]) -> list[str]:
    """A column is named `table.column`."""
    nodes = view.nodes(node_ids)
    tables = view.nodes(each.props["dataset"] for each in nodes.values() if "dataset" in each.props)

    def matches(node: Node) -> bool:
        table = tables.get(node.props.get("dataset", ""))
        name = plain(f"{table.name}.{node.name}" if table else node.name)
        return all(word in name for word in words)

    return [each for each in node_ids if matches(nodes[each])]


def _held_by(view: View, node_ids: list[str], refs: tuple[str, ...]) -> list[str]:
    wanted = {find(view, each, kinds=PRINCIPALS).id for each in refs}
    ties = ownership_paths(view, node_ids)
    return [each for each in node_ids if any(tie.principal.id in wanted for tie in ties[each])]


def _check_names(view: View, place: Where) -> None:
    """Refuses an unknown name, since a misspelt filter would silently drop hits."""
    for key, names in place.items():
        for name in map(str, names):
            is_usual = view.nodes([ids.domain(name)]) if key == "domain" else name in _USUAL_LAYERS
            if is_usual or name in _in_use(view, key):
                continue
            usual = _USUAL_LAYERS if key == "layer" else ()
            raise UnknownValue(key, name, _in_use(view, key).union(usual))


def _placed_in(view: View, node_ids: list[str], place: Where) -> list[str]:
    holders = holders_of(view, node_ids)
    readers = [each for each in holders.values() if not is_table(each)]
    read_by = defaultdict(list)
    for link in links_beyond(view.reader, readers, _INTO_READERS, Direction.UPSTREAM):
        read_by[link.start].append(link.end)
    inside = view.reader.having({*holders.values(), *read_by}, place)
    for each in inside:
        inside += read_by.pop(each, ())
    found = set(inside)
    return [each for each in node_ids if holders[each] in found]
