"""The `Node` interface, and the types that tie nodes to one another and to people."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Self

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from catalog.api import enums  # noqa: F401
from catalog.api.batches import NodeBatch
from catalog.api.fields import described, prop, resolved
from catalog.api.records import TYPES, Record, at
from catalog.graph.view import View
from catalog.model import claims, findings, graph, ids, records
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.model.usage import Use
from catalog.operations.shapes import full_node
from catalog.questions import deprecations, gaps, listings, owners
from catalog.questions.corrections import corrections_by_node
from catalog.questions.freshness import marks, outdated
from catalog.questions.usage import uses_of
from catalog.questions.verification import with_last_check


@strawberry.interface(description="Anything in the graph.")
class Node:
    batch: strawberry.Private[NodeBatch]
    id: ID = described("Stable across syncs, and usable wherever a `ref` is taken.")
    description: str | None = prop("description")
    tags: list[str] = prop("tags", ())
    domain: str | None = prop("domain")
    system: str | None = prop("system")
    layer: str | None = prop("layer")
    file: str | None = prop("file")
    line: int | None = prop("line")
    details: JSON | None = prop("details")

    @resolved("What it is.")
    def kind(self) -> NodeKind:
        return ids.kind_of(self.id)

    @resolved("Its unqualified name, as its source spells it.")
    def name(self) -> str:
        return self.batch.view.names.get(self.id) or self.batch.node(self.id).name

    @resolved("Something refers to it, but no source declares it.")
    def placeholder(self) -> bool:
        return self.batch.node(self.id).placeholder

    @resolved("Other ids by which it is found.")
    def aliases(self) -> list[str]:
        return self.batch.node(self.id).aliases

    @resolved("The ids that it had before it was renamed, and that still find it.")
    def formerly(self) -> list[str]:
        return self.batch.node(self.id).formerly

    @resolved("The names of the sources that declare it.")
    def sources(self) -> list[str]:
        return self.batch.node(self.id).sources

    @resolved("Its owners, declared or inherited; failing those, its creator.")
    def owners(self) -> list["Ownership"]:
        return self.batch.ask(self.id, owners.owners_of, Ownership)

    @resolved("Its owners and their members, its creator and its verifier.")
    def ownership(self) -> list["Ownership"]:
        return self.batch.ask(self.id, owners.ownership_paths, Ownership)

    @resolved("The stale marks that people have set on it.")
    def marks(self) -> list["Mark"]:
        return self.batch.ask(self.id, marks.marks_on, Mark)

    @resolved("The stale marks on anything upstream of it.")
    def flagged_by(self) -> list["Mark"]:
        return self.batch.ask(self.id, marks.flagged_by, Mark)

    @resolved("The changes upstream that it has not caught up with.")
    def outdated_by(self) -> list["Outdated"]:
        return self.batch.ask(self.id, outdated.outdated_by, Outdated)

    @resolved("Its own deprecation, and those upstream of it.")
    def deprecations(self) -> list["Deprecation"]:
        return self.batch.ask(self.id, deprecations.deprecations_on, Deprecation)

    @resolved("What syncs found wrong or doubtful about it.")
    def findings(self) -> list["Finding"]:
        return self.batch.ask(self.id, listings.findings_on, Finding)

    @resolved("The corrections that set something of it, or add or deny one of its edges.")
    def corrections(self) -> list["Correction"]:
        return self.batch.ask(self.id, corrections_by_node, Correction)

    @resolved("How much it is read, or reads. Null unless query history covers it.")
    def usage(self) -> "Usage | None":
        return next(iter(self.batch.ask(self.id, _uses, Usage)), None)

    @resolved("All its properties, with the names that `show --json` gives them.")
    def properties(self) -> JSON:
        return JSON(full_node(with_last_check(self.batch.view, self.batch.node(self.id))))

    @classmethod
    def wrapper(cls, view: View, values: Iterable[str | graph.Node]) -> Callable[[Any], Self]:
        return NodeBatch(view, values).one


@strawberry.interface(description="A User or a Group.")
class Principal(Node):
    @resolved("Its own email address.")
    def email(self) -> str | None:
        return owners.email_of(self.batch.node(self.id))

    @resolved("The addresses that reach it: its own, or else its members'.")
    def contacts(self) -> list[str]:
        return self.batch.ask(self.id, _contacts)


TYPES[graph.Node] = Node


class Evidence(Record, omit=["slot", "details", "coverage", "count"]):
    record: claims.Evidence
    source: str


class Edge(Record):
    record: graph.Edge
    start: Node = at("start", "Where it starts.", name="from")
    end: Node = at("end", "Where it ends.", name="to")
    kind: EdgeKind = at("kind", "What it says.")
    evidence: list[Evidence] = at("evidence", "Each place that declares it.")
    inferred: bool


class Ownership(Record):
    record: owners.Ownership
    node: Node
    principal: Principal
    through: Principal | None


class Mark(Record):
    record: records.Mark
    id: ID
    node_id: ID = at("node", "The id of the marked node.")
    node: Node | None = at("node", "The marked node; null while no source declares it.")


class Correction(Record):
    record: claims.Correction
    id: ID
    source: str


class Outdated(Record):
    record: outdated.Outdated
    table: Node
    run: ID | None
    is_of_contract: bool


class Deprecation(Record):
    record: deprecations.Deprecation


class Finding(Record):
    record: findings.Finding
    node: Node | None


class Gap(Record):
    """Something that an answer cannot know."""

    record: gaps.Gap
    node_ids: list[ID] = at("nodes")


class Usage(Record):
    record: Use


class KindCount(Record):
    """How many nodes are of one kind."""

    record: tuple[NodeKind, int]
    kind: NodeKind = at(lambda pair: pair[0], "The kind.")
    count: int = at(lambda pair: pair[1], "How many.")


def _uses(view: View, node_ids: Collection[str]) -> dict[str, list[Use]]:
    found = uses_of(view, node_ids)
    return {each: [found[each]] if each in found else [] for each in node_ids}


def _contacts(view: View, node_ids: Collection[str]) -> dict[str, list[str]]:
    principals = [each for each in node_ids if each.startswith(("user:", "group:"))]
    return owners.contacts_of(view, principals)
