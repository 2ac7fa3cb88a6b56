"""What changed, and the catalog as it was."""

from typing import Annotated

import strawberry
from strawberry import ID

from catalog.api.context import Info
from catalog.api.fields import Connection, described, resolved
from catalog.api.graph import Node
from catalog.api.lineage import Lineage
from catalog.api.records import Record, at
from catalog.graph.view import View
from catalog.model import graph, records
from catalog.model.kinds import EdgeKind
from catalog.operations import arguments, lineage
from catalog.questions.history import entries, log, past
from catalog.store.cut import cut_of

_Ref = Annotated[str, strawberry.argument(description="What it was called then.")]
_Column = Annotated[str | None, strawberry.argument(description="One column of that table.")]
_DataOnly = Annotated[bool, strawberry.argument(description="Leave out what is only scheduled.")]
_When = Annotated[str, strawberry.argument(description=arguments.WHEN)]


class ChangeCounts(Record):
    """How many were added, changed and removed."""

    record: records.Counts


class Revision(Record):
    record: records.Revision
    node_changes: ChangeCounts = at("nodes")
    edge_changes: ChangeCounts = at("edges")


class LoggedEdge(Record):
    """Which edge an entry is about. Its ends may no longer exist."""

    record: graph.Link
    from_id: ID = at("start", "Where it starts.")
    kind: EdgeKind = at("kind", "What it says.")
    to_id: ID = at("end", "Where it ends.")


class LogEntry(Record):
    """One thing that a sync or a person did."""

    record: entries.Entry
    node_id: ID | None = at("node")
    node: Node | None = at("node", "That node as it is now; null if it is gone.")
    edge: LoggedEdge | None = at("link")


class Log(Record, omit=["start", "upstream"]):
    """The answer to `log`."""

    record: log.Log
    entries: Connection[LogEntry]


@strawberry.type(description="The catalog as it was. All that is reached from here is of then.")
class Past:
    view: strawberry.Private[View]
    at: str = described("The moment, as it was understood, in ISO 8601 and UTC.")
    revision: int = described("The revision that was current then.")

    @resolved("One node, with its owners of then. It need not exist any more.")
    def node(self, ref: _Ref, column: _Column = None) -> Node:
        found = past.find_then(self.view, ref, column)
        return Node.wrapper(self.view, [found])(found)

    @resolved("All that a node or column affected.")
    def impact(self, ref: _Ref, column: _Column = None, data_only: _DataOnly = False) -> Lineage:
        asked = {"ref": past.find_then(self.view, ref, column).id, "data_only": data_only}
        return Lineage.of(self.view, lineage.impact.ask(self.view, asked))

    @resolved("All that a node or column came from.")
    def origins(self, ref: _Ref, column: _Column = None, data_only: _DataOnly = False) -> Lineage:
        asked = {"ref": past.find_then(self.view, ref, column).id, "data_only": data_only}
        return Lineage.of(self.view, lineage.origins.ask(self.view, asked))


@strawberry.type
class HistoryQuery:
    @resolved("The number of syncs that have changed the catalog.")
    def revision(self, info: Info) -> int:
        return info.context.view.revision

    @resolved("Differs after any write, also one that makes no revision, such as a mark.")
    def commit(self, info: Info) -> ID:
        state = info.context.view.reader.state
        return ID(f"{state.catalog}:{state.commit}")

    @resolved("Revisions and runs before this time have been pruned. Null if none ever were.")
    def pruned_before(self, info: Info) -> str | None:
        return cut_of(info.context.view.reader).before or None

    @resolved("The catalog at a past moment. Fails with BEFORE_HISTORY before its history starts.")
    def as_of(self, info: Info, at: _When) -> Past:
        view, point = past.as_of(info.context.view, at)
        return Past(view=view, at=point.moment, revision=point.revision)
