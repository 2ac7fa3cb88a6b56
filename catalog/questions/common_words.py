"""A search for one very common word or its start, which costs its page and not its matches."""

from catalog.graph.paging import Listing
from catalog.graph.view import View
from catalog.model.kinds import NodeKind
from catalog.store.search import Place, Query
from catalog.store.summary.records import COMMON_WORDS

MOST_RANKED = 1_000  # of one kind that have the word in one place; more are listed by id


def matches_of_common_word(view: View, query: Query) -> Listing[str] | None:
    """None for any other query."""
    if not (counted := COMMON_WORDS.one(view.reader, query.phrase)):
        return None
    sizes = {(place, kind): count for place, kind, count in counted}
    groups = [(place, kind) for place in Place for kind in query.kinds if (place, kind) in sizes]

    def head(count: int) -> list[str]:
        found: list[str] = []
        for group in groups:
            if len(found) >= count:
                break
            if sizes[group] <= MOST_RANKED:
                nodes = view.nodes(_by_id(view, query.phrase, *group, sizes[group]))
                found += query.ranked(view.reader, nodes.values())
            else:
                found += _by_id(view, query.phrase, *group, min(sizes[group], count - len(found)))
        return found

    return Listing(sum(map(sizes.__getitem__, groups)), head)


def _by_id(view: View, word: str, place: Place, kind: NodeKind, limit: int) -> list[str]:
    if place is Place.WHOLE_NAME:
        named = view.once(("named", word), lambda: sorted(view.reader.named(word)))
        return [each for each in named if each.startswith(kind.prefix)][:limit]
    return view.reader.mentioning(kind, word, place is Place.IN_NAME, limit)
