"""The stored revisions, and the one that was current at a moment."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from catalog.graph.paging import Page, Pager
from catalog.graph.view import View
from catalog.model.errors import BadInput, LineageError
from catalog.model.records import Changes, Revision
from catalog.questions.history.moments import Span, When, readable, revision_in, span_of
from catalog.store.collections import CHANGES, REVISIONS, key
from catalog.store.cut import Cut, cut_of
from catalog.store.protocol import Reader

_FIRST_SCAN = 50
_LARGEST_SCAN = 2_000


class BeforeHistory(LineageError):
    """A moment of which the catalog knows nothing."""

    code = "BEFORE_HISTORY"


class Point(NamedTuple):
    """A moment, and the revision that was current then: 0 before the first sync."""

    revision: int
    moment: str


def revisions(view: View, first: int = 50, after: str | None = None) -> Page[Revision]:
    """The latest first, back to where history was pruned."""
    pager = Pager(view, "revisions", first, after)
    newer = key(max(0, view.revision - pager.offset + 1))
    found = REVISIONS.scan(view.reader, after=newer, limit=first, reverse=True)
    pruned = cut_of(view.reader).revision
    kept = [each for each in found.values() if each.number > pruned]
    return pager.page(kept, view.revision - pruned)


def changes_after(reader: Reader, number: int) -> dict[int, Changes]:
    """All that each later revision changed, the latest revision first."""
    parts: dict[int, list[Changes]] = {}
    for own_key, part in CHANGES.scan(reader, after=key(number + 1)).items():
        parts.setdefault(int(own_key.partition("\t")[0]), []).append(part)
    return {revision: _joined(parts[revision]) for revision in reversed(parts)}


def changes_since(reader: Reader, moment: str) -> Iterator[tuple[str, Changes]]:
    """The time and the changes of each revision after a moment, the latest first."""
    for revision in takewhile(lambda each: each.at > moment, _latest_first(reader)):
        yield revision.at, _joined(list(CHANGES.scan(reader, revision.number).values()))


def point_at(reader: Reader, when: When, now: str) -> Point:
    """For a day, its end."""
    if (number := revision_in(when)) is not None:
        return Point(number, _numbered(reader, number).at)
    moment = min(_begun(when, now).last, now)
    return Point(next((r.number for r in _latest_first(reader) if r.at <= moment), 0), moment)


def opening_at(reader: Reader, since: When, now: str) -> Point:
    """A period's first moment, and the last revision that is not in it."""
    if (number := revision_in(since)) is not None:
        return Point(number, _numbered(reader, number).at)
    moment = _begun(since, now).first
    return Point(next((r.number for r in _latest_first(reader) if r.at < moment), 0), moment)


def known_point_at(reader: Reader, when: When, now: str) -> Point:
    point = point_at(reader, when, now)
    check_not_pruned(reader, point)
    if point.revision == 0:
        raise BeforeHistory(f"Nothing is known of {readable(point.moment)}. {beginning(reader)}")
    return point


def check_not_pruned(reader: Reader, point: Point) -> None:
    cut = cut_of(reader)
    if point.moment < cut.before or point.revision < cut.revision:
        raise BeforeHistory(f"Nothing is known of {readable(point.moment)}. {pruning(cut)}")


def pruning(cut: Cut) -> str:
    return f"Revisions and runs before {readable(cut.before)} have been pruned."


def beginning(reader: Reader) -> str:
    first = REVISIONS.one(reader, key(1))
    if first is None:
        return "The catalog has never been synced."
    return f"The catalog's history starts with its first sync, at {readable(first.at)}."


def _numbered(reader: Reader, number: int) -> Revision:
    if 0 < number < (cut := cut_of(reader)).revision:
        raise BeforeHistory(f"Nothing is known of revision {number}. {pruning(cut)}")
    if 0 < number <= reader.state.revision and (found := REVISIONS.one(reader, key(number))):
        return found
    raise BadInput(f"There is no revision {number}. The latest is {reader.state.revision}.")


def _latest_first(reader: Reader) -> Iterator[Revision]:
    after, size = None, _FIRST_SCAN
    while found := REVISIONS.scan(reader, after=after, limit=size, reverse=True):
        yield from found.values()
        after, size = next(reversed(found)), min(4 * size, _LARGEST_SCAN)


def _begun(when: When, now: str) -> Span:
    span = span_of(when, now)
    if span.first > now:
        raise BadInput(f"{readable(span.first)} has not come yet.")
    return span


def _joined(parts: list[Changes]) -> Changes:
    if len(parts) == 1:
        return parts[0]
    return Changes(
        tuple(change for part in parts for change in part.nodes),
        tuple(change for part in parts for change in part.edges),
        tuple(finding for part in parts for finding in part.raised),
        tuple(finding for part in parts for finding in part.cleared),
    )
