import pytest

from catalog.model.errors import BadInput, RunFailed, Unsupported
from ingest_jobs.contracts.runner import refusal
from ingest_jobs.sql import Table
from ingest_jobs.trace.walk import trace

STAMPED = "lineage: {enabled: true}\n"
LANDING = "source: {type: landing, path: in/, load_mode: incremental%s}\n" + STAMPED
FROM_T = "source: {type: table, path: 'table:shop.t'%s}\n"
PRESERVING = (
    "lineage: {enabled: true, preserve_upstream: [_lakelogic_source]}\n"
    "schema_policy: {evolution: strict, unknown_fields: quarantine}\n"
)


def traced(bench, table, where):
    with bench.warehouse.sandbox() as db:
        found = trace(db, Table("shop", table), where)
    return found.certainty, [origin.name for origin in found.origins]


@pytest.mark.slow
def test_each_file_is_read_once_and_each_row_names_its_own(bench):
    bench.contract(LANDING % ", format: csv", fields="id:string n:int")
    first = bench.file("in/a.csv", "id,n\n007,1\n,\n")
    second = bench.file("in/deep/b.csv", "N;id;more\n2;008;x\n")
    bench.file("in/notes.md", "")
    result = bench.run()
    assert str(result.counts) == "3 read = 2 written + 1 filtered"
    assert any("notes.md" in each for each in result.warnings)
    assert bench.values("id, n, more, _lakelogic_source") == [
        ("007", 1, None, str(first)),
        ("008", 2, "x", str(second)),
    ]

    bench.file("in/copy.csv", first.read_text())
    assert bench.is_up_to_date()
    assert bench.run().skipped == "no new files"
    bench.file("in/c.csv", "id,n\n009,3\n")
    assert not bench.is_up_to_date()
    assert bench.run().counts.read == 1
    assert bench.run(full_refresh=True).entry.rows_in_table == 3


def test_a_bad_file_among_good_ones_writes_nothing(bench):
    bench.contract(LANDING % "")
    bench.file("in/a.jsonl", [{"a": 1}])
    bench.file("in/b.jsonl", '{"a": 2}\n{"a": ')
    with pytest.raises(BadInput, match=r"b\.jsonl:2"):
        bench.run()
    assert bench.warehouse.latest("shop.t") is None


def test_source_options_reach_the_reader(bench):
    bench.contract(LANDING % ", options: {sep: '|', nullValue: NA, decimal: ',', header: true}")
    bench.file("in/a.csv", "a|b\n1,500|NA\n")
    bench.run()
    assert bench.values("a, b") == [(1.5, None)]


def test_a_watermark_skips_the_old_rows_of_a_file(bench):
    bench.contract(LANDING % ", watermark_field: n", fields="n:int")
    bench.file("in/a.csv", "n\n8\n9\n")
    bench.run()
    bench.file("in/a.csv", "n\n8\n9\n10\n")
    assert bench.run().counts.by_rule == {"watermark": 2}
    assert bench.values("n") == [8, 9, 10]


@pytest.mark.slow
@pytest.mark.parametrize("watermark", ["", ", watermark_field: n"])
def test_an_incremental_load_reads_only_the_new_rows_of_a_table(bench, watermark):
    bench.contract(STAMPED + "server: {cast_to_string: true}")
    bench.contract(FROM_T % f", load_mode: incremental{watermark}", "silver", fields="n:int")
    read = []
    for batch in ([8, 9], [10], [11]):
        bench.run([{"n": n} for n in batch])
        read.append(bench.run(name="silver").counts.read)
    assert (read, bench.values("n", "silver")) == ([2, 1, 1], [8, 9, 10, 11])
    assert bench.run(name="silver").skipped


@pytest.mark.slow
def test_an_increment_that_cannot_be_found_is_recomputed(bench):
    bench.contract()
    bench.contract(FROM_T % ", load_mode: incremental", "silver")
    bench.run([{"n": 1}])
    bench.run(name="silver")
    bench.run([{"n": 2}])
    assert bench.run(name="silver").counts.read == 2
    assert bench.values("n", "silver") == [1, 2]


@pytest.mark.slow
def test_a_table_is_up_to_date_until_its_inputs_or_its_logic_change(bench):
    gold = FROM_T % "" + "materialization: {strategy: overwrite}\nlinks: [{name: l, path: l.csv}]\n"
    bench.contract()
    bench.contract(gold, "gold")
    bench.file("l.csv", "a\n1\n")
    bench.run([{"a": 1}])
    for change in (
        lambda: None,
        lambda: bench.run([{"a": 2}]),
        lambda: bench.file("l.csv", "a\n2\n"),
        lambda: bench.contract(gold + "transformations: [{filter: a > 1}]", "gold"),
    ):
        change()
        assert not bench.is_up_to_date("gold")
        bench.run(name="gold")
        assert bench.is_up_to_date("gold")
    bench.contract(
        gold + "transformations: [{filter: a > 1}]\ndownstream: [{name: d, type: api}]", "gold"
    )
    assert bench.is_up_to_date("gold")


def test_a_link_is_narrowed_as_it_says(bench):
    bench.file("l.csv", "id,name,live\n1,a,true\n2,b,false\n")
    bench.contract("""
        links: [{name: l, path: l.csv, columns: [id, name], filter: live}]
        transformations: [{sql: SELECT * FROM source JOIN l USING (id)}]
        """)
    bench.run([{"id": 1}, {"id": 2}])
    assert bench.rows() == [{"id": 1, "name": "a"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "select: [id]",
        "sql: SELECT id FROM source",
        "sql: SELECT * FROM source",
        "sql: SELECT a.id FROM source a JOIN source b ON a.id = b.id",
        "sql: SELECT id FROM whole",
        "sql: SELECT id FROM (SELECT id, SUM(id) OVER () AS n FROM source) WHERE n > 0",
        "sql: WITH x AS (SELECT id FROM source), top AS (SELECT DISTINCT * FROM x)"
        " SELECT x.* FROM top JOIN x ON x.id = top.id",
        "sql: SELECT * FROM source WHERE id = 1 UNION ALL SELECT id FROM source WHERE id = 2",
    ],
)
def test_a_gold_row_names_its_bronze_file(bench, step):
    files = [bench.file(f"in/{n}.csv", f"id\n{n}\n") for n in (1, 2)]
    bench.contract(LANDING % "")
    bench.contract(FROM_T % "" + PRESERVING, "silver", fields="id:int")
    gold = "source: {path: 'table:shop.silver'}\nlinks: [{name: whole, table: shop.silver}]\n"
    bench.contract(f"{gold}{PRESERVING}transformations:\n- {step}", "gold", fields="id:int")
    for name in ("t", "silver", "gold"):
        bench.run(name=name)
    expected = [(n, str(file), "table:shop.silver") for n, file in enumerate(files, 1)]
    assert bench.values("id, _upstream_lakelogic_source, _lakelogic_source", "gold") == expected
    assert list(bench.rows("gold")[0])[:3] == [
        "id",
        "_upstream_lakelogic_source",
        "_lakelogic_source",
    ]
    meets_other_rows = " JOIN " in step or " OVER " in step
    origins = ("superset", ["1.csv", "2.csv"]) if meets_other_rows else ("exact", ["2.csv"])
    assert traced(bench, "gold", "id = 2") == origins


def test_an_aggregated_row_is_traced_to_the_files_of_its_group(bench):
    for name, group in (("a", "x"), ("b", "x"), ("c", "y")):
        bench.file(f"in/{name}.csv", f"g,file\n{group},{name}\n")
    bench.contract(LANDING % "")
    step = "transformations: [{sql: 'SELECT g, COUNT(*) AS n FROM source GROUP BY g'}]"
    bench.contract(FROM_T % "" + PRESERVING + step, "gold")
    bench.run()
    bench.run(name="gold")
    assert "_upstream_lakelogic_source" not in bench.rows("gold")[0]
    assert traced(bench, "gold", "g = 'x'") == ("aggregated", ["a.csv", "b.csv"])


def test_an_own_column_is_preserved_under_its_prefix(bench):
    lineage = "lineage: {enabled: true, preserve_upstream: [_at], upstream_prefix: src_}\n"
    bench.contract(lineage + "transformations: [{select: [id]}]")
    bench.run([{"id": 1, "_at": "then"}])
    assert bench.values("id, src__at") == [(1, "then")]


def test_a_landing_root_stands_for_a_path_that_is_not_local(bench, tmp_path):
    bench.contract("source: {type: landing, path: '{landing_root}/orders'}")
    with pytest.raises(
        BadInput, match=r"t\.yaml:6: .*no value for landing_root. Use --landing-root"
    ):
        bench.run()
    file = bench.file("../local/orders/a.csv", "a\n1\n")
    bench.run(landing_root=file.parent.parent)
    assert bench.values("a") == [1]


def test_a_missing_input_is_named(bench):
    bench.contract()
    with pytest.raises(BadInput, match="Give it a file with --input"):
        bench.run()
    bench.contract(FROM_T % "", "silver")
    with pytest.raises(BadInput, match=r"the table shop\.t is not in the warehouse"):
        bench.run(name="silver")


def test_an_empty_landing_folder_is_skipped_or_fails(bench):
    (bench.folder / "in").mkdir()
    bench.contract(LANDING % "")
    assert "there is no file at" in bench.run().skipped
    bench.contract(LANDING % ", empty_behavior: fail")
    with pytest.raises(RunFailed, match="`empty_behavior` is fail"):
        bench.run()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("external_logic: {type: python, path: x.py, engine: spark}", "`external_logic`"),
        ("extraction: {provider: x}", "`extraction`"),
        ("source: {type: dlt}", "'dlt' in `source.type`"),
        ("source: {path: in/, load_mode: cdc}", "'cdc' in `source.load_mode`"),
        ("source: {path: in/, format: avro}", "'avro' in `source.format`"),
        ("source: {path: in/, options: {comment: '#'}}", "`source.options.comment`"),
        ("source: {path: in/, lookback: 3 days}", "`source.lookback`"),
        ("source: {path: in/, post_ingestion: {action: delete}}", "'delete' in `source.post"),
        ("links: [{name: l, path: l.csv, query: SELECT 1}]", "`links[0].query`"),
        ("materialization: {strategy: upsert}", "'upsert' in `materialization.strategy`"),
        ("materialization: {soft_delete_column: gone}", "`materialization.soft_delete_column`"),
        ("transformations: [{shuffle: {}}]", "`shuffle` in `transformations[0]`"),
        ("transformations: [{deduplicate: {on: [a], keep: first}}]", "`deduplicate.keep`"),
        ("transformations: [{phase: later, lower: [a]}]", "`phase: later`"),
        ("quality: {row_rules: [{luhn: a}]}", "the rule `luhn`"),
        ("model: {fields: [{name: a, type: string, masking: blur}]}", "masking strategy 'blur'"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(bench, text, named):
    bench.contract(text)
    assert named in refusal(bench.loaded()[1])
    with pytest.raises(Unsupported, match=r"^t\.yaml:6: t uses"):
        bench.run()
    assert not bench.warehouse.exists()


def test_a_file_with_only_a_header_gives_an_empty_table_of_the_declared_types(bench):
    bench.contract(fields="id:int day:date")
    result = bench.run("id,day\n")
    assert (result.entry.columns, bench.rows()) == ({"id": "BIGINT", "day": "DATE"}, [])


def test_no_note_quotes_a_value_of_a_pii_column(bench):
    bench.contract(
        "model: {fields: [{name: born, type: date, pii: true}, {name: seen, type: date}]}"
    )
    [note] = bench.run("born,seen\n01/02/1990,03/04/2026\n").warnings
    assert "03/04/2026" in note
    assert "1990" not in repr(bench.rows("t_quarantine"))
