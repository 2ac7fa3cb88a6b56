"""How both stores encode a node or an edge: its claims as JSON, and copies for lookups."""

from typing import Any

from msgspec import json

from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Claimed, Edge, Node
from catalog.model.kinds import EdgeKind, NodeKind

EDGE_KINDS = {kind.value: kind for kind in EdgeKind}

_NAME_KEY_LENGTH = 1000  # Neo4j's range indexes take values of about 8 kB.

_claims = json.Decoder(tuple[Claimed, ...])
_evidence = json.Decoder(tuple[Evidence, ...])
_encode = json.Encoder(order="deterministic").encode


def to_json(value: object) -> str:
    return _encode(value).decode()


class Decoder:
    """Reads nodes and edges in the current format. A migration has its own for an older one."""

    def node(self, node_id: str, claims: str | bytes) -> Node:
        return Node.merged(node_id, _claims.decode(claims))

    def edge(self, start: str, kind: str, end: str, evidence: str | bytes) -> Edge:
        return Edge(start, EDGE_KINDS[kind], end, _evidence.decode(evidence))


CURRENT = Decoder()


def id_range(kind: NodeKind, after: str) -> tuple[str, str]:
    """The ids of a kind that come after `after` lie strictly between these two."""
    return max(kind.prefix, after), kind.prefix.replace(":", ";")


def name_key(name: str) -> str:
    return ids.fold(name)[:_NAME_KEY_LENGTH]


def plain_props(node: Node) -> dict[str, Any]:
    """The properties that a store can hold natively, for filters and for people to read."""
    plain = {
        key: value
        for key, value in node.props.items()
        if isinstance(value, (str, int))
        or (isinstance(value, list) and all(isinstance(item, str) for item in value))
    }
    return plain | {"placeholder": True} if node.placeholder else plain
