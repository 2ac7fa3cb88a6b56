from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from catalog.model.errors import BadInput, Refused, RunFailed

MERGE = "primary_key: [id]\nlineage: {enabled: true}\nmaterialization: {strategy: merge%s}\n"
SCD2 = """
    primary_key: [id]
    lineage: {enabled: true}
    materialization:
      strategy: scd2
      scd2:
        timestamp_field: at
        track_columns: [tier]
        surrogate_key: sk
        version_column: version
        change_reason_column: why
        %s
    """
MONTHS = "strftime(effective_from, '%Y-%m'), strftime(effective_to, '%Y-%m')"
HISTORY = f"id, version, tier, {MONTHS}, is_current"


def member(id_, tier, month, note=""):
    return {"id": id_, "tier": tier, "at": f"2026-{month:02}-01 00:00:00", "note": note}


def test_overwrite_replaces_and_an_equal_table_keeps_its_version(bench):
    bench.contract("materialization: {strategy: overwrite}\nlineage: {enabled: true}")
    changed = [bench.run([{"a": value}]).changed for value in (1, 2, 2)]
    assert (bench.values("a"), changed) == ([2], [True, True, False])


def test_a_merge_keeps_who_created_a_row_and_when(bench, monkeypatch):
    bench.contract(MERGE % "")
    with monkeypatch.context() as patch:
        patch.setattr("catalog.model.time.now", lambda: "2020-01-01T00:00:00.000000Z")
        first = bench.run([{"id": 1, "v": "old"}, {"id": 2, "v": "same"}], by="ann")
    second = bench.run(
        [{"id": 1, "v": "new"}, {"id": 2, "v": "same"}, {"id": 3, "v": "x"}], by="bo"
    )
    stamps = "_lakelogic_created_by, _lakelogic_created_at LIKE '2020%', _lakelogic_run_id"
    assert bench.values(f"id, v, {stamps}") == [
        (1, "new", "ann", True, second.run_id),
        (2, "same", "ann", True, first.run_id),
        (3, "x", "bo", False, second.run_id),
    ]
    assert (second.entry.details["inserted"], second.entry.details["updated"]) == (1, 1)


def test_a_merge_matches_null_keys_and_keeps_columns_that_it_does_not_bring(bench):
    bench.contract(MERGE % "")
    bench.run([{"id": None, "a": 1, "b": 1}, {"id": "k", "a": 1, "b": 1}])
    bench.run([{"id": None, "a": 2, "c": 3}])
    assert bench.values("id, a, b, c") == [("k", 1, 1, None), (None, 2, 1, 3)]
    assert list(bench.rows()[0])[:5] == ["id", "a", "b", "c", "_lakelogic_source"]


def test_a_repeated_key_fails_a_merge_unless_it_is_guarded(bench):
    rows = [{"id": 1, "v": "z"}, {"id": 1, "v": "a"}]
    bench.contract(MERGE % "")
    with pytest.raises(RunFailed, match=r"1 row\(s\) repeat the key \(id\)"):
        bench.run(rows)
    bench.contract(MERGE % ", merge_dedup_guard: true")
    assert bench.run(rows).counts.by_rule == {"merge_dedup_guard": 1}
    assert bench.values("v") == ["a"]


def test_a_table_with_repeated_keys_cannot_be_merged_into(bench):
    bench.contract()
    bench.run([{"id": 1}, {"id": 1}])
    bench.contract(MERGE % "")
    with pytest.raises(Refused, match="not unique by"):
        bench.run([{"id": 1}])


def test_a_merge_needs_a_key(bench):
    bench.contract("materialization: {strategy: merge}")
    with pytest.raises(BadInput, match="needs a `primary_key`"):
        bench.run([{"id": 1}])


@pytest.mark.slow
@pytest.mark.parametrize(
    "batches", [[[0, 1, 2, 3, 4]], [[0, 4], [1], [2, 3]], [[0, 1], [0, 1, 2, 3, 4]]]
)
def test_a_dimension_has_the_same_history_however_its_rows_arrive(bench, batches):
    rows = [
        member(1, "free", 1),
        member(1, "pro", 2),
        member(1, "pro", 3, "x"),
        member(1, "free", 4),
        member(2, "pro", 1),
    ]
    bench.contract(SCD2 % "")
    for batch in batches:
        bench.run([rows[n] for n in batch])
    assert bench.values(HISTORY) == [
        (1, 1, "free", "1900-01", "2026-02", False),
        (1, 2, "pro", "2026-02", "2026-04", False),
        (1, 3, "free", "2026-04", "9999-12", True),
        (2, 1, "pro", "1900-01", "9999-12", True),
    ]
    assert bench.values("id, version, why, note")[:2] == [
        (1, 1, "initial_load", ""),
        (1, 2, "tier", "x"),
    ]
    before = bench.rows()
    assert len({row["sk"] for row in before}) == 4
    assert not bench.run(rows).changed
    assert bench.rows() == before


@pytest.mark.slow
def test_a_late_row_that_would_rewrite_history_is_quarantined(bench):
    bench.contract(SCD2 % "")
    bench.run([member(1, "free", 1), member(1, "pro", 3)])
    result = bench.run([member(1, "gold", 2), member(1, "free", 1)])
    assert result.counts.by_rule == {"scd2_out_of_order": 1, "scd2_already_recorded": 1}
    assert (bench.values("tier"), bench.values("tier", "t_quarantine")) == (
        ["free", "pro"],
        ["gold"],
    )


@pytest.mark.slow
def test_a_closed_version_still_names_the_run_that_brought_it(bench):
    bench.contract(SCD2 % "")
    runs = [bench.run([member(1, tier, month)]).run_id for month, tier in ((1, "free"), (2, "pro"))]
    assert bench.values("version, _lakelogic_run_id") == list(enumerate(runs, 1))


@pytest.mark.slow
def test_a_dimension_has_one_unknown_member_and_numeric_keys_if_it_declares_them(bench):
    bench.contract(
        SCD2 % "unknown_member: {default_values: {tier: unknown}}", fields="sk:long id:int"
    )
    first = bench.run([member(1, "free", 1)])
    bench.run([member(2, "pro", 1)])
    assert str(first.counts) == "1 read + 1 added = 2 written"
    assert bench.values("id, tier, sk = -1") == [
        (1, "free", False),
        (2, "pro", False),
        (None, "unknown", True),
    ]


@pytest.mark.slow
def test_a_dimension_with_no_timestamp_changes_when_it_is_run(bench):
    bench.contract("primary_key: [id]\nmaterialization: {strategy: scd2}")
    bench.run([{"id": 1, "tier": "free"}])
    started = bench.run([{"id": 1, "tier": "pro"}]).entry.started_at
    assert not bench.run([{"id": 1, "tier": "pro"}]).changed
    moment = datetime.fromisoformat(started.removesuffix("Z"))
    assert bench.values("tier, effective_from")[1:] == [("pro", moment)]


def test_contracts_run_in_threads(bench):
    names = [f"t{n}" for n in range(4)]
    for name in names:
        bench.contract(f"source: {{path: in/{name}.jsonl}}\n" + MERGE % "", name)
        bench.file(f"in/{name}.jsonl", [{"id": name}])
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda name: bench.run(name=name), names * 2 if bench.engine == "duckdb" else names
            )
        )
    assert [bench.values("id", name) for name in names] == [[name] for name in names]


def test_a_row_with_no_key_does_not_become_the_unknown_member(bench):
    bench.contract(SCD2 % "unknown_member: true")
    result = bench.run([member(1, "free", 1), member(None, "pro", 1)])
    assert (result.counts.by_rule, bench.values("tier")) == ({"id_required": 1}, ["free", None])
