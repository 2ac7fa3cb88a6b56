"""The runs that made no revision, in the log and in the catalog as it was."""

from collections.abc import Iterator, Mapping

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Link, Node
from catalog.model.kinds import EdgeKind
from catalog.model.records import Changes, Rerun
from catalog.questions.history.entries import Action, Entry
from catalog.questions.history.revisions import Point
from catalog.questions.history.scope import Scope
from catalog.store.collections import RERUNS, key
from catalog.store.protocol import Reader
from catalog.sync.reruns import changes_of_rerun


def rerun_entries(
    view: View, opening: Point, closing: Point | None, scope: Scope | None
) -> Iterator[Entry]:
    """The latest first."""
    found = [
        (each.at, Link(each.run, EdgeKind.WROTE, table))
        for each in _between(view.reader, opening, closing)
        for table in each.tables
        if not scope or scope.has(table)
    ]
    tables = view.nodes(link.end for _, link in found)
    for at, link in reversed(found):
        name = tables[link.end].name if link.end in tables else ids.default_name(link.end)
        yield Entry(at, Action.RAN, link.end, f"A run of {name} succeeded", link=link)


def with_reruns(reader: Reader, later: Mapping[int, Changes], point: Point) -> Iterator[Changes]:
    """All that happened after a point, the latest first, as `later` has its revisions."""
    reruns = _between(reader, point, None)
    tables = {table for each in reruns for table in each.tables}
    nodes, revisions = reader.nodes(tables), sorted(later)
    while revisions or reruns:
        if reruns and (not revisions or reruns[-1].revision >= revisions[-1]):
            changes = changes_of_rerun(reruns.pop(), nodes)
        else:
            changes = later[revisions.pop()]
        nodes |= {
            e.id: Node.merged(e.id, e.before) for e in changes.nodes if e.before and e.id in tables
        }
        yield changes


def _between(reader: Reader, opening: Point, closing: Point | None) -> list[Rerun]:
    until = key(*closing, "~") if closing else None
    records = RERUNS.scan(reader, after=key(*opening, "~"), until=until)
    if until:  # The next record may begin before it.
        records |= RERUNS.scan(reader, after=until, limit=1)
    later = (e for reruns in records.values() for e in reruns if (e.revision, e.at) > opening)
    return [each for each in later if not closing or (each.revision, each.at) <= closing]
