"""What resolvers share during one request."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import strawberry

from catalog import Catalog
from catalog.api.limits import budget_in_force
from catalog.graph.view import View
from catalog.model import graph, ids
from catalog.model.errors import LineageError
from catalog.model.kinds import NodeKind

if TYPE_CHECKING:
    from catalog.api.graph import Node, Principal

T = TypeVar("T")


class WriteWanted(Exception):
    """A mutation asks to be carried out. A request's reads may be repeated, so it cannot write."""

    def __init__(self, field: str | int, write: Callable[[Catalog], object]) -> None:
        self.field = field
        self.write = write


@dataclass(frozen=True)
class Context:
    view: View
    author: str | None  # whom the server knows the caller to be
    written: Mapping[str | int, object]  # the result, or the error, of each mutation so far

    def write(self, field: str | int, write: Callable[[Catalog], T]) -> T:
        if field not in self.written:
            raise WriteWanted(field, write)
        if isinstance(result := self.written[field], LineageError):
            raise result
        return cast(T, result)


Info = strawberry.Info[Context, None]


class NodeBatch:
    """Nodes that appear side by side in an answer.

    What is asked of one is fetched for all, so the store's round trips follow the shape of the
    query and not the length of its answer.
    """

    types: ClassVar[dict[NodeKind, type["Node"]]] = {}

    def __init__(self, view: View, node_ids: Iterable[str]) -> None:
        self.view = view
        self._budget = budget_in_force.get()
        self._ids = list(dict.fromkeys(node_ids))
        self._nodes: dict[str, graph.Node] | None = None
        self._answers: dict[object, tuple[Mapping[str, Any], NodeBatch]] = {}

    def all(self) -> list["Node"]:
        return [self.one(each) for each in self._ids]

    def one(self, node_id: str) -> "Node":
        """The GraphQL object for a member, of the type that its kind has."""
        if self._budget:
            self._budget.spend_node()
        return self.types[ids.kind_of(node_id)](id=strawberry.ID(node_id), batch=self)

    def principal(self, node_id: str) -> "Principal":
        return cast("Principal", self.one(node_id))

    def if_present(self, node_id: str | None) -> "Node | None":
        return self.one(node_id) if node_id is not None and node_id in self._loaded() else None

    def node(self, node_id: str) -> graph.Node:
        return self._loaded()[node_id]

    def ask(
        self,
        node_id: str,
        question: Callable[[View, Collection[str]], Mapping[str, T]],
        mentions: Callable[[T], Iterable[str]] = lambda _: (),
    ) -> tuple[T, "NodeBatch"]:
        """One member's answer, and the batch of the nodes that all members' answers mention."""
        if question not in self._answers:
            answers = question(self.view, self._ids)
            mentioned = (each for answer in answers.values() for each in mentions(answer))
            self._answers[question] = (answers, NodeBatch(self.view, mentioned))
        answers, batch = self._answers[question]
        return answers[node_id], batch

    def _loaded(self) -> dict[str, graph.Node]:
        if self._nodes is None:
            self._nodes = self.view.nodes(self._ids)
        return self._nodes
