"""For each word that very many nodes have, and each start of it, how many a search finds."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec import json

from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.store.collections import key
from catalog.store.contents import batches
from catalog.store.encoding import name_key
from catalog.store.protocol import Reader
from catalog.store.search import Place, search_text
from catalog.store.summary.change import AFTER, Change, Records
from catalog.store.summary.records import COMMON_WORDS, WORDS

COMMON = 20_000  # occurrences; to rank so many matches takes a quarter of a second

_Counts = defaultdict[str, Counter[tuple[Place, NodeKind]]]
_EVERY_MATCH = 2**30
_STEM = 3  # letters, as in the shortest word
_WORD, _TERM = key(WORDS.name, ""), key(COMMON_WORDS.name, "")


def count_matches(change: Change, records: Records) -> Records:
    """`records` has the new number of occurrences of each word that the write adds or removes."""
    reworded = {
        side: [node for node in nodes.values() if not _alike(node, change.written[-side])]
        for side, nodes in change.written.items()
    }
    recounted = {
        each.removeprefix(_WORD): int(count or 0)
        for each, count in records.items()
        if each.startswith(_WORD)
    }
    if not (recounted or any(reworded.values())):
        return {}
    reader = change.reader
    stored = {e.removeprefix(_TERM): it for e, it in reader.scan(_TERM, f"{COMMON_WORDS.name}\n")}
    terms = _terms(reader, stored, recounted)
    steps: _Counts = defaultdict(Counter, {term: Counter() for term in terms - stored.keys()})
    for stem, new in _by_stem(steps).items():
        for batch in batches(reader.search(stem, list(NodeKind), 0, _EVERY_MATCH).ids):
            _add(steps, new, reader.nodes(batch).values(), 1, {})
    for side, nodes in reworded.items() if terms else ():
        _add(steps, terms, nodes, side, change.write.search_texts if side == AFTER else {})
    changed: Records = dict.fromkeys(stored.keys() - terms)
    for term, counts in steps.items():
        before = json.decode(stored.get(term, "[]"), type=COMMON_WORDS.type)
        counts.update({(place, kind): count for place, kind, count in before})
        changed[term] = json.encode(sorted((*each, n) for each, n in counts.items() if n)).decode()
    return {_TERM + term: value for term, value in changed.items() if value != stored.get(term)}


def _terms(reader: Reader, stored: Collection[str], recounted: Mapping[str, int]) -> set[str]:
    """The words that are common after the write, and their starts."""
    kept = set(stored)
    if any(count < COMMON and word in kept for word, count in recounted.items()):
        recounted, kept = {**WORDS.get(reader, kept), **recounted}, set()
    common = (word for word, count in recounted.items() if count >= COMMON)
    return kept | {word[:end] for word in common for end in range(_STEM, len(word) + 1)}


def _by_stem(terms: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for term in terms:
        found[term[:_STEM]].append(term)
    return found


def _alike(node: Node, others: dict[str, Node]) -> bool:
    other = others.get(node.id)
    return other is not None and other.name == node.name and search_text(other) == search_text(node)


def _add(
    counts: _Counts,
    terms: Iterable[str],
    nodes: Iterable[Node],
    step: int,
    texts: Mapping[str, str],
) -> None:
    by_stem = _by_stem(terms)

    def found_in(node: Node) -> tuple[str, ...]:
        has = (texts.get(node.id) or search_text(node)).__contains__
        return tuple([term for stem in filter(has, by_stem) for term in by_stem[stem] if has(term)])

    # Namesakes mostly have the same terms.
    for (kind, name, found), count in Counter((e.kind, e.name, found_in(e)) for e in nodes).items():
        for term in found:
            counts[term][Place.of(term, name_key(name)), kind] += step * count
