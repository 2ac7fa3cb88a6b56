"""What is stale, and the mutations that set and clear marks."""

from collections.abc import Sequence
from typing import Annotated

import strawberry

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
from catalog.api.graph import Mark, Node
from catalog.api.lineage import Lineage
from catalog.graph.paging import Pager
from catalog.graph.refs import find
from catalog.model import records
from catalog.model.kinds import Direction
from catalog.questions.freshness.marks import open_marks
from catalog.questions.freshness.outdated import all_outdated
from catalog.questions.impact import Reach

Author = Annotated[
    str | None,
    strawberry.argument(description="Who says so. A server with tokens takes it from the token."),
]


@strawberry.type(description="A mark being set or cleared, or a change being accepted.")
class MarkEvent:
    record: strawberry.Private[records.MarkEvent]
    action: records.MarkAction = copied("What was done.", "action")
    node_id: strawberry.ID = copied("To which node.", "node")
    by: str = copied("By whom.", "by")
    at: str = copied("When, in ISO 8601 and UTC.", "at")
    reason: str | None = copied("Why.", "reason")
    mark_id: strawberry.ID | None = copied("The mark that was set or cleared.", "mark")
    table_id: strawberry.ID | None = copied("The table whose change was accepted.", "table")
    version: str | None = copied("The version that was accepted.", "version")


@strawberry.type(description="A new mark, and all that it flags.")
class Marked:
    mark: Mark = described("The mark.")
    flagged: Lineage = described("Everything downstream of the marked node.")


@strawberry.type(description="What resolving a node did.")
class Resolved:
    events: list[MarkEvent] = described("Each mark that was cleared, or change that was accepted.")
    node: Node | None = described("The node as it is now; null if no source declares it.")


@strawberry.type
class StalenessQuery:
    @resolved("Every open stale mark.")
    def marks(self, info: Info, first: First = 50, after: After = None) -> Connection[Mark]:
        view = info.context.view
        marks = [mark for each in open_marks(view).values() for mark in each]

        def convert(page: Sequence[records.Mark]) -> list[Mark]:
            return Mark.all(page, NodeBatch(view, Mark.mentions(page)))

        # Marks change without a revision, so the list's name must change with them.
        return connection(Pager(view, marks, first, after).cut(marks), convert)

    @resolved("Every node built from content that has since changed.")
    def outdated(self, info: Info, first: First = 50, after: After = None) -> Connection[Node]:
        view = info.context.view
        node_ids = list(all_outdated(view))
        page = Pager(view, node_ids, first, after).cut(node_ids)
        return connection(page, lambda found: NodeBatch(view, found).all())


@strawberry.type(description="Changes that people make. Syncs never undo them.")
class Mutation:
    @resolved("Mark a node stale, which flags everything downstream.")
    def mark_stale(
        self,
        info: Info,
        ref: Ref,
        reason: Annotated[str, strawberry.argument(description="Why it cannot be trusted.")],
        column: ColumnName = None,
        by: Author = None,
    ) -> Marked | None:
        view, author = info.context.view, info.context.author or by
        mark = info.context.write(
            info.path.key, lambda catalog: catalog.mark_stale(ref, reason, by=author, column=column)
        )
        return Marked(
            mark=Mark(record=mark, batch=NodeBatch(view, [mark.node])),
            flagged=Lineage(reach=Reach(view, find(view, mark.node), Direction.DOWNSTREAM)),
        )

    @resolved("Clear a node's marks. If it has none, accept the changes that outdate it.")
    def resolve_stale(
        self,
        info: Info,
        ref: Ref,
        reason: Annotated[str | None, strawberry.argument(description="What was done.")] = None,
        column: ColumnName = None,
        mark_id: Annotated[
            strawberry.ID | None, strawberry.argument(description="Clear only this mark.")
        ] = None,
        by: Author = None,
    ) -> Resolved | None:
        author = info.context.author or by
        events = info.context.write(
            info.path.key,
            lambda catalog: catalog.resolve(
                ref, by=author, reason=reason, column=column, mark=mark_id
            ),
        )
        node_id = events[0].node
        return Resolved(
            events=[MarkEvent(record=event) for event in events],
            node=NodeBatch(info.context.view, [node_id]).if_present(node_id),
        )
