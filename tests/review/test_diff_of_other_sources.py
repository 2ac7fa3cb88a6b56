"""`diff` and `check` of dbt targets and of folders of SQL."""

import subprocess
from unittest.mock import ANY

import pytest

from tests.olc.files import write
from tests.review.meshes import affected
from tests.sources.dbt.projects import data_test, manifest, model, source, stored

STAGED = "select id, price * 2 as amount, city from {{ source('raw', 'orders') }} where paid"
BOARD = {"unique_id": "exposure.shop.board", "name": "board", "type": "dashboard"}
BOARD |= {"owner": {"email": "ada@example.com"}, "depends_on": {"nodes": ["model.shop.spend"]}}
TYPES = {"id": "int", "price": "int", "city": "text", "paid": "bool", "tip": "int"}


def project(folder, sql=STAGED, *more, **settings):
    spend = "select city, sum(amount) as total from {{ ref('staged') }} group by 1"
    copy = model("copy", "select * from {{ source('raw', 'orders') }}")
    rest = source("raw", "orders"), copy, model("spend", spend), BOARD, *more
    return manifest(folder, model("staged", sql, **settings), *rest).parent


def told(result):
    return {(each["code"], each["message"].partition(":")[0]) for each in result.json["changes"]}


@pytest.fixture
def diff(cli, tmp_path):
    def run(*arguments, **settings):
        old, new = project(tmp_path / "old"), project(tmp_path / "new", *arguments, **settings)
        return cli("diff", old, new, "--json")

    return run


def test_a_changed_formula_names_its_column_and_all_that_it_reaches(diff):
    result = diff(STAGED.replace("* 2", "* 3"))
    (change,) = result.json["changes"]
    assert change["message"].startswith("staged.amount: was price * 2, is price * 3")
    assert (result.code, change["code"], change["file"]) == (
        1,
        "logic-changed",
        "models/staged.sql",
    )
    assert affected(change) == {"total": True, "board": False}
    assert result.json["ownersToNotify"][0]["contacts"] == ["ada@example.com"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        ("select id,", "-- the key\nSELECT  id,", set()),
        ("id, ", "", {("column-removed", "staged.id")}),
        ("id, ", "id as key, ", {("column-renamed", "staged.id")}),
        ("id, ", "id, tip, ", {("column-added", "staged.tip")}),
        ("where paid", "where not paid", {("filter-changed", "staged")}),
        ("select", "select distinct", {("filter-changed", "staged")}),
        ("id, ", "{{ macro() }}, ", {("logic-changed", "staged")}),
        (
            "where paid",
            "where exists (select 1 from {{ ref('copy') }})",
            {("input-changed", "staged")},
        ),
    ],
)
def test_each_edit_is_told_as_what_it_is(diff, was, now, expected):
    assert told(diff(STAGED.replace(was, now))) == expected


def test_a_column_that_a_model_still_reads_is_removed(diff):
    result = diff(STAGED.replace(" price * 2 as amount,", ""))
    removed = next(each for each in result.json["changes"] if each["code"] == "column-removed")
    assert affected(removed) == {"total": True, "board": False}
    assert "unknown-column" in {each["code"] for each in result.json["findings"]}


def test_a_new_alias_is_one_rename(diff):
    assert {code for code, _ in told(diff(alias="sales"))} == {"dataset-renamed"}


def test_settings_and_tests(cli, tmp_path):
    flagged = {"city": {"name": "city", "data_type": "int", "meta": {"pii": True}}}
    old = project(tmp_path / "old", STAGED, data_test("unique_id", "staged"), columns=flagged)
    new = project(
        tmp_path / "new", columns={"city": {"name": "city", "data_type": "text"}}, group="a"
    )
    assert told(cli("diff", old, new, "--json")) == {
        *(("type-changed", "staged.city"), ("pii-flag-removed", "staged.city")),
        *(("rule-changed", "staged"), ("owner-changed", "staged")),
    }


def test_a_catalog_on_one_side_only_is_no_change(cli, tmp_path):
    old, new = project(tmp_path / "old"), project(tmp_path / "new")
    stored(old, raw_orders=TYPES, copy=TYPES, staged={"id": "int", "amount": "int", "city": "text"})
    assert told(cli("diff", old, new, "--json")) == told(cli("diff", new, old, "--json")) == set()


def test_a_catalog_does_not_hide_what_is_not_built_yet(cli, tmp_path):
    old, new = project(tmp_path / "old"), project(tmp_path / "new", STAGED.replace("id, ", ""))
    stored(old, raw_orders=TYPES, staged={"id": "int", "amount": "int", "city": "text"})
    lesser = {name: it for name, it in TYPES.items() if name != "tip"} | {"price": "text"}
    stored(new, raw_orders=lesser, staged={"id": "int", "amount": "int", "city": "text"})
    assert told(cli("diff", old, new, "--json")) == {
        *(("column-removed", name) for name in ("staged.id", "orders.tip", "copy.tip")),
        ("type-changed", "orders.price"),
    }


def test_a_target_built_into_another_schema_is_the_same_project(cli, tmp_path):
    def target(schema, factor, configured=None):
        def built(name, sql, parents):
            place = {"schema": schema, "relation_name": f'"lake"."{schema}"."{name}"'}
            config = {"schema": configured} if configured and name == "b" else {}
            return model(
                name, "", "model", parents, compiled_code=sql, unrendered_config=config, **place
            )

        first = built("a", f"select {factor} as x, 1 as y", [])
        second = built("b", f'select x, y from "lake"."{schema}"."a"', ["model.shop.a"])
        return manifest(tmp_path / schema, first, second)

    result = cli("diff", target("prod", 1), target("pr_7", 2), "--json")
    assert told(result) == {("logic-changed", "a.x")}
    assert result.json["changes"][0]["affected"][0]["id"] == "column:duckdb/lake.prod.b#x"
    moved = cli("diff", target("prod", 1), target("pr_7", 1, "finance"), "--json")
    assert {code for code, _ in told(moved)} == {"dataset-renamed"}


def test_other_sources_readers_are_reached(cli, tmp_path):
    theirs = {"unique_id": "model.other.theirs", "depends_on": {"nodes": ["model.shop.spend"]}}
    other = model("theirs", "", compiled_code="select total as sum from lake.marts.spend", **theirs)
    cli("sync", "--dbt", project(tmp_path / "synced"), "--name", "shop")
    cli("sync", "--dbt", manifest(tmp_path / "other", other), "--name", "other")
    new = project(tmp_path / "new", STAGED.replace("* 2", "* 3"))
    result = cli("diff", project(tmp_path / "old"), new, "--json")
    assert result.json["coverage"]["standsFor"] == ["shop"]
    assert affected(result.json["changes"][0])["sum"]


def test_check_takes_a_dbt_target(cli, tmp_path):
    assert cli("check", project(tmp_path / "target")).code == 0
    write(tmp_path, {"dbt_project.yml": "name: shop", "a.yml": "", "b.yml": "# version: 2"})
    project(tmp_path / "target", STAGED.replace("as amount", "as doubled"))
    for path in (".", "target", "target/manifest.json"):
        result = cli("check", path, "--json")
        (error,) = (each for each in result.json["findings"] if each["severity"] == "error")
        assert (result.code, error["code"], error["file"]) == (
            1,
            "unknown-column",
            "models/spend.sql",
        )
    assert not (tmp_path / "home").exists()


SCRIPTS = {
    "1_raw.sql": "create table raw.orders (id int not null, price int, city text, note text);",
    "2_marts.sql": """
        create table marts.staged as select id, price * 2 as amount, city from raw.orders;
        create view marts.spend as select city, sum(amount) as total from marts.staged group by 1;
    """,
    "3_load.ddl": "insert into marts.audit (total) select total from marts.spend where total > 5;",
}
STARRED = [("column-added", "staged.note"), ("column-added", "staged.price")]


def scripts(folder, was="", now=""):
    return write(folder, {name: text.replace(was, now) for name, text in SCRIPTS.items()})


@pytest.mark.parametrize(
    ("was", "now", "expected"),
    [
        ("select id,", "SELECT /* key */ id,", set()),
        ("* 2", "* 3", {("logic-changed", "staged.amount")}),
        ("price int", "price text", {("type-changed", "orders.price")}),
        (", note text", "", {("column-removed", "orders.note")}),
        ("select id,", "select", {("column-removed", "staged.id")}),
        ("select id,", "select id as key,", {("column-renamed", "staged.id")}),
        ("id, price * 2 as amount, city", "*, price * 2 as amount", STARRED),
        ("(total)", "(sum)", [("column-added", "audit.sum"), ("logic-changed", "audit.total")]),
        ("> 5", "> 6", {("filter-changed", "audit")}),
        ("select total from", "select total + 1 from", {("logic-changed", "audit.total")}),
        ("marts.audit", "marts.ledger", [("dataset-renamed", ANY)]),
    ],
)
@pytest.mark.slow
def test_each_edit_of_a_script_is_told_as_what_it_is(cli, tmp_path, was, now, expected):
    old, new = scripts(tmp_path / "old"), scripts(tmp_path / "new", was, now)
    assert sorted(told(cli("diff", old, new, "--dialect", "postgres", "--json"))) == list(expected)


def test_a_migration_drops_a_column_that_a_star_passed_on(cli, tmp_path):
    files = {
        "V1__make.sql": "create table orders (id int); alter table orders add column note text;",
        "R__views.sql": "create view copy as select * from orders;",
    }
    old = write(tmp_path / "old", files)
    new = write(tmp_path / "new", files | {"V2__drop.sql": "alter table orders drop column note;"})
    assert told(cli("diff", old, new, "--dialect", "postgres", "--json")) == {
        ("column-removed", "orders.note"),
        ("column-removed", "copy.note"),
    }


def test_scripts_at_a_git_ref_over_the_catalog(cli, tmp_path):
    cli("sync", "--sql", scripts(tmp_path / "sql"), "--dialect", "postgres", "--name", "cron")
    author = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    for command in (["init", "-q"], ["add", "sql"], [*author, "commit", "-qm", "First"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    scripts(tmp_path / "sql", "* 2", "* 3")
    result = cli("diff", "HEAD", "sql", "--dialect", "postgres", "--json")
    (change,) = result.json["changes"]
    assert (result.code, change["file"], change["line"]) == (1, "sql/2_marts.sql", 2)
    assert [each["id"].rpartition(".")[2] for each in change["affected"]] == [
        "spend#total",
        "audit#total",
    ]
    assert result.json["coverage"]["standsFor"] == ["cron"]
    assert cli("check", "sql", "--dialect", "postgres").code == 0


@pytest.mark.parametrize("other", ["", "insert into etl.totals (n) select 1", "SAME"])
def test_an_edit_is_told_where_only_a_search_path_finds_the_table(cli, tmp_path, other):
    sql = "set search_path to etl, public; insert into totals (n) select a * 2 from raw.sales"
    others = {"a.sql": other.replace("SAME", sql)}
    old = write(tmp_path / "old", others | {"b.sql": sql})
    new = write(tmp_path / "new", others | {"b.sql": sql.replace("2", "3")})
    answer = cli("diff", old, new, "--dialect", "postgres", "--json")
    assert told(answer) == {("logic-changed", "totals.n")}
    assert told(cli("diff", old, old, "--dialect", "postgres", "--json")) == set()
