"""How a PII value came to be at a node."""

from collections.abc import Iterator
from dataclasses import dataclass

from catalog.graph.column_edges import Place
from catalog.model.graph import Edge
from catalog.model.masks import strength


@dataclass(frozen=True, slots=True)
class AppliedMask:
    strategy: str
    column: str  # the id of the first column that holds the masked value


@dataclass(frozen=True, eq=False, slots=True)
class Trail:
    """A linked list of steps from a PII field: to `node`, by `edge`, from the end of `before`."""

    node: str
    before: "Trail | None" = None
    edge: Edge | None = None
    mask: AppliedMask | None = None
    doubt: str | None = None
    length: int = 0
    upstream: bool = False  # this step goes against its edge
    undeclared: str | None = None  # the value's column, where a table keeps it undeclared

    @property
    def route(self) -> list[Edge]:
        """From the field on. Each edge points the way that data flows."""
        edges = []
        for near, step, edge in self._steps():
            start, end = (step.node, near) if step.upstream else (near, step.node)
            edges.append(Edge(start, edge.kind, end, edge.evidence))
        return edges[::-1]

    @property
    def danger(self) -> tuple[int, bool]:
        """A sort key for the routes by which a value reaches a node: weakest mask, then certain."""
        return -strength(self.mask.strategy if self.mask else None), self.doubt is None

    @property
    def original(self) -> str | None:
        """The farthest node upstream of the field, if the trail went that way."""
        return next((step.node for _, step, _ in self._steps() if step.upstream), None)

    def __str__(self) -> str:
        """Such as `staged < raw > export`."""
        steps = [f"{near} {'<' if step.upstream else '>'} " for near, step, _ in self._steps()]
        return "".join(reversed(steps)) + self.node

    def _steps(self) -> Iterator[tuple[str, "Trail", Edge]]:
        trail = self
        while trail.before and trail.edge:
            yield trail.before.node, trail, trail.edge
            trail = trail.before


Arrival = tuple[Place, Trail]
