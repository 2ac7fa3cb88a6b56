"""Who answers for what."""

from catalog.api.batches import NodeBatch
from catalog.api.fields import Connection, resolved
from catalog.api.graph import Node, Ownership, Principal
from catalog.api.records import Record, asked, at
from catalog.api.roots import ROOTS, Root
from catalog.operations import ownership
from catalog.questions import portfolio
from catalog.questions.owners import ownership_paths


class Answerable(Record):
    """One node, and everyone who answers for it."""

    record: tuple[str, int]
    node: Node = at(lambda pair: pair[0], "The node.")
    depth: int = at(lambda pair: pair[1], "How far upstream it is of the node asked about.")

    @resolved("Owners, their members, creator and verifier; none if unowned.")
    def owners(self) -> list[Ownership]:
        nodes = self.batch.once("owners", lambda it: NodeBatch(it.view, dict(it.records)))
        return nodes.ask(self.record[0], ownership_paths, Ownership)


class Holding(Record):
    record: portfolio.Holding
    node: Node


class Portfolio(Record, omit=["only"]):
    """A person or group, and what they answer for."""

    record: portfolio.Portfolio
    principal: Principal = at("principal", "The person or group.")
    owns: Connection[Ownership] = asked(
        lambda view, it: it.ties(view),
        "Each tie to what they own, created or verified, directly or in a group.",
    )
    holdings: Connection[Holding] = asked(
        lambda view, it: it.holdings(view), "The same, with each node once."
    )


ROOTS[ownership.owners] = Root("ownershipPaths", Connection[Answerable])
ROOTS[ownership.responsibilities] = Root("principal", Portfolio, renamed={"principal": "ref"})
ROOTS[ownership.unowned] = Root(returns=Connection[Node])
