"""The questions that read the whole catalog, over HTTP, against the server's limit of time.

    python -m benchmarks.whole_catalog [--nodes 100000] [--stores SQLite]

Each is asked of a new server, which has kept nothing, and then asked again.
"""

from argparse import ArgumentParser
from functools import partial

from benchmarks.catalogs import fill
from benchmarks.harness import Client, Report, deployment, duration, seconds, serving

STORES = ("Neo4j", "SQLite")
LIMIT_SECONDS = 30
QUESTIONS = {
    "search, for a rare name": '{ search(text: "d7.snapshot_42") { totalCount nodes { id } } }',
    "search, for a word in most tables": '{ search(text: "table") { totalCount nodes { id } } }',
    "overview": "{ overview { counts { count } domains { tableCount staleCount findingCount } } }",
    "outdated": "{ outdated { totalCount } }",
    "slos": "{ slos { counts { state count } } }",
    "unowned": "{ unowned { totalCount } }",
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    options = parser.parse_args()
    report = Report()
    for store in options.stores:
        with deployment(store, "4g") as where:
            fill(where.catalog, options.nodes)
            for name, query in QUESTIONS.items():
                with serving(where, "--timeout", "600") as url:
                    ask = partial(Client(url).ask, query)
                    first, again = seconds(ask), seconds(ask)
                work = f"{name} in {options.nodes:,} nodes (again: {duration(again)})"
                report.ratio(work, store, first, LIMIT_SECONDS, 1)
    report.print()


if __name__ == "__main__":
    main()
