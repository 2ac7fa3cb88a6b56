"""A `Reader`'s calls as messages. Their types are also the bounds that the server enforces."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Raw, Struct

from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind
from catalog.store.protocol import Matches, State

PREFIX = "/api/v1/cli"
MAX_CALLS = 10_000

_Text = Annotated[str, Meta(max_length=10_000)]
_Texts = Annotated[list[_Text], Meta(max_length=2_000_000)]
_Count = Annotated[int, Meta(ge=0, lt=2**31)]
_Property = Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_]{0,99}\Z")]
_Values = Annotated[list[_Text | bool], Meta(max_length=1_000)]
_Where = Annotated[dict[_Property, _Values], Meta(max_length=20)]
_Step = tuple[_Texts, Annotated[list[EdgeKind], Meta(max_length=100)], Direction]
_NodeKinds = Annotated[list[NodeKind], Meta(max_length=100)]


class Signature(NamedTuple):
    arguments: Any
    result: Any


SIGNATURES = {
    "nodes": Signature(tuple[_Texts], dict[str, Node]),
    "ids": Signature(tuple[NodeKind], list[str]),
    "count": Signature(tuple[NodeKind, _Where], int),
    "find": Signature(tuple[NodeKind, _Where, _Text, _Count | None], list[str]),
    "named": Signature(tuple[_Text], list[str]),
    "having": Signature(tuple[_Texts, _Where], list[str]),
    "links": Signature(_Step, list[Link]),
    "edges": Signature(_Step, list[Edge]),
    "edges_at": Signature(tuple[list[Link]], list[Edge]),  # JSON has no key that could be a Link
    "dead_ends": Signature(_Step, list[str]),
    "walk": Signature(_Step, dict[str, dict[str, int]]),
    "search": Signature(tuple[_Text, _NodeKinds, _Count, _Count], Matches),
    "mentioning": Signature(tuple[NodeKind, _Text, bool, _Count], list[str]),
    "records": Signature(tuple[_Texts], dict[str, str]),
    "scan": Signature(tuple[_Text, _Text, _Count | None, bool], list[tuple[str, str]]),
}


class Calls(Struct):
    """A batch of calls, each a method's name and its arguments, answered from one state."""

    calls: Annotated[list[tuple[str, Raw]], Meta(max_length=MAX_CALLS)]


class Results(Struct):
    format: int  # the store's, since a client reads its records
    state: State
    results: list[Raw]
