"""GraphQL types derived from result Structs.

Any Struct gets a type with all its fields. A `Record` subclass says where a type differs from its
Struct: an annotation retypes a field or adds a property, and `at` and `asked` add other fields.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from operator import attrgetter
from types import GenericAlias
from typing import Any, Self, cast, get_args, get_origin, get_type_hints

import strawberry
from msgspec import Struct, to_builtins
from strawberry.scalars import JSON

from catalog.api.batches import NodeBatch, RecordBatch
from catalog.api.fields import After, Connection, First, connection
from catalog.graph.paging import Listing, Page, Pager
from catalog.graph.view import View
from catalog.model.graph import Node
from catalog.operations.arguments import Hint, is_a
from catalog.operations.shapes import as_json

TYPES: dict[Any, Any] = {str: str, int: int, float: float, bool: bool}
"""The GraphQL type of each Python type."""


class Record:
    """A GraphQL object type. The annotation of `record` names what it is made from."""

    record: Any

    def __init__(self, record: Any, batch: RecordBatch) -> None:
        self.record = record
        self.batch = batch

    def __init_subclass__(cls, omit: Sequence[str] = ()) -> None:
        """The first type that is made from a Struct is its type wherever no other is named."""
        declared = dict(cls.__annotations__)
        struct = declared.pop("record")
        own = get_type_hints(struct, include_extras=True) if is_a(struct, Struct) else {}
        sources = {name: vars(cls).get(name) or _Source(name) for name in declared}
        used = {*omit, *vars(cls), *(each.attribute for each in sources.values())}
        derived = {name: _Source(name) for name in own if name not in used}
        if inspect.isclass(struct):
            TYPES.setdefault(struct, cls)
        for name, source in (derived | sources).items():
            of_type = declared[name] if name in declared else graphql_type(own[name])
            meant = source.attribute or name
            said = Hint.of(own[meant]).description if meant in own else None
            if isinstance(member := getattr(struct, meant, None), property):
                said = member.__doc__
            field = strawberry.field(
                _resolver(name, source, of_type),
                name=source.name,
                description=source.description or said,
                graphql_type=of_type,
            )
            setattr(cls, name, field)
        cls.__annotations__ = {}
        strawberry.type(cls, description=summary(cls) or summary(struct))
        cls.__init__ = Record.__init__  # type: ignore[method-assign]

    @classmethod
    def wrapper(cls, view: View, values: Iterable[Any]) -> Callable[[Any], Self]:
        batch = RecordBatch(view, values)
        return lambda value: cls(value, batch)

    @classmethod
    def of(cls, view: View, value: object) -> Self:
        return cls(value, RecordBatch(view, [value]))


@dataclass(frozen=True)
class _Source:
    read: str | Callable[..., Any]
    description: str | None = None
    name: str | None = None
    takes_view: bool = False

    @property
    def attribute(self) -> str | None:
        return self.read.partition(".")[0] if isinstance(self.read, str) else None


def at(read: str | Callable[[Any], Any], description: str = "", name: str | None = None) -> Any:
    """A field that is at a dotted path in the record, or is a function of it."""
    return _Source(read, description, name)


def asked(question: Callable[[View, Any], Any], description: str) -> Any:
    """A field that is resolved by a further question about the record."""
    return _Source(question, description, takes_view=True)


def graphql_type(annotation: Any) -> Any:
    hint = Hint.of(annotation)
    if get_origin(hint.type) is Page:
        return connection_of(get_args(hint.type)[0])
    if hint.many:
        found: Any = GenericAlias(list, graphql_type(hint.type))
    elif hint.type in TYPES:
        found = TYPES[hint.type]
    elif is_a(hint.type, Enum):
        found = hint.type
        if not hasattr(found, "__strawberry_definition__"):
            strawberry.enum(found, description=summary(found))
    elif is_a(hint.type, Struct):
        found = type(hint.type.__name__, (Record,), {"__annotations__": {"record": hint.type}})
    else:
        found = JSON
    return found | None if hint.optional or hint.type is Any else found


def connection_of(item: Any) -> Any:
    return cast(Any, Connection)[graphql_type(item)]


def summary(documented: Any) -> str | None:
    first = (vars(documented).get("__doc__") or "").partition("\n\n")[0]
    return " ".join(first.split()) or None


def converter(of_type: Any) -> Callable[[View, Iterable[Any]], Callable[[Any], Any]] | None:
    """Given a field's values in a batch, how to make each one's GraphQL value; None if as it is."""
    hint = Hint.of(of_type)
    if hint.type is JSON:
        return lambda *_: lambda value: to_builtins(as_json(value))
    if not hasattr(hint.type, "wrapper"):
        return None

    def convert(view: View, values: Iterable[Any]) -> Callable[[Any], Any]:
        given = (each for each in values if each is not None)
        if hint.many:
            wrap = hint.type.wrapper(view, (each for items in given for each in items))
            return lambda items: None if items is None else [wrap(each) for each in items]
        may_be_gone = hint.optional and not issubclass(hint.type, Record)
        wrap = NodeBatch(view, given).if_present if may_be_gone else hint.type.wrapper(view, given)
        return lambda value: None if value is None else wrap(value)

    return convert


def page_of(of_type: Any, view: View, page: Page[Any]) -> Connection[Any]:
    convert = converter(GenericAlias(list, of_type))
    return connection(page, convert(view, [page.items]) if convert else list)


def cut(view: View, name: str, items: Iterable[Any], first: int, after: str | None) -> Page[Any]:
    """Marks and time change lists without a revision, so a cursor also names its list's items."""
    if isinstance(items, Listing):
        return Pager(view, (name, items.name), first, after).cut(items)
    listed = list(items)
    return Pager(view, (name, [_identity(each) for each in listed]), first, after).cut(listed)


def _identity(item: Any) -> object:
    if not isinstance(item, Struct) or isinstance(item, Node):
        return getattr(item, "id", item)
    # A message may give an age, which changes by the minute.
    values = (getattr(item, name) for name in item.__struct_fields__ if name != "message")
    return [getattr(each, "id", each) for each in values if isinstance(each, str | Node)]


def _resolver(name: str, source: _Source, of_type: Any) -> Callable[..., Any]:
    read: Any = attrgetter(source.read) if isinstance(source.read, str) else source.read
    paged = get_origin(of_type) is Connection
    convert = converter(GenericAlias(list, get_args(of_type)) if paged else of_type)

    def read_all(batch: RecordBatch) -> dict[int, Any]:
        view = [batch.view] if source.takes_view else []
        return {id(each): read(*view, each) for each in batch.records}

    def prepare(batch: RecordBatch) -> tuple[dict[int, Any], Callable[[Any], Any]]:
        values = batch.once((name, "values"), read_all)
        return values, convert(batch.view, values.values()) if convert else lambda value: value

    def plain(root: Record) -> Any:
        return read(root.record)

    def batched(root: Record) -> Any:
        values, wrap = root.batch.once(name, prepare)
        return wrap(values[id(root.record)])

    def page(root: Record, first: First = 50, after: After = None) -> Any:
        batch = root.batch
        items = batch.once((name, "values"), read_all)[id(root.record)]
        found = cut(batch.view, name, items, first, after)
        if len(batch.records) == 1:  # so that nothing is fetched for the other pages
            return page_of(get_args(of_type)[0], batch.view, found)
        return connection(found, batch.once(name, prepare)[1])

    return page if paged else batched if convert or source.takes_view else plain
