"""Stale marks, which people set, and the flags that they raise downstream."""

from collections import defaultdict
from collections.abc import Collection

from catalog.graph.ambiguity import alternatives
from catalog.graph.refs import by_id
from catalog.graph.reports import through_fields
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model import ids
from catalog.model.kinds import TABLE_FLOW, Direction, NodeKind
from catalog.model.matching import is_physical
from catalog.model.records import Mark
from catalog.questions.impact import Reach
from catalog.store.collections import LEFT_FLAGGED, MARKS


def open_marks(view: View) -> dict[str, list[Mark]]:
    """Every mark, oldest first, under the id that its node has now. The node may be gone."""

    def read() -> dict[str, list[Mark]]:
        marks = sorted(MARKS.scan(view.reader).values(), key=lambda mark: mark.at)
        view.nodes(mark.node for mark in marks)
        by_node = defaultdict(list)
        for mark in marks:
            # A mark on a placeholder follows it to the table that it turns out to be.
            found = by_id(view, mark.node)
            is_meant = len(found) == 1 or (found and is_physical(mark.node))
            for node in _with_alternatives(view, found) if is_meant else [mark.node]:
                by_node[node].append(mark)
        return dict(by_node)

    return view.per_commit("marks", read)


def _with_alternatives(view: View, node_ids: list[str]) -> Collection[str]:
    """A mark on a table whose name fits several shows on them all."""
    others = [
        ids.at_table(each, alternative)
        for each in node_ids
        for alternative in alternatives(view).get(ids.dataset_of(each), ())
    ]
    return dict.fromkeys([*node_ids, *view.nodes(others)])


def marks_on(view: View, node_ids: Collection[str]) -> dict[str, list[Mark]]:
    marks = open_marks(view)
    return {each: marks.get(each, []) for each in node_ids}


def flagged_by(view: View, node_ids: Collection[str]) -> dict[str, list[Mark]]:
    """The marks upstream of each node. A column also has its table's marks and flags."""
    marks = open_marks(view)
    if not marks:
        return {each: [] for each in node_ids}
    causes = flags(view)
    columns = view.nodes(each for each in node_ids if ids.kind_of(each) is NodeKind.COLUMN)

    def marked_above(node_id: str) -> set[str]:
        table = columns[node_id].props.get("dataset", "") if node_id in columns else ""
        return {*causes.get(node_id, ()), *causes.get(table, ()), *({table} & marks.keys())}

    return {
        each: sorted((m for cause in marked_above(each) for m in marks[cause]), key=lambda m: m.at)
        for each in node_ids
    }


def flags(view: View) -> dict[str, list[str]]:
    """Every flagged node, with the marked nodes upstream of it."""
    marks = open_marks(view)
    marked = tuple(sorted(marks))

    def spread() -> dict[str, list[str]]:
        nodes = view.nodes(marked)
        columns = {each for each, node in nodes.items() if node.kind is NodeKind.COLUMN}
        reached = view.reader.walk(nodes.keys() - columns, TABLE_FLOW, Direction.DOWNSTREAM)
        for each, below in reached.items():
            walk = Walk(each, Direction.DOWNSTREAM, TABLE_FLOW, below)
            reached[each] = through_fields(view, walk).depths
        for column in columns:
            reached[column] = Reach(view, nodes[column], Direction.DOWNSTREAM).walk.depths
        for gone, readers in left_flagged(view, marks.keys() - nodes.keys()).items():
            reached[gone] = dict.fromkeys(readers, 1)
            # A column's readers are all listed, and their tables' other readers may not use it.
            if ids.kind_of(gone) is not NodeKind.COLUMN:
                for below in view.reader.walk(readers, TABLE_FLOW, Direction.DOWNSTREAM).values():
                    reached[gone] |= below
        causes = defaultdict(list)
        for cause, below in reached.items():
            for each in below:
                causes[each].append(cause)
        return dict(causes)

    return view.per_revision(("flags", marked), spread)


def left_flagged(view: View, gone: Collection[str]) -> dict[str, set[str]]:
    """What each of these marked nodes flagged when it left the catalog, and is still there."""
    marks = open_marks(view)
    stored = LEFT_FLAGGED.get(view.reader, [mark.id for each in gone for mark in marks[each]])
    return {
        each: set(view.nodes(node for mark in marks[each] for node in stored.get(mark.id, ())))
        for each in gone
    }
