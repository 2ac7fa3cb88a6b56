"""The rule by which an id or alias finds its node. Syncs and questions share it."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from catalog.model.address import Address
from catalog.model.kinds import NodeKind, Precedence


class Provider(Struct, frozen=True, order=True, array_like=True, omit_defaults=True):
    """A node that has a name as its id or an alias."""

    node: str
    precedence: Precedence
    same_as: tuple[str, ...] = ()
    renamed: bool = False  # the name is a former one
    addresses: tuple[Address, ...] = ()
    at: str = ""  # of a rename that has a time

    @property
    def declares(self) -> bool:
        """A mere reference is listed too, for the sake of its address."""
        return not self.renamed and self.precedence is not Precedence.PLACEHOLDER

    def takes_in(self, precedence: Precedence) -> bool:
        """Of a rename: whether a claim of the old name, by such a source, is of the new table."""
        return precedence.rank > self.precedence.rank - bool(self.at)


Providers = Callable[[str], Collection[Provider]]


def nodes_answering(name: str, providers: Providers) -> list[str]:
    """The nodes that a name may mean. An id outranks an alias, and an alias a former name."""
    if found := _declared(name, providers):
        return sorted({current_id(each, providers) for each in found})
    return [] if (now := current_id(name, providers)) == name else [now]


def first_answer(names: Iterable[str], providers: Providers) -> tuple[str, list[str]]:
    """The first of the names that matches any node, and those nodes."""
    for name in names:
        if found := nodes_answering(name, providers):
            return name, found
    return "", []


def true_id(provider: Provider, providers: Providers) -> str:
    """A node's id in the graph, after it is joined to another source's node and renamed."""
    return current_id(joined_id(provider, providers), providers)


def same_nodes(provider: Provider, providers: Providers) -> list[str]:
    """The nodes of more authoritative sources that answer to the first of `same_as` that any do."""
    for name in provider.same_as:
        found = _declared(name, providers, provider.precedence)
        if name != provider.node:  # It has that id only where a user's rule says so.
            found = [each for each in found if not _is_elsewhere(each, provider.node, providers)]
        if found:
            return found
    return []


def current_id(node_id: str, providers: Providers) -> str:
    """A node's id after all its renames."""
    return last_of(node_id, lambda each: _renamed_to(each, providers))


def last_of(name: str, renamed_to: Callable[[str], str | None]) -> str:
    """The end of a chain of renames. A cycle of renames is ignored."""
    seen = set()
    while name not in seen:
        seen.add(name)
        name = renamed_to(name) or name
    return name


def _declared(name: str, providers: Providers, above: Precedence | None = None) -> list[str]:
    eligible = [
        each
        for each in providers(name)
        if each.declares and (above is None or each.precedence.rank < above.rank)
    ]
    owners = [each for each in eligible if each.node == name]
    return sorted({joined_id(each, providers) for each in owners or eligible})


def _is_elsewhere(node_id: str, other_id: str, providers: Providers) -> bool:
    """Whether a node says which server has its table, and the other's address is not there."""

    def addresses(node: str) -> list[Address]:
        # A contract can be run into any warehouse, so the ledger does not say where it belongs.
        claims = [p for p in providers(node) if p.node == node]
        stating = [p for p in claims if p.precedence is not Precedence.LEDGER]
        return [at for each in stating for at in each.addresses if at.table]

    own, others = addresses(node_id), addresses(other_id)
    stated = [at for at in own if at.platform or at.host]
    return bool(stated and others) and not any(a.agrees_with(b) for a in stated for b in others)


def joined_id(provider: Provider, providers: Providers) -> str:
    """A node's id after it is joined to another source's node, and before any rename."""
    is_table = provider.same_as and not provider.node.startswith(NodeKind.CONSUMER.prefix)
    found = same_nodes(provider, providers) if is_table else ()  # `consumers` has their rule.
    return found[0] if len(found) == 1 else provider.node


def _renamed_to(name: str, providers: Providers) -> str | None:
    """The most authoritative rename counts, if it is undisputed and the name is not in use."""
    answering = providers(name)
    if not (renames := [each for each in answering if each.renamed]):
        return None
    best = min(each.precedence.rank for each in renames)
    renames = [each for each in renames if each.precedence.rank == best]
    targets = {each.node for each in renames}
    # Two steps of one chain do not compete.
    last = [t for t in targets if not any(p.renamed and p.node in targets for p in providers(t))]
    new, *competing = last or targets
    users = [each for each in answering if each.declares]
    owners = [p.precedence for p in users if p.node == name == joined_id(p, providers)]
    kept = [each for each in owners if not any(rename.takes_in(each) for rename in renames)]
    if competing or (kept if owners else users):
        return None
    found = _declared(new, providers)
    return found[0] if len(found) == 1 else new
