"""The independent check: run a random mesh on marker values, and look for them in every table."""

from random import Random

import pytest

from catalog.graph.subgraph import Subgraph
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.claims import Claims, NodeClaim
from catalog.model.kinds import NodeKind
from catalog.olc.mesh import load_mesh
from catalog.questions.pii import report
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.sql import Table
from ingest_jobs.warehouse import Warehouse
from tests.graphs import edge, tables
from tests.ingest_jobs.contracts.workbench import rows_of, run_mesh
from tests.olc.columns.meshes import contract, write_mesh

# Each makes a, b and c. A computed value gets its table's name, so no other table makes it too.
QUERIES = [
    "SELECT * FROM source",
    "SELECT {x} AS a, {y} AS b, {z} AS c FROM source WHERE {y} <> ''",
    "SELECT LOWER({x}) AS a, 'none' AS b, {z} AS c FROM source",
    "SELECT CONCAT('{name}', {x}, {y}) AS a, {z} AS b, MD5(CONCAT('{name}', {x})) c FROM source",
    "SELECT {x} AS a, MAX({y}) AS b, CONCAT('{name}', COUNT({z})) AS c FROM source GROUP BY {x}",
    "SELECT a, b, c FROM source UNION ALL SELECT {x}, {y}, {z} FROM other",
    "SELECT s.{x} AS a, o.{y} AS b, s.{z} AS c FROM source s CROSS JOIN other o",
    "WITH w AS (SELECT {x} AS p, {y} AS q FROM source) SELECT p AS a, q AS b, p AS c FROM w",
    "SELECT {x} AS a, CONCAT('{name}', TO_JSON(STRUCT({y}, {z}))) AS b, 'none' AS c FROM source",
]
WHOLE_ROWS = [
    "WITH w AS (SELECT * FROM source) SELECT CONCAT('{name}', CAST(w AS STRING)) a, b, c FROM w",
    "SELECT {x} AS a, CONCAT('{name}', TO_JSON(s)) AS b, {y} AS c FROM source s",
]


def random_mesh(random):
    mesh = {"t0": contract("a b c", more="source: {type: landing, path: ./people.csv}")}
    for number in range(1, 6):
        name, (x, y, z) = f"t{number}", random.sample("abc", 3)
        sql = random.choice(QUERIES + WHOLE_ROWS).format(name=name, x=x, y=y, z=z)
        # With no fields, or only some, the other columns pass through undeclared.
        fields = random.choice(["a b c", "a b c", "a", ""])
        body = contract(fields, random.choice(list(mesh)), unknown_fields="allow")
        if "other" in sql:
            body["links"] = [{"name": "other", "table": f"d.{random.choice(list(mesh))}"}]
        mesh[name] = body | {"transformations": [{"phase": "pre", "sql": sql}]}
    return mesh


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_every_column_that_holds_a_flagged_value_is_in_the_audit(sqlite_catalog, tmp_path, seed):
    mesh, folder = random_mesh(Random(seed)), tmp_path / "mesh"
    write_mesh(folder, **mesh).joinpath("people.csv").write_text("a,b,c\nmark-a,mark-b,mark-c\n")
    warehouse = Warehouse(tmp_path / "warehouse")
    assert run_mesh(warehouse, load_mesh(folder), RunOptions())[1] == {}
    rows = {name: rows_of(warehouse, Table("d", name)) for name in mesh}
    values = {(t, c): {row[c] for row in rows[t]} - {"none"} for t in mesh for c in "abc"}

    # The data is the same wherever the flag is, so one run tries it on every declared column.
    for table, field in ((t, f) for t in mesh for f in mesh[t]["model"]["fields"]):
        field["pii"] = True
        sqlite_catalog.sync(write_mesh(folder, **mesh))
        del field["pii"]
        personal = values[table, field["name"]]
        holders = [k for k, held in values.items() if any(p in v for p in personal for v in held)]
        listed = {each.node.id for each in sqlite_catalog.monitoring.pii().report.sightings}
        for name, column in holders:
            places = {f"column:d.{name}#{column}", f"dataset:d.{name}"}
            assert places & listed, f"{name}.{column} holds {table}.{field['name']}"
        name, column = holders[-1] if holders else (table, "")
        assert sqlite_catalog.monitoring.pii(name).report.sightings


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_reading_only_a_tables_relatives_gives_what_the_whole_catalog_does(
    sqlite_catalog, tmp_path, monkeypatch, seed
):
    random = Random(seed)
    mesh = random_mesh(random)
    for field in random.sample([f for t in mesh.values() for f in t["model"]["fields"]], 3):
        field["pii"] = True
    sqlite_catalog.sync(write_mesh(tmp_path / "mesh", **mesh))

    def answers(view):
        fresh = View(view.reader)
        starts = [f"dataset:d.{name}" for name in mesh] + sorted(view.reader.ids(NodeKind.COLUMN))
        reports = [report.pii_report(fresh, fresh.node(each)) for each in starts]
        reports.append(report.pii_report(fresh))
        return [
            ({(s.field.id, s.node.id, s.trail.danger) for s in each.sightings}, each.gaps)
            for each in reports
        ]

    partial = sqlite_catalog.read(answers)
    whole = lambda view, *_: Subgraph.whole(view, denied=True)  # noqa: E731
    monkeypatch.setattr(report, "with_destinations", whole)
    monkeypatch.setattr(report, "around_all_flags", whole)
    every_table = lambda view: set(view.reader.ids(NodeKind.DATASET))  # noqa: E731
    monkeypatch.setattr(report, "tables_with_unknown_inputs", every_table)
    assert partial == sqlite_catalog.read(answers)
    assert any(sightings for sightings, _ in partial)


def test_what_only_shares_a_calendar_is_not_read(sqlite_catalog):
    a, units = "dataset:d.a", tables("calendar>a calendar>other>beyond").units
    flagged = NodeClaim(ids.column(a, "email"), "email", {"dataset": a, "pii": True})
    units["a"].nodes.append(flagged)
    units["a"].edges.append(edge(a, "HAS_COLUMN", flagged.id))
    sqlite_catalog.sync_claims(Claims("mesh", units))

    def statements(view):
        view.reader._connection.set_trace_callback(seen.append)
        return report.pii_report(view, view.node(flagged.id)).sightings

    seen = []
    assert [each.node.id for each in sqlite_catalog.read(statements)] == [flagged.id]
    assert any("d.calendar" in each for each in seen)
    assert not any("d.beyond" in each for each in seen)
