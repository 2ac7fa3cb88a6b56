"""A change of logic shows in sync, log and explain, however deep it lies. Layout does not."""

from dataclasses import replace

import pytest

from catalog.api.execute import execute
from catalog.sources import dbt
from catalog.sources.interface import Context
from tests.sources.dbt.projects import documented, manifest, model, source

KINDS = ", ".join(f"'k{n}'" for n in range(30))
FEES = f"""WITH g AS (SELECT s.person, MAX(s.amount) AS top,
    SUM(CASE WHEN s.kind IN ({KINDS}) THEN s.amount * 0.015 END) AS fee
    FROM SALES s JOIN SALES o ON s.id = o.id WHERE s.kind != 'test' GROUP BY 1)
    SELECT person, COALESCE(fee, 0) AS fee, top FROM g"""
EDITS = [
    ("0.015", "0.15", {"fee"}),
    ("s JOIN", "s LEFT JOIN", {"fee", "top"}),
    ("'test'", "'TEST'", {"fee", "top"}),
    ("GROUP BY 1", "GROUP BY 1 LIMIT 5", {"fee", "top"}),
]
CONTRACT = """version: 1.0.0
info: {title: fees, table_name: fees, domain: d, owner: a@example.com}
source: {type: landing, path: sales.csv}
model:
  fields: [{name: person, type: string}, {name: fee, type: string}, {name: top, type: string}]
"""


@pytest.fixture(params=["dbt", "contract"])
def sync(request, cli, tmp_path):
    """Syncs a table `fees` that this SQL makes, and gives the ids whose logic changed."""

    def run(sql):
        if request.param == "dbt":
            fees = model("fees", sql.replace("SALES", "{{ source('raw', 'sales') }}"))
            place = "--dbt", manifest(tmp_path / "target", source("raw", "sales"), fees)
        else:
            step = sql.replace("SALES", "source").replace("\n", "\n      ")
            place = [contract(tmp_path, f"transformations:\n  - sql: |\n      {step}\n")]
        return cli("sync", *place, "--name", "shop", "--json").json["sources"][0]["logicChanged"]

    return run


def contract(folder, text, name="fees", head=CONTRACT):
    (folder / "mesh").mkdir(exist_ok=True)
    (folder / "mesh" / f"{name}.yaml").write_text(head + text)
    return folder / "mesh"


def suspected(cli):
    answers = {name: cli("explain", "fees", "--column", name, "--json") for name in ("fee", "top")}
    return {name for name, answer in answers.items() if answer.json["suspects"]}


def shaping(cli):
    entries = cli("log", "--since", "r1", "--json").json["entries"]
    return [each["message"] for each in entries if each["shapesTheData"]]


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new", "columns"), EDITS)
def test_an_edit_is_a_suspect_for_the_columns_that_it_is_behind(cli, sync, old, new, columns):
    assert sync(FEES) == []
    [table] = sync(FEES.replace(old, new))
    assert table.endswith(".fees")
    assert shaping(cli)
    assert suspected(cli) == columns


@pytest.mark.slow
def test_layout_comments_and_case_are_no_change(cli, sync):
    sync(FEES)
    assert sync("-- Fees\n" + FEES.lower().replace("sales", "SALES").replace(" ", "\n ")) == []
    assert (shaping(cli), suspected(cli)) == ([], set())


@pytest.mark.slow
def test_a_shortened_formula_can_be_seen_whole(cli, sync, sqlite_catalog):
    sync(FEES)
    [fee, *_] = cli("explain", "fees", "--column", "fee", "--json").json["formulas"]
    assert (fee["expression"], fee["shortened"]) == ("COALESCE(fee, 0)", True)
    assert [each[:9] + each[-12:] for each in fee["definitions"]] == ["fee = SUM* 0.015 END)"]
    assert "where fee = SUM(CASE" in cli("explain", "fees", "--column", "fee").out
    query = '{ explain(ref: "fees", column: "fee") { formulas { nodes { definitions } } } }'
    [served, *_] = execute(sqlite_catalog, query)["data"]["explain"]["formulas"]["nodes"]
    assert served["definitions"] == fee["definitions"]
    assert not cli("explain", "fees", "--column", "top", "--json").json["formulas"][0]["shortened"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "columns"),
    [
        ("[{map_values: {field: fee, mapping: {query: %s}}}]", {"fee"}),
        ("[{bucket: {field: fee, source: n, bins: [{label: low, eq: %s}]}}]", {"fee"}),
        ("[{derive: {field: fee, sql: n, sql_duckdb: \"n || '%s'\"}}]", {"fee"}),
        ("[{pivot: {pivot_col: k, value_col: n, values: [1], fill_value: %s}}]", None),
        ("[{sql: \"SELECT ((( '%s'\"}]", {"fee", "top"}),
    ],
)  # fmt: skip
def test_a_setting_that_no_formula_shows_is_logic(cli, tmp_path, steps, columns):
    for value in "aA":
        cli("sync", contract(tmp_path, f"transformations: {steps % value}"), "--name", "shop")
    assert shaping(cli)
    assert columns is None or suspected(cli) == columns


def test_a_filter_and_a_rule_may_be_laid_out_anew(cli, tmp_path):
    text = "transformations: [filter: top > '0']\nquality: {row_rules: [sql: fee IS NOT NULL]}"
    for each in (text, text.replace(" > ", ">").replace("IS NOT NULL", "is not null")):
        cli("sync", contract(tmp_path, each), "--name", "shop")
    assert shaping(cli) == []


@pytest.mark.parametrize(
    ("code", "more", "layout"),
    [
        ("select {{ fee(%s) }} as fee", {}, "{# why #}\nSELECT {{  fee(%s) }}\nAS fee -- so"),
        ("def model(a, b): return %s", {"language": "python"}, "def model(a,b):\n return %s # so"),
    ],
)  # fmt: skip
def test_a_model_that_cannot_be_traced_still_has_logic(cli, tmp_path, code, more, layout):
    for text, changes in ((code % 1, 0), (layout % 1, 0), (code % 2, 1)):
        cli("sync", "--dbt", manifest(tmp_path / "target", model("fees", text, **more)))
        assert len(shaping(cli)) == changes


def test_documenting_a_parent_changes_no_logic(cli, tmp_path):
    fees = model("fees", "select fee, top from {{ source('raw', 'a') }}, {{ source('raw', 'b') }}")
    for columns in ({}, documented("fee", "top")):
        parents = source("raw", "a", columns=columns), source("raw", "b")
        cli("sync", "--dbt", manifest(tmp_path / "target", *parents, fees))
        [*hits] = cli("origins", "fees", "--column", "fee", "--json").json["hits"]
        assert {each["certain"] for each in hits if each["kind"] == "Column"} == {bool(columns)}
    assert shaping(cli) == []


def errors(cli):
    found = cli("findings", "--json").json["findings"]
    return [each["message"] for each in found if each["severity"] == "error"]


def certain_origins(cli, table, column):
    hits = cli("origins", table, "--column", column, "--json").json["hits"]
    return {each["name"] for each in hits if each["certain"] and each["kind"] == "Column"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        "select id, sum(amount) as total from {{ ref('stg') }} group by 1",
        "with s as (select * from {{ ref('stg') }}) select id, amount from s",
        "select id, amount from {{ ref('stg') }}, {{ ref('other') }}",
    ],
)
def test_a_model_that_reads_a_lost_column_is_an_error_and_keeps_the_rest(cli, tmp_path, sql):
    others = model("spend", sql), model("other", "select 1 as n")
    for columns, count in (("1 as id, 2 as amount", 0), ("1 as id", 1)):
        cli("sync", "--dbt", manifest(tmp_path / "t", model("stg", f"select {columns}"), *others))
        assert ["'amount'" in each for each in errors(cli)] == [True] * count
    assert certain_origins(cli, "spend", "id") == {"id"}


@pytest.mark.parametrize(("policy", "count"), [("drop", 1), ("allow", 0)])
def test_so_is_a_contract_unless_the_column_may_pass_undeclared(cli, tmp_path, policy, count):
    contract(tmp_path, f"schema_policy: {{unknown_fields: {policy}}}")
    head = CONTRACT.replace("fees", "spend").replace(
        "landing, path: sales.csv", "table, path: 'table:d.fees'"
    )
    cli(
        "sync",
        contract(tmp_path, "transformations: [derive: {field: top, sql: gone}]", "spend", head),
    )
    assert ["'gone'" in each for each in errors(cli)] == [True] * count
    assert "fee" in certain_origins(cli, "spend", "fee")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "count"),
    [
        ("[drop: [x], derive: {field: top, sql: x + 1}]", 1),
        ("[drop: [x], lower: [x]]", 1),
        ("[select: [fee], filter: x > 0]", 1),
        ("[rename: {from: x, to: y}, deduplicate: {by: [x]}]", 1),
        ("[drop: [x], sql: 'SELECT fee, x AS top FROM source']", 1),
        ("[{phase: pre, select: [fee]}]\nquality: {row_rules: [sql: x > 0]}", 1),
        ("[drop: [x], derive: {field: x, sql: fee}, lower: [x]]", 0),
        ("[rename: {from: x, to: y}, rename: {from: x, to: y}]", 0),
        ("[select: [fee], derive: {field: top, sql: 'transform(split(fee, 1), x -> x)'}]", 0),
        ("[select: [fee], derive: {field: top, sql: 'datediff(DAY, fee, current_date)'}]", 0),
    ],
)
def test_so_is_a_step_that_reads_what_an_earlier_one_removed(cli, tmp_path, steps, count):
    contract(tmp_path, "schema_policy: {unknown_fields: drop}", head=CONTRACT.replace("top", "x"))
    head = CONTRACT.replace("fees", "spend").replace(
        "landing, path: sales.csv", "table, path: 'table:d.fees'"
    )
    cli("sync", contract(tmp_path, f"transformations: {steps}", "spend", head))
    assert ["'x', which is gone" in each for each in errors(cli)] == [True] * count
    assert "fee" in certain_origins(cli, "spend", "fee")


@pytest.mark.parametrize(("name", "origins"), [("top", {"top"}), ("more", {"fee"})])
def test_declared_columns_settle_whether_a_name_is_an_alias(cli, tmp_path, name, origins):
    contract(tmp_path, "schema_policy: {unknown_fields: drop}")
    head = CONTRACT.replace("fees", "spend").replace(
        "landing, path: sales.csv", "table, path: 'table:d.fees'"
    )
    sql = f"SELECT LOWER(fee) AS {name}, UPPER({name}) AS person FROM source"
    cli("sync", contract(tmp_path, f"transformations: [sql: '{sql}']", "spend", head))
    hits = cli("origins", "spend", "--column", "person", "--json").json["hits"]
    assert {(e["name"], e["certain"]) for e in hits if "d.fees#" in e["id"]} == {(*origins, True)}


def test_a_first_fingerprint_is_no_change_but_another_formula_beside_it_is(
    cli, sqlite_catalog, tmp_path
):
    def project(rate):
        sql = f"select n * {rate} as fee, n + 1 as top from {{{{ source('raw', 'sales') }}}}"
        return manifest(tmp_path / "target", source("raw", "sales"), model("fees", sql))

    claims = dbt.read(dbt.Settings(project(1)), Context())
    units = {key: it.build() if key != "manifest" else it for key, it in claims.units.items()}
    claims = replace(claims, units=units)
    for unit in units.values():
        for node in unit.nodes:
            node.props.get("logic", {}).pop("fingerprints", None)  # as format 1 stored it
    sqlite_catalog.sync_claims(claims, "shop")
    cli("sync", "--dbt", project(2), "--name", "shop")
    assert shaping(cli) == ["Changed how fees.fee is made: formula: n * 1 → n * 2"]


def test_show_lists_the_traced_inputs_as_the_first_release_did(cli, tmp_path):
    steps = "[drop: [x], lookup: {field: top, reference: o, on: fee, key: k, value: v}]"
    cli("sync", contract(tmp_path, f"links: [{{name: o, table: d.o}}]\ntransformations: {steps}"))
    assert sorted(cli("show", "fees", "--json").json["logic"]["reads"], key=str) == [
        {"field": "links[0]"},
        {"field": "source", "passes_all_but": ["top", "x"]},
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "versions"),
    [
        ("post-hook", [[{"sql": f"{verb} {{{{ this }}}} set fee = fee * {n}"}]
                       for verb, n in (("update", 1), ("UPDATE\n", 1), ("update", 100))]),
        ("sql_header", ["set timezone = 'UTC';", "SET timezone='UTC';", "set timezone = 'CET';"]),
        ("incremental_predicates", [["day > 1"], ["day>1"], ["day > 7"]]),
        ("merge_update_columns", [["fee"], ["fee"], ["top"]]),
    ],
)  # fmt: skip
def test_what_dbt_runs_beside_a_models_query_is_logic(cli, tmp_path, key, versions):
    for value, changes in zip(versions, (False, False, True), strict=True):
        fees = model("fees", "select 1 as fee, 2 as top", config={key: value})
        cli("sync", "--dbt", manifest(tmp_path / "target", fees))
        assert bool(shaping(cli)) is changes
    assert suspected(cli) == {"fee", "top"}
