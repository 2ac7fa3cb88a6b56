"""The order in which contracts run."""

from strawberry import ID

from catalog.api.fields import Connection
from catalog.api.graph import Node
from catalog.api.records import Record, at
from catalog.api.roots import ROOTS, Root
from catalog.operations.synced_plan import synced_plan
from catalog.pipeline import plan
from catalog.pipeline.pictures import Picture


class Dependency(Record):
    """That one table is built after another, and why."""

    record: plan.Dependency
    parent: Node = at("parent", "What comes first.", name="from")
    child: Node = at("child", "What waits for it.", name="to")
    through: list[ID]
    reads: bool
    in_depends_on: bool = at("in_depends_on", "The system's `depends_on` lists it.")
    reason: str = at("reason", "Where it is declared, in words.")


class PipelineStep(Record):
    """One contract to run."""

    record: tuple[str, int]
    node: Node = at(lambda pair: pair[0], "The table that it builds.")
    wave: int = at(lambda pair: pair[1], "Its wave, counting from 1.")


class PipelineInput(Record, omit=["name"]):
    record: plan.Input
    node: Node = at("id", "The source or table.")
    absence: plan.Absence = at("absence", "Why it is not built.")


class PipelineGap(Record):
    record: plan.Gap
    node_ids: list[ID] = at("nodes")


class Pipeline(Record):
    """The order in which contracts run, as `lineage plan` gives it."""

    record: plan.Plan
    total_count: int = at(lambda it: len(it.steps), "How many contracts it runs.")
    steps: Connection[PipelineStep] = at(
        lambda it: [(step, number) for number, wave in enumerate(it.waves, 1) for step in wave]
    )
    waves: list[list[ID]]
    critical_path: list[ID]
    edges: Connection[Dependency]
    inputs: Connection[PipelineInput] = at(lambda it: it.inputs.values())
    input_edges: Connection[Dependency]
    mermaid: str = at(lambda it: Picture.of_plan(it).mermaid(), "The plan as a Mermaid flowchart.")
    dot: str = at(lambda it: Picture.of_plan(it).dot(), "The plan in Graphviz's DOT.")


ROOTS[synced_plan] = Root("pipeline")
