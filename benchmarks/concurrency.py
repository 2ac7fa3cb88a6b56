"""Clients query a real server while another process syncs without pause.

Each sync makes a new generation of one source. The generation shows in every table's description,
in which tables exist, in each edge's evidence and in the revision, so an answer that takes any two
of them from different revisions disagrees with itself.
"""

import argparse
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from benchmarks.harness import Client, deployment, note, serving
from catalog import Catalog
from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind, SourceKind

TABLES = 300
QUESTION = """{
  first: node(ref: "root") { description }
  impact(ref: "root") {
    totalCount
    hits(first: 20) { nodes { node { name description } path { evidence { line } } } }
  }
  last: node(ref: "leaf") { description }
  revisions(first: 1) { nodes { number } }
}"""


def generation(number: int) -> Claims:
    """The root feeds tables that stay, tables of this generation alone, and through all, a leaf."""

    def table(name: str, parents: list[str]) -> Unit:
        own, evidence = ids.dataset("d", name), Evidence("source", "mesh.yaml", number)
        edges = [EdgeClaim(ids.dataset("d", p), EdgeKind.FEEDS, own, evidence) for p in parents]
        return Unit([NodeClaim(own, name, {"description": str(number)})], edges)

    middle = [f"t{i:03}_{number if i % 2 else 'always'}" for i in range(_width(number))]
    units = {name: table(name, ["root"]) for name in middle}
    ends = {"root": table("root", []), "leaf": table("leaf", middle)}
    return Claims(SourceKind.MESH, units | ends)


def _width(number: int) -> int:
    return TABLES + number % 50


def generation_of(answer: dict[str, Any]) -> int | None:
    """None if the parts of the answer disagree."""
    number = answer["revisions"]["nodes"][0]["number"]
    hits = answer["impact"]["hits"]["nodes"]
    nodes = [answer["first"], answer["last"], *(hit["node"] for hit in hits)]
    seen = {node["description"] for node in nodes}
    seen |= {hit["node"]["name"].partition("_")[2] for hit in hits} - {"always"}
    seen |= {str(each["line"]) for hit in hits for edge in hit["path"] for each in edge["evidence"]}
    whole = len(hits) == 20 and answer["impact"]["totalCount"] == _width(number) + 1
    return number if whole and seen == {str(number)} else None


@dataclass
class Tally:
    generations: list[int | None] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def ask_until(deadline: float, url: str, tally: Tally) -> None:
    client = Client(url)
    while time.monotonic() < deadline:
        try:
            tally.generations.append(generation_of(client.ask(QUESTION)))
        except Exception as error:
            tally.errors.append(repr(error)[:200])
            client = Client(url)


def sync_until(deadline: float, catalog: Catalog) -> int:
    number = 1
    while time.monotonic() < deadline:
        number += 1
        catalog.sync_claims(generation(number), "mesh", force=True)
    return number - 1


def measure(store: str, clients: int, seconds: float) -> str:
    tally = Tally()
    with deployment(store, heap="1g") as where:
        where.catalog.sync_claims(generation(1), "mesh")
        with serving(where) as url, ThreadPoolExecutor(clients) as pool:
            first = Client(url).ask(QUESTION)
            deadline = time.monotonic() + seconds
            for _ in range(clients):
                pool.submit(ask_until, deadline, url, tally)
            syncs = sync_until(deadline, where.catalog)
            last = Client(url).ask(QUESTION)
    # The check must pass whole answers, and catch any one part that is taken from another.
    assert (generation_of(first), generation_of(last)) == (1, syncs + 1)
    assert not any(generation_of(first | {part: last[part]}) for part in last)
    for error, count in Counter(tally.errors).most_common(5):
        note(f"{count} × {error}")
    mixed, seen = tally.generations.count(None), len(set(tally.generations) - {None})
    # A run in which the clients saw no change has shown nothing.
    verdict = "met" if not mixed and not tally.errors and seen > 1 else "**missed**"
    cells = (clients, syncs, len(tally.generations), seen, len(tally.errors), mixed)
    return f"| {store} | {' | '.join(f'{cell:,}' for cell in cells)} | none of either | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="on each store")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options = parser.parse_args()
    rows = [measure(store, options.clients, options.seconds) for store in options.stores]
    print("| Store | Clients | Syncs | Answers | Revisions seen | Errors | Mixed | Target | |")
    print("|---|---|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
