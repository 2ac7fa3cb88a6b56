"""Impact over HTTP on both stores, against the bare Cypher walk through the driver.

    python -m benchmarks.impact [--nodes 10000 100000 1000000] [--keep FOLDER]

Each size has a Neo4j of its own. No start node is asked about twice, so no request is answered
from a kept walk; the only exception is the row about later pages, which is there to show it.
"""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

from neo4j import Session

from benchmarks.catalogs import CALENDARS, ENTRIES, entry, fill
from benchmarks.harness import (
    Client,
    Deployment,
    Report,
    deployment,
    duration,
    medians,
    note,
    seconds,
    serving,
)
from tests.stores import driver_of

STORES = ("Neo4j", "SQLite")
BARE = "bare"
TARGETS = {"total and first 50": 2, "with paths, owners and gaps": 5, "1,000 hits with names": 5}

BARE_WALK = """
    MATCH path = (:LineageNode {id: $id})
      -[:FEEDS|PRECEDES|SERVES|ANALYZED_IN|PRODUCED|SUPPORTS*]->(reached)
    WITH reached, min(length(path)) AS depth
    RETURN collect(reached.id), collect(depth)
"""
LEAN = """query ($ref: String!, $first: Int! = 50, $after: String) { impact(ref: $ref) {
    totalCount
    hits(first: $first, after: $after) {
      nodes { depth node { id kind name } } pageInfo { hasNextPage endCursor } } } }"""
ALL = LEAN.replace("= 50", "= 1000")
FULL = """query ($ref: String!) { impact(ref: $ref) {
    totalCount
    hits(first: 50) { nodes {
      depth node { id name owners { principal { name } role inheritedFrom { name } } }
      path { from { name } to { name } kind evidence { field file line } } } }
    gaps { code message } } }"""

Contenders = dict[tuple[int, str], Callable[[str], int]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="as for whole_catalog")
    options = parser.parse_args()
    sizes, report = sorted(options.nodes), Report()
    with ExitStack() as stack:
        catalogs = {
            (size, store): _filled(stack, size, store, options.keep)
            for size in sizes
            for store in STORES
        }
        sessions, clients = {}, {}
        for (size, store), where in catalogs.items():
            clients[size, store] = Client(stack.enter_context(serving(where)))
            if where.neo4j:
                driver = stack.enter_context(driver_of(where.neo4j))
                sessions[size] = stack.enter_context(driver.session(database="neo4j"))

        def contenders(query: str) -> Contenders:
            bare: Contenders = {
                (n, BARE): partial(_bare_total, each) for n, each in sessions.items()
            }
            return bare | {key: partial(_total, each, query) for key, each in clients.items()}

        _small_answers(report, sizes, [contenders(each) for each in (LEAN, FULL, ALL)])
        largest = {key: work for key, work in contenders(LEAN).items() if key[0] == sizes[-1]}
        if sizes[-1] >= 100_000:  # Below that, no walk costs more than a page of 1,000.
            _large_answer(report, largest, {store: clients[sizes[-1], store] for store in STORES})
    report.print()


def _filled(stack: ExitStack, size: int, store: str, keep: Path | None) -> Deployment:
    kept = keep and keep / f"{store}-{size}".lower()
    where = stack.enter_context(deployment(store, "4g" if size > 200_000 else "2g", kept))
    loading = seconds(partial(fill, where.catalog, size))
    note(f"{size:,} nodes into {store}: {duration(loading)}")
    return where


def _small_answers(report: Report, sizes: list[int], askers: list[Contenders]) -> None:
    for domain, contenders in zip(range(3, 8), cycle(askers)):  # warms the JVMs
        medians(contenders, [entry(domain, number) for number in range(ENTRIES)])
    for domain, (contenders, (work, limit)) in enumerate(zip(askers, TARGETS.items(), strict=True)):
        (total,) = {each(entry(domain, 0)) for each in contenders.values()}  # all agree
        times = medians(contenders, [entry(domain, number) for number in range(1, ENTRIES)])
        for store in STORES:
            for size in sizes:
                title = f"{total:,} affected of {size:,}: {work}"
                report.ratio(title, store, times[size, store], times[size, BARE], limit)
            if len(sizes) > 1:
                title = f"The same in {sizes[-1]:,} nodes, against {sizes[0]:,}"
                report.ratio(title, store, times[sizes[-1], store], times[sizes[0], store], 1.5)


def _large_answer(report: Report, contenders: Contenders, clients: dict[str, Client]) -> None:
    (total,) = {each(CALENDARS[0]) for each in contenders.values()}
    times = {store: time for (_, store), time in medians(contenders, CALENDARS[1:]).items()}
    for store, client in clients.items():
        report.ratio(f"{total:,} affected: total and first 50", store, times[store], times[BARE], 3)
        pages = -(-total // 1000)
        all_pages = seconds(partial(_page_through, client, total))
        title = f"Each of its {pages} pages of 1,000, against the first page"
        report.ratio(title, store, all_pages / pages, times[store], 0.5)


def _page_through(client: Client, total: int) -> None:
    seen, info = set(), {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        answer = client.ask(LEAN, ref=CALENDARS[-1], first=1000, after=info["endCursor"])
        seen.update(hit["node"]["id"] for hit in answer["impact"]["hits"]["nodes"])
        info = answer["impact"]["hits"]["pageInfo"]
    assert len(seen) == total


def _bare_total(session: Session, start: str) -> int:
    return len(session.run(BARE_WALK, id=start).single(strict=True)[0])


def _total(client: Client, query: str, start: str) -> int:
    return client.ask(query, ref=start)["impact"]["totalCount"]


if __name__ == "__main__":
    main()
