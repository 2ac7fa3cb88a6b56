"""What is stale, and the mutations that set and clear marks."""

from strawberry import ID

from catalog.api.fields import Connection
from catalog.api.graph import Mark, Node
from catalog.api.lineage import Lineage
from catalog.api.records import Record, asked, at
from catalog.api.roots import ROOTS, Root
from catalog.model import records
from catalog.operations import staleness
from catalog.operations.lineage import impact


class MarkEvent(Record):
    """A mark being set or cleared, or a change being accepted."""

    record: records.MarkEvent
    node_id: ID = at("node")
    mark_id: ID | None = at("mark")
    table_id: ID | None = at("table")


class Marked(Record, omit=records.Mark.__struct_fields__):
    """A new mark, and all that it flags."""

    record: records.Mark
    mark: Mark = at(lambda mark: mark, "The mark.")
    flagged: Lineage = asked(
        lambda view, mark: impact.ask(view, {"ref": mark.node}), "Everything downstream of it."
    )


class Resolved(Record):
    """What resolving a node did."""

    record: list[records.MarkEvent]
    events: list[MarkEvent] = at(list, "Each mark that was cleared, or change that was accepted.")
    node: Node | None = at(lambda events: events[0].node, "As it is now; null if it is gone.")


ROOTS[staleness.outdated] = Root(returns=Connection[Node])
ROOTS[staleness.mark_stale] = Root(returns=Marked)
ROOTS[staleness.resolve] = Root("resolveStale", Resolved, {"mark": "markId"}, retyped={"mark": ID})
