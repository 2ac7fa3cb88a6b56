"""The kind of edge that leads from one kind of node to another."""

from catalog.model.claims import ColumnRef, Ref
from catalog.model.errors import BadInput
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.sources.corrections.action import kind_of

_TABLES = (NodeKind.DATASET, NodeKind.SOURCE)
_KINDS = {
    **{(start, end): EdgeKind.FEEDS for start in _TABLES for end in _TABLES},
    **{(start, NodeKind.CONSUMER): EdgeKind.SERVES for start in (*_TABLES, NodeKind.CONSUMER)},
    (NodeKind.CONSUMER, NodeKind.DATASET): EdgeKind.SERVES,
    (NodeKind.DATASET, NodeKind.ANALYSIS): EdgeKind.ANALYZED_IN,
    (NodeKind.ANALYSIS, NodeKind.INSIGHT): EdgeKind.PRODUCED,
    (NodeKind.INSIGHT, NodeKind.INSIGHT): EdgeKind.SUPPORTS,
    (NodeKind.INSIGHT, NodeKind.PAGE): EdgeKind.SUPPORTS,
    (NodeKind.PAGE, NodeKind.ANALYSIS): EdgeKind.SUPPORTS,
    (NodeKind.COLUMN, NodeKind.COLUMN): EdgeKind.DERIVES,
    (NodeKind.COLUMN, NodeKind.DATASET): EdgeKind.DERIVES,  # It decides which rows there are.
    (NodeKind.COLUMN, NodeKind.CONSUMER): EdgeKind.USED_BY,
    (NodeKind.COLUMN, NodeKind.ANALYSIS): EdgeKind.USED_BY,
}


def edge_kind(start: str | Ref | ColumnRef, end: str | Ref | ColumnRef) -> EdgeKind:
    kinds = kind_of(start), kind_of(end)
    if kinds not in _KINDS:
        raise BadInput("no data flows from a {} to a {}".format(*kinds))
    return _KINDS[kinds]
