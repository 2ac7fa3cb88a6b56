"""Which claims are about one table, judged by their addresses.

Claims with equal addresses are one table. A partial address joins the fuller ones that fit it, if
those all fit one another. If they do not, it joins none, and so never bridges two servers.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model import ids, platforms
from catalog.model.address import Address
from catalog.model.kinds import Precedence
from catalog.model.resolve import Provider, Providers, current_id, last_of, nodes_answering, true_id

_ANY_SCHEMA = "*"
_CODE = (Precedence.TRANSFORMATION, Precedence.SCRIPT)


class Located(NamedTuple):
    """One address of one claim. `node` is the id that the claim has."""

    node: str
    address: Address
    precedence: Precedence = Precedence.PLACEHOLDER

    @property
    def declared(self) -> bool:
        return self.precedence is not Precedence.PLACEHOLDER

    def agrees_with(self, other: "Located") -> bool:
        """Code names no server, so a `host` on only one of two projects is there to part them."""
        is_code = self.precedence is other.precedence and self.precedence in _CODE
        is_parted = is_code and bool(self.address.host) != bool(other.address.host)
        return not is_parted and self.address.agrees_with(other.address)


class Table(NamedTuple):
    """What a claim's table turns out to be. All ids but `id` are as the claims have them."""

    id: str  # in the graph
    members: Collection[str]
    declared: bool = True
    matched: Address | None = None  # the fuller address that this claim's was taken to be
    alternatives: Collection[Located] = ()  # it is one of these, which are different tables
    namesakes: Collection[str] = ()  # the tables of which this one is an alternative
    renamed: bool = False  # it is at an address that the table `id` has left


def index_keys(address: Address) -> set[str]:
    """Where the name index lists an address: by `schema.table`, and by the table's name alone."""
    if address.path:
        return {f"at:{address.id}"}
    return {_key(address.schema, address.table), _key(_ANY_SCHEMA, address.table)}


def keys_read(address: Address) -> set[str]:
    """Where the addresses that may fit this one are listed."""
    if address.path:
        return index_keys(address)
    schemas = (address.schema, "") if address.schema else (_ANY_SCHEMA,)
    return {_key(each, address.table) for each in schemas}


def is_physical(node_id: str) -> bool:
    """Whether an id comes from an address. A chosen id, as a contract's, is never replaced."""
    return "/" in node_id


class Matcher:
    """Reads the name index only near what it is asked about, and caches what it finds.

    Args:
        providers: What the index lists under a name.
        columns: The ids of the columns that are declared for a table's id.
    """

    def __init__(self, providers: Providers, columns: Callable[[str], Collection[str]]) -> None:
        self._providers = providers
        self._columns = columns
        self._tables: dict[str, Table] = {}
        self._places: dict[str, list[Located]] = {}
        self._fitting: dict[Located, list[Located]] = {}
        self._choices: dict[Located, tuple[list[Located], list[Located]]] = {}

    def table(self, node_id: str) -> Table:
        if node_id not in self._tables:
            self._tables[node_id] = table = self._match(node_id)
            if table.id != node_id:  # The node that it has joined may have joined another.
                final = last_of(table.id, lambda each: self._match(each).id)
                self._tables[node_id] = table._replace(id=final)
        return self._tables[node_id]

    def find(self, address: Address) -> list[str]:
        """The tables that an address may mean, which itself declares nothing."""
        return sorted({self.table(each).id for each in self.claimed_at(address)})

    def claimed_at(self, address: Address) -> list[str]:
        """The same tables, by the ids that their claims have."""
        fitting = [
            each
            for each in self._fits(Located("", address))
            if all(address.agrees_with(other.address) for other in self._choice(each)[0])
        ]
        return sorted({each.node for each in _closest(address, fitting)})

    def meant_by(self, name: str) -> list[str]:
        """The nodes that an id or alias means. An id that no claim has is read as an address."""
        if found := nodes_answering(name, self._providers):
            return sorted({self.table(each).id for each in found})
        if self.located(name):
            return [self.table(name).id]
        return self.find(address) if (address := Address.from_id(name)) else []

    def located(self, node_id: str) -> list[Located]:
        if (found := self._places.get(node_id)) is None:
            claims = [each for each in self._providers(node_id) if each.addresses]
            found = sorted({_located(each, at) for each in claims for at in each.addresses})
            self._places[node_id] = found
        return found

    def _claims(self, node_id: str) -> list[Provider]:
        return [p for p in self._providers(node_id) if p.node == node_id and not p.renamed]

    def _match(self, node_id: str) -> Table:
        if not (own := self.located(node_id)):
            return Table(node_id, (node_id,))
        members = self._connected(node_id, self._joined)
        places = [each for member in sorted(members) for each in self.located(member)]
        alternatives = [
            alternative
            for each in places
            if (among := self._choice(each)[1])
            for alternative in among
        ]
        if not members.isdisjoint(alternative.node for alternative in alternatives):
            alternatives = []  # Another of its addresses has settled it.
        chosen = {each.node for each in places if each.declared and not is_physical(each.node)}
        if len(chosen) > 1:  # Two contracts stay two, even at one address.
            if node_id in chosen:
                return Table(node_id, (node_id,))
            alternatives = [each for each in places if each.node in chosen]
            members -= chosen
        near = {other for each in places for other in self._no_fuller(each)}
        namesakes = {
            each.node
            for each in near
            if each.node not in members and any(r.node in members for r in self._choice(each)[1])
        }
        best = min((claim for each in members for claim in self._claims(each)), key=_authority)
        fuller = (
            other.address
            for each in own
            for other in self._choice(each)[0]
            if _known(other.address) - _known(each.address) - {"exact"}
        )
        if successor := self._successor(places, best):
            return Table(successor, members, renamed=True)
        return Table(
            true_id(best, self._providers),
            members,
            declared=best.precedence is not Precedence.PLACEHOLDER,
            matched=min(fuller, default=None),
            alternatives=sorted(set(alternatives)),
            namesakes=sorted(namesakes),
        )

    def _successor(self, places: list[Located], best: Provider) -> str | None:
        """What the table at these addresses was renamed to, unless a server still lists it."""
        if best.precedence.rank <= Precedence.DATABASE.rank:
            return None
        found = {
            new
            for place in places
            for key in keys_read(place.address)
            for each in self._providers(key)
            if each.renamed and each.takes_in(best.precedence)
            if each.addresses[0].agrees_with(place.address)
            if (new := current_id(each.node, self._providers)) != each.node
        }
        # A partial address may fit the new one too, or another table's.
        is_in_use = any(
            other.precedence.rank <= Precedence.DATABASE.rank or other.node in found
            for place in places
            for other in (place, *(self._fits(place) if found else ()))
        )
        return found.pop() if len(found) == 1 and not is_in_use else None

    def _connected(self, node_id: str, step: Callable[[Located], Iterable[Located]]) -> set[str]:
        found, waiting = {node_id}, [node_id]
        while waiting:
            onward = {other.node for each in self.located(waiting.pop()) for other in step(each)}
            waiting += onward - found
            found |= onward
        return found

    def _joined(self, one: Located) -> list[Located]:
        joining = [each for each in self._no_fuller(one) if one in self._choice(each)[0]]
        return [*self._equals(one), *self._choice(one)[0], *joining]

    def _no_fuller(self, one: Located) -> list[Located]:
        """The addresses that are no more complete than this one, as only they can resolve to it."""
        return [each for each in self._fits(one) if not _is_fuller(each.address, one.address)]

    def _equals(self, one: Located) -> list[Located]:
        equal = [each for each in self._fits(one) if _is_equal(one.address, each.address)]
        return equal if sum(map(_is_chosen, _by_node([one, *equal]))) < 2 else []

    def _choice(self, one: Located) -> tuple[list[Located], list[Located]]:
        """Those that an address joins, and those between which it cannot choose."""
        if one not in self._choices:
            self._choices[one] = self._choose(one)
        return self._choices[one]

    def _choose(self, one: Located) -> tuple[list[Located], list[Located]]:
        candidates = self._candidates(one)
        if self._are_one(candidates):
            if len(candidates) == 1 and _is_fuller(candidates[0].address, one.address):
                return candidates, []
            if sure := [each for each in candidates if self._takes(each, one)]:
                return sure, []
            # Each of them is itself in doubt between tables that this address tells apart.
            fuller = [each for each in candidates if _is_fuller(each.address, one.address)]
            return fuller[:1], []
        # A less partial address that has the same doubt is this table, whichever that is.
        between = [
            each
            for each in sorted(set(self._fits(one)).difference(candidates))
            if _is_fuller(each.address, one.address) and self._candidates(each) == candidates
        ]
        between = _fullest(between)
        return (between, []) if between and self._are_one(between) else ([], candidates)

    def _takes(self, candidate: Located, one: Located) -> bool:
        its_own = self._candidates(candidate)
        is_wanted = one in its_own or one not in _fullest([one, *self._fits(one)])
        return is_wanted and self._are_one(its_own)

    def _candidates(self, one: Located) -> list[Located]:
        """The most complete of the addresses that match it and have a part which it lacks."""
        own = (each.address for each in self.located(one.node))
        if not one.address.exact and replace(one.address, exact=True) in own:
            return []
        equals, fitting = self._equals(one), self._fits(one)
        others = [e for e in fitting if e not in equals and not _is_fuller(one.address, e.address)]
        return _closest(one.address, others)

    def _are_one(self, candidates: list[Located]) -> bool:
        return all(
            self._fit(one, other) or other.node in self._connected(one.node, self._equals)
            for one, other in combinations(candidates, 2)
        )

    def _fits(self, one: Located) -> list[Located]:
        """The addresses of other claims that agree with this one."""
        if one not in self._fitting:
            keys = keys_read(one.address)
            listed = (each for key in keys for each in self._providers(key) if not each.renamed)
            others = {_located(each, each.addresses[0]) for each in listed if each.node != one.node}
            self._fitting[one] = sorted(each for each in others if self._fit(one, each))
        return self._fitting[one]

    def _fit(self, one: Located, other: Located) -> bool:
        a, b = one.address, other.address
        if one.node == other.node:
            return True
        if (_is_chosen(one) and _is_chosen(other)) or not one.agrees_with(other):
            return False
        if a.path or (a.host and b.host and len(a.names) == len(b.names)) or not one.node:
            return True
        ours, theirs = (set(map(ids.column_part, self._columns(e.node))) for e in (one, other))
        return not (ours and theirs and ours.isdisjoint(theirs))


def _key(schema: str, table: str) -> str:
    return f"at:{ids.part(schema)}.{ids.part(table)}"


def _located(claim: Provider, address: Address) -> Located:
    return Located(claim.node, address, claim.precedence)


def _by_node(located: Iterable[Located]) -> Iterable[Located]:
    return {each.node: each for each in sorted(located, key=lambda each: each.declared)}.values()


def _is_chosen(located: Located) -> bool:
    return located.declared and not is_physical(located.node)


def _authority(claim: Provider) -> tuple[object, ...]:
    """A sort key. The claim that sorts first gives the table its id."""
    first = claim.addresses[0] if claim.addresses else Address()
    return (
        claim.precedence is Precedence.PLACEHOLDER,
        is_physical(claim.node),
        claim.precedence.rank,
        -len(_known(first)),
        len(claim.node),
        claim,
    )


@lru_cache(maxsize=4096)
def _known(address: Address) -> frozenset[str]:
    parts = {name for name in address.__struct_fields__ if getattr(address, name)}
    return frozenset(parts - {"platform"} if address.platform == "spark" else parts)


def _is_fuller(one: Address, other: Address) -> bool:
    return _known(one) > _known(other)


def _is_equal(one: Address, other: Address) -> bool:
    """Whether two matching addresses are the same, in letter case too where that matters."""
    case_matters = platforms.rules(one.platform).case == "lower"
    return _known(one) == _known(other) and (not case_matters or one.names == other.names)


def _fullest(located: list[Located]) -> list[Located]:
    by_parts = defaultdict(list)
    for each in located:
        by_parts[_known(each.address)].append(each)
    return [
        each
        for each in located
        if not any(
            fuller.agrees_with(each)
            for parts, group in by_parts.items()
            if parts > _known(each.address)
            for fuller in group
        )
    ]


def _closest(address: Address, fitting: list[Located]) -> list[Located]:
    """Of a server's tables that differ only in case, the one so spelt, or else the usual one."""
    if len(fitting) < 2:
        return fitting
    if any(each.declared for each in fitting):  # A bare reference proves no second table.
        fitting = [each for each in fitting if each.declared or each.address.host]

    def distance(other: Address) -> tuple[int, int]:
        pairs = zip(address.parts, other.parts, strict=True)
        usual = str.upper if platforms.rules(other.platform).case == "upper" else str.lower
        respelt = [its for ours, its in pairs if ours and its and ours != its]
        return sum(each != usual(each) for each in respelt), len(respelt)

    def place(other: Address) -> tuple[object, ...]:
        return other.platform, other.host, other.exact, *map(ids.fold, other.names)

    fullest, least = _fullest(fitting), dict[object, tuple[int, int]]()
    for _, other, _ in fullest:
        least[place(other)] = min(distance(other), least.get(place(other), distance(other)))
    return [each for each in fullest if distance(each.address) == least[place(each.address)]]
