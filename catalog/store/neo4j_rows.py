"""Nodes, edges and marks as Neo4j properties.

A node is read from its `_claims`, and an edge from its `evidence`. The rest are copies, for
filters, for names along a walk and for people who write Cypher; docs/graph.md lists them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, cast

from msgspec import json

from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.coverage import AllColumns, ByName, ColumnCoverage
from catalog.model.graph import Edge, Node
from catalog.model.kinds import COLUMN_FLOW, EdgeKind
from catalog.olc.columns.types import safe_from, type_family
from catalog.store import encoding
from catalog.store.search import search_text

_FLATTENED = ("slo", "compliance", "retention")
_OF_LOGIC = ("opaque", "all_text", "keeps_undeclared")
# All of the evidence that an edge's properties depend on.
_SHOWN = attrgetter(
    "source", "inferred", "role", "derivation", "doubt", "cast", "coverage", "kind", "rows_only"
)
_NOT_IN_A_NAME = re.compile(r"\W+")
_MAX_NAME_LENGTH = 200


def node_row(node: Node) -> list[object]:
    props, row = cast(dict[str, Any], node.props), encoding.plain_props(node)
    for name in _FLATTENED:
        if name in props:
            row.update(_flattened(name, props[name]))
    if logic := props.get("logic"):
        row.update((name, logic[name]) for name in _OF_LOGIC if name in logic)
    if "dataset" in props and (family := type_family(props.get("type"))):
        row["type_family"] = family
    row["id"], row["name"] = node.id, node.name
    row["_name"], row["_search"] = encoding.name_key(node.name), search_text(node)
    row["_claims"] = encoding.to_json(node.claims)
    return [node.kind.value, row]


def edge_rows(edges: Sequence[Edge]) -> list[list[object]]:
    """[type, properties, [[start, end, evidence], …]]. Most edges share their properties."""
    groups: defaultdict[object, list[Edge]] = defaultdict(list)
    for edge in edges:
        groups[edge.kind, *map(_SHOWN, edge.evidence)].append(edge)
    return [
        [
            alike[0].kind.value,
            dict(_edge_properties(alike[0])),
            [[edge.start, edge.end, encoding.to_json(edge.evidence)] for edge in alike],
        ]
        for alike in groups.values()
    ]


def mark_row(key: str, record: str) -> list[object]:
    return [key, json.decode(record)]


def _flattened(name: str, value: object) -> Iterator[tuple[str, object]]:
    """`{"freshness": {"field": "at"}}` under `slo` is `slo_freshness_field`."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flattened(f"{name}_{_NOT_IN_A_NAME.sub('_', key.lower())}", item)
    elif value is not None:
        fits = _is_scalar(value) or (
            isinstance(value, list)
            and all(map(_is_scalar, value))
            and len(set(map(type, value))) <= 1
        )
        yield name[:_MAX_NAME_LENGTH], value if fits else encoding.to_json(value)


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)


def _edge_properties(edge: Edge) -> Iterator[tuple[str, object]]:
    evidence = edge.evidence
    yield "inferred", edge.inferred
    yield "sources", _distinct(each.source for each in evidence)
    if roles := _distinct(each.role for each in evidence):
        yield from (("role", roles[0]), ("roles", roles))
    if edge.kind in COLUMN_FLOW:
        yield from _of_column_flow(evidence)
    elif edge.kind is EdgeKind.DENIED:
        yield "kinds", _distinct(each.kind and each.kind.value for each in evidence)
    elif coverages := [each.coverage for each in evidence if each.coverage]:
        yield from _of_coverage(coverages, into_table=edge.kind is EdgeKind.FEEDS)


def _of_column_flow(evidence: Sequence[Evidence]) -> Iterator[tuple[str, object]]:
    if derivations := _distinct(each.derivation for each in evidence):
        yield from (("derivation", derivations[0]), ("derivations", derivations))
    sure = [each for each in evidence if not each.doubt]
    yield "certain", bool(sure) or not evidence
    if sure and all(each.rows_only for each in sure):
        yield "rows_only", True
    casts = [set(safe_from(each.cast)) for each in sure if each.cast]
    if casts and len(casts) == len(sure):
        yield "unless_type", tuple(sorted(set.intersection(*casts)))


def _deciding(coverages: list[ColumnCoverage]) -> list[ColumnCoverage]:
    """A definition outweighs what a run observed. `all` speaks only for a table with no columns."""
    defined = [each for each in coverages if not each.observed]
    some = [each for each in defined if not isinstance(each, AllColumns)]
    if some or not defined:
        return defined or coverages
    return defined + [each for each in coverages if not isinstance(each, AllColumns)]


def _of_coverage(coverages: list[ColumnCoverage], into_table: bool) -> Iterator[tuple[str, object]]:
    coverages = _deciding(coverages) if into_table else coverages
    yield "coverage", _distinct(cast(str, each.__struct_config__.tag) for each in coverages)
    passing = (ByName,) if into_table else (ByName, AllColumns)
    whole = [each.without for each in coverages if isinstance(each, passing)]
    if whole and (without := set.intersection(*(set(map(ids.part, each)) for each in whole))):
        yield "without", tuple(sorted(without))


def _distinct(values: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))
