"""What each area holds, the flows between areas, and the words that nodes use."""

from collections import Counter, defaultdict

from catalog.model import ids
from catalog.model.areas import CATALOG, parent_of
from catalog.model.graph import Node
from catalog.model.kinds import TABLE_DATA_FLOW, NodeKind
from catalog.model.pii_names import suggested_pii
from catalog.store.collections import key
from catalog.store.summary.change import COLUMN, MEMBERS, SIDES, Change
from catalog.store.summary.records import WORDS, Listed, entry, words_in


def count_nodes(change: Change) -> None:
    texts: defaultdict[str, int] = defaultdict(int)
    columns = 0
    for side, nodes in change.written.items():
        for node in nodes.values():
            props = node.props
            if node.id.startswith(COLUMN):
                columns += side
                if suggested_pii(node.id):
                    change.entries[entry(Listed.LIKE_PII, node.id)] += side
            elif node.id.startswith(MEMBERS):
                _count_member(change, node, side)
            elif node.id.startswith(NodeKind.DOMAIN.prefix):
                change.tallies[CATALOG, "kinds", NodeKind.DOMAIN.value] += side
            elif node.id.startswith(NodeKind.RUN.prefix):
                continue
            if props.get("pii"):
                change.entries[entry(Listed.PII, node.id)] += side
            described = (props.get("title"), props.get("description"), *props.get("tags", ()))
            for text in filter(None, (node.name, *described)):
                texts[text] += side
    change.tallies[CATALOG, "kinds", NodeKind.COLUMN.value] += columns
    words: Counter[str] = Counter()
    for text, step in texts.items():
        for word in words_in(text) if step else ():
            words[word] += step
    change.counters.update({key(WORDS.name, word): step for word, step in words.items()})


def count_flows(change: Change) -> None:
    before, after = change.areas.values()
    moved = {each for each in before.keys() & after.keys() if before[each] != after[each]}
    links = change.links_at(moved, TABLE_DATA_FLOW)
    areas = change.areas_with({end for side in SIDES for link in links[side] for end in link[::2]})
    pairs: Counter[tuple[str, str]] = Counter()
    for side, area_of in areas.items():
        for start, _, end in links[side]:
            if start in area_of and end in area_of and area_of[start] != area_of[end]:
                pairs[area_of[start], area_of[end]] += side
    for (start, end), count in pairs.items():
        for field, near, far in (("outflows", start, end), ("inflows", end, start)):
            if parent_of(near) != parent_of(far):
                far = parent_of(far)
                change.tallies[parent_of(near), field, far] += count
            change.tallies[near, field, far] += count


def _count_member(change: Change, node: Node, side: int) -> None:
    inner, kind = change.areas[side][node.id], node.kind
    outer = parent_of(inner)
    change.entries[entry(Listed.MEMBERS, outer, inner, node.id)] += side
    change.tallies[CATALOG, "parts", outer] += side
    change.tallies[outer, "parts", inner] += side
    for area in (CATALOG, outer, inner):
        change.tallies[area, "kinds", kind.value] += side
        if kind is NodeKind.DATASET:
            change.tallies[area, "layers", node.props.get("layer", "")] += side
    if kind is NodeKind.DATASET and node.props.get("slo"):
        change.entries[entry(Listed.WITH_SLO, node.id)] += side
    if kind is NodeKind.DATASET and node.placeholder:
        change.entries[entry(Listed.UNDECLARED, node.id)] += side
    if kind is NodeKind.INSIGHT and node.props.get("decision"):
        made = ids.part(node.props.get("created_at"))
        change.entries[entry(Listed.DECISIONS, made, node.id)] += side
        change.tallies[CATALOG, "listed", Listed.DECISIONS.value] += side
    if "opaque" in node.props.get("logic", {}):
        change.entries[entry(Listed.OPAQUE, node.id)] += side
