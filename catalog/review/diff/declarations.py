"""Changes that show best in the graph: inputs, consumers, the order of runs, and owners."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.review.diff.changes import Change, ChangeCode
from catalog.review.diff.contracts import Contracts
from catalog.review.diff.pair import differences
from catalog.store.protocol import Write

_VERBS = {
    EdgeKind.FEEDS: "feeds",
    EdgeKind.PRECEDES: "runs before",
    EdgeKind.SERVES: "serves",
    EdgeKind.PART_OF: "is part of",
    EdgeKind.OWNED_BY: "is owned by",
}
_WITHOUT_A_CONTRACT = (NodeKind.CONSUMER, NodeKind.SOURCE, NodeKind.SYSTEM, NodeKind.DOMAIN)
_REPORTED_ELSEWHERE = {"file", "line", "compliance", "retention"}  # the last two, for each table
_ADDRESS = ("path", "catalog_path")
_INPUT_FIELD = re.compile(r"(?:source|links\[(\d+)\])(?:\.(?!query|filter).*)?")
_SOURCE, _LINK = "source", "links["
_READS = (EdgeKind.FEEDS, EdgeKind.ANALYZED_IN)

_Declared = dict[tuple[Link, str], Evidence]
"""By the edge, and the key under which it is written."""


class Declarations:
    """What one source says differently after a write, leaving out the tables that came or went."""

    def __init__(
        self,
        before: View,
        after: View,
        write: Write,
        source: str,
        skipped: Collection[str],
        edited: tuple[Contracts, Contracts],
    ) -> None:
        self._edited = edited
        self._before, self._after, self._write = before, after, write
        self._source = source
        self._skipped = skipped
        self._skipped_names = set(map(ids.default_name, skipped))

    def changes(self) -> Iterator[Change]:
        old, new = self._declared(self._before), self._declared(self._after)
        gone = {key: at for key, at in old.items() if key not in new}
        came = {key: at for key, at in new.items() if key not in old}
        for (link, field), at in gone.items():
            is_input = field == _SOURCE or field.startswith(_LINK)
            if is_input or self._stands_for_source(link, field) or _repointed(link, field, came):
                yield from self._input_change(link, field, at, came)
            else:
                yield self._change(link, at, added=False)
        for (link, _), at in came.items():
            yield self._change(link, at, added=True)
        yield from self._redirected()
        yield from self._node_changes()

    def _declared(self, view: View) -> _Declared:
        written = self._write.added_edges + self._write.changed_edges
        # Two links can swap their names and leave the edges as they were.
        inputs = view.reader.edges(self._edited[1].keys(), [EdgeKind.FEEDS], Direction.UPSTREAM)
        links = [
            link
            for link in sorted({*self._write.removed_edges, *(e.link for e in (*written, *inputs))})
            if link.kind in _VERBS and link.start not in self._skipped
            if link.end not in self._skipped
        ]
        edges = view.reader.edges_at(links)
        return {
            (link, self._key(view, link, at)): at
            for link in links
            for at in (edges[link].evidence if link in edges else ())
            if at.source == self._source and not self._is_incidental(view, edges[link], at)
        }

    def _stands_for_source(self, link: Link, field: str) -> bool:
        """A contract with no `source` is made from the tables that it lists as upstream."""
        sides = [side.get(link.end) for side in self._edited]
        sourceless = all(each and each.contract.source is None for each in sides)
        return sourceless and field in ("upstream[", "upstream_contracts[")

    def _is_incidental(self, view: View, edge: Edge, at: Evidence) -> bool:
        """Follows from a change that is reported by itself."""
        other = self._after if view is self._before else self._before
        about_itself = edge.kind in (EdgeKind.OWNED_BY, EdgeKind.PART_OF)
        # A reference to a table that came or went is a placeholder on the other side.
        start = view.node(edge.start)
        stands_in = start.placeholder and ids.fold(start.name) in self._skipped_names
        return _in_code(at) or stands_in or (about_itself and not other.nodes([edge.start]))

    def _input_change(
        self, link: Link, field: str, at: Evidence, came: _Declared
    ) -> Iterator[Change]:
        """Takes from `came` the input that replaces this one, if any does."""
        table, was = self._name(self._before, link.end), self._name(self._before, link.start)
        successors = (key for key in came if (key[0].end, key[1]) == (link.end, field))
        if successor := next(successors, None):
            at, now = came.pop(successor), self._name(self._after, successor[0].start)
            if self._same_files(link.start, successor[0].start):
                return
            was, now = (link.start, successor[0].start) if was == now else (was, now)
            message = f"{table}: read {was}, and now reads {now}"
        elif self._after.reader.edges_at([link]):
            renamed = (key for key in came if key[0] == link and key[1].startswith(_LINK))
            if field != _SOURCE and (same := next(renamed, None)):
                del came[same]
            else:
                yield self._change(link, at, added=False)
            return
        else:
            message = f"{table}: no longer reads {was}"
        unasked = link.end not in self._edited[1]
        yield Change(ChangeCode.INPUT_CHANGED, link.end, message, at.file, at.line, unasked=unasked)

    def _same_files(self, was: str, now: str) -> bool:
        """A Source's id holds its system, so it changes with that system's name."""
        old, new = self._before.node(was), self._after.node(now)
        return (
            old.kind is new.kind is NodeKind.SOURCE
            and old.name == new.name
            and all(old.props.get(key) == new.props.get(key) for key in ("type", "path", "details"))
        )

    def _redirected(self) -> Iterator[Change]:
        """Readers that are as they were, but whose name for a table now finds another, or none."""
        now: defaultdict[tuple[str, str | None, str], list[str]] = defaultdict(list)
        for edge in self._write.added_edges + self._write.changed_edges:
            for at in edge.evidence if edge.kind in _READS else ():
                now[edge.end, at.source, at.field].append(edge.start)
        links = [
            link
            for link in sorted(self._write.removed_edges)
            if link.kind in _READS and link.start not in self._skipped
            if link.end not in self._skipped and not self._before.node(link.start).placeholder
        ]
        for link, edge in self._before.reader.edges_at(links).items():
            found = {
                start
                for at in edge.evidence
                if at.source != self._source or _in_code(at)
                for start in now[link.end, at.source, at.field]
                if not self._before.reader.edges_at([Link(start, link.kind, link.end)])
                # Where the SQL was edited too, only a namesake is known to be the same reference.
                if link.end not in self._edited[1]
                or ids.default_name(start) == ids.default_name(link.start)
            }
            if others := list(self._after.nodes(sorted(found)).values()):
                finds = ids.key_of(others[0].id) if not others[0].placeholder else "no one table"
                reader, was = self._name(self._after, link.end), ids.key_of(link.start)
                message = f"{reader}: the name by which it read {was} now finds {finds}"
                cause = (self._edited[1].get(each) for each in (link.start, others[0].id))
                loaded = next(filter(None, cause), None)
                file, line = (loaded.file, loaded.line_of("info")) if loaded else (None, None)
                yield Change(ChangeCode.INPUT_CHANGED, link.end, message, file, line, unasked=True)

    def _key(self, view: View, link: Link, at: Evidence) -> str:
        """Moving an entry within its list changes nothing, but a link is known by its name."""
        loaded = self._edited[view is self._after].get(link.end)
        written = _INPUT_FIELD.fullmatch(at.field)
        if loaded and written and written[1] and at.file == loaded.file:
            return _LINK + ids.fold(loaded.contract.links[int(written[1])].name)
        head, bracket, _ = at.field.partition(".")[0].partition("[")
        return at.role or head + bracket

    def _change(self, link: Link, at: Evidence, *, added: bool) -> Change:
        view = self._after if added else self._before
        start, end = self._name(view, link.start), self._name(view, link.end)
        message = f"{'now' if added else 'no longer'} declared: {start} {_VERBS[link.kind]} {end}"
        if link.kind is EdgeKind.OWNED_BY:
            code, message = ChangeCode.OWNER_CHANGED, f"{message} ({at.role})"
        else:
            code = ChangeCode.DECLARATION_ADDED if added else ChangeCode.DECLARATION_REMOVED
        about = link.start if link.kind in (EdgeKind.OWNED_BY, EdgeKind.PART_OF) else link.end
        return Change(code, about, message, at.file, at.line)

    def _node_changes(self) -> Iterator[Change]:
        nodes = [each for each in self._write.changed_nodes if each.kind in _WITHOUT_A_CONTRACT]
        olds = self._before.nodes(each.id for each in nodes)
        for node in sorted(nodes, key=lambda node: node.id):
            paths = [path for path, _, _ in differences(olds[node.id].props, node.props)]
            keys = {path[-1] if path[0] == "details" else path[0] for path in paths}
            if reported := sorted(keys - _REPORTED_ELSEWHERE):
                matters = node.kind is NodeKind.SOURCE and not keys.isdisjoint(_ADDRESS)
                code = ChangeCode.INPUT_CHANGED if matters else ChangeCode.DESCRIPTION_CHANGED
                message = f"the {node.kind.lower()} {node.name}: {', '.join(reported)} changed"
                yield Change(code, node.id, message, *self._place(node))

    def _place(self, node: Node) -> tuple[str | None, int | None]:
        own = (claim.props for claim in node.claims if claim.source == self._source)
        return next(((p["file"], p.get("line")) for p in own if "file" in p), (None, None))

    @staticmethod
    def _name(view: View, node_id: str) -> str:
        node = view.nodes([node_id]).get(node_id)
        return node.name if node else node_id


def _repointed(link: Link, field: str, came: _Declared) -> bool:
    """An external source that was a table of the catalog, or now is, and is another now."""
    if field != "external_sources[" or link.kind is not EdgeKind.FEEDS:
        return False
    now = [each.start for each, key in came if (each.end, key) == (link.end, field)]
    return bool(now) and NodeKind.DATASET in map(ids.kind_of, (link.start, now[0]))


def _in_code(at: Evidence) -> bool:
    """A `source` or a link is declared, even where the table that it means is inferred."""
    return at.inferred and not _INPUT_FIELD.fullmatch(at.field)
