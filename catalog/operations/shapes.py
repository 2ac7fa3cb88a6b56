"""Results as JSON. A Struct gives its fields in camelCase, unless it has a `@shape` of its own."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct

from catalog.graph.paging import Page
from catalog.model.claims import Evidence
from catalog.model.graph import Edge, Node
from catalog.model.records import SourceState
from catalog.model.runs import RunInput
from catalog.questions.owners import Ownership, email_of
from catalog.questions.responsibility import Notification, Owner

Shape = dict[str, Any]
Shaper = TypeVar("Shaper", bound=Callable[[Any], Shape])


def as_json(value: Any) -> Any:
    """What msgspec can encode as it is. A mapping's keys may be users' text, and so they stay."""
    return (_SHAPERS.get(type(value)) or _shaper_of(type(value)))(value)


def fields(record: Any, *omitted: str) -> Shape:
    """A Struct's fields but those named, so that a new field shows with no change elsewhere."""
    keys = _keys(record.__struct_fields__, omitted)
    return {key: as_json(getattr(record, name)) for name, key in keys}


def shape(of_type: type) -> Callable[[Shaper], Shaper]:
    """Declares the JSON of a type, wherever it occurs."""

    def declare(shaper: Shaper) -> Shaper:
        _SHAPERS[of_type] = shaper
        return shaper

    return declare


def default_json(result: Any) -> Shape:
    """A whole answer is always an object, so that it can gain keys."""
    if isinstance(result, Page):
        return paged("items")(result)
    if isinstance(result, list | tuple):
        return listed("items")(result)
    return found if isinstance(found := as_json(result), dict) else {"result": found}


def listed(key: str) -> Callable[[Any], Shape]:
    return lambda items: {"total": len(items), key: as_json(items)}


def paged(key: str) -> Callable[[Page[Any]], Shape]:
    def shaper(page: Page[Any]) -> Shape:
        paging = {"hasNextPage": page.has_next, "endCursor": page.end_cursor}
        return {"total": page.total, key: as_json(page.items), **paging}

    return shaper


@cache
def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


@cache
def _keys(names: tuple[str, ...], omitted: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(name, camel_case(name)) for name in names if name not in omitted]


def _shaper_of(of_type: type) -> Callable[[Any], Any]:
    shapers: dict[Any, Callable[[Any], Any]] = {
        Evidence | RunInput: _unchanged,  # Most of their fields are unset, and are left out.
        Struct: fields,
        Mapping: lambda mapping: {key: as_json(value) for key, value in mapping.items()},
        list | tuple: lambda items: [as_json(each) for each in items],
        object: _unchanged,
    }
    found = next(shaper for base, shaper in shapers.items() if issubclass(of_type, base))
    return _SHAPERS.setdefault(of_type, found)


def _unchanged(value: object) -> object:
    return value


_SHAPERS: dict[type, Callable[[Any], Any]] = {}


@shape(Node)
def node(it: Node) -> Shape:
    return {"id": it.id, "kind": it.kind, "name": it.name}


def full_node(it: Node) -> Shape:
    identity = {"placeholder": it.placeholder, "aliases": it.aliases, "sources": it.sources}
    if it.formerly:
        identity["formerly"] = it.formerly
    return node(it) | identity | {camel_case(key): value for key, value in it.props.items()}


def principal(it: Node) -> Shape:
    return node(it) | {"email": email_of(it)}


def owned(it: Node, owners: Mapping[str, list[Owner]]) -> Shape:
    return node(it) | {"owners": as_json(owners[it.id])}


@shape(Edge)
def edge(it: Edge) -> Shape:
    return {"from": it.start, "to": it.end, "kind": it.kind, "evidence": it.evidence}


@shape(Owner)
def _owner(it: Owner) -> Shape:
    return fields(it) | {"principal": principal(it.principal)}


@shape(Ownership)
def _ownership(it: Ownership) -> Shape:
    return fields(it, "node") | {
        "principal": principal(it.principal),
        "inheritedFrom": it.inherited_from and it.inherited_from.id,
        "through": it.through and it.through.id,
    }


@shape(SourceState)
def _source(it: SourceState) -> Shape:
    return fields(it) | {"health": it.health}


@shape(Notification)
def notification(it: Notification) -> Shape:
    return {
        "ownersToNotify": [
            fields(each, "affected")
            | {"principal": principal(each.principal), "affectedCount": len(each.affected)}
            for each in it.owners
        ],
        "ownersWithoutContact": [each.id for each in it.without_contact],
        "unowned": it.unowned,
    }
