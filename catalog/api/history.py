"""What changed, and the catalog as it was."""

from collections.abc import Sequence
from typing import Annotated

import strawberry
from strawberry.scalars import JSON

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import (
    After,
    ColumnName,
    Connection,
    First,
    Ref,
    connection,
    copied,
    described,
    resolved,
)
from catalog.api.graph import Node
from catalog.api.lineage import DataOnly, Gap, Lineage
from catalog.graph.paging import Pager
from catalog.graph.view import View
from catalog.model import records
from catalog.model.errors import BadInput
from catalog.model.kinds import Direction, EdgeKind
from catalog.questions.history import differences, entries, log, past, revisions
from catalog.questions.impact import Reach

strawberry.enum(entries.Action, name="LogAction", description="What happened.")

WHEN = "Such as `2026-03-31`, `2026-03-31T14:00+02:00`, `tuesday`, `3d` or `r12`; UTC by default."


@strawberry.type(description="How many were added, changed and removed.")
class ChangeCounts:
    record: strawberry.Private[records.Counts]
    added: int = copied("New ones.", "added")
    changed: int = copied("Those that differ in more than a line number.", "changed")
    removed: int = copied("Those that went.", "removed")


@strawberry.type(description="One sync that changed something.")
class Revision:
    record: strawberry.Private[records.Revision]
    number: int = copied("Counts from 1.", "number")
    at: str = copied("When it was synced, in ISO 8601 and UTC.", "at")
    source: str = copied("The name of the source.", "source")
    git_commit: str | None = copied("The commit that was synced.", "git_commit")

    @resolved("What it did to nodes.")
    def node_changes(self) -> ChangeCounts:
        return ChangeCounts(record=self.record.nodes)

    @resolved("What it did to edges.")
    def edge_changes(self) -> ChangeCounts:
        return ChangeCounts(record=self.record.edges)


@strawberry.type(description="One value, before and after.")
class FieldChange:
    record: strawberry.Private[differences.FieldChange]
    field: str = copied("Such as `type` or `slo.freshness.max_delay_minutes`.", "field")
    before: JSON | None = copied("Null if it was not set.", "before")
    after: JSON | None = copied("Null if it is no longer set.", "after")


@strawberry.type(description="Which edge an entry is about. Its ends may no longer exist.")
class LoggedEdge:
    from_id: strawberry.ID = described("Where it starts.")
    kind: EdgeKind = described("What it says.")
    to_id: strawberry.ID = described("Where it ends.")


@strawberry.type(description="One thing that a sync or a person did.")
class LogEntry:
    record: strawberry.Private[entries.Entry]
    batch: strawberry.Private[NodeBatch]
    at: str = copied("When, in ISO 8601 and UTC.", "at")
    action: entries.Action = copied("What happened.", "action")
    message: str = copied("The same in plain words.", "message")
    node_id: strawberry.ID | None = copied("To which node.", "node")
    by: str | None = copied("Who set or cleared the mark.", "by")
    shapes_the_data: bool = copied("It can alter the rows or values of a run.", "shapes_the_data")
    no_longer_upstream: bool = copied("Its node is not upstream any more.", "no_longer_upstream")

    @resolved("That node as it is now; null if it is gone.")
    def node(self) -> Node | None:
        return self.batch.if_present(self.record.node)

    @resolved("Each value that changed.")
    def fields(self) -> list[FieldChange]:
        return [FieldChange(record=each) for each in self.record.fields]

    @resolved("The edge that came, went or changed, if it was one.")
    def edge(self) -> LoggedEdge | None:
        if (link := self.record.link) is None:
            return None
        start, end = strawberry.ID(link.start), strawberry.ID(link.end)
        return LoggedEdge(from_id=start, kind=link.kind, to_id=end)

    @resolved("The sync that did it; null for a mark or its resolution.")
    def revision(self) -> Revision | None:
        return Revision(record=self.record.revision) if self.record.revision else None


@strawberry.type(description="The answer to `log`.")
class Log:
    view: strawberry.Private[View]
    record: strawberry.Private[log.Log]
    since: str | None = copied("The period's first moment, as it was understood.", "since")
    until: str | None = copied("Its last moment.", "until")
    revision: int = copied("The revision that this answer comes from.", "revision")

    @resolved("The latest first.")
    def entries(self, first: First = 50, after: After = None) -> Connection[LogEntry]:
        def convert(page: Sequence[entries.Entry]) -> list[LogEntry]:
            batch = NodeBatch(self.view, (each.node for each in page if each.node))
            return [LogEntry(record=each, batch=batch) for each in page]

        found, start = self.record.entries, self.record.start
        # A new mark lengthens the list without a revision, so its head is part of its name.
        listing = ("log", start and start.id, self.record.upstream, found[:1])
        return connection(Pager(self.view, listing, first, after).cut(found), convert)

    @resolved("What this answer cannot know.")
    def gaps(self) -> list[Gap]:
        return [Gap(record=gap) for gap in self.record.gaps]


@strawberry.type(description="The catalog as it was. All that is reached from here is of then.")
class Past:
    view: strawberry.Private[View]
    at: str = described("The moment, as it was understood, in ISO 8601 and UTC.")
    revision: int = described("The revision that was current then.")

    @resolved("One node, with its owners of then. It need not exist any more.")
    def node(self, ref: Ref, column: ColumnName = None) -> Node:
        return NodeBatch(self.view, [past.find_then(self.view, ref, column).id]).all()[0]

    @resolved("All that a node or column affected.")
    def impact(self, ref: Ref, column: ColumnName = None, data_only: DataOnly = False) -> Lineage:
        return self._lineage(Direction.DOWNSTREAM, ref, column, data_only)

    @resolved("All that a node or column came from.")
    def origins(self, ref: Ref, column: ColumnName = None, data_only: DataOnly = False) -> Lineage:
        return self._lineage(Direction.UPSTREAM, ref, column, data_only)

    def _lineage(self, to: Direction, ref: str, column: str | None, data_only: bool) -> Lineage:
        start = past.find_then(self.view, ref, column)
        return Lineage(reach=Reach(self.view, start, to, data_only=data_only))


@strawberry.type
class HistoryQuery:
    @resolved("What was added, changed, removed, marked and resolved.")
    def log(
        self,
        info: Info,
        ref: Annotated[
            str | None, strawberry.argument(description="A node, even a removed one; else all.")
        ] = None,
        column: ColumnName = None,
        upstream: Annotated[
            bool, strawberry.argument(description="Also all that was upstream in the period.")
        ] = False,
        since: Annotated[str | None, strawberry.argument(description=WHEN)] = None,
        until: Annotated[str | None, strawberry.argument(description=WHEN)] = None,
    ) -> Log:
        view = info.context.view
        if column and not ref:
            raise BadInput("`column` needs the `ref` of its table")
        start = past.find_ever(view, ref, column) if ref else None
        found = log.log_of(view, start, upstream=upstream, since=since, until=until)
        return Log(view=view, record=found)

    @resolved("The syncs that changed something, the latest first.")
    def revisions(self, info: Info, first: First = 50, after: After = None) -> Connection[Revision]:
        page = revisions.revisions(info.context.view, first, after)
        return connection(page, lambda found: [Revision(record=each) for each in found])

    @resolved("The catalog at a past moment. Fails with BEFORE_HISTORY before the first sync.")
    def as_of(self, info: Info, at: Annotated[str, strawberry.argument(description=WHEN)]) -> Past:
        view, point = past.as_of(info.context.view, at)
        return Past(view=view, at=point.moment, revision=point.revision)
