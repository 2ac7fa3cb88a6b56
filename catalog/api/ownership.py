"""Who answers for what."""

from collections.abc import Sequence
from typing import Annotated

import strawberry

from catalog.api.context import Info, NodeBatch
from catalog.api.fields import After, Connection, First, Ref, connection, described, resolved
from catalog.api.graph import Node, Ownership, Principal
from catalog.graph.paging import Pager
from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.view import View
from catalog.model.kinds import NodeKind
from catalog.questions import owners, responsibility


@strawberry.type(description="One node, and everyone who answers for it.")
class Answerable:
    node: Node = described("The node.")
    depth: int = described("How far upstream it is of the node asked about.")

    @resolved("Owners, their members, creator and verifier; none if unowned.")
    def owners(self) -> list[Ownership]:
        return self.node.ownership()


@strawberry.type(description="A person or group, and what they answer for.")
class Portfolio:
    view: strawberry.Private[View]
    principal: Principal = described("The person or group.")

    @resolved("All that they own, created or verified, directly or in a group.")
    def owns(self, first: First = 50, after: After = None) -> Connection[Ownership]:
        view, key = self.view, ("owns", self.principal.id)
        principal = view.node(self.principal.id)
        ties = view.per_revision(key, lambda: responsibility.responsibilities(view, principal))

        def convert(page: Sequence[owners.Ownership]) -> list[Ownership]:
            return Ownership.all(page, NodeBatch(view, Ownership.mentions(page)))

        return connection(Pager(view, key, first, after).cut(ties), convert)


@strawberry.type
class OwnershipQuery:
    @resolved("Who answers for a node and why, and for all that it comes from.")
    def ownership_paths(
        self,
        info: Info,
        ref: Ref,
        upstream: Annotated[bool, strawberry.argument(description="Include its origins.")] = False,
        first: First = 50,
        after: After = None,
    ) -> Connection[Answerable]:
        view = info.context.view
        start = find(view, ref)
        key = ("chain", start.id, upstream)
        depths = {start.id: 0}
        if upstream:
            depths = view.per_revision(key, lambda: responsibility.chain_of(view, start))

        def convert(page: Sequence[str]) -> list[Answerable]:
            return [
                Answerable(node=node, depth=depths[node.id]) for node in NodeBatch(view, page).all()
            ]

        return connection(Pager(view, key, first, after).cut(list(depths)), convert)

    @resolved("A person or group, and all that they answer for.")
    def principal(self, info: Info, ref: Ref) -> Portfolio:
        view = info.context.view
        found = find(view, ref, kinds=PRINCIPALS)
        return Portfolio(view=view, principal=NodeBatch(view, [found.id]).principal(found.id))

    @resolved("What nobody answers for.")
    def unowned(
        self,
        info: Info,
        kinds: Annotated[
            list[NodeKind] | None, strawberry.argument(description="Only these.")
        ] = None,
        first: First = 50,
        after: After = None,
    ) -> Connection[Node]:
        view = info.context.view
        found = responsibility.unowned(view, kinds or responsibility.OWNABLE)
        page = Pager(view, ("unowned", kinds), first, after).cut(found)
        return connection(page, lambda node_ids: NodeBatch(view, node_ids).all())
