import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.olc.provenance import LineageConfig
from ingest_jobs.entries import Counts, EndpointInput
from ingest_jobs.loading import load
from ingest_jobs.sql import Table
from ingest_jobs.trace.walk import trace
from ingest_jobs.warehouse import Warehouse
from tests.ingest_jobs.jobs import derive, digest, load_csv, rows_of, write

PRESERVING = LineageConfig(
    enabled=True, preserve_upstream=["_lakelogic_source", "_lakelogic_run_id"]
)
CLEAN = "SELECT id::INT AS id, city, amount::INT AS amount FROM d.bronze"
SAME = {"id": "id", "city": "city", "amount": "amount"}
HEADER = "id,city,amount\n"


@pytest.fixture
def warehouse(tmp_path):
    warehouse = Warehouse(tmp_path / "home")
    a = write(tmp_path / "a.csv", HEADER + "01,Oslo,10\n02,Rome,20\n")
    b = write(tmp_path / "b.csv", HEADER + "03,Oslo,30\n")
    load_csv(warehouse, "d.bronze", a, b)
    load_csv(warehouse, "d.bronze", write(tmp_path / "c.csv", HEADER + "04,Lima,40\n"))
    with warehouse.write():  # Opening the file is most of the cost of a small run.
        yield warehouse


def traced(warehouse, table, where=None):
    with warehouse.read() as db:
        return trace(db, Table.parse(table), where)


def verdict(warehouse, table, where=None):
    answer = traced(warehouse, table, where)
    assert answer.certainty == "exact" or answer.notes
    return answer.certainty, sorted(origin.name for origin in answer.origins)


def build_silver(warehouse, **options):
    return derive(warehouse, "d.silver", CLEAN, "d.bronze", rows="kept", keys=SAME, **options)


def test_a_loaded_row_names_its_file_hash_and_run(warehouse, tmp_path):
    answer = traced(warehouse, "d.bronze", "id = '03'")

    [origin], [step] = answer.origins, answer.steps
    assert (answer.rows, answer.certainty, step.rows) == (1, "exact", 1)
    assert (origin.sha256, origin.source) == (digest(tmp_path / "b.csv"), str(tmp_path / "b.csv"))
    assert origin.run_id == step.run_id == warehouse.history("d.bronze")[0].run_id


def test_rows_are_followed_through_casts_and_renames(warehouse):
    build_silver(warehouse)
    select = "SELECT id AS trip, amount * 2 AS fare FROM d.silver"
    derive(warehouse, "d.gold", select, "d.silver", rows="kept", keys={"trip": "id"})

    assert verdict(warehouse, "d.gold", "fare = 20") == ("exact", ["a.csv"])
    assert verdict(warehouse, "d.gold", "fare > 40") == ("exact", ["b.csv", "c.csv"])
    steps = traced(warehouse, "d.gold", "trip = 4").steps
    assert [(s.depth, s.table) for s in steps] == [(0, "d.gold"), (1, "d.silver"), (2, "d.bronze")]


def test_aggregated_rows_give_the_files_of_their_group(warehouse):
    build_silver(warehouse)
    select = "SELECT city, sum(amount) AS total FROM d.silver GROUP BY city"
    derive(warehouse, "d.gold", select, "d.silver", rows="aggregated", keys={"city": "city"})
    derive(warehouse, "d.all", "SELECT count(*) AS n FROM d.silver", "d.silver", rows="aggregated")

    assert verdict(warehouse, "d.gold", "city = 'Oslo'") == ("aggregated", ["a.csv", "b.csv"])
    assert verdict(warehouse, "d.all") == ("aggregated", ["a.csv", "b.csv", "c.csv"])


def test_an_opaque_step_gives_a_superset(warehouse):
    derive(warehouse, "d.silver", CLEAN, "d.bronze")
    assert verdict(warehouse, "d.silver", "id = 1") == ("superset", ["a.csv", "b.csv", "c.csv"])


def test_a_row_that_two_files_could_have_given_is_a_superset(warehouse):
    select = "SELECT DISTINCT city FROM d.bronze"
    derive(warehouse, "d.silver", select, "d.bronze", rows="kept", keys={"city": "city"})

    assert verdict(warehouse, "d.silver", "city = 'Oslo'") == ("superset", ["a.csv", "b.csv"])
    assert verdict(warehouse, "d.silver", "city <> 'Oslo'") == ("exact", ["a.csv", "c.csv"])


def test_a_row_that_matches_nothing_upstream_is_not_passed_over(warehouse):
    select = "SELECT if(city = 'Lima', 'LIMA', city) AS city FROM d.bronze"
    derive(warehouse, "d.silver", select, "d.bronze", rows="kept", keys={"city": "city"})

    certainty, files = verdict(warehouse, "d.silver", "city <> 'Oslo'")
    assert (certainty, "c.csv" in files) == ("superset", True)


def test_rows_appended_after_the_run_are_not_its_origins(warehouse, tmp_path):
    build_silver(warehouse)
    load_csv(warehouse, "d.bronze", write(tmp_path / "late.csv", HEADER + "01,Oslo,10\n"))
    assert verdict(warehouse, "d.silver", "id = 1") == ("exact", ["a.csv"])


def test_after_an_overwrite_the_answer_is_what_was_read_then(warehouse, tmp_path):
    build_silver(warehouse)
    new = write(tmp_path / "new.csv", HEADER + "01,Oslo,10\n")
    load_csv(warehouse, "d.bronze", new, mode="overwrite")

    assert verdict(warehouse, "d.silver", "id = 1") == ("superset", ["a.csv", "b.csv", "c.csv"])
    assert "has changed since" in traced(warehouse, "d.silver").notes[0]


def test_an_idempotent_rerun_upstream_keeps_the_answer_exact(warehouse):
    build_silver(warehouse)
    derive(warehouse, "d.gold", "SELECT id FROM d.silver", "d.silver", rows="kept", keys=SAME)
    build_silver(warehouse)
    assert verdict(warehouse, "d.gold", "id = 3") == ("exact", ["b.csv"])


def test_preserved_stamps_name_the_file_even_when_the_rows_between_are_gone(warehouse, tmp_path):
    old = digest(tmp_path / "a.csv")
    derive(warehouse, "d.silver", "FROM d.bronze", "d.bronze", config=PRESERVING)
    derive(warehouse, "d.gold", "FROM d.silver", "d.silver", config=PRESERVING)
    assert verdict(warehouse, "d.gold", "id IN ('01', '04')") == ("exact", ["a.csv", "c.csv"])

    same_path = write(tmp_path / "a.csv", HEADER + "01,Oslo,11\n")
    load_csv(warehouse, "d.bronze", same_path, mode="overwrite")
    derive(warehouse, "d.silver", "FROM d.bronze", "d.bronze", config=PRESERVING)

    answer = traced(warehouse, "d.gold", "id = '01'")
    assert (answer.certainty, [origin.sha256 for origin in answer.origins]) == ("exact", [old])


def test_a_joined_table_is_told_from_the_source(warehouse, tmp_path):
    for city, country in [("Oslo", "NO"), ("Rome", "IT")]:
        file = write(tmp_path / f"{country}.csv", f"city,country\n{city},{country}\n")
        load_csv(warehouse, "d.cities", file)
    select = "SELECT id, city, country FROM d.bronze LEFT JOIN d.cities USING (city)"
    links = {"d.cities": {"city": "city"}}
    derive(warehouse, "d.silver", select, "d.bronze", rows="kept", keys=SAME, links=links)

    origins = traced(warehouse, "d.silver", "id = '02'").origins
    assert [(each.name, each.joined) for each in origins] == [("a.csv", False), ("IT.csv", True)]
    assert "match no row of d.cities" in traced(warehouse, "d.silver", "id = '04'").notes[0]


def test_rows_with_no_recorded_origin_are_unknown(warehouse):
    load(warehouse, pa.table({"id": [1]}), "d.typed", source="a whiteboard")
    with warehouse.write() as db:
        db.execute("INSERT INTO d.bronze (id) VALUES ('99'); CREATE TABLE d.own AS SELECT 1 AS id")
    derive(warehouse, "d.silver", "FROM d.own", "d.own", rows="kept", keys=SAME)

    assert verdict(warehouse, "d.bronze", "id >= '04'") == ("unknown", ["c.csv"])
    for table in ("d.typed", "d.own", "d.silver"):
        assert verdict(warehouse, table) == ("unknown", [])
    assert "a whiteboard" in traced(warehouse, "d.typed").notes[0]


def test_a_table_without_stamps_is_traced_by_the_ledger(warehouse, tmp_path):
    for name, expected in [("a.csv", "exact"), ("b.csv", "superset")]:
        frame, files = pa.table({"name": [name]}), [tmp_path / name]
        load(warehouse, frame, "d.plain", files=files, config=LineageConfig())
        assert verdict(warehouse, "d.plain", "name = 'a.csv'")[0] == expected


def test_runs_that_share_a_pipeline_id_are_told_apart_by_source(warehouse, tmp_path):
    config = LineageConfig(enabled=True, run_id_source="pipeline_run_id", source_column_name="src")
    for name in ("a.csv", "b.csv"):
        load_csv(warehouse, "d.shared", tmp_path / name, config=config, pipeline_run_id="night")
    assert verdict(warehouse, "d.shared", "id = '03'") == ("exact", ["b.csv"])


def test_a_row_from_an_api_names_its_page(warehouse):
    api = EndpointInput("rest", "api.example.com/v1", "https://api.example.com/v1")
    with warehouse.run("s_api.items", kind="rest", inputs=[api]) as run:
        stamp = run.stamp()
        page = stamp.sql(f"'{api.url}?page=' || n")
        run.db.execute(f"CREATE TABLE s_api.items AS SELECT n, {page} FROM range(3) t(n)")
        run.wrote(run.table, Counts(3, 3), mode="overwrite", stamp=stamp)

    [origin] = traced(warehouse, "s_api.items", "n = 2").origins
    assert (origin.type, origin.parts) == ("rest", ("https://api.example.com/v1?page=2",))


ROWS = st.lists(st.integers(0, 3), min_size=1, max_size=3, unique=True)
LOADS = st.tuples(st.sampled_from(["append", "overwrite", "merge"]), ROWS)
BUILDS = st.tuples(st.sampled_from(["silver", "gold"]), st.sampled_from(["append", "overwrite"]))


@pytest.mark.slow
@settings(max_examples=12)
@given(st.lists(LOADS | BUILDS, min_size=3, max_size=7), st.booleans(), st.booleans())
def test_a_trace_never_misses_the_true_file_and_exact_means_exact(steps, keyed, preserving):
    """Each row carries the name of its true file, in a column that the trace is not told of."""
    how = {"rows": "kept", "keys": {"id": "id"}} if keyed else {}
    how["config"] = PRESERVING if preserving else None
    start = [("append", [0, 1]), ("silver", "overwrite"), ("gold", "overwrite")]
    with tempfile.TemporaryDirectory() as folder, (warehouse := Warehouse(folder)).write():
        for number, (action, detail) in enumerate(start + steps):
            if action in ("silver", "gold"):
                source = "d.bronze" if action == "silver" else "d.silver"
                derive(warehouse, f"d.{action}", f"FROM {source}", source, mode=detail, **how)
                continue
            lines = "".join(f"{each},{number}.csv\n" for each in detail)
            file = write(Path(folder, f"{number}.csv"), "id,truth\n" + lines)
            load_csv(warehouse, "d.bronze", file, mode=action, key=["id"])

        for row, truth in rows_of(warehouse, "SELECT DISTINCT id, truth FROM d.gold"):
            certainty, files = verdict(warehouse, "d.gold", f"id = '{row}' AND truth = '{truth}'")
            assert truth in files
            assert certainty == "superset" or files == [truth]
            assert certainty == "exact" or not preserving
