"""The first picture of a 300-node neighbourhood, in a small catalog and in a large one.

    python -m benchmarks.map [--nodes 100000] [--store SQLite Neo4j]

The time runs from the start of navigation, in a new browser profile with an empty cache, to the
frame in which Chromium has painted all 300 cards. So it covers loading the page's files, the query,
the layout and the drawing. The server is `lineage serve`, in a process of its own. It keeps no
picture between requests, so each round lays one out anew.

The neighbourhood is the same in both catalogs: 13 layers, in which each table has two parents up
to three layers back. The rest of each catalog is unrelated tables of the same shape.
"""

import argparse
from contextlib import ExitStack
from random import Random
from statistics import median

from playwright.sync_api import Browser

from benchmarks.harness import Report, deployment, note, serving
from catalog import Catalog
from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.kinds import EdgeKind, SourceKind
from tests.web.browser import chromium

SMALL = 1_000
SHOWN = 300
ROUNDS = 9
MAX_SECONDS = 1.0
MAX_RATIO = 1.5

_LAYER_WIDTH = 23
_TABLES_PER_SYNC = 10_000
_NOTE_THE_PAINT = f"""
window.painted = new Promise((resolve) => {{
  new MutationObserver(() => {{
    if (document.querySelectorAll(".surface .card").length !== {SHOWN}) return;
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }}).observe(document, {{ childList: true, subtree: true }});
  setTimeout(() => resolve(null), 60_000);
}});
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


def fill(catalog: Catalog, nodes: int) -> None:
    for first in range(0, nodes, _TABLES_PER_SYNC):
        numbers = range(first, min(nodes, first + _TABLES_PER_SYNC))
        catalog.sync_claims(
            Claims(SourceKind.MESH, {str(n): unit(n) for n in numbers}), f"t{first}"
        )


def first_picture(browser: Browser, url: str, focus: str) -> float:
    with browser.new_context(viewport={"width": 1600, "height": 940}) as context:
        page = context.new_page()
        page.add_init_script(_NOTE_THE_PAINT)
        page.wait_for_timeout(1000)  # Chromium is still busy with opening the profile.
        page.goto(f"{url}#/map?ref={focus}")
        milliseconds = page.evaluate("window.painted")
        if milliseconds is None:
            raise RuntimeError(f"no picture of {SHOWN} cards: {page.inner_text('main')[:300]}")
        page.wait_for_load_state("networkidle")  # so that the side panel is not left to the next
    return float(milliseconds) / 1000


def measure(store: str, nodes: int, report: Report) -> None:
    with ExitStack() as stack:
        urls = {}
        for size in (SMALL, nodes):
            note(f"Filling {store} with {size:,} nodes")
            where = stack.enter_context(deployment(store, heap="1g"))
            fill(where.catalog, size)
            urls[size] = stack.enter_context(serving(where))
        browser = stack.enter_context(chromium())
        times: dict[int, list[float]] = {size: [] for size in urls}
        for _ in range(ROUNDS):
            for size, url in urls.items():
                times[size].append(first_picture(browser, url, table(0)))
    small, large = median(times[SMALL]), median(times[nodes])
    work = f"First picture of {SHOWN} nodes among {nodes:,}"
    report.ratio(f"{work}, against one second", store, large, MAX_SECONDS, 1)
    report.ratio(f"{work}, against {SMALL:,}", store, large, small, MAX_RATIO)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--nodes", type=int, default=100_000, help="the large catalog's size")
    parser.add_argument("--store", nargs="+", choices=["SQLite", "Neo4j"], default=["SQLite"])
    options, report = parser.parse_args(), Report()
    for store in options.store:
        measure(store, options.nodes, report)
    report.print()


if __name__ == "__main__":
    main()
