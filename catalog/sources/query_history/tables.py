"""What became of each name. A table is often built under one, and then renamed into place."""

from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.model.claims import EdgeClaim, Ref
from catalog.model.coverage import ByName
from catalog.model.kinds import EdgeKind
from catalog.model.props import Props
from catalog.model.resolve import last_of
from catalog.sources.query_history.tally import State
from catalog.sources.query_history.traces import EVIDENCE, address_of, table_of, with_tables

Exists = Callable[[Address], bool | None]  # None: it lies outside what the server was asked about


class Tables:
    def __init__(self, state: State, host: str | None) -> None:
        self._host, self._current = host, dict[object, Ref]()
        used: dict[str, datetime] = {}
        self._moves: dict[str, tuple[datetime, Address, Address | None]] = {}
        self._views: set[str] = set()
        self._fed: set[str] = set()
        copies = (table_of(e.end) for e in state.edges if isinstance(e.evidence.coverage, ByName))
        self._starred = {each.otherwise.id for each in copies if each}
        for count in sorted(state.counts, key=lambda count: count.last):
            trace = state.traces[count.trace]
            starts = filter(None, (table_of(state.edges[at].start) for at in trace.edges))
            written = {each.otherwise.id for each in trace.writes}
            used |= dict.fromkeys([*written, *(each.otherwise.id for each in starts)], count.last)
            self._fed |= written if trace.edges else set()
            self._views |= written if trace.defines_view else set()
            for old, new in trace.moves:
                # `DROP TABLE IF EXISTS` of a staging table does not undo what its rename says.
                if new or not self._moves.get(old.id, (0, 0, None))[2]:
                    self._moves[old.id] = count.last, old, new
        refilled = {new.id: at for at, _, new in sorted(self._moves.values(), key=_when) if new}

        def is_gone(name: str, at: datetime, new: Address | None) -> bool:
            """Some servers give all one time, and a drop often comes just before a CREATE."""
            is_refilled = name in refilled and refilled[name] >= at
            if new:
                return used.get(name, at) <= at and not is_refilled
            return name not in used or (used[name] < at and not is_refilled)

        moves = self._moves.items()
        self._gone = {name: new for name, (at, _, new) in moves if is_gone(name, at, new)}
        self._addresses = {new.id: new for new in self._gone.values() if new}
        self._views |= set(map(self._last_name, self._views))
        self._starred |= set(map(self._last_name, self._starred))
        swapped = (new for name, (_, _, new) in self._moves.items() if name in self._fed)
        self._starred |= {each.id for each in swapped if each and each.id not in self._addresses}

    def current(self, table: Ref) -> Ref:
        name = self._last_name(table.otherwise.id)
        if name != table.otherwise.id:
            return Ref.to(self._addresses[name].on(self._host))
        path = tuple(each.on(self._host) for each in table.search_path)
        return replace(Ref.to(address_of(table).on(self._host)), search_path=path)

    def renamed(self, edge: EdgeClaim) -> EdgeClaim | None:
        """None if it now leads from a table to itself."""
        if self._addresses or self._host:
            edge = with_tables(edge, self._cached)
        return None if edge.start == edge.end else edge

    def swaps(self) -> Iterator[tuple[EdgeClaim, str, datetime]]:
        """Where both names stay in use, what is written to one arrives in the other."""
        for name, (at, old, new) in self._moves.items():
            if new and name in self._fed and name not in self._gone:
                start, target = self.current(Ref.to(old)), self.current(Ref.to(new))
                if self._last_name(new.id) not in (name, *self._gone):
                    evidence = replace(EVIDENCE, coverage=ByName(observed=True))
                    yield EdgeClaim(start, EdgeKind.FEEDS, target, evidence), "", at

    def props(self, address: Address) -> Props:
        name = replace(address, host="").id
        props: Props = {"type": "view"} if name in self._views else {}
        if name in self._starred:
            props["logic"] = {"keeps_undeclared": True}
        return props | {"status": "dropped"} if name in self._gone else props

    def _cached(self, table: Ref) -> Ref:
        key = table.otherwise.id, table.search_path
        return self._current.get(key) or self._current.setdefault(key, self.current(table))

    def _last_name(self, name: str) -> str:
        return last_of(name, lambda each: new.id if (new := self._gone.get(each)) else None)


def still_relevant(edges: list[EdgeClaim | None], exists: Exists) -> list[EdgeClaim | None]:
    """A table that is gone matters only where data passed through it."""
    pairs = {
        at: [address_of(table) for table in map(table_of, (edge.start, edge.end)) if table]
        for at, edge in enumerate(edges)
        if edge
    }
    flows = {(each[0], each[1]) for each in pairs.values() if len(set(each)) == 2}
    while True:
        passed = {start for start, _ in flows} & {end for _, end in flows}
        kept = {e for e in flows if all(t in passed or exists(t) is not False for t in e)}
        if kept == flows:
            break
        flows = kept

    def matters(tables: list[Address]) -> bool:
        if len(set(tables)) == 1:
            return bool(exists(tables[0]))
        return (tables[0], tables[1]) in flows and any(exists(e) is not None for e in tables)

    return [edge if edge and matters(pairs[at]) else None for at, edge in enumerate(edges)]


def _when(move: tuple[datetime, Address, Address | None]) -> datetime:
    return move[0]
