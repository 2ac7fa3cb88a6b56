"""Format 1 → 2: gives edges the coverage that format 1 worked out at query time.

It did so from the `logic` of the table that an edge leads to, and from whether the same job
reported column edges. So an edge cannot be upgraded alone, and a past edge needs the past graph.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]
Pair = tuple[str, str]


def upgrade_unit(unit: Json, source: str) -> None:
    """A unit has all that its own evidence needs."""
    graph = Format1Graph()
    for claim in unit.get("nodes", ()):
        if "logic" in claim.get("props", {}):
            graph.set_node(claim["id"], [claim | {"source": source}])
    edges = [(_id(e["start"]), e["kind"], _id(e["end"]), e) for e in unit.get("edges", ())]
    for start, kind, end, edge in edges:
        if kind == "DERIVES":
            graph.set_edge(start, kind, end, [edge["evidence"] | {"source": source}])
    for start, kind, end, edge in edges:
        edge["evidence"] = graph.covered(start, kind, end, edge["evidence"], source)


class Format1Graph:
    """The parts of a format 1 graph that decide coverage, at one revision."""

    def __init__(self) -> None:
        self._logic: dict[str, dict[str, Json]] = {}  # by table, then source
        self._jobs: defaultdict[Pair, dict[Pair, set[str]]] = defaultdict(
            dict
        )  # by tables, columns
        self._feeds: defaultdict[str, dict[str, list[Json]]] = defaultdict(dict)  # by end, start

    def set_node(self, node_id: str, claims: list[Json]) -> None:
        if node_id.startswith("dataset:"):
            logics = ((each["source"], each.get("props", {}).get("logic")) for each in claims)
            self._logic[node_id] = {source: dict(logic) for source, logic in logics if logic}

    def set_edge(self, start: str, kind: str, end: str, evidence: list[Json]) -> None:
        if kind == "FEEDS":
            self._feeds[end][start] = evidence
        elif kind == "DERIVES":
            jobs = {each["source"] for each in evidence if each["source"].startswith("job:")}
            if jobs or _tables(start, end) in self._jobs:
                self._jobs[_tables(start, end)][start, end] = jobs

    def upgraded(self, start: str, kind: str, end: str, evidence: list[Json]) -> list[Json]:
        return [self.covered(start, kind, end, each, each["source"]) for each in evidence]

    def covered(self, start: str, kind: str, end: str, evidence: Json, source: str) -> Json:
        details = dict(evidence.get("details", {}))
        coverage = None
        if kind == "ANALYZED_IN" and details.get("columns") in ("all", "listed", "unknown"):
            coverage = {"kind": details["columns"], "without": details.get("except", [])}
        elif kind == "FEEDS" and source.startswith("job:"):
            traced = any(source in jobs for jobs in self._jobs[_tables(start, end)].values())
            coverage = {"kind": "listed" if traced else "unknown", "observed": True}
            if (only := details.pop("traces_only", None)) is not None:
                coverage["only"] = list(map(unquote, only))
        elif kind == "FEEDS" and _is_load(start, evidence):
            coverage = {"kind": "all", "observed": True}
        elif kind == "FEEDS":
            coverage = _of_definition(self._logic.get(end, {}).get(source, {}), evidence)
        return evidence | {"details": details, "coverage": coverage} if coverage else evidence

    def undo(self, parts: list[Json]) -> None:
        """Steps back over one revision, and upgrades the edges in its changes.

        An edge whose coverage alone changed in that revision becomes one of those changes.
        """
        nodes = [change for part in parts for change in part["nodes"]]
        edges = [change for part in parts for change in part["edges"]]
        tables = {node_id for node_id, *_ in nodes}
        tables |= {"dataset:" + _table(link[2]) for link, *_ in edges if link[1] == "DERIVES"}
        recorded = {tuple(link) for link, *_ in edges}
        others = [link for link in self._links_into(tables) if link not in recorded]

        later = [self._edge(link) for link in others]
        self._upgrade(after for _, _, after in edges)
        for node_id, before, _ in nodes:
            self.set_node(node_id, before)
        for (start, kind, end), before, _ in edges:
            self.set_edge(start, kind, end, before["evidence"] if before else [])
        self._upgrade(before for _, before, _ in edges)
        for link, after in zip(others, later, strict=True):
            if (before := self._edge(link)) != after:
                parts[0]["edges"].append([list(link), before, after])

    def _links_into(self, tables: set[str]) -> Iterable[tuple[str, str, str]]:
        for end in sorted(tables & self._feeds.keys()):
            yield from ((start, "FEEDS", end) for start, each in self._feeds[end].items() if each)

    def _edge(self, link: tuple[str, str, str]) -> Json:
        start, kind, end = link
        evidence = self.upgraded(start, kind, end, self._feeds[end][start])
        return {"start": start, "kind": kind, "end": end, "evidence": evidence}

    def _upgrade(self, edges: Iterable[Json | None]) -> None:
        for e in filter(None, edges):
            e["evidence"] = self.upgraded(e["start"], e["kind"], e["end"], e["evidence"])


def _of_definition(logic: Json, evidence: Json) -> Json | None:
    field, named = evidence["field"] + ".", evidence.get("details", {}).get("named")
    reads = (r for r in logic.get("reads", ()) if field.startswith(r["field"] + "."))
    read = next((each for each in reads if each.get("named") == named), None)
    if read and read.get("lists_columns"):
        return {"kind": "listed"}
    if logic.get("opaque") and (read or field.startswith("depends_on.nodes[")):
        return {"kind": "unknown"}
    if read and "passes_all_but" in read:
        return {"kind": "by_name", "without": read["passes_all_but"]}
    return {"kind": "listed"} if read else None


def _is_load(start: str, evidence: Json) -> bool:
    """By a run of ours, or by an upload to the application."""
    if evidence["field"] == "_lineage.runs":
        return start.startswith("source:")
    return start.startswith("source:file/") and evidence["field"].startswith("app.data_sources")


def _id(end: str | Json) -> str:
    """Enough of the id of an edge's end to tell its table."""
    if isinstance(end, str):
        return end
    return _id(end["table"]) if "table" in end else str(end["otherwise"]["id"])


def _tables(start: str, end: str) -> Pair:
    return _table(start), _table(end)


def _table(node_id: str) -> str:
    """A column's id has its table's key."""
    return node_id.partition(":")[2].partition("#")[0]
