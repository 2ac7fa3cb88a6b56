"""A catalog with something to lose, and what to compare before and after a fault."""

from msgspec import json
from msgspec.structs import astuple

from benchmarks.meshes import write_mesh
from catalog.service.doctor.checks import Status, examine
from catalog.store.collections import CHANGES, MARK_EVENTS, REVISIONS
from tests.graphs import whole_graph

MARKED = "silver_system0_0"


def lived_in(catalog, mesh):
    """Two revisions and a mark. The mesh is then edited, so that the next sync has much to do."""
    files = write_mesh(mesh, 50)
    catalog.sync(mesh, name="mesh")
    edit(files[:1], "One row", "A row")
    catalog.sync(mesh, name="mesh")
    catalog.mark_stale(MARKED, "late feed", by="ada@example.com")
    edit(files, "of the event", "of the happening")
    edit([file for file in files if file.name.startswith("gold")], "measure_1", "figure_1")


def edit(files, old, new):
    for file in files:
        file.write_text(file.read_text().replace(old, new))


def state(catalog):
    """All that a sync changes or must keep, but for the clock times of revisions."""

    def history(view):
        revisions = REVISIONS.scan(view.reader).values()
        return (
            view.revision,
            [(each.number, each.source, each.nodes, each.edges) for each in revisions],
            {
                key: {json.encode(each) for part in astuple(changes) for each in part}
                for key, changes in CHANGES.scan(view.reader).items()
            },
            MARK_EVENTS.scan(view.reader),
        )

    return whole_graph(catalog), catalog.marks(), catalog.read(history)


def faults(catalog):
    """The names of the checks that `lineage doctor --deep` fails."""
    return {check.name for check in examine(catalog, deep=True) if check.status is Status.FAULT}


def write_orders(path, first, count):
    rows = (
        f"{number},customer {number % 97},{number % 13}.5\n"
        for number in range(first, first + count)
    )
    path.write_text("id,customer,amount\n" + "".join(rows))
    return path


def order_ids(catalog):
    """How many rows there are, and how many distinct ids."""
    answer = catalog.warehouse.sql("SELECT count(*), count(DISTINCT id) FROM s_shop.orders")
    return tuple(answer.rows[0])


def assert_told_plainly(result, *words):
    assert result.code in (1, 2)
    assert "Traceback" not in result.err
    assert all(word in result.err for word in words), result.err
