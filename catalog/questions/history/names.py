"""Which ids a table has had, and when. A name that it left may be another table's now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from catalog.graph.view import View
from catalog.model import ids
from catalog.model.graph import Node
from catalog.store.collections import MOVES, Move

_FOR_EVER = "9999"


class Names:
    def __init__(self, view: View, node: Node) -> None:
        moves = view.per_commit("moves", lambda: list(MOVES.scan(view.reader).values()))
        self._own = ids.dataset_of(node.id)
        self._periods: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, since, until in _periods(moves, self._own, _FOR_EVER):
            self._periods[name].append((since, _FOR_EVER if name in node.aliases else until))

    @property
    def former(self) -> set[str]:
        return self._periods.keys() - {self._own}

    def meant_another(self, node_id: str, at: str) -> bool:
        """Whether an id is of the table or of its columns, but was not at that moment."""
        periods = self._periods.get(ids.dataset_of(node_id))
        return bool(periods) and not any(since < at <= until for since, until in periods or ())


def _periods(moves: Sequence[Move], name: str, until: str) -> Iterator[tuple[str, str, str]]:
    since = max((each.at for each in moves if each.old == name and each.at < until), default="")
    yield name, since, until
    for each in moves:
        if each.new == name and since < each.at < until:
            yield from _periods(moves, each.old, each.at)
