"""For each word that very many nodes have, how many of them a search for it finds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from msgspec import json

from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.store.collections import key
from catalog.store.contents import batches
from catalog.store.encoding import name_key
from catalog.store.search import Place, search_text
from catalog.store.summary.change import AFTER, Change, Records
from catalog.store.summary.records import COMMON_WORDS, WORDS

COMMON = 20_000  # occurrences; to rank so many matches takes a quarter of a second

_Counts = defaultdict[str, Counter[tuple[Place, NodeKind]]]
_EVERY_MATCH = 2**30


def count_matches(change: Change, records: Records) -> Records:
    """`records` has the new number of occurrences of each word that the write adds or removes."""
    reworded = {
        side: [node for node in nodes.values() if not _alike(node, change.written[-side])]
        for side, nodes in change.written.items()
    }
    prefix = key(WORDS.name, "")
    recounted = {
        each.removeprefix(prefix): int(count or 0) >= COMMON
        for each, count in records.items()
        if each.startswith(prefix)
    }
    if not (recounted or any(reworded.values())):
        return {}
    stored = COMMON_WORDS.scan(change.reader)
    is_common = dict.fromkeys(stored, True) | recounted
    words = [word for word in is_common if is_common[word]]
    counts: _Counts = defaultdict(Counter)
    for word in words:
        if word in stored:
            counts[word].update({(place, kind): count for place, kind, count in stored[word]})
        else:
            for batch in batches(change.reader.search(word, list(NodeKind), 0, _EVERY_MATCH).ids):
                _add(counts, [word], change.reader.nodes(batch).values(), 1, {})
    for side, nodes in reworded.items():
        texts = change.write.search_texts if side == AFTER else {}
        _add(counts, words, nodes if words else (), side, texts)
    now = {word: sorted((*each, n) for each, n in counts[word].items() if n) for word in words}
    return {
        key(COMMON_WORDS.name, word): json.encode(now[word]).decode() if word in now else None
        for word in (*stored, *now)
        if now.get(word) != stored.get(word)
    }


def _alike(node: Node, others: dict[str, Node]) -> bool:
    other = others.get(node.id)
    return other is not None and other.name == node.name and search_text(other) == search_text(node)


def _add(
    counts: _Counts, words: list[str], nodes: Iterable[Node], step: int, texts: Mapping[str, str]
) -> None:
    # Namesakes mostly have the same common words.
    alike = Counter(
        (node.kind, node.name, tuple(filter(text.__contains__, words)))
        for node in nodes
        for text in [texts.get(node.id) or search_text(node)]
    )
    for (kind, name, found), count in alike.items():
        for word in found:
            counts[word][Place.of(word, name_key(name)), kind] += step * count
