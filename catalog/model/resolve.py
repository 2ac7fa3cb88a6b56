"""The rule by which an id or alias finds its node. Syncs and questions share it."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from catalog.model.kinds import Precedence


class Provider(Struct, frozen=True, order=True, array_like=True):
    """A node that answers to a name."""

    node: str
    precedence: Precedence
    same_as: tuple[str, ...] = ()


Providers = Callable[[str], Collection[Provider]]


def nodes_answering(name: str, providers: Providers, above: Precedence | None = None) -> list[str]:
    """The nodes that a name may mean. A node's own id outweighs another's alias."""
    eligible = [p for p in providers(name) if above is None or p.precedence.rank < above.rank]
    owners = [each for each in eligible if each.node == name]
    return sorted({true_id(each, providers) for each in owners or eligible})


def first_answer(
    names: Iterable[str], providers: Providers, above: Precedence | None = None
) -> tuple[str, list[str]]:
    """The first of the names to which any node answers, and those nodes."""
    for name in names:
        if found := nodes_answering(name, providers, above):
            return name, found
    return "", []


def true_id(provider: Provider, providers: Providers) -> str:
    """A node's id, unless it is the same as exactly one node of a more authoritative source."""
    _, found = first_answer(provider.same_as, providers, provider.precedence)
    return found[0] if len(found) == 1 else provider.node
