"""The first picture of a neighbourhood, an overview and a hub, each small and large.

    python -m benchmarks.map [--nodes 100000] [--store SQLite Neo4j] [--only overview hub]

The time runs from the start of navigation, in a new browser profile with an empty cache, to the
frame in which Chromium has painted the cards. So it covers loading the page's files, the query,
the layout and the drawing. The server is `lineage serve`, in a process of its own. It keeps no
picture between requests, so each round lays one out anew.

The neighbourhood of 300 nodes is the same in both catalogs: 13 layers, in which each table has two
parents up to three layers back. The rest of each catalog is unrelated tables of the same shape.

The overview's domains have 100 tables each, so the large catalog has more of them than are drawn.
The hubs have 1,000 and 10,000 children.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice, product
from random import Random
from statistics import median
from typing import NamedTuple

from playwright.sync_api import Browser

from benchmarks.harness import Report, deployment, note, serving
from catalog import Catalog
from catalog.model import ids
from catalog.model.claims import EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind
from tests.web.browser import chromium
from tests.web.sizes import as_claims, domain, hub

SMALL = 1_000
SHOWN = 300
LARGE_HUB = 10_000
ROUNDS = 9
MAX_SECONDS = 1.0
MAX_RATIO = 1.5

_DOMAIN_SIZE = 100
_LAYER_WIDTH = 23
_TABLES_PER_SYNC = 10_000
_NOTE_THE_PAINT = """
window.painted = new Promise((resolve) => {
  new MutationObserver(() => {
    if (!document.querySelector(".surface %s")) return;
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }).observe(document, { childList: true, subtree: true });
  setTimeout(() => resolve(null), 60_000);
});
"""


def table(number: int) -> str:
    return ids.dataset(f"d{number // SHOWN}", f"silver_table_{number}")


def unit(number: int) -> Unit:
    """Table 0 of every 300 is upstream of the other 299."""
    root, layer = number - number % SHOWN, (number % SHOWN - 1) // _LAYER_WIDTH
    nearby = range(root + 1 + max(0, layer - 3) * _LAYER_WIDTH, root + 1 + layer * _LAYER_WIDTH)
    parents = Random(number % SHOWN).sample(nearby, 2) if layer > 0 else [root] * (number != root)
    edges = [
        EdgeClaim(table(each), EdgeKind.FEEDS, table(number), Evidence("source.path"))
        for each in parents
    ]
    return Unit([NodeClaim(table(number), props={"layer": "silver"})], edges)


def neighbourhoods(nodes: int) -> Iterator[Unit]:
    return map(unit, range(nodes))


def domains(nodes: int) -> Iterator[Unit]:
    return (each for n in range(nodes // _DOMAIN_SIZE) for each in domain(n, _DOMAIN_SIZE))


class Case(NamedTuple):
    units: Callable[[int], Iterable[Unit]]
    address: str
    awaited: str  # a selector that matches once the picture is there
    work: str


CASES = {
    "neighbourhood": Case(
        neighbourhoods,
        f"map?ref={table(0)}",
        f".card:nth-child({SHOWN})",
        f"First picture of {SHOWN} nodes among {{:,}}",
    ),
    "overview": Case(domains, "map", ".card.area", "Overview of {:,} nodes"),
    "hub": Case(hub, "map?ref=hub", ".card.group", "Hub of {:,} children"),
}


def fill(catalog: Catalog, units: Iterable[Unit]) -> None:
    rest = iter(units)
    for number, batch in enumerate(iter(lambda: list(islice(rest, _TABLES_PER_SYNC)), [])):
        catalog.sync_claims(as_claims(batch), f"t{number}")


def first_picture(browser: Browser, url: str, case: Case) -> float:
    with browser.new_context(viewport={"width": 1600, "height": 940}) as context:
        page = context.new_page()
        page.add_init_script(_NOTE_THE_PAINT % case.awaited)
        page.wait_for_timeout(1000)  # Chromium is still busy with opening the profile.
        page.goto(f"{url}#/{case.address}")
        milliseconds = page.evaluate("window.painted")
        if milliseconds is None:
            raise RuntimeError(f"no {case.awaited}: {page.inner_text('main')[:300]}")
        page.wait_for_load_state("networkidle")  # so that the side panel is not left to the next
    return float(milliseconds) / 1000


def measure(store: str, case: Case, nodes: int, report: Report) -> None:
    with ExitStack() as stack:
        urls = {}
        for size in (SMALL, nodes):
            note(f"Filling {store} with {size:,} nodes")
            where = stack.enter_context(deployment(store, heap="1g"))
            fill(where.catalog, case.units(size))
            urls[size] = stack.enter_context(serving(where))
        browser = stack.enter_context(chromium())
        times: dict[int, list[float]] = {size: [] for size in urls}
        for _ in range(ROUNDS):
            for size, url in urls.items():
                times[size].append(first_picture(browser, url, case))
    small, large = median(times[SMALL]), median(times[nodes])
    work = case.work.format(nodes)
    report.ratio(f"{work}, against one second", store, large, MAX_SECONDS, 1)
    report.ratio(f"{work}, against {SMALL:,}", store, large, small, MAX_RATIO)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--nodes", type=int, default=100_000, help="the large catalog's size")
    parser.add_argument("--store", nargs="+", choices=["SQLite", "Neo4j"], default=["SQLite"])
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, help="these pictures")
    options, report = parser.parse_args(), Report()
    for store, name in product(options.store, options.only):
        measure(store, CASES[name], LARGE_HUB if name == "hub" else options.nodes, report)
    report.print()


if __name__ == "__main__":
    main()
