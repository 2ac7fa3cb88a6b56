import pytest

from catalog.model import ids
from catalog.model.claims import ColumnRef
from catalog.olc.columns.claims import column_claims
from catalog.olc.columns.derivation import contract_lineage
from catalog.olc.mesh import load_mesh
from catalog.olc.transformations import KINDS
from tests.olc.columns.meshes import contract, write_mesh
from tests.shared_data import shared

LINK = "links: [{name: ref, table: d.r}]"


@pytest.fixture
def claims_of(tmp_path):
    def claims(fields, more, **options):
        write_mesh(tmp_path, t=contract(fields, "s", more, **options))
        return column_claims(load_mesh(tmp_path).contracts[0])

    return claims


def summary(claims):
    """`output=table.column:derivation`; the output `t` is the whole table."""

    def name(end):
        if isinstance(end, ColumnRef):
            return f"{end.table.text[-1]}.{end.column}"
        return ids.default_name(end) if isinstance(end, str) else f"{end.text[-1]}.*"

    return {f"{name(e.end)}={name(e.start)}:{e.evidence.derivation}" for e in claims.edges}


# A step, the fields that its contract declares, and their lineage.
STEPS = [
    ("rename: {mappings: {a: b, b: a, c: x}}", "a b c x", "a=s.b:copied b=s.a:copied x=s.c:copied"),
    ("derive: {field: x, sql: a + b}", "a x", "a=s.a:copied x=s.a:computed x=s.b:computed"),
    (
        "lookup: {field: x, reference: ref, 'on': k, key: id, value: v}",
        "a x",
        "a=s.a:copied x=r.v:copied t=s.k:joins t=r.id:joins",
    ),
    ("filter: {sql: b > 0}", "a", "a=s.a:copied t=s.b:filters"),
    ("deduplicate: {by: [k], sort_by: [d]}", "a", "a=s.a:copied t=s.k:groups t=s.d:filters"),
    ("deduplicate: {}", "a", "a=s.a:copied t=s.*:groups"),
    (
        "deduplicate_by_latest: {key_columns: [k], timestamp_column: d}",
        "a",
        "a=s.a:copied t=s.k:groups t=s.d:filters",
    ),
    ("select: {columns: [a]}", "a b", "a=s.a:copied"),
    ("drop: {columns: [B]}", "a b", "a=s.a:copied"),
    ("cast: {columns: {a: string}}", "a", "a=s.a:computed"),
    ("cast: {columns: {a: int}}", "a", "a=s.a:computed t=s.a:filters"),
    ("trim: {fields: [a]}", "a b", "a=s.a:computed b=s.b:copied"),
    ("lower: {fields: [a]}", "a", "a=s.a:computed"),
    ("upper: {fields: [a]}", "a", "a=s.a:computed"),
    ("coalesce: {field: x, sources: [a, b]}", "x", "x=s.a:computed x=s.b:computed"),
    ("split: {field: a, output: x}", "a x", "a=s.a:copied x=s.a:computed"),
    ("explode: {field: a, output: x}", "x", "x=s.a:computed t=s.a:joins"),
    ("map_values: {field: a, mapping: {p: q}, output: x}", "x", "x=s.a:computed"),
    (
        "rollup: {group_by: [k], aggregations: {x: SUM(a), n: COUNT(*)}}",
        "k x n b",
        "k=s.k:copied x=s.a:aggregated t=s.k:groups",
    ),
    (
        "join: {reference: ref, 'on': k, key: id, fields: [v], prefix: r_}",
        "r_v",
        "r_v=r.v:copied t=s.k:joins t=r.id:joins",
    ),
    (
        "pivot: {id_vars: [k], pivot_col: p, value_cols: [a, b], values: [x]}",
        "a_x b_x",
        "a_x=s.a:aggregated a_x=s.p:filters b_x=s.b:aggregated b_x=s.p:filters t=s.k:groups",
    ),
    (
        "unpivot: {id_vars: [k], value_vars: [a, b], include_nulls: true}",
        "k key value",
        "k=s.k:copied value=s.a:computed value=s.b:computed",
    ),
    ("json_extract: {field: x, source: a, path: $.b}", "x", "x=s.a:computed t=s.a:filters"),
    (
        "date_range_explode: {output: x, start_col: a, end_col: b}",
        "x",
        "x=s.a:computed x=s.b:computed t=s.a:joins t=s.b:joins t=s.a:filters t=s.b:filters",
    ),
    ("bucket: {field: x, source: a, bins: [{label: low, lt: 1}]}", "x", "x=s.a:computed"),
    (
        "date_diff: {field: x, from_col: a, to_col: b}",
        "x",
        "x=s.a:computed x=s.b:computed t=s.a:filters t=s.b:filters",
    ),
    (
        "sql: 'SELECT s.*, ref.v FROM source s JOIN ref ON k = ref.id'",
        "a v",
        "a=s.a:copied v=r.v:copied t=s.k:joins t=r.k:joins t=r.id:joins",
    ),
]


@pytest.mark.parametrize(("step", "fields", "expected"), STEPS)
def test_each_kind_of_step(claims_of, step, fields, expected):
    claims = claims_of(fields, f"{LINK}\ntransformations: [{{{step}}}]")
    assert summary(claims) == set(expected.split())
    assert "opaque" not in claims.logic


def test_no_kind_of_step_goes_untested():
    assert {step.partition(":")[0] for step, _, _ in STEPS} == set(KINDS)


def test_pre_steps_run_first_and_formulas_compose(claims_of, tmp_path):
    steps = """
    transformations:
      - sql: SELECT SUM(net) AS total FROM source
      - {phase: pre, rename: {from: fare, to: gross}}
      - {phase: pre, derive: {field: net, sql: gross - fee}}
    """
    evidence = {edge.start.column: edge.evidence for edge in claims_of("total", steps).edges}
    assert {name: each.expression for name, each in evidence.items()} == {
        "fare": "SUM(fare - fee)",
        "fee": "SUM(fare - fee)",
    }
    assert evidence["fee"].field == "transformations[0].sql"
    assert "SELECT SUM" in (tmp_path / "t.yaml").read_text().splitlines()[evidence["fee"].line - 1]


def test_rules_filter_by_the_columns_as_they_are_when_the_rule_runs(claims_of):
    more = f"""
    {LINK}
    transformations: [derive: {{field: a, sql: a * rate}}, derive: {{field: x, sql: late}}]
    quality:
      row_rules:
        - {{name: early, sql: a > 0}}
        - {{name: needs_x, sql: x > 0}}
        - {{name: only_warns, sql: w > 0, severity: warning}}
        - referential_integrity: {{field: k, reference: ref, key: id}}
    """
    claims = claims_of("id+required", more)
    filters = {each for each in summary(claims) if each.startswith("t=")}
    assert filters == {
        f"t={name}:filters" for name in ("s.id", "s.a", "s.x", "s.late", "s.k", "r.id")
    }
    assert [each["name"] for each in claims.logic["filters"]] == [
        *("id_required", "early", "needs_x", "k_referential_integrity")
    ]


def test_a_cast_filters_only_what_may_still_be_text(claims_of):
    step = "transformations: [{phase: pre, sql: 'SELECT a, TRIM(b) b, c + 1 AS c FROM source'}]"
    edges = claims_of("a:int b:int c:int", step).edges
    casts = {
        e.start.column: e.evidence.details for e in edges if e.evidence.derivation == "filters"
    }
    assert casts == {"a": {"cast": "int"}, "b": {}}


def test_scd2_columns_come_from_the_key_and_the_time_of_change(claims_of):
    more = """
    primary_key: [id]
    materialization:
      strategy: scd2
      scd2: {surrogate_key: sk, timestamp_field: at, track_columns: [tier]}
    """
    assert summary(claims_of("sk effective_from effective_to is_current", more)) == {
        *("sk=s.id:computed", "sk=s.at:computed"),
        *("effective_from=s.at:computed", "effective_to=s.at:computed"),
        *("t=s.id:groups", "t=s.at:groups", "t=s.tier:groups"),
    }


def test_a_column_that_a_step_makes_and_the_table_keeps_is_claimed(claims_of):
    step = "transformations: [derive: {field: Net, sql: a - b}]"
    assert [node.name for node in claims_of("a", step, unknown_fields="allow").nodes] == ["Net"]
    assert claims_of("a", step).nodes == []


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("transformations: [sql: 'SELECT (']", "transformations[0].sql: the SQL cannot be parsed"),
        ("transformations: [derive: {field: a, sql: 'a +'}]", "transformations[0].derive: the SQL"),
        ("transformations: [teleport: {}]", "transformations[0]: this kind of step is unknown"),
        ("transformations: [select: [a], lower: [b]]", "'b' is not a column"),
        ("quality: {row_rules: [{name: r, sql: 'a >'}]}", "quality.row_rules[0]: the SQL"),
        ("external_logic: {type: python, path: x.py}", "external_logic: it runs code"),
    ],
)
def test_opaque_logic_says_where_and_why(claims_of, more, reason):
    assert reason in claims_of("a", more).logic["opaque"]


def test_no_secret_reaches_an_expression(claims_of):
    url = "'https://user:hunter2@example.com/'"
    more = f'transformations: [derive: {{field: x, sql: "CONCAT({url}, a)"}}, filter: "a <> {url}"]'
    claims = claims_of("x", more)
    assert "example.com" in repr(claims)
    assert "hunter2" not in repr(claims)


def test_every_sql_step_of_the_real_mesh_yields_column_lineage():
    contracts = load_mesh(shared("rideflow-mesh")).contracts
    with_sql = [c for c in contracts if any(step.sql for step in c.contract.transformations)]
    assert len(with_sql) == 11
    for loaded in with_sql:
        lineage = contract_lineage(loaded)
        assert lineage.doubts == []
        columns = [output.column for output in lineage.outputs]
        assert [each.name for each in columns] == [f.name for f in loaded.contract.model.fields]
        assert sum(bool(each.inputs) for each in columns) > len(columns) / 2
