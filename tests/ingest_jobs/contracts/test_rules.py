import pytest

from catalog.model.errors import BadInput, Refused, RunFailed

LIVES = "id,start_date,end_date\n1,2026-01-01,2026-01-31\n2,2026-02-01,\n"
LINK = "links: [{name: lives, path: lives.csv}]\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("field", "name", "kept", "rejected"),
    [
        ("type: int, required: true", "v_required", [1], [None]),
        ("type: string, accepted_values: [a, b]", "v_accepted_values", ["a", None], ["A"]),
        (
            "type: string, accepted_values: [1, 1.5]",
            "v_accepted_values",
            ["1.0", "1.50"],
            ["2", "x"],
        ),
        ("type: int, min: 1, max: 3", "v_range", [1, 3, None], [0, 4]),
        ("type: string, min: 2", "v_range", ["10"], ["1", "x"]),
        ("type: string, max_length: 2", "v_max_length", ["éé"], ["abc"]),
        ("type: int, rules: [{name: even, sql: v % 2 = 0}]", "even", [2], [1, None]),
    ],
)
def test_a_constraint(bench, field, name, kept, rejected):
    bench.contract(f"model: {{fields: [{{name: v, {field}}}]}}")
    result = bench.run([{"v": each} for each in kept + rejected])
    assert (bench.values("v"), bench.values("v", "t_quarantine")) == (kept, rejected)
    assert result.counts.by_rule == {name: len(rejected)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "name", "kept", "rejected"),
    [
        ("not_null: v", "v_not_null", [1], [None]),
        ("accepted_values: {field: v, values: [1]}", "v_accepted_values", [1, None], [2]),
        (r"regex_match: {field: v, pattern: '^\d+\.$'}", "v_regex_match", ["1."], ["1x"]),
        ("range: {field: v, min: 0, inclusive: false}", "v_range", [1], [0]),
        (
            "referential_integrity: {field: v, reference: lives, key: id}",
            "v_referential_integrity",
            [1, None],
            [3],
        ),
        ("name: known, sql: v IN (SELECT id FROM lives)", "known", [2], [3]),
        ("name: positive, sql: v > 0", "positive", ["1"], ["x", None]),
    ],
)
def test_a_row_rule(bench, rule, name, kept, rejected):
    bench.file("lives.csv", LIVES)
    bench.contract(f"{LINK}quality: {{row_rules: [{{{rule}}}]}}")
    result = bench.run([{"v": each} for each in kept + rejected])
    assert (bench.values("v"), bench.values("v", "t_quarantine")) == (kept, rejected)
    assert result.counts.by_rule == {name: len(rejected)}


def test_a_lifecycle_window_includes_its_last_day(bench):
    bench.file("lives.csv", LIVES)
    window = "{event_key: id, event_ts: at, reference: lives, reference_key: id}"
    bench.contract(f"{LINK}quality: {{row_rules: [{{lifecycle_window: {window}}}]}}")
    events = [
        (1, "2026-01-31 23:00"),
        (1, "2026-02-01 00:00"),
        (2, "2030-01-01 00:00"),
        (3, "2026-01-05 00:00"),
    ]
    bench.run([{"n": n, "id": id_, "at": at} for n, (id_, at) in enumerate(events)])
    assert (bench.values("n"), bench.values("n", "t_quarantine")) == ([0, 2], [1, 3])


def test_a_row_lists_each_rule_that_it_fails_but_a_bad_value_counts_once(bench):
    bench.contract("""
        model: {fields: [{name: a, type: int, required: true}, {name: b, type: int, min: 0}]}
        quality: {row_rules: [{name: ordered, sql: a < b}]}
        """)
    result = bench.run([{"a": "1", "b": -1}, {"a": "x", "b": 1}])
    assert bench.values("_lakelogic_failed_rules", "t_quarantine") == [
        ["a_type"],
        ["b_range", "ordered"],
    ]
    assert bench.values("DISTINCT _lakelogic_run_id", "t_quarantine") == [result.run_id]
    assert bench.warehouse.latest(result.quarantine).quarantine_of == result.table


def test_a_constraint_waits_for_the_step_that_fills_its_column(bench):
    bench.contract("""
        model: {fields: [{name: a, type: int, required: true}, {name: b, type: int, max: 5}]}
        transformations: [{coalesce: {field: a, default: 1}}, {derive: {field: b, sql: a * 2}}]
        quality: {row_rules: [{name: early, sql: id > 0}, {name: late, sql: b <> 4}]}
        """)
    result = bench.run(
        [{"id": 1, "a": None}, {"id": 0, "a": 1}, {"id": 2, "a": 2}, {"id": 3, "a": 3}]
    )
    assert bench.values("id, a, b") == [(1, 1, 2)]
    assert result.counts.by_rule == {"early": 1, "late": 1, "b_range": 1}
    assert bench.values("id, b", "t_quarantine") == [(0, None), (2, 4), (3, 6)]


def test_a_warning_keeps_the_row(bench):
    bench.contract("quality: {row_rules: [{name: small, sql: v < 2, severity: warning}]}")
    result = bench.run([{"v": 1}, {"v": 2}])
    assert (bench.values("v"), result.quarantine) == ([1, 2], None)
    assert result.warnings == ("1 row(s) fail small, which only warns.",)


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["fail_on_quarantine: true", "enabled: false"])
def test_a_rejected_row_can_fail_the_run(bench, setting):
    bench.contract(f"quarantine: {{{setting}}}\nquality: {{row_rules: [{{not_null: v}}]}}")
    bench.run([{"v": 1}])
    with pytest.raises(RunFailed, match=r"1 row\(s\) fail v_not_null \(1\)"):
        bench.run([{"v": 2}, {"v": None}])
    assert bench.values("v") == [1]
    assert bench.warehouse.history("shop.t")[-1].outcome == "failed"


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "left"), [("append", [-2, -1]), ("overwrite", [])])
def test_the_quarantine_grows_or_is_replaced(bench, mode, left):
    bench.contract(
        f"quarantine: {{write_mode: {mode}}}\nquality: {{row_rules: [{{name: r, sql: v > 0}}]}}"
    )
    for value in (-1, -2, 1):
        bench.run([{"v": value}])
    assert bench.values("v", "t_quarantine") == left


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "failed"),
    [
        ("unique: a", ["a_unique"]),
        ("unique: b", []),
        ("unique: [a, b]", []),
        ("null_ratio: {field: b, max: 0.5}", []),
        ("null_ratio: {field: b, max: 49}", ["b_null_ratio"]),
        ("row_count_between: {min: 4, max: 4}", []),
        ("row_count_between: {min: 5}", ["row_count_between"]),
        ("name: sum, sql: SELECT SUM(a) FROM source, must_be_between: [7, 7]", []),
        ("name: sum, sql: SELECT SUM(a) FROM t, must_be_less_than: 7", ["sum"]),
        ("name: top, sql: MAX(a) > 3", ["top"]),
        (
            "name: none, sql: SELECT MAX(a) FROM source WHERE a > 9, must_be_greater_than: 0",
            ["none"],
        ),
    ],
)
def test_a_dataset_rule(bench, rule, failed):
    bench.contract(f"quality: {{dataset_rules: [{{{rule}}}]}}")
    result = bench.run(
        [{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 2, "b": None}, {"a": 3, "b": None}]
    )
    assert list(result.failed_dataset_rules) == failed
    assert len(result.warnings) == len(failed)


def test_unique_sees_earlier_runs_and_can_fail_this_one(bench):
    bench.contract("quality: {fail_pipeline_on_dataset_error: true, dataset_rules: [{unique: a}]}")
    bench.run([{"a": 1}])
    with pytest.raises(RunFailed, match="a_unique failed: expected no repeats, found 1"):
        bench.run([{"a": 1}, {"a": 2}])
    assert bench.values("a") == [1]


def test_a_dataset_rule_that_could_not_fail_is_an_error(bench):
    bench.contract("quality: {dataset_rules: [{name: n, sql: SELECT COUNT(*) FROM source}]}")
    with pytest.raises(BadInput, match=r"dataset_rules\[0\]: it gives no boolean"):
        bench.run([{"a": 1}])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("allow", [{"Id": 1, "extra": "x"}, {"Id": 2, "extra": None}]),
        ("drop", [{"Id": 1}, {"Id": 2}]),
        ("quarantine", [{"Id": 2}]),
    ],
)
def test_unknown_fields(bench, policy, expected):
    bench.contract(f"schema_policy: {{unknown_fields: {policy}}}", fields="Id:int")
    bench.run("extra,ID\nx,1\n,2\n")
    assert bench.rows() == expected


def test_a_missing_field_is_null_unless_the_schema_is_strict(bench):
    bench.contract(fields="a:int b:date")
    assert bench.run([{"a": 1}]).warnings == ("Left NULL, because the rows have no b.",)
    assert bench.rows() == [{"a": 1, "b": None}]
    bench.contract("schema_policy: {evolution: strict}", fields="a:int b:date")
    with pytest.raises(Refused, match="the rows have no b, and `evolution` is strict"):
        bench.run([{"a": 2}])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("evolution", "allowed"),
    [
        ("strict", []),
        ("append", ["new"]),
        ("compatible", ["new", "wider"]),
        ("allow", ["new", "wider", "other"]),
    ],
)
@pytest.mark.parametrize("change", ["new", "wider", "other"])
def test_evolution(bench, evolution, allowed, change):
    row, expected = {
        "new": ({"a": 2, "b": "x"}, [{"a": 1, "b": None}, {"a": 2, "b": "x"}]),
        "wider": ({"a": 2.5}, [{"a": 1.0}, {"a": 2.5}]),
        "other": ({"a": "x"}, [{"a": "1"}, {"a": "x"}]),
    }[change]
    bench.contract(f"schema_policy: {{evolution: {evolution}}}")
    bench.run([{"a": 1}])
    if change in allowed:
        bench.run([row])
        assert bench.rows() == expected
    else:
        with pytest.raises(Refused, match=f"`evolution: {evolution}` does not allow"):
            bench.run([row])
        assert bench.rows() == [{"a": 1}]


def test_a_narrower_declared_type_needs_a_full_refresh(bench):
    bench.contract(fields="a:string")
    bench.run([{"a": "x"}])
    bench.contract(fields="a:int")
    with pytest.raises(Refused, match="--full-refresh"):
        bench.run([{"a": 1}])
    bench.run([{"a": 1}], full_refresh=True)
    assert bench.rows() == [{"a": 1}]
