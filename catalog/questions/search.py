"""Finds nodes by their words, forgives a typing slip, and puts what is used most first."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, product
from string import ascii_lowercase
from typing import Annotated

from catalog.graph.paging import Listing, Page, Pager
from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind
from catalog.questions.common_words import matches_of_common_word
from catalog.questions.filters import Filter
from catalog.store.collections import USAGE
from catalog.store.search import Query, plain
from catalog.store.summary.records import WORD, WORDS

_ORDER = [NodeKind.DATASET, NodeKind.CONSUMER, NodeKind.INSIGHT]
_ORDER += [kind for kind in NodeKind if kind not in _ORDER]
# Asked for by kind only: a contract repeats its table, and a run has no name worth finding.
_BY_DEFAULT = set(NodeKind) - {NodeKind.CONTRACT, NodeKind.RUN}

_RANKED_BY_QUERIES = 1_000  # Further down, only the number of a node's readers counts.
_SHORTEST_CORRECTED = 4
_MOST_SLIPS = 3
_MOST_GUESSES = 5


class Hits(Page[Node], frozen=True):
    corrected: Annotated[str | None, "What was searched for, if nothing had the text as typed."]


def search_for(
    view: View, text: str, kinds: Collection[NodeKind], only: Filter, first: int, after: str | None
) -> Hits:
    """Nodes that have every word in their name, id, description, tags or governance settings."""
    order = tuple(kind for kind in _ORDER if kind in (kinds or _BY_DEFAULT))
    pager = Pager(view, ("search", text, order, only), first, after)
    corrected, found = None, _ranked(view, text, order, pager.offset + first)
    for guess in islice(() if found else _corrections(view, text), _MOST_GUESSES):
        if found := _ranked(view, guess, order, pager.offset + first):
            corrected = guess
            break
    if only == Filter():
        page = pager.cut(found)
    else:
        listing = ("search", text, order, only)
        page = pager.cut(view.per_commit(listing, lambda: only.apply(view, list(found))))
    nodes = list(view.nodes(page.items).values())
    return Hits(nodes, page.total, page.has_next, page.end_cursor, corrected)


def _ranked(view: View, text: str, kinds: tuple[NodeKind, ...], wanted: int) -> Listing[str]:
    has_history = bool(view.per_commit("usage", lambda: USAGE.scan(view.reader)))
    query, least = Query(text, kinds), _RANKED_BY_QUERIES * has_history
    common = matches_of_common_word(view, query)
    matches = _matches(view, text, kinds, max(wanted, least)) if common is None else common

    def head(count: int) -> list[str]:
        found: list[str] = matches[: max(count, least)]
        return _by_queries(view, query, found[:least]) + found[least:] if has_history else found

    return Listing(len(matches), head)


def _matches(view: View, text: str, kinds: tuple[NodeKind, ...], wanted: int) -> Listing[str]:
    first = view.reader.search(text, kinds, 0, wanted)

    def head(count: int) -> list[str]:
        return first.ids if count <= wanted else view.reader.search(text, kinds, 0, count).ids

    return Listing(first.total, head)


def _by_queries(view: View, query: Query, found: list[str]) -> list[str]:
    from catalog.questions.usage import history_of

    uses = history_of(view).uses
    queries = Counter({each: uses[each].queries for each in found if each in uses})
    nodes = view.nodes(found) if queries else {}
    return sorted(nodes, key=lambda each: (query.fit(nodes[each]), -queries[each])) or found


def _corrections(view: View, text: str) -> Iterator[str]:
    """The text with each word that nothing has replaced by one a slip away, the commonest first."""
    text = plain(text)
    words = {each for each in WORD.findall(text) if len(each) >= _SHORTEST_CORRECTED}
    unknown = sorted(words - WORDS.get(view.reader, words).keys())
    if len(unknown) > 2 * _MOST_SLIPS:
        return
    # Such a word may yet be a part of one, or be in an address or a setting.
    slips = [each for each in unknown if not view.reader.search(each, _ORDER, 0, 0).total]
    if not 0 < len(slips) <= _MOST_SLIPS:
        return
    counts = (WORDS.get(view.reader, _one_slip_from(each)) for each in slips)
    meant = [sorted(found, key=lambda each: (-found[each], each)) for found in counts]
    for choice in product(*meant):
        right = dict(zip(slips, choice, strict=True))
        yield WORD.sub(lambda word: right.get(word[0], word[0]), text)  # noqa: B023


def _one_slip_from(word: str) -> set[str]:
    """With one letter left out, put in or replaced, or two swapped."""
    letters = {"", *ascii_lowercase, *word}
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    swapped = {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    return swapped | {
        head + letter + rest
        for head, tail in cuts
        for rest in (tail, tail[1:])
        for letter in letters
    }
