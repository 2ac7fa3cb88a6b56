"""Clients query a real server while syncs and OpenLineage events never pause.

Three phases take turns, so that noise falls on all alike: only questions, only writes, and both.
The syncs come from another process, and the events go through the server that is being asked.

Each sync makes a new generation of one source. The generation shows in every table's description,
in which tables exist, in each edge's evidence and in the source's record, so an answer that takes
any two of them from different revisions disagrees with itself.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from multiprocessing import get_context
from time import monotonic
from typing import Any
from uuid import uuid4

from benchmarks.harness import Client, Deployment, Report, deployment, note, serving
from benchmarks.openlineage_event import event
from catalog import Catalog
from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind, SourceKind

TABLES = 300
JOBS = 20
QUESTION = """{
  first: node(ref: "root") { description }
  impact(ref: "root") {
    revision
    totalCount
    hits(first: 20) { nodes { node { name description } path { evidence { line } } } }
  }
  last: node(ref: "leaf") { description }
  revisions(first: 1) { nodes { number } }
  sources { name gitCommit }
}"""

_generations, _runs = count(1), count()


def generation(number: int) -> Claims:
    """The root feeds tables that stay, tables of this generation alone, and through all, a leaf."""

    def table(name: str, parents: list[str]) -> Unit:
        own, evidence = ids.dataset("d", name), Evidence("source", "mesh.yaml", number)
        edges = [EdgeClaim(ids.dataset("d", p), EdgeKind.FEEDS, own, evidence) for p in parents]
        return Unit([NodeClaim(own, name, {"description": str(number)})], edges)

    middle = [f"t{i:03}_{number if i % 2 else 'always'}" for i in range(_width(number))]
    units = {name: table(name, ["root"]) for name in middle}
    ends = {"root": table("root", []), "leaf": table("leaf", middle)}
    return Claims(SourceKind.MESH, units | ends, git_commit=str(number))


def _width(number: int) -> int:
    return TABLES + number % 50


def generation_of(answer: dict[str, Any]) -> int | None:
    """None if the parts of the answer disagree."""
    (number,) = (int(e["gitCommit"]) for e in answer["sources"] if e["name"] == "mesh")
    hits = answer["impact"]["hits"]["nodes"]
    nodes = [answer["first"], answer["last"], *(hit["node"] for hit in hits)]
    seen = {node["description"] for node in nodes}
    seen |= {hit["node"]["name"].partition("_")[2] for hit in hits} - {"always"}
    seen |= {str(each["line"]) for hit in hits for edge in hit["path"] for each in edge["evidence"]}
    whole = len(hits) == 20 and answer["impact"]["totalCount"] == _width(number) + 1
    whole &= answer["impact"]["revision"] == answer["revisions"]["nodes"][0]["number"]
    return number if whole and seen == {str(number)} else None


@dataclass
class Tally:
    """What the rounds of one phase got done."""

    generations: list[int | None] = field(default_factory=list)  # of each answer
    errors: list[str] = field(default_factory=list)
    done: Counter[str] = field(default_factory=Counter)
    seconds: Counter[str] = field(default_factory=Counter)

    def rate(self, work: str) -> float:
        return self.done[work] / self.seconds[work]


def ask_until(deadline: float, url: str, tally: Tally) -> tuple[int, float]:
    """How many it did, and when the last one ended; as `send_until` and `sync_until` return."""
    client, answers = Client(url), 0
    while monotonic() < deadline:
        try:
            tally.generations.append(generation_of(client.ask(QUESTION)))
            answers += 1
        except Exception as error:
            tally.errors.append(repr(error)[:200])
            client = Client(url)
    return answers, monotonic()


def send_until(deadline: float, url: str) -> tuple[int, float]:
    client, events = Client(url), 0
    while monotonic() < deadline:
        client.post("/api/v1/lineage", event(next(_runs) % JOBS, str(uuid4()), "COMPLETE"))
        events += 1
    return events, monotonic()


def sync_until(deadline: float) -> tuple[int, float]:
    syncs = 0
    while not syncs or monotonic() < deadline:
        _own_catalog().sync_claims(generation(next(_generations)), "mesh", force=True)
        syncs += 1
    return syncs, monotonic()


_own_catalog = cache(Catalog)


def _enter(environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)


def measure(report: Report, where: Deployment, clients: int, seconds: float, rounds: int) -> None:
    def phase(tally: Tally, *, asking: bool, writing: bool) -> None:
        deadline = (started := monotonic()) + seconds
        askers = [threads.submit(ask_until, deadline, url, tally) for _ in range(clients * asking)]
        running = {"answers": askers} if asking else {}
        if writing:
            running["syncs"] = [syncer.submit(sync_until, deadline)]
            running["events"] = [threads.submit(send_until, deadline, url)]
        for work, futures in running.items():
            counts, ends = zip(*(each.result() for each in futures), strict=True)
            tally.done[work] += sum(counts)
            tally.seconds[work] += max(ends) - started

    quiet, busy = Tally(), Tally()
    with (
        ProcessPoolExecutor(1, get_context("spawn"), _enter, [where.environment]) as syncer,
        serving(where) as url,
        ThreadPoolExecutor(clients + 1) as threads,
    ):
        syncer.submit(sync_until, 0).result()
        first = Client(url).ask(QUESTION)
        for kept in ([Tally(), Tally()], *[[quiet, busy]] * rounds):  # The first warms the JVM.
            phase(kept[0], asking=True, writing=False)
            phase(kept[0], asking=False, writing=True)
            phase(kept[1], asking=True, writing=True)
        last = Client(url).ask(QUESTION)
    # The check must pass whole answers, and catch any one part that is taken from another.
    assert (generation_of(first), bool(generation_of(last))) == (1, True)
    assert not any(generation_of(first | {part: last[part]}) for part in last)

    for work, share in (("answers", 2), ("syncs", 3), ("events", 3)):
        ratio, title = busy.rate(work) / quiet.rate(work), f"{work} among all, against alone"
        cells = (f"{busy.rate(work):.1f}/s", f"{quiet.rate(work):.1f}/s", f"{ratio:.2f}×")
        report.row(title, where.store, *cells, f"≥ 1/{share}", met=ratio >= 1 / share)
    errors, answers = quiet.errors + busy.errors, quiet.generations + busy.generations
    for error, times in Counter(errors).most_common(5):
        note(f"{times} × {error}")
    mixed, seen = answers.count(None), len(set(busy.generations) - {None})
    cells = (f"{mixed} and {len(errors)}", f"{len(answers):,} answers, {seen} generations", "")
    # A run in which the clients saw no change has shown nothing.
    met = not mixed and not errors and seen > rounds
    report.row("mixed answers and errors", where.store, *cells, "none", met=met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="of each phase in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options, report = parser.parse_args(), Report()
    for store in options.stores:
        with deployment(store, heap="1g") as where:
            measure(report, where, options.clients, options.seconds, options.rounds)
    report.print()


if __name__ == "__main__":
    main()
