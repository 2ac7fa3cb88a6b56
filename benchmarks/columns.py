"""Column impact and `pii` over HTTP: a large catalog against a small one.

    python -m benchmarks.columns [--nodes 10000 1000000] [--stores SQLite] [--keep FOLDER]

Both catalogs gain the same 60 tables of 24 traced columns, half of them PII. Those tables
also read the calendars, on which up to 100,000 other nodes depend. No column is asked about twice.

With `--keep`, the catalogs stay in that folder, which `whole_catalog` can share.
"""

from argparse import ArgumentParser
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.catalogs import CALENDARS, fill
from benchmarks.harness import Client, Report, deployment, medians, serving
from catalog.model import ids
from catalog.model.claims import Claims, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.coverage import ListedColumns
from catalog.model.kinds import EdgeKind, SourceKind
from catalog.model.props import Props

STORES = ("Neo4j", "SQLite")
TARGET = 1.5
QUESTIONS = {
    "column impact": """query ($ref: String!) { answer: impact(ref: $ref) {
        hits { totalCount nodes { depth certain node { name } } } gaps { code } } }""",
    "pii for one column": """query ($ref: String!) { answer: pii(ref: $ref) {
        hits: sightings { totalCount nodes { node { name } masking } } gaps { code } } }""",
}
_LAYERS, _WIDTH, _WARM_UP = 6, 10, 8
_COLUMNS = [f"c{number}" for number in range(24)]


def _table(layer: int, number: int) -> str:
    return ids.dataset("traced", f"t{layer}_{number % _WIDTH}")


def traced() -> Claims:
    """Each table joins two of the layer before, and each column is made from its two namesakes."""

    def unit(layer: int, number: int) -> Unit:
        table, listed = _table(layer, number), Evidence("sql", coverage=ListedColumns())
        parents = [_table(layer - 1, number + step) for step in (0, 1) if layer]
        edges = [EdgeClaim(each, EdgeKind.FEEDS, table, listed) for each in parents or CALENDARS]
        nodes = [NodeClaim(table)]
        for place, name in enumerate(_COLUMNS):
            column, props = ids.column(table, name), Props(dataset=table)
            flagged = layer == 0 and place % 2 == 0
            nodes.append(NodeClaim(column, name, props | {"pii": True} if flagged else props))
            edges.append(EdgeClaim(table, EdgeKind.HAS_COLUMN, column, Evidence("schema")))
            inputs = (ids.column(each, name) for each in parents)
            edges += (EdgeClaim(each, EdgeKind.DERIVES, column, Evidence("sql")) for each in inputs)
        return Unit(nodes, edges)

    places = [(layer, number) for layer in range(_LAYERS) for number in range(_WIDTH)]
    return Claims(SourceKind.MESH, {_table(*each): unit(*each) for each in places})


def _total(client: Client, query: str, ref: str) -> int:
    return client.ask(query, ref=ref)["answer"]["hits"]["totalCount"]


def measure(report: Report, store: str, clients: dict[int, Client]) -> None:
    (small, large), refs = clients, [ids.column(_table(2, 0), each) for each in _COLUMNS[::2]]
    refs += [each.replace("t2_0", "t2_5") for each in refs]
    for name, query in QUESTIONS.items():
        contenders = {size: partial(_total, client, query) for size, client in clients.items()}
        (total,) = {each(refs[0]) for each in contenders.values()}  # both agree
        medians(contenders, refs[1:_WARM_UP])
        times = medians(contenders, refs[_WARM_UP:])
        title = f"{name}, {total} hits, in {large:,} nodes against {small:,}"
        report.ratio(title, store, times[large], times[small], TARGET)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs=2, default=[10_000, 1_000_000])
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--keep", type=Path)
    options, report = parser.parse_args(), Report()
    for store in options.stores:
        with ExitStack() as stack:
            clients = {}
            for size in options.nodes:
                kept = options.keep and options.keep / f"{store.lower()}-{size}"
                where = stack.enter_context(deployment(store, "4g", kept))
                fill(where.catalog, size)
                where.catalog.sync_claims(traced(), "traced")
                clients[size] = Client(stack.enter_context(serving(where)))
            measure(report, store, clients)
    report.print()


if __name__ == "__main__":
    main()
