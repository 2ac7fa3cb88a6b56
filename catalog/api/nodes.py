"""One GraphQL type for each kind of node."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import strawberry
from strawberry.scalars import JSON

from catalog.api.batches import NodeBatch
from catalog.api.fields import prop, resolved
from catalog.api.graph import Node, Principal
from catalog.graph.subgraph import holders_of, is_column
from catalog.graph.view import View
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.questions import listings
from catalog.questions.pii.states import PiiState, pii_states
from catalog.questions.verification import with_last_check

N = TypeVar("N", bound=type[Node])
Related = Callable[[View, Collection[str]], dict[str, list[str]]]


def _type_of(kind: NodeKind) -> Callable[[N], N]:
    def register(cls: N) -> N:
        NodeBatch.types[kind] = cls
        return cls

    return register


def _joined_by(kind: EdgeKind, direction: Direction, only: NodeKind) -> Related:
    def question(view: View, node_ids: Collection[str]) -> dict[str, list[str]]:
        related: dict[str, list[str]] = {each: [] for each in node_ids}
        for link in sorted(view.reader.links(node_ids, [kind], direction)):
            if link.far(direction).startswith(only.prefix):
                related[link.near(direction)].append(link.far(direction))
        return related

    return question


def _column_ids(view: View, node_ids: Collection[str]) -> dict[str, list[str]]:
    columns = listings.columns_of(view, node_ids)
    return {table: [column.id for column in each] for table, each in columns.items()}


def many(description: str, question: Related) -> Any:
    def resolve(root: Any) -> Any:
        return root.batch.ask(root.id, question, Node)

    return strawberry.field(resolver=resolve, description=description)


def one(description: str, question: Related) -> Any:
    def resolve(root: Any) -> Any:
        return next(iter(root.batch.ask(root.id, question, Node)), None)

    return strawberry.field(resolver=resolve, description=description)


def _tables_of(view: View, node_ids: Collection[str]) -> dict[str, list[str]]:
    nodes = view.nodes(node_ids).values()
    return {node.id: [node.props["dataset"]] if "dataset" in node.props else [] for node in nodes}


def _pii_states(view: View, node_ids: Collection[str]) -> dict[str, list[PiiState]]:
    columns = [each for each in node_ids if is_column(each)]
    states = pii_states(view, set(holders_of(view, columns).values()))
    return {each: [states[each]] if each in states else [] for each in columns}


_UP, _DOWN = Direction.UPSTREAM, Direction.DOWNSTREAM


@_type_of(NodeKind.COLUMN)
@strawberry.type(description="A column of a table or an origin, or a field of a BI model.")
class Column(Node):
    type: str | None = prop("type", description="Its declared data type.")
    required: bool = prop("required", False)
    primary_key: bool = prop("primary_key", False)
    pii: bool = prop("pii", False)
    classification: str | None = prop("classification")
    masking: str | None = prop("masking")
    formula: str | None = prop("formula")
    url: str | None = prop("url")
    dataset: Node | None = one("The Dataset, Source or Consumer that has it.", _tables_of)

    @resolved("Whether it holds PII, its own or inherited. Null if it holds none.")
    def pii_state(self) -> PiiState | None:
        return next(iter(self.batch.ask(self.id, _pii_states)), None)


@_type_of(NodeKind.CONTRACT)
@strawberry.type(description="An Open Lakehouse Contract.")
class Contract(Node):
    title: str | None = prop("title")
    entity: str | None = prop("entity")
    version: str | None = prop("contract_version", description="Its own version.")
    enabled: bool = prop("enabled", True)
    registered: bool = prop("registered", True)
    slo: JSON | None = prop("slo")
    dataset: "Dataset | None" = one(
        "The table that it governs.", _joined_by(EdgeKind.GOVERNS, _DOWN, NodeKind.DATASET)
    )


@_type_of(NodeKind.DATASET)
@strawberry.type(description="A table.")
class Dataset(Node):
    title: str | None = prop("title")
    entity: str | None = prop("entity")
    enabled: bool | None = prop(
        "enabled", description="Its system runs its contract; null without one."
    )
    registered: bool | None = prop(
        "registered", description="Its system lists its contract; null without one."
    )
    addresses: list[str] = prop("addresses", ())
    pii: bool = prop(
        "pii", False, description="A source flags the table as a whole as personal data."
    )
    compliance: JSON | None = prop("compliance")
    retention: JSON | None = prop("retention")
    slo: JSON | None = prop("slo")
    sql: str | None = prop("sql")
    tests: JSON | None = prop("tests")
    deprecation_date: str | None = prop("deprecation_date")
    version: JSON | None = prop("version")
    columns: list[Column] = many("Its columns, in order.", _column_ids)
    contract: Contract | None = one(
        "The contract that governs it.", _joined_by(EdgeKind.GOVERNS, _UP, NodeKind.CONTRACT)
    )
    runs: list["Run"] = many(
        "Its latest run and latest success. The root field `runs` has the others.",
        _joined_by(EdgeKind.WROTE, _UP, NodeKind.RUN),
    )
    jobs: list["Job"] = many(
        "The jobs that write it.", _joined_by(EdgeKind.WROTE, _UP, NodeKind.JOB)
    )


@_type_of(NodeKind.SOURCE)
@strawberry.type(
    description="An origin with no contract: a system, folder, file, API or connector."
)
class Source(Node):
    type: str | None = prop(
        "type", description="Such as `landing`, `source_system`, `api` or `file`."
    )
    path: str | None = prop("path")
    url: str | None = prop("url")
    format: str | None = prop("format")
    sha256: str | None = prop("sha256")
    size_bytes: float | None = prop("size_bytes")
    flattening_log: JSON | None = prop("flattening_log")
    schema_evolution: JSON | None = prop("schema_evolution")
    columns_used: list[str] = prop("columns_used", ())
    columns: list[Column] = many("Its known columns.", _column_ids)

    @resolved("The `status` that its last check found, `at` what time, and `since` when it has.")
    def verification(self) -> JSON | None:
        found = with_last_check(self.batch.view, self.batch.node(self.id)).props.get("verification")
        return JSON(found) if found else None


@_type_of(NodeKind.CONSUMER)
@strawberry.type(description="A dashboard, report, model, export or API that reads tables.")
class Consumer(Node):
    type: str | None = prop("type", description="Such as `dashboard` or `semantic_model`.")
    platform: str | None = prop("platform")
    url: str | None = prop("url")
    refresh: str | None = prop("refresh")
    sla: str | None = prop("sla")
    columns: list[Column] = many("A BI model's fields, in order.", _column_ids)
    columns_used: list[str] = prop("columns_used", ())


@_type_of(NodeKind.ANALYSIS)
@strawberry.type(description="An analysis in the application.")
class Analysis(Node):
    status: str | None = prop("status", description="Pending, running, completed or failed.")
    created_at: str | None = prop("created_at")
    datasets: list[Dataset] = many(
        "The tables that it read.", _joined_by(EdgeKind.ANALYZED_IN, _UP, NodeKind.DATASET)
    )
    insights: list["Insight"] = many(
        "The insights that it produced.", _joined_by(EdgeKind.PRODUCED, _DOWN, NodeKind.INSIGHT)
    )


@_type_of(NodeKind.INSIGHT)
@strawberry.type(description="One step of reasoning, from an observation to a decision.")
class Insight(Node):
    content: str | None = prop("content")
    verified: bool = prop("verified", False)
    published: bool = prop("published", False)
    decision: bool = prop("decision", False)
    created_at: str | None = prop("created_at")
    analysis: Analysis | None = one(
        "The analysis that produced it.", _joined_by(EdgeKind.PRODUCED, _UP, NodeKind.ANALYSIS)
    )
    verifier: "User | None" = one(
        "Who verified it.", _joined_by(EdgeKind.VERIFIED_BY, _DOWN, NodeKind.USER)
    )
    parents: list["Insight"] = many(
        "The insights that support it.", _joined_by(EdgeKind.SUPPORTS, _UP, NodeKind.INSIGHT)
    )
    children: list["Insight"] = many(
        "The insights that it supports.", _joined_by(EdgeKind.SUPPORTS, _DOWN, NodeKind.INSIGHT)
    )


@_type_of(NodeKind.PAGE)
@strawberry.type(description="A knowledge page in the application.")
class Page(Node):
    created_at: str | None = prop("created_at")


@_type_of(NodeKind.USER)
@strawberry.type(description="A person, known by email address.")
class User(Principal):
    role: str | None = prop("role")
    status: str | None = prop("status", description="Active or invited.")
    groups: list["Group"] = many(
        "The groups that they are in.", _joined_by(EdgeKind.MEMBER_OF, _DOWN, NodeKind.GROUP)
    )


@_type_of(NodeKind.GROUP)
@strawberry.type(description="A team.")
class Group(Principal):
    members: list[User] = many("Its members.", _joined_by(EdgeKind.MEMBER_OF, _UP, NodeKind.USER))


@_type_of(NodeKind.DOMAIN)
@strawberry.type(description="A domain of a mesh.")
class Domain(Node):
    compliance: JSON | None = prop("compliance")
    retention: JSON | None = prop("retention")
    systems: list["System"] = many(
        "Its systems.", _joined_by(EdgeKind.PART_OF, _UP, NodeKind.SYSTEM)
    )


@_type_of(NodeKind.SYSTEM)
@strawberry.type(description="A system within a domain.")
class System(Node):
    compliance: JSON | None = prop("compliance")
    retention: JSON | None = prop("retention")
    datasets: list[Dataset] = many(
        "Its tables.", _joined_by(EdgeKind.PART_OF, _UP, NodeKind.DATASET)
    )


@_type_of(NodeKind.RUN)
@strawberry.type(description="A table's latest run, or its latest success.")
class Run(Node):
    status: str | None = prop("status", description="How it ended.")
    created_at: str | None = prop("created_at")


@_type_of(NodeKind.JOB)
@strawberry.type(description="A job that reports through OpenLineage.")
class Job(Node):
    datasets: list[Dataset] = many(
        "The tables that it writes.", _joined_by(EdgeKind.WROTE, _DOWN, NodeKind.DATASET)
    )
