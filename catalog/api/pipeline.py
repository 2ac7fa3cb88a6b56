"""The order in which contracts run, from the graph alone: the server never reads a path."""

from collections.abc import Sequence
from typing import Annotated

import strawberry

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import After, Connection, First, connection, copied, described, resolved
from catalog.api.graph import Evidence, Node
from catalog.graph.paging import Pager
from catalog.pipeline import plan
from catalog.pipeline.pictures import Picture

strawberry.enum(plan.Absence, description="Why a plan does not build something that it needs.")

_SELECTORS = "As in dbt: `name`, `+name`, `name+`, `domain:D`, `system:S`, `layer:L` or `tag:T`."


@strawberry.type(description="That one table is built after another, and why.")
class Dependency:
    record: strawberry.Private[plan.Dependency]
    batch: strawberry.Private[NodeBatch]
    reads: bool = copied("The later contract's source or one of its links is the other.", "reads")
    in_depends_on: bool = copied("The system's `depends_on` lists it.", "in_depends_on")
    reason: str = copied("Where it is declared, in words.", "reason")
    through: list[strawberry.ID] = copied("What lies between, outside the plan.", "through")

    @resolved("What comes first.", name="from")
    def parent(self) -> Node:
        return self.batch.one(self.record.parent)

    @resolved("What waits for it.", name="to")
    def child(self) -> Node:
        return self.batch.one(self.record.child)

    @resolved("Each place that declares it.")
    def evidence(self) -> list[Evidence]:
        return [Evidence(record=each) for each in self.record.evidence]


@strawberry.type(description="One contract to run.")
class PipelineStep:
    node: Node = described("The table that it builds.")
    wave: int = described("Its wave, counting from 1.")


@strawberry.type(description="Something that a plan needs, and does not build.")
class PipelineInput:
    node: Node = described("The source or table.")
    absence: plan.Absence = described("Why it is not built.")


@strawberry.type(description="A table that a step needs, and that no selector would build.")
class PipelineGap:
    record: strawberry.Private[plan.Gap]
    code: str = copied("PARENT_DISABLED, PARENT_UNREGISTERED or PARENT_NO_CONTRACT.", "code")
    message: str = copied("The gap in words.", "message")
    node_ids: list[strawberry.ID] = copied("The table, and the step.", "nodes")


@strawberry.type(description="The order in which contracts run, as `lineage plan` gives it.")
class Pipeline:
    record: strawberry.Private[plan.Plan]
    key: strawberry.Private[object]
    batch: strawberry.Private[NodeBatch]
    waves: list[list[strawberry.ID]] = copied(
        "Tables' ids. Each has its parents in earlier waves.", "waves"
    )
    critical_path: list[strawberry.ID] = copied("A longest chain of steps.", "critical_path")

    @resolved("How many contracts it runs.")
    def total_count(self) -> int:
        return len(self.record.steps)

    @resolved("The contracts, wave by wave.")
    def steps(self, first: First = 50, after: After = None) -> Connection[PipelineStep]:
        steps = [(each, n) for n, wave in enumerate(self.record.waves, 1) for each in wave]
        return connection(
            self._pager("steps", first, after).cut(steps),
            lambda page: [PipelineStep(node=self.batch.one(each), wave=n) for each, n in page],
        )

    @resolved("What each step waits for.")
    def edges(self, first: First = 50, after: After = None) -> Connection[Dependency]:
        return connection(self._pager("edges", first, after).cut(self.record.edges), self._edges)

    @resolved("The external sources, and the tables outside the plan, that it needs.")
    def inputs(self, first: First = 50, after: After = None) -> Connection[PipelineInput]:
        return connection(
            self._pager("inputs", first, after).cut(list(self.record.inputs.values())),
            lambda page: [
                PipelineInput(node=self.batch.one(e.id), absence=e.absence) for e in page
            ],
        )

    @resolved("What each of those inputs leads to.")
    def input_edges(self, first: First = 50, after: After = None) -> Connection[Dependency]:
        pager = self._pager("input edges", first, after)
        return connection(pager.cut(self.record.input_edges), self._edges)

    @resolved("The parents that are disabled, unregistered or without a contract.")
    def gaps(self) -> list[PipelineGap]:
        return [PipelineGap(record=each) for each in self.record.gaps]

    @resolved("The plan as a Mermaid flowchart.")
    def mermaid(self) -> str:
        return Picture.of_plan(self.record).mermaid()

    @resolved("The plan in Graphviz's DOT.")
    def dot(self) -> str:
        return Picture.of_plan(self.record).dot()

    def _pager(self, part: str, first: int, after: str | None) -> Pager:
        return Pager(self.batch.view, (self.key, part), first, after)

    def _edges(self, page: Sequence[plan.Dependency]) -> list[Dependency]:
        return [Dependency(record=each, batch=self.batch) for each in page]


@strawberry.type
class PipelineQuery:
    @resolved("The order in which the synced contracts run. A cycle fails with CYCLE.")
    def pipeline(
        self,
        info: Info,
        select: Annotated[list[str] | None, strawberry.argument(description=_SELECTORS)] = None,
        exclude: Annotated[
            list[str] | None, strawberry.argument(description="Selectors to leave out.")
        ] = None,
        outdated: Annotated[
            bool,
            strawberry.argument(
                description="Only what is outdated or was never built, and what follows from it."
            ),
        ] = False,
        source: Annotated[
            str | None, strawberry.argument(description="Only the mesh synced under this name.")
        ] = None,
    ) -> Pipeline:
        # The planner brings networkx, which no other query should wait for.
        from catalog.pipeline.planner import plan_of_catalog
        from catalog.pipeline.selection import Selection

        view = info.context.view
        selection = Selection(tuple(select or ()), tuple(exclude or ()))
        key = ("pipeline", selection, outdated, source)
        planned = view.per_commit(key, lambda: plan_of_catalog(view, selection, outdated, source))
        batch = NodeBatch(view, [*planned.steps, *planned.inputs])
        return Pipeline(record=planned, key=key, batch=batch)
