"""Loading a bit at a time leaves the rows that a rebuild would, or stops and changes nothing."""

import json

import pytest

from catalog.model.errors import Refused
from tests.ingest_jobs.contracts import homes

pytestmark = pytest.mark.slow

STAMPED = "lineage: {enabled: true}\n"
LANDING = "source: {type: landing, path: in/, load_mode: incremental%s}\n" + STAMPED
CHILD = "source: {type: table, path: 'table:shop.t', load_mode: incremental%s}\n" + STAMPED
MERGE = "primary_key: [id]\nmaterialization: {strategy: merge}\n"
SNAPSHOT = "source: {path: in/}\nmaterialization: {strategy: overwrite}\n" + STAMPED
TOTAL = "transformations: [{sql: 'SELECT id, CAST(SUM(n) AS INT) AS n FROM source GROUP BY id'}]\n"
LATEST = "transformations: [{deduplicate: {by: [id], sort_by: [n], order: %s}}]\n"
SCD2 = "primary_key: [id]\nmaterialization: {strategy: scd2, scd2: {timestamp_field: day}}\n"
HISTORY = "tier, strftime(effective_to, '%Y-%m-%d')"


def load(bench, name, text):
    bench.file(f"in/{name}.csv", text)
    return bench.run()


def destroy(bench, name):
    """Leaves no copy of any file, and no original of this one."""
    (bench.folder / f"in/{name}.csv").unlink()
    for copy in (bench.warehouse.home / "staged").iterdir():
        if copy.is_file():
            copy.unlink()


@pytest.mark.parametrize("strategy", ["", MERGE])
def test_a_total_takes_in_earlier_files_even_after_they_leave(bench, strategy):
    bench.contract(LANDING % "" + strategy + TOTAL)
    load(bench, "a", "id,n\n1,100\n")
    assert load(bench, "b", "id,n\n2,7\n").counts.read == 1
    (bench.folder / "in/a.csv").unlink()
    assert bench.is_up_to_date()
    assert "staged copies" in load(bench, "c", "id,n\n1,5\n").warnings[0]
    assert bench.values("id, n") == [(1, 105), (2, 7)]


def test_a_total_whose_inputs_are_gone_stops_the_run(bench):
    bench.contract(LANDING % "" + MERGE + TOTAL)
    load(bench, "a", "id,n\n1,100\n")
    destroy(bench, "a")
    load(bench, "b", "id,n\n2,7\n")
    with pytest.raises(Refused, match=r"a\.csv is gone and no copy of it is kept"):
        load(bench, "c", "id,n\n1,5\n")
    assert bench.values("id, n") == [(1, 100), (2, 7)]
    bench.file("in/a.csv", "id,n\n1,100\n")
    bench.run()
    assert bench.values("id, n") == [(1, 105), (2, 7)]


@pytest.mark.parametrize(("order", "late", "fresh"), [("desc", 1, 9), ("asc", 9, 1)])
def test_a_deduplication_ranks_new_rows_against_the_stored_ones(bench, order, late, fresh):
    bench.contract(LANDING % "" + MERGE + LATEST % order)
    load(bench, "a", "id,n\n1,5\n2,5\n")
    destroy(bench, "a")
    result = load(bench, "b", f"id,n\n1,{fresh}\n2,{late}\n3,{late}\n")
    assert str(result.counts) == "3 read = 2 written + 1 deduplicated"
    assert bench.values("id, n") == [(1, fresh), (2, 5), (3, late)]


def test_a_grown_file_adds_only_its_new_lines(bench):
    bench.contract(LANDING % "")
    load(bench, "a", "n\n1\n")
    destroy(bench, "a")
    load(bench, "b", "n\n2")
    assert load(bench, "b", "n\n2\n2\n3\n").counts.by_rule == {"already_read": 1}
    assert bench.values("n") == [1, 2, 2, 3]


def test_a_corrected_row_is_replaced_and_so_is_its_quarantine(bench):
    bench.contract(LANDING % "" + "primary_key: [id]", fields="id:int n:int")
    load(bench, "a", "id,n\n1,5\n2,x\n")
    load(bench, "a", "id,n\n1,50\n2,6\n")
    assert (bench.values("id, n"), bench.rows("t_quarantine")) == ([(1, 50), (2, 6)], [])


@pytest.mark.parametrize("rest", ["", MERGE, TOTAL.replace("id,", "1 AS k,").replace("id", "1")])
def test_a_file_that_is_replaced_by_other_rows_stops_the_run(bench, rest):
    bench.contract(LANDING % "" + rest)
    load(bench, "today", "id,n\n1,5\n")
    before = bench.rows()
    with pytest.raises(Refused, match=r"today\.csv has been rewritten.*would lose 1 of its rows"):
        load(bench, "today", "id,n\n2,6\n")
    assert bench.rows() == before


@pytest.mark.parametrize("rest", ["", TOTAL])
@pytest.mark.parametrize("rewritten", ["1,5\n1,6\n", "1,5\n"])
def test_without_a_key_a_rewritten_file_must_keep_every_row(bench, rest, rewritten):
    bench.contract(LANDING % "" + rest)
    load(bench, "a", "id,n\n1,5\n1,5\n")
    before = bench.rows()
    with pytest.raises(Refused, match="would lose 1 of its rows"):
        load(bench, "a", f"id,n\n{rewritten}")
    assert bench.rows() == before
    load(bench, "a", "n,id\n7,1\n5,1\n5,1\n")
    assert bench.values("n") == ([17] if rest else [5, 5, 7])


@pytest.mark.parametrize("names", [("9", "10", "8"), ("10", "8", "9")])
def test_a_copy_under_an_earlier_name_breaks_a_childs_tie_as_in_a_rebuild(bench, names):
    bench.contract(LANDING % "")
    bench.contract(CHILD % "" + MERGE + "transformations: [{deduplicate: {by: [id]}}]", "silver")
    for name in names:
        load(bench, name, f"id,v\n1,{'nine' if name == '9' else 'copied'}\n")
        bench.run(name="silver")
    assert bench.values("v", "silver") == ["nine"]
    assert bench.is_up_to_date()
    assert bench.is_up_to_date("silver")


@pytest.mark.parametrize("source", ["source: {path: in/}", LANDING % ", watermark_field: id"])
def test_a_source_that_moves_on_leaves_its_rows_behind(bench, source):
    bench.contract(source)
    for first in (1, 2, 3):
        load(bench, "window", f"id,n\n{first},0\n{first + 1},0\n")
    assert bench.values("id") == [1, 2, 3, 4]


def test_a_merge_follows_a_file_that_is_put_back_as_it_was(bench):
    bench.contract(LANDING % "" + MERGE)
    for price in (10, 99, 10):
        load(bench, "prices", f"id,price\n1,{price}\n")
        assert bench.values("price") == [price]
        assert bench.is_up_to_date()


def test_files_count_in_natural_order_whenever_they_arrive(bench):
    bench.contract(LANDING % "" + MERGE)
    first = load(bench, "part_10", "id,v\n1,ten\n")
    load(bench, "part_9", "id,v\n1,nine\n")
    assert bench.values("v, _lakelogic_run_id") == [("ten", first.run_id)]


def test_a_child_takes_its_parents_files_in_natural_order(bench):
    bench.contract(LANDING % "")
    bench.contract(CHILD % "" + MERGE + "transformations: [{deduplicate: {by: [id]}}]", "silver")
    for name, value in (("part_10", "a"), ("part_9", "z")):
        load(bench, name, f"id,v\n1,{value}\n")
        bench.run(name="silver")
    assert bench.values("v", "silver") == ["a"]


@pytest.mark.parametrize(
    "child",
    [CHILD % "", CHILD % "" + MERGE, CHILD % ", watermark_field: id", "source: {path: 'table:t'}"],
)
def test_a_child_follows_a_parent_that_was_written_again(bench, child):
    bench.contract(SNAPSHOT)
    bench.contract(child, "silver")
    for text in ("id,n\n1,5\n2,6\n3,7\n", "id,n\n1,50\n3,7\n4,8\n"):
        load(bench, "a", text)
        bench.run(name="silver")
    assert bench.values("id, n", "silver") == [(1, 50), (3, 7), (4, 8)]


def test_children_follow_a_parent_of_which_every_row_was_corrected(bench):
    bench.contract(SNAPSHOT + "primary_key: [id]")
    bench.contract(CHILD % "", "silver")
    bench.contract(CHILD % "" + "transformations: [{sql: SELECT MAX(n) AS n FROM source}]", "gold")
    for text in ("n,id\n5,1\n6,2\n", "n,id\n50,1\n60,2\n"):
        load(bench, "a", text)
        bench.run(name="silver")
        bench.run(name="gold")
    assert (bench.values("n", "silver"), bench.values("n", "gold")) == ([50, 60], [60])


@pytest.mark.parametrize("rest", ["", MERGE + TOTAL])
def test_a_child_stops_rather_than_lose_the_rows_of_a_file_that_its_parent_dropped(bench, rest):
    bench.contract(SNAPSHOT)
    bench.contract(CHILD % "" + rest, "silver")
    load(bench, "monday", "id,n\n1,5\n2,6\n")
    bench.run(name="silver")
    destroy(bench, "monday")
    load(bench, "tuesday", "id,n\n1,7\n")
    with pytest.raises(Refused, match=r"shop\.t no longer has the rows of .*monday\.csv"):
        bench.run(name="silver")
    assert bench.values("id, n", "silver") == [(1, 5), (2, 6)]


@pytest.mark.parametrize("link", ["path: l.csv", "table: shop.names"])
def test_a_changed_link_reaches_earlier_rows(bench, link):
    bench.contract("source: {path: l.csv}\nmaterialization: {strategy: overwrite}", "names")
    join = "transformations: [{sql: SELECT * FROM source JOIN l USING (id)}]\n"
    bench.contract(LANDING % "" + MERGE + join + f"links: [{{name: l, {link}}}]")
    bench.file("l.csv", "id,name\n1,old\n")
    bench.run(name="names")
    assert [load(bench, n, f"id\n{n}\n").counts.read for n in (1, 2)] == [1, 1]
    bench.file("l.csv", "id,name\n1,new\n2,two\n")
    bench.run(name="names")
    bench.run()
    assert bench.values("id, name") == [(1, "new"), (2, "two")]


@pytest.mark.parametrize("stamps", ["", STAMPED])
def test_rows_below_the_watermark_are_loaded(bench, stamps):
    bench.contract(stamps)
    bench.contract(CHILD % ", watermark_field: n", "silver")
    for batch in ([4, 5], [3, 5, None, 6]):
        bench.run([{"n": n} for n in batch])
        bench.run(name="silver")
    assert bench.values("n", "silver") == [3, 4, 5, 5, 6, None]


def test_a_changed_link_reaches_the_rows_of_a_folder_that_has_been_emptied(bench):
    join = "transformations: [{sql: SELECT * FROM source JOIN l USING (id)}]\n"
    bench.contract(LANDING % "" + join + "links: [{name: l, path: l.csv}]")
    bench.file("l.csv", "id,name\n1,old\n")
    load(bench, "a", "id\n1\n")
    (bench.folder / "in/a.csv").unlink()
    assert bench.run().skipped
    bench.file("l.csv", "id,name\n1,new\n")
    bench.run()
    assert bench.values("name") == ["new"]


def test_a_column_has_one_type_for_all_files(bench):
    bench.contract(LANDING % "")
    for name, value in enumerate(["", "1", "", "2.5"]):
        load(bench, name, f"id,n\n{name},{value}\n")
    assert bench.values("n") == [1, 2.5, None, None]


def test_a_late_version_takes_its_place_in_a_dimensions_history(bench):
    bench.contract(LANDING % "" + SCD2)
    load(bench, "a", "id,tier,day\n1,free,2026-01-01\n1,pro,2026-03-01\n")
    load(bench, "b", "id,tier,day\n1,gold,2026-02-01\n")
    assert bench.values(HISTORY) == [
        ("free", "2026-02-01"),
        ("gold", "2026-03-01"),
        ("pro", "9999-12-31"),
    ]


def test_a_dimension_keeps_the_history_of_a_snapshot_and_stops_at_a_late_row(bench):
    bench.contract(LANDING % "" + SCD2)
    load(bench, "now", "id,tier,day\n1,free,2026-01-01\n")
    load(bench, "now", "id,tier,day\n1,pro,2026-03-01\n")
    with pytest.raises(Refused, match=r"1 late row\(s\) would change its history"):
        load(bench, "late", "id,tier,day\n1,gold,2026-02-01\n")
    assert bench.values(HISTORY) == [("free", "2026-03-01"), ("pro", "9999-12-31")]


def test_a_table_is_outdated_from_a_change_of_logic_until_it_is_rebuilt(bench):
    def contract(factor, description):
        fields = f"model: {{fields: [{{name: n, type: int, description: {description}}}]}}\n"
        step = f"transformations: [{{derive: {{field: m, sql: n * {factor}}}}}]"
        bench.contract(LANDING % "" + fields + step)

    contract(2, "first")
    load(bench, "a", "n\n1\n")
    contract(2, "reworded")
    assert not bench.run().outdated
    contract(3, "reworded")
    assert [bench.run().outdated, bench.run().outdated] == [True, True]
    assert load(bench, "b", "n\n10\n").outdated
    assert (bench.values("m"), bench.is_up_to_date()) == ([2, 30], False)
    assert not bench.run(full_refresh=True).outdated
    assert (bench.values("m"), bench.is_up_to_date()) == ([3, 30], True)


@pytest.mark.parametrize("strategy", ["append", "overwrite"])
def test_a_mask_added_to_an_appended_table_reaches_its_children(bench, strategy):
    rest = (
        f"materialization: {{strategy: {strategy}}}\n"
        "quality: {row_rules: [{name: r, sql: id > 1}]}\n"
        "transformations: [{derive: {field: loud, sql: UPPER(email)}}]"
    )
    bench.contract(LANDING % "")
    bench.contract(CHILD % "" + rest, "silver")
    bench.file("in/a.csv", "id,email\n1,a@x.com\n2,b@x.com\n")
    bench.run()
    bench.run(name="silver")
    email = "{name: email, type: string, pii: true, masking: redact}"
    bench.contract(LANDING % "" + f"model: {{fields: [{email}]}}")
    assert bench.run().changed
    assert not bench.is_up_to_date("silver")
    bench.run(name="silver")
    assert bench.values("email", "silver") == ["***REDACTED***"]
    assert "@x.com" not in repr(bench.rows("silver") + bench.rows("silver_quarantine")).lower()


def test_totals_that_the_first_release_left_are_repaired_once(bench):
    bench.contract(LANDING % "" + MERGE + TOTAL)
    load(bench, "a", "id,n\n1,100\n")
    load(bench, "b", "id,n\n2,5\n")
    added = dict.fromkeys(("built_by", "replaced", "all_groups", "rows", "types", "by_name"))
    with bench.warehouse.write() as db:
        db.execute("UPDATE shop.t SET n = 0")
        patch = json.dumps({"state": added})
        db.execute("UPDATE _lineage.runs SET entry = json_merge_patch(entry, ?)", [patch])
    assert not bench.is_up_to_date()
    bench.run()
    assert (bench.values("id, n"), bench.is_up_to_date()) == ([(1, 100), (2, 5)], True)


def test_a_log_in_rotation_is_read_once(bench):
    bench.contract(LANDING % "" + MERGE)
    load(bench, "log", "id\n1\n")
    (bench.folder / "in/log.csv").rename(bench.folder / "in/log.1.csv")
    assert load(bench, "log", "id\n2\n").counts.read == 1
    assert (bench.values("id"), bench.is_up_to_date()) == ([1, 2], True)


@pytest.mark.parametrize("strategy", ["append", "overwrite"])
def test_a_table_is_outdated_as_soon_as_its_new_contract_is_synced(cli, tmp_path, strategy):
    def edit(sql, *commands):
        steps = [{"derive": {"field": "m", "sql": sql}}]
        write = {"strategy": strategy}
        homes.contract(tmp_path / "mesh", "t", ["n"], transformations=steps, materialization=write)
        assert [cli(*each.split(), "mesh").code for each in commands] == [0] * len(commands)
        return "d.t" in cli("stale", "--json").out

    homes.arrive(tmp_path / "mesh", "t/1.csv", "n\na\n")
    assert not edit("UPPER(n)", "run", "sync")
    assert not edit("upper( n ) /* louder */", "sync", "run")
    assert edit("LOWER(n)", "sync")
    assert not edit("UPPER(n)", "sync")
    assert edit("LOWER(n)", "sync", "run") == (strategy == "append")
    assert not edit("TRIM(n)", "run --full-refresh")  # the catalog's contract is the older one
