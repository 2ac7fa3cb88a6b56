"""The runs that made no revision, in the log and in the catalog as it was."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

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


class _Stored(NamedTuple):
    revision: int  # the one that it followed
    at: str
    run: str
    rerun: Rerun


def rerun_entries(
    view: View, opening: Point, closing: Point | None, scope: Scope | None
) -> Iterator[Entry]:
    """The latest first."""
    found = [
        (each.at, Link(each.run, EdgeKind.WROTE, table))
        for each in _between(view.reader, opening, closing)
        for table in each.rerun.tables
        if not scope or scope.has(table)
    ]
    tables = view.nodes(link.end for _, link in found)
    for at, link in reversed(found):
        name = tables[link.end].name if link.end in tables else ids.default_name(link.end)
        yield Entry(at, Action.RAN, link.end, f"A run of {name} succeeded", link=link)


def with_reruns(reader: Reader, later: Mapping[int, Changes], point: Point) -> Iterator[Changes]:
    """All that happened after a point, the latest first, as `later` has its revisions."""
    reruns = _between(reader, point, None)
    tables = {table for each in reruns for table in each.rerun.tables}
    nodes, revisions = reader.nodes(tables), sorted(later)
    while revisions or reruns:
        if reruns and (not revisions or reruns[-1].revision >= revisions[-1]):
            *_, run, rerun = reruns.pop()
            changes = changes_of_rerun(run, rerun, nodes)
        else:
            changes = later[revisions.pop()]
        nodes |= {
            e.id: Node.merged(e.id, e.before) for e in changes.nodes if e.before and e.id in tables
        }
        yield changes


def _between(reader: Reader, opening: Point, closing: Point | None) -> list[_Stored]:
    until = key(*closing, "~") if closing else None
    found = []
    for own_key, rerun in RERUNS.scan(reader, after=key(*opening, "~"), until=until).items():
        revision, at, run = own_key.split("\t")
        found.append(_Stored(int(revision), at, run, rerun))
    return found
