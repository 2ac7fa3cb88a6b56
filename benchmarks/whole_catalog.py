"""The questions about the whole catalog, over HTTP: a large catalog against a small one.

    python -m benchmarks.whole_catalog [--nodes 100000 1000000] [--stores SQLite] [--keep FOLDER]

Each asks for a first page and the exact total, of a new server, just after a sync has changed a
table. The time is the median of `--repeats` servers, and the memory the most that one of them held.

What is wrong grows with the catalog: every domain has unowned nodes, ten findings, and 60 tables
that were rebuilt in order. Both sizes have one rebuilt table that left 59 outdated, and `--slos`
tables with a service level, since each of those is judged against the clock whenever it is asked.

With `--keep`, the catalogs stay in that folder, and a build that was stopped goes on from there.
"""

import re
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

from benchmarks.catalogs import NODES_PER_DOMAIN, entry, fill
from benchmarks.harness import Client, Deployment, Report, deployment, seconds, server_process
from catalog import Catalog
from catalog.model import ids
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import SourceKind
from catalog.model.props import Props
from catalog.model.runs import Outcome, Run

STORES = ("Neo4j", "SQLite")
MOST_TIMES, MOST_MEGABYTES = 3, 500
PAGE = "totalCount nodes { id name }"
QUESTIONS = {
    "overview": """{ overview { counts { count } domainPage { totalCount
        nodes { domain { name } tableCount staleCount findingCount } } } }""",
    "areas": "{ areas { areas { totalCount nodes { name total } } flows { start end edges } } }",
    "outdated": f"{{ outdated {{ {PAGE} }} }}",
    "slos": f"""{{ slos {{ counts {{ state count }} withoutSlo {{ {PAGE} }}
        tables {{ totalCount nodes {{ table {{ name }} state }} }} }} }}""",
    "unowned": f"{{ unowned {{ {PAGE} }} }}",
    "findings": "{ findings { totalCount nodes { code message } } }",
    "search, for a rare name": f'{{ search(text: "d7.snapshot_42") {{ {PAGE} }} }}',
    "search, with a slip": f'{{ search(text: "d7.snapsoht_42") {{ {PAGE} }} }}',
    "search, for a word in most descriptions": f'{{ search(text: "the") {{ {PAGE} }} }}',
    "search, for one that a few names have too": f'{{ search(text: "table") {{ {PAGE} }} }}',
    "search, for a word in most names": f'{{ search(text: "step") {{ {PAGE} }} }}',
    "search, for the start of that word": f'{{ search(text: "ste") {{ {PAGE} }} }}',
    "search, for the end of that word": f'{{ search(text: "tep") {{ {PAGE} }} }}',
    "search, for two common words": f'{{ search(text: "step table") {{ {PAGE} }} }}',
}
_CHAIN = 60


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--slos", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3, help="0 only builds the catalogs")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    report = Report()
    for store in options.stores:
        measured = []
        for nodes in options.nodes:
            with _filled(store, nodes, options.slos, options.keep) as where:
                asked = QUESTIONS.items() if options.repeats else ()
                measured.append({name: _cost(where, it, options.repeats) for name, it in asked})
        small, large = measured
        sizes = "{1:,} nodes against {0:,}".format(*options.nodes)
        for name, (time, _) in large.items():
            report.ratio(f"{name}, {sizes}", store, time, small[name][0], MOST_TIMES)
        for name, (_, peak) in large.items():
            cells = (f"{peak:.0f} MB", f"{small[name][1]:.0f} MB", "", f"< {MOST_MEGABYTES} MB")
            report.row(f"{name}, the server's memory", store, *cells, met=peak < MOST_MEGABYTES)
    report.print()


@contextmanager
def _filled(store: str, nodes: int, slos: int, keep: Path | None) -> Iterator[Deployment]:
    with deployment(store, "4g", keep and keep / f"{store}-{nodes}".lower()) as where:
        fill(where.catalog, nodes)
        _add_activity(where.catalog, nodes // NODES_PER_DOMAIN, slos)
        yield where


def _add_activity(catalog: Catalog, domains: int, slos: int) -> None:
    units, runs = {}, []
    for domain in range(domains):
        unit = units[str(domain)] = Unit()
        chain = [ids.dataset(f"d{domain}", f"snapshot_{step}") for step in range(_CHAIN)]
        for step, table in enumerate(chain):
            day = "02" if (domain, step) == (0, 0) else "01"
            at = f"2026-01-{day}T00:{step:02}:00.000000Z"
            read = {chain[step - 1]: "01"} if step else {}
            props = Props(version={"id": day, "at": at}, input_versions=read)
            unit.nodes.append(NodeClaim(table, props=props))
            runs.append(Run(ids.run(day), table, Outcome.SUCCEEDED, at, at, rows_written=step))
        unit.findings += (
            Finding(FindingCode.MISSING_KEY, Severity.WARNING, "No key", each, f"{domain}.yaml", n)
            for n, each in enumerate(chain[:10])
        )
        unit.nodes.append(NodeClaim(ids.dataset(f"d{domain}", "nobodys_table")))
    promise = Props(slo={"row_count": {"min_rows": 50}})
    units["slos"] = Unit([NodeClaim(run.dataset, props=promise) for run in runs[:slos]])
    catalog.sync_claims(Claims(SourceKind.DBT, units, runs=runs), "activity")


def _cost(where: Deployment, query: str, repeats: int) -> tuple[float, float]:
    times, peaks = [], []
    for _ in range(repeats):
        with server_process(where, "--timeout", "600") as (url, pid):
            edit = Unit([NodeClaim(entry(0, 0), props={"title": uuid4().hex})])
            where.catalog.sync_claims(Claims(SourceKind.DBT, {"edit": edit}), "edits")
            times.append(seconds(partial(Client(url).ask, query)))
            status = Path(f"/proc/{pid}/status").read_text()
            peaks.append(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1000)
    return median(times), max(peaks)


if __name__ == "__main__":
    main()
