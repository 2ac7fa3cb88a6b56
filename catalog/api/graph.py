"""The `Node` interface, and the types that tie nodes to one another and to people."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import strawberry
from strawberry.scalars import JSON

from catalog.api import enums  # noqa: F401
from catalog.api.context import NodeBatch
from catalog.api.fields import copied, described, prop, resolved
from catalog.graph.view import View
from catalog.model import claims, findings, graph, ids, records
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.questions import listings, owners
from catalog.questions.freshness import marks, outdated


@strawberry.interface(description="Anything in the graph.")
class Node:
    batch: strawberry.Private[NodeBatch]
    id: strawberry.ID = described("Stable across syncs, and usable wherever a `ref` is taken.")
    description: str | None = prop("What its source says that it is.", "description")
    tags: list[str] = prop("The tags that any source gives it.", "tags", ())
    domain: str | None = prop("Its mesh domain, in lower case.", "domain")
    system: str | None = prop("Its mesh system, in lower case.", "system")
    layer: str | None = prop("Its layer, such as `silver`.", "layer")
    file: str | None = prop("The file that declares it, from the folder that was synced.", "file")
    line: int | None = prop("The line of that file.", "line")
    details: JSON | None = prop("Whatever else its sources say of it.", "details")

    @resolved("What it is.")
    def kind(self) -> NodeKind:
        return ids.kind_of(self.id)

    @resolved("Its unqualified name, as its source spells it.")
    def name(self) -> str:
        return self.batch.node(self.id).name

    @resolved("Something refers to it, but no source declares it.")
    def placeholder(self) -> bool:
        return self.batch.node(self.id).placeholder

    @resolved("Other ids by which it is found.")
    def aliases(self) -> list[str]:
        return self.batch.node(self.id).aliases

    @resolved("The names of the sources that declare it.")
    def sources(self) -> list[str]:
        return self.batch.node(self.id).sources

    @resolved("Its owners, declared or inherited; failing those, its creator.")
    def owners(self) -> list["Ownership"]:
        return Ownership.all(*self.batch.ask(self.id, owners.owners_of, Ownership.mentions))

    @resolved("Its owners and their members, its creator and its verifier.")
    def ownership(self) -> list["Ownership"]:
        return Ownership.all(*self.batch.ask(self.id, owners.ownership_paths, Ownership.mentions))

    @resolved("The stale marks that people have set on it.")
    def marks(self) -> list["Mark"]:
        return Mark.all(*self.batch.ask(self.id, marks.marks_on, Mark.mentions))

    @resolved("The stale marks on anything upstream of it.")
    def flagged_by(self) -> list["Mark"]:
        return Mark.all(*self.batch.ask(self.id, marks.flagged_by, Mark.mentions))

    @resolved("The changes upstream that it has not caught up with.")
    def outdated_by(self) -> list["Outdated"]:
        return Outdated.all(*self.batch.ask(self.id, outdated.outdated_by, Outdated.mentions))

    @resolved("What syncs found wrong or doubtful about it.")
    def findings(self) -> list["Finding"]:
        found, batch = self.batch.ask(self.id, _findings_on, Finding.mentions)
        return [Finding(record=each, batch=batch) for each in found]


@strawberry.interface(description="A User or a Group.")
class Principal(Node):
    @resolved("Its own email address.")
    def email(self) -> str | None:
        return owners.email_of(self.batch.node(self.id))

    @resolved("The addresses that reach it: its own, or else its members'.")
    def contacts(self) -> list[str]:
        return self.batch.ask(self.id, _contacts)[0]


@strawberry.type(description="Who said that an edge exists, and where.")
class Evidence:
    record: strawberry.Private[claims.Evidence]
    source: str = copied("The name of the source.", "source")
    field: str = copied("The field or table that declares it, such as `links[0].path`.", "field")
    file: str | None = copied("The file, from the folder that was synced.", "file")
    line: int | None = copied("The line of that file.", "line")
    row: str | None = copied("The key of the table row, or the id of the run.", "row")
    inferred: bool = copied("It was deduced, not declared.", "inferred")
    note: str | None = copied("What else is to be said of it.", "note")
    role: str | None = copied("An owner's or a member's role.", "role")
    expression: str | None = copied("What makes the column, such as `SUM(fare)`.", "expression")
    derivation: str | None = copied(
        "How the input column bears on the output: copied, computed, aggregated, filters, joins "
        "or groups.",
        "derivation",
    )


@strawberry.type(description="A directed edge, with every declaration of it.")
class Edge:
    record: strawberry.Private[graph.Edge]
    batch: strawberry.Private[NodeBatch]
    kind: EdgeKind = copied("What it says.", "kind")
    inferred: bool = copied("No source declares it; it was deduced.", "inferred")

    @resolved("Where it starts.", name="from")
    def start(self) -> Node:
        return self.batch.one(self.record.start)

    @resolved("Where it ends.", name="to")
    def end(self) -> Node:
        return self.batch.one(self.record.end)

    @resolved("Each place that declares it.")
    def evidence(self) -> list[Evidence]:
        return [Evidence(record=each) for each in self.record.evidence]

    @staticmethod
    def all(edges: Iterable[graph.Edge], batch: NodeBatch) -> list["Edge"]:
        return [Edge(record=edge, batch=batch) for edge in edges]

    @staticmethod
    def mentions(edges: Iterable[graph.Edge]) -> Iterator[str]:
        return (end for edge in edges for end in (edge.start, edge.end))


@strawberry.type(description="One tie between a node and someone who answers for it.")
class Ownership:
    record: strawberry.Private[owners.Ownership]
    batch: strawberry.Private[NodeBatch]
    role: str = copied("As declared, such as `domain_owner`; or `creator`, `verifier`.", "role")
    reason: owners.Reason = copied("Why they answer for it.", "reason")
    inferred: bool = copied("Nobody declared them an owner; they stand in for one.", "inferred")

    @resolved("What they answer for.")
    def node(self) -> Node:
        return self.batch.one(self.record.node)

    @resolved("The person or group.")
    def principal(self) -> Principal:
        return self.batch.principal(self.record.principal.id)

    @resolved("The table, system, domain or analysis that declares the tie.")
    def inherited_from(self) -> Node | None:
        holder = self.record.inherited_from
        return self.batch.one(holder.id) if holder else None

    @resolved("The group through which a person answers for it.")
    def through(self) -> Principal | None:
        return self.batch.principal(self.record.through.id) if self.record.through else None

    @resolved("The edges between the node and the principal.")
    def path(self) -> list[Edge]:
        return Edge.all(self.record.path, self.batch)

    @staticmethod
    def all(ties: Iterable[owners.Ownership], batch: NodeBatch) -> list["Ownership"]:
        return [Ownership(record=tie, batch=batch) for tie in ties]

    @staticmethod
    def mentions(ties: Iterable[owners.Ownership]) -> Iterator[str]:
        return Edge.mentions(edge for tie in ties for edge in tie.path)


@strawberry.type(description="A person's word that a node cannot be trusted.")
class Mark:
    record: strawberry.Private[records.Mark]
    batch: strawberry.Private[NodeBatch]
    id: strawberry.ID = copied("Names this mark to `resolveStale`.", "id")
    node_id: strawberry.ID = copied("The id of the marked node.", "node")
    by: str = copied("Who set it.", "by")
    at: str = copied("When, in ISO 8601 and UTC.", "at")
    reason: str = copied("Why.", "reason")

    @resolved("The marked node; null while no source declares it.")
    def node(self) -> Node | None:
        return self.batch.if_present(self.record.node)

    @staticmethod
    def all(found: Iterable[records.Mark], batch: NodeBatch) -> list["Mark"]:
        return [Mark(record=mark, batch=batch) for mark in found]

    @staticmethod
    def mentions(found: Iterable[records.Mark]) -> Iterator[str]:
        return (mark.node for mark in found)


@strawberry.type(description="A change to a table that a node has not caught up with.")
class Outdated:
    record: strawberry.Private[outdated.Outdated]
    batch: strawberry.Private[NodeBatch]
    version: str = copied("The table's current version.", "version")
    changed_at: str = copied("When it changed, in ISO 8601 and UTC.", "changed_at")
    run: strawberry.ID | None = copied("The id of the run that changed it, if known.", "run")

    @resolved("The table that changed.")
    def table(self) -> Node:
        return self.batch.one(self.record.table)

    @staticmethod
    def all(causes: Iterable[outdated.Outdated], batch: NodeBatch) -> list["Outdated"]:
        return [Outdated(record=cause, batch=batch) for cause in causes]

    @staticmethod
    def mentions(causes: Iterable[outdated.Outdated]) -> Iterator[str]:
        return (cause.table for cause in causes)


@strawberry.type(description="Something wrong or doubtful that did not stop a sync.")
class Finding:
    record: strawberry.Private[findings.Finding]
    batch: strawberry.Private[NodeBatch]
    code: str = copied("Stable, such as `unresolved-reference`.", "code")
    severity: findings.Severity = copied("How much it matters.", "severity")
    message: str = copied("What is wrong.", "message")
    file: str | None = copied("The file, from the folder that was synced.", "file")
    line: int | None = copied("The line of that file.", "line")
    candidates: list[str] = copied("What may have been meant; a cycle's nodes.", "candidates")
    source: str | None = copied("The name of the source.", "source")

    @resolved("The node that it concerns.")
    def node(self) -> Node | None:
        return self.batch.if_present(self.record.node)

    @staticmethod
    def mentions(found: Sequence[findings.Finding]) -> Iterator[str]:
        return (finding.node for finding in found if finding.node)


def _findings_on(view: View, node_ids: Collection[str]) -> dict[str, list[findings.Finding]]:
    by_node: dict[Any, list[findings.Finding]] = defaultdict(list)
    for finding in listings.findings(view):
        by_node[finding.node].append(finding)
    return {each: by_node[each] for each in node_ids}


def _contacts(view: View, node_ids: Collection[str]) -> dict[str, list[str]]:
    principals = [each for each in node_ids if each.startswith(("user:", "group:"))]
    return owners.contacts_of(view, principals)
