"""Finding nodes, and the catalog's own state: findings, sources and runs."""

from collections.abc import Sequence
from typing import Annotated

import strawberry
from msgspec import to_builtins
from strawberry.scalars import JSON

from catalog.api.context import Info, NodeBatch
from catalog.api.enums import SourceKind
from catalog.api.fields import (
    After,
    ColumnName,
    Connection,
    First,
    PageInfo,
    Ref,
    connection,
    copied,
    described,
    resolved,
)
from catalog.api.graph import Edge, Finding, Node
from catalog.graph.paging import Pager
from catalog.graph.refs import find
from catalog.model import findings, graph, records, runs
from catalog.model.kinds import NodeKind
from catalog.questions import listings


@strawberry.type(description="A source of claims, and how its syncs have gone.")
class SourceHealth:
    record: strawberry.Private[records.SourceState]
    name: str = copied("Its stable name.", "name")
    kind_name: str = copied("What it reads, by the name that lineage.yaml has.", "kind")
    health: records.Health = copied("Whether it is failing or overdue.", "health")
    last_attempt: str = copied("When a sync was last tried, in ISO 8601 and UTC.", "last_attempt")
    last_success: str | None = copied("When one last succeeded.", "last_success")
    error: str | None = copied("Why the last attempt failed.", "error")
    location: str | None = copied("Where it was read from, without credentials.", "location")
    environment: str | None = copied("The mesh's environment.", "environment")
    git_commit: str | None = copied("The commit that was synced.", "git_commit")
    node_count: int = copied("How many nodes it declares.", "node_count")

    @strawberry.field(description="What it reads.")
    def kind(self) -> SourceKind:
        return SourceKind(self.record.kind)


@strawberry.type(description="One finished run of one table. A count that is unknown is null.")
class RunRecord:
    record: strawberry.Private[runs.Run]
    id: strawberry.ID = copied("The id stamped on its rows.", "id")
    outcome: runs.Outcome = copied("How it ended.", "outcome")
    started_at: str = copied("In ISO 8601 and UTC.", "started_at")
    finished_at: str = copied("In ISO 8601 and UTC.", "finished_at")
    by: str | None = copied("Who ran it.", "by")
    job: str | None = copied("The job that it is a run of.", "job")
    pipeline_run_id: str | None = copied("Shared by the runs of one pipeline.", "pipeline_run_id")
    rows_read: float | None = copied("Rows in.", "rows_read")
    rows_written: float | None = copied("Rows written.", "rows_written")
    rows_quarantined: float | None = copied("Rows that failed a rule.", "rows_quarantined")
    rows_filtered: float | None = copied("Rows that a filter removed.", "rows_filtered")
    rows_deduplicated: float | None = copied("Rows removed as duplicates.", "rows_deduplicated")
    rows_in_table: float | None = copied("Rows in the table afterwards.", "rows_in_table")
    rows_removed_by: JSON = copied("The rows that each rule or filter removed.", "rows_removed_by")
    error: str | None = copied("Why it failed.", "error")
    details: JSON = copied("Whatever else it recorded, such as schema changes.", "details")

    @resolved("What it read: each `node`, with its `name` and `version`.")
    def inputs(self) -> JSON:
        return JSON(to_builtins(self.record.inputs))


@strawberry.type(description="One page of a table's runs.")
class RunPage:
    nodes: list[RunRecord] = described("The latest first.")
    page_info: PageInfo = described("Whether there are older runs.")


@strawberry.type
class BrowseQuery:
    @resolved("The number of syncs that have changed the catalog.")
    def revision(self, info: Info) -> int:
        return info.context.view.revision

    @resolved("One node. Fails with NOT_FOUND or AMBIGUOUS, and candidates.")
    def node(self, info: Info, ref: Ref, column: ColumnName = None) -> Node:
        view = info.context.view
        return NodeBatch(view, [find(view, ref, column).id]).all()[0]

    @resolved("Every edge that starts or ends at a node.")
    def edges(
        self, info: Info, ref: Ref, first: First = 50, after: After = None
    ) -> Connection[Edge]:
        view = info.context.view
        node_id = find(view, ref).id

        def convert(page: Sequence[graph.Edge]) -> list[Edge]:
            return Edge.all(page, NodeBatch(view, Edge.mentions(page)))

        pager = Pager(view, ("edges", node_id), first, after)
        return connection(pager.cut(listings.edges_around(view, node_id)), convert)

    @resolved("Nodes by name, description, tag, classification or compliance.")
    def search(
        self,
        info: Info,
        text: Annotated[str, strawberry.argument(description="Words that must all occur.")],
        kinds: Annotated[
            list[NodeKind] | None, strawberry.argument(description="Only these.")
        ] = None,
        first: First = 20,
        after: After = None,
    ) -> Connection[Node]:
        view = info.context.view
        page = listings.search(view, text, kinds or (), first, after)
        return connection(page, lambda found: NodeBatch(view, (node.id for node in found)).all())

    @resolved("What syncs found wrong or doubtful, the worst first.")
    def findings(
        self,
        info: Info,
        codes: Annotated[list[str] | None, strawberry.argument(description="Only these.")] = None,
        severities: Annotated[
            list[findings.Severity] | None, strawberry.argument(description="Only these.")
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Finding]:
        view = info.context.view

        def convert(page: Sequence[findings.Finding]) -> list[Finding]:
            batch = NodeBatch(view, Finding.mentions(page))
            return [Finding(record=each, batch=batch) for each in page]

        found = listings.findings(view, codes or (), severities or ())
        return connection(Pager(view, (codes, severities), first, after).cut(found), convert)

    @resolved("Every source, with its health.")
    def sources(self, info: Info) -> list[SourceHealth]:
        return [SourceHealth(record=each) for each in listings.sources(info.context.view)]

    @resolved("A table's runs, the latest first.")
    def runs(self, info: Info, ref: Ref, first: First = 20, after: After = None) -> RunPage:
        view = info.context.view
        found, cursor = listings.runs(view, find(view, ref).id, first, after)
        return RunPage(
            nodes=[RunRecord(record=each) for each in found],
            page_info=PageInfo(has_next_page=cursor is not None, end_cursor=cursor),
        )
