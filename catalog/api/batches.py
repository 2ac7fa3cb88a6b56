"""Batch loading: a field that is requested of one value is fetched for all its siblings at once.

So the store's round trips follow the shape of a query, and not the length of its answer.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, ClassVar, Protocol, TypeVar, cast

from catalog.api.limits import budget_in_force
from catalog.graph.view import View
from catalog.model import graph, ids
from catalog.model.kinds import NodeKind

T = TypeVar("T")
Made = TypeVar("Made", covariant=True)


class Batched(Protocol[Made]):
    """A GraphQL type whose objects are made in batches."""

    def wrapper(self, view: View, values: Iterable[Any]) -> Callable[[Any], Made]:
        """A function that makes the object for any one of these values."""


class NodeBatch:
    """Sibling nodes, loaded as one batch. Each may be given by its id."""

    types: ClassVar[dict[NodeKind, Any]] = {}

    def __init__(self, view: View, members: Iterable[str | graph.Node]) -> None:
        self.view = view
        self._budget = budget_in_force.get()
        self._ids = list(dict.fromkeys(map(_id_of, members)))
        self._nodes: dict[str, graph.Node] | None = None
        self._answers: dict[object, tuple[Mapping[str, Any], Callable[[Any], Any]]] = {}

    def one(self, member: str | graph.Node) -> Any:
        """The GraphQL object for a member, of the type that its kind has."""
        if self._budget:
            self._budget.spend_node()
        node_id = _id_of(member)
        return self.types[ids.kind_of(node_id)](id=node_id, batch=self)

    def if_present(self, member: str | graph.Node) -> Any:
        return self.one(member) if _id_of(member) in self._loaded() else None

    def node(self, node_id: str) -> graph.Node:
        return self._loaded()[node_id]

    def ask(
        self,
        node_id: str,
        question: Callable[[View, Collection[str]], Mapping[str, Iterable[Any]]],
        of_type: Batched[T] | None = None,
    ) -> list[T]:
        """One member's list, as objects of a type. The question runs once for the batch."""
        if question not in self._answers:
            answers = question(self.view, self._ids)
            everything = (each for answer in answers.values() for each in answer)
            wrap = of_type.wrapper(self.view, everything) if of_type else lambda value: value
            self._answers[question] = (answers, wrap)
        answers, wrap = self._answers[question]
        return [wrap(each) for each in answers[node_id]]

    def _loaded(self) -> dict[str, graph.Node]:
        if self._nodes is None:
            self._nodes = self.view.nodes(self._ids)
        return self._nodes


class RecordBatch:
    """Sibling values other than nodes, loaded as one batch."""

    def __init__(self, view: View, records: Iterable[Any]) -> None:
        self.view = view
        self.records = list(records)
        self._shared: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[["RecordBatch"], T]) -> T:
        if key not in self._shared:
            self._shared[key] = compute(self)
        return cast(T, self._shared[key])


def _id_of(member: str | graph.Node) -> str:
    return member if isinstance(member, str) else member.id
