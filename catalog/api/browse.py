"""The catalog's own state: sources and runs."""

from strawberry import ID
from strawberry.scalars import JSON

from catalog.api.context import Info
from catalog.api.enums import SourceKind
from catalog.api.fields import Connection, PageInfo, resolved
from catalog.api.graph import Node
from catalog.api.records import Record, at
from catalog.api.roots import ROOTS, Root
from catalog.model import records, runs
from catalog.operations import browse
from catalog.store.cut import cut_of


class SourceHealth(Record, omit=["overdue_after_seconds"]):
    record: records.SourceState
    kind: SourceKind = at(lambda it: SourceKind(it.kind), "What it reads.")
    kind_name: str = at("kind", "What it reads, by the name that lineage.yaml has.")
    health: records.Health = at("health", "Whether it is failing or overdue.")


class RunRecord(Record, omit=["dataset"]):
    """One finished run of one table. A count that is unknown is null."""

    record: runs.Run
    id: ID
    inputs: JSON
    # GraphQL's Int has only 32 bits.
    rows_read: float | None
    rows_written: float | None
    rows_quarantined: float | None
    rows_filtered: float | None
    rows_deduplicated: float | None
    rows_in_table: float | None


class RunPage(Record):
    """One page of a table's runs."""

    record: tuple[list[runs.Run], str | None]
    nodes: list[RunRecord] = at(lambda page: page[0], "The latest first.")
    page_info: PageInfo = at(
        lambda page: PageInfo(has_next_page=page[1] is not None, end_cursor=page[1]),
        "Whether there are older runs.",
    )

    @resolved("Of the runs before this time, `lineage prune` has left only those still needed.")
    def pruned_before(self, info: Info) -> str | None:
        return cut_of(info.context.view.reader).before or None


ROOTS[browse.search] = Root(returns=Connection[Node], defaults={"first": 20})
ROOTS[browse.sources] = Root(returns=list[SourceHealth])
ROOTS[browse.runs] = Root(returns=RunPage)
