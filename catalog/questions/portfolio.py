"""What one person or group answers for, as far as a filter lets it through."""

from collections import defaultdict
from typing import Annotated

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.questions.filters import Filter
from catalog.questions.owners import Ownership
from catalog.questions.responsibility import responsibilities


class Holding(Struct, frozen=True):
    """One node that someone answers for."""

    node: Annotated[str, "The node."]
    ties: Annotated[list[Ownership], "Each reason why they answer for it."]


class Portfolio(Struct, frozen=True):
    principal: Node
    only: Filter

    def holdings(self, view: View) -> list[Holding]:
        ties = defaultdict(list)
        for tie in responsibilities(view, self.principal):
            ties[tie.node].append(tie)
        return [Holding(each, ties[each]) for each in self.only.apply(view, list(ties))]

    def ties(self, view: View) -> list[Ownership]:
        return [tie for each in self.holdings(view) for tie in each.ties]
