"""Format 1 → 2, as functions from stored JSON to stored JSON.

They serve both a migration and the restore of an old backup. `upgrade_props` and
`upgrade_evidence` are applied wherever those are stored: in units, in the graph and in history.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from msgspec import json

from catalog.model.graph import Edge, Node
from catalog.model.kinds import EdgeKind
from catalog.model.versions import as_of
from catalog.store.collections import pack, unpack
from catalog.store.encoding import Decoder
from catalog.sync.format_1_coverage import Format1Graph, upgrade_unit

Json = dict[str, Any]

# The coverage of a FEEDS edge depends on other edges.
EDGE_PASSES = ([kind for kind in EdgeKind if kind is not EdgeKind.FEEDS], [EdgeKind.FEEDS])

# Format 1 stored each kind's position in this list, and 99 for a placeholder.
_PRECEDENCE_OF_KIND = {
    "mesh": "contract",
    "dbt": "transformation",
    "openlineage": "runtime",
    "app": "application",
    "ledger": "ledger",
}
_PRECEDENCE_OF_RANK = dict(enumerate(_PRECEDENCE_OF_KIND.values())) | {99: "placeholder"}


def upgrade_props(props: Json, node_id: str, source: str) -> Json:
    """What `source` says of one node."""
    if "logic" in props:
        props["logic"].pop("reads", None)  # It has become the coverage of the edges.
        if not props["logic"]:
            del props["logic"]
    for table, read in props.get("input_versions", {}).items():
        if read.startswith("as of "):
            props["input_versions"][table] = as_of(*read.removeprefix("as of ").split(" ", 1))
    return props


def upgrade_evidence(evidence: Json, kind: str, source: str) -> Json:
    """Why `source` says that there is an edge of this kind."""
    return evidence


def _unit(stored: Json) -> Json:
    source, unit = stored["source"], stored["unit"]
    upgrade_unit(unit, source)
    claims = list(unit.get("nodes", ()))
    for edge in unit.get("edges", ()):
        edge["evidence"] = upgrade_evidence(edge["evidence"], edge["kind"], source)
        for end in (edge["start"], edge["end"]):
            table = end.get("table", end) if isinstance(end, dict) else end
            if isinstance(table, dict):
                claims.append(table["otherwise"])
    for claim in claims:
        claim["props"] = upgrade_props(claim.get("props", {}), claim["id"], source)
    return {"source": source, "precedence": _PRECEDENCE_OF_KIND[stored["kind"]], "unit": unit}


def _name(name: Json) -> Json:
    for provider, _ in name.get("providers", ()):
        provider[1] = _PRECEDENCE_OF_RANK[provider[1]]
    return name


def _changes(changes: Json) -> Json:
    for node_id, *before_and_after in changes["nodes"]:
        for claims in before_and_after:
            _claims(node_id, claims)
    for _, *before_and_after in changes["edges"]:
        for edge in filter(None, before_and_after):
            edge["evidence"] = _evidence(edge["kind"], edge["evidence"])
    return changes


# A collection's name → the upgrade of one of its records. Any other record is kept as it is.
_RECORDS: dict[str, Callable[[Json], Json]] = {"unit": _unit, "name": _name}
_PACKED = {"unit", "manifest"}


def _records(records: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    upgraded: dict[str, str | None] = {}
    for key, value in records:
        collection = key.partition("\t")[0]
        if collection in ("source", "job-source"):
            upgraded |= _source(key, json.decode(value))
        elif collection in ("openlineage-job", "openlineage-run"):
            from catalog.sources.openlineage.format_1 import upgrade_record

            upgraded |= upgrade_record(key, value)
        elif (upgrade := _RECORDS.get(collection)) is None:
            upgraded[key] = value
        elif collection in _PACKED:
            upgraded[key] = pack(json.encode(upgrade(json.decode(unpack(value)))))
        else:
            upgraded[key] = json.encode(upgrade(json.decode(value))).decode()
    return upgraded


def _source(key: str, source: Json) -> dict[str, str | None]:
    """A reader's bookmark has become its stored state."""
    state = source.pop("bookmark", None)
    records: dict[str, str | None] = {key: json.encode(source).decode()}
    if state and source["kind"] == "ledger":
        warehouse, _, sequence = state.partition(":")
        state = {"warehouse": warehouse, "sequence": int(sequence), "reader": ""}
    if state:
        records[f"state\t{source['name']}"] = pack(json.encode(state))
    return records


def _dbt_tables(records: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    """Each model's source, `unique_id` and table, by which the next sync tells a rename."""
    for key, value in records:
        collection, _, model = key.split("\t", 2) if key.count("\t") > 1 else ("", "", "")
        if collection == "unit" and model.startswith(("model.", "snapshot.", "seed.")):
            stored = json.decode(unpack(value))
            if stored["kind"] == "dbt":
                yield stored["source"], model, stored["unit"]["nodes"][0]["id"]


class Format1Decoder(Decoder):
    """Give it the nodes, then the edges in the order of `EDGE_PASSES`, and then the records."""

    def __init__(self) -> None:
        self._graph = Format1Graph()

    def node(self, node_id: str, claims: str | bytes) -> Node:
        stored = json.decode(claims)
        self._graph.set_node(node_id, stored)
        return super().node(node_id, json.encode(_claims(node_id, stored)))

    def edge(self, start: str, kind: str, end: str, evidence: str | bytes) -> Edge:
        stored = json.decode(evidence)
        self._graph.set_edge(start, kind, end, stored)
        upgraded = _evidence(kind, self._graph.upgraded(start, kind, end, stored))
        return super().edge(start, kind, end, json.encode(upgraded))

    def records(self, batches: Iterable[list[tuple[str, str]]]) -> Iterator[dict[str, str | None]]:
        history: dict[str, str] = {}
        tables: dict[str, Json] = {}
        for batch in batches:
            for source, model, table in _dbt_tables(batch):
                tables.setdefault(source, {})[model] = table
            history |= (each for each in batch if each[0].startswith("changes\t"))
            yield _records(each for each in batch if each[0] not in history)
        yield {f"state\t{name}": pack(json.encode({"tables": it})) for name, it in tables.items()}
        # The latest revision first, since each is undone to reach the graph before it.
        for _, keys in groupby(sorted(history, reverse=True), lambda key: key.split("\t")[1]):
            parts = {key: json.decode(unpack(history[key])) for key in keys}
            self._graph.undo(list(parts.values()))
            yield {key: pack(json.encode(_changes(part))) for key, part in parts.items()}


def _claims(node_id: str, claims: list[Json]) -> list[Json]:
    for claim in claims:
        claim["precedence"] = _PRECEDENCE_OF_RANK[claim.pop("rank")]
        claim["props"] = upgrade_props(claim.get("props", {}), node_id, claim["source"])
    return claims


def _evidence(kind: str, evidence: list[Json]) -> list[Json]:
    return [upgrade_evidence(each, kind, each["source"]) for each in evidence]
