"""The project `shop` has one of each thing that LookML can do with a column."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from catalog import Catalog
from catalog.model.errors import BadInput
from catalog.sources.interface import Context
from catalog.sources.looker import files
from catalog.sources.looker.reader import read_projects
from tests.sources.bi.shop import names, sync_database

SHOP = Path(__file__).parent / "shop"
SQL = """
CREATE TABLE orders (id int, customer_id int, cents int, overridden int, shop text, test bool,
    status text, note text, created_at date, shipped_at date);
CREATE TABLE customers (id int, city text, email text, name text, first text, last text,
    phone text);
CREATE TABLE cities (name text, country text);
CREATE TABLE items (order_id int, quantity int, weight int, added_at date, colour text);
"""
EVERY_TILE = {"revenue", "countries", "buyers", "merged"}


def fields(answer, explore="orders"):
    start = f"column:looker/explore/shop%2f{explore}#"
    hits = (each for each in answer.hits if each.node.id.startswith(start))
    return {each.node.id.removeprefix(start) + "?" * (not each.certain) for each in hits}


def problems(catalog):
    return [each.message for each in catalog.findings() if each.severity != "info"]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with Catalog(folder / "home") as catalog:
        sync_database(catalog, folder, SQL)
        catalog.sync(lookml=SHOP, dialect="postgres")
        yield catalog


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SHOP, tmp_path / "shop")


@pytest.fixture
def local(tmp_path):
    with Catalog(tmp_path / "home") as catalog:
        yield catalog


@pytest.mark.parametrize(
    ("column", "tiles", "with_the_value"),
    [
        ("orders.cents", {"revenue", "merged"}, {"revenue", "merged"}),
        ("orders.overridden", set(), set()),
        ("orders.note", set(), set()),  # in a branch that a constant rules out
        ("orders.status", {"revenue", "merged"}, set()),  # a measure's filter
        ("orders.test", EVERY_TILE, set()),
        ("orders.shop", EVERY_TILE, set()),
        ("orders.created_at", {"revenue", "countries"}, {"revenue"}),
        ("orders.shipped_at", {"countries"}, set()),
        ("orders.customer_id", {"countries", "buyers", "merged"}, set()),
        ("customers.id", {"countries", "buyers"}, set()),  # cities are joined through the buyer
        ("cities.name", {"countries"}, set()),
        ("cities.country", {"countries"}, {"countries"}),
        ("customers.first", {"buyers"}, {"buyers"}),
        ("customers.name", set(), set()),  # refined away
        ("customers.email", {"merged"}, set()),
        ("customers.phone", {"merged?"}, {"merged?"}),
        ("items.quantity", {"buyers"}, {"buyers"}),
        ("items.added_at", {"buyers"}, set()),
        ("items.weight", {"buyers"}, set()),  # the derived table fails without it
        ("items.colour", set(), set()),
    ],
)
def test_a_column_reaches_exactly_the_tiles_that_use_it(shop, column, tiles, with_the_value):
    assert names(shop.impact(column), "tile") == tiles
    assert names(shop.impact(column, values_only=True), "tile") == with_the_value


def test_fields_follow_references_groups_and_sets(shop):
    assert fields(shop.impact("orders.cents", values_only=True)) == {
        *("orders.amount", "orders.size", "orders.revenue", "orders.per_order", "spenders.doubled")
    }
    assert fields(shop.impact("orders.created_at")) == {
        *("orders.created_raw", "orders.created_week", "orders.days_to_ship")
    }
    email = shop.impact("customers.email")
    assert (fields(email), fields(email, "customers")) == (set(), {"customers.email"})
    assert names(email, "dashboard") == {"Weekly"}
    assert "Buyer Full name" in {each.node.name for each in shop.origins("buyers").hits}
    assert problems(shop) == []


def test_no_secret_or_filter_value_is_claimed():
    units = read_projects(SHOP, "postgres", Context()).units
    assert "PRIVATE" not in repr([each.build() for each in units.values()])


def test_windows_files_and_no_dialect_read_the_same(catalog, project, tmp_path):
    for file in project.rglob("*ml"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    catalog.sync(lookml=project)
    sync_database(catalog, tmp_path, SQL)
    assert names(catalog.impact("orders.cents"), "tile") == {"revenue", "merged"}
    assert problems(catalog) == []


def claimed(tmp_path, view, explore="", dialect="postgres", **variables):
    """Each field's inputs, as `table#column`. A possible one has a question mark."""
    (tmp_path / "m.model.lkml").write_text(
        f'connection: "lake"\nexplore: v {{ {explore} }}\nview: v {{ {view} }}\n'
        "view: nested { dimension: tag {} }"
    )
    with Catalog(tmp_path / "home") as catalog:
        catalog.sync(lookml=tmp_path, dialect=dialect, variables=variables)
        field = "nested.tag" if explore else "v.f"
        answer = catalog.origins(f"column:looker/explore/m%2fv#{field}", values_only=True)
    hits = [each for each in answer.hits if "looker" not in each.node.id]
    return {e.node.id.partition("/")[2] + "?" * (not e.certain) for e in hits if "#" in e.node.id}


@pytest.mark.parametrize(
    ("view", "inputs"),
    [
        (
            "sql_table_name: {% if a._in_query %} s.big {% else %} s.small {% endif %} ;;"
            "dimension: f {}",
            {"s.big#f?", "s.small#f?"},
        ),
        ("sql_table_name: {{ _user_attributes['s'] }}.t ;; dimension: f {}", {"t#f?"}),
        (
            'parameter: p { type: unquoted allowed_value: {value: "a"}'
            'allowed_value: {value: "b"} }'
            "dimension: f { sql: ${TABLE}.{% parameter p %} + ${TABLE}.c ;; }",
            {"public.v#a?", "public.v#b?", "public.v#c"},
        ),
        (
            "parameter: p {} dimension: f { sql: a = {% parameter p %} OR b = '{{ x }}' ;; }",
            {"public.v#a", "public.v#b"},
        ),
        ("sql_table_name: -- if prod -- a\n -- if dev -- b\n ;; dimension: f {}", {"public.a#f"}),
        (
            "dimension: f { sql: a ;; } } view: +v { dimension: f { sql: ${EXTENDED} + b ;; }",
            {"public.v#a", "public.v#b"},
        ),
        ("sql_table_name: (SELECT a AS f FROM t) ;; dimension: f {}", {"public.t#a"}),
        (
            "derived_table: { sql_create: CREATE TABLE ${SQL_TABLE_NAME} AS SELECT a f FROM t ;; }"
            "dimension: f {}",
            {"public.t#a"},
        ),
    ],
)
def test_liquid_and_unusual_tables(tmp_path, view, inputs):
    assert claimed(tmp_path, view) == inputs


@pytest.mark.parametrize(
    ("view", "join"),
    [
        ("dimension: tags {}", "join: nested { sql: LEFT JOIN UNNEST(${v.tags}) AS nested ;; }"),
        ("", "join: nested { sql_table_name: UNNEST(v.tags) ;; }"),
        ("", "join: nested { sql_table_name: UNNEST(${v.SQL_TABLE_NAME}.tags) ;; }"),
        ("dimension: f { sql: (SELECT MAX(tag) FROM ${TABLE}.tags AS tag) ;; }", ""),
        ("dimension: f { sql: (SELECT MAX(t.x) FROM UNNEST(${TABLE}.tags) AS t) ;; }", ""),
    ],
)
def test_an_array_gives_the_values_of_its_elements(tmp_path, view, join):
    assert claimed(tmp_path, f"sql_table_name: d.t ;; {view}", join, "bigquery") == {"d.t#tags"}


@pytest.mark.parametrize(("join", "needs"), [("one_to_many", [False]), ("many_to_one", [])])
def test_a_total_may_need_the_primary_key_where_a_join_repeats_rows(local, tmp_path, join, needs):
    (tmp_path / "m.model.lkml").write_text(
        f"explore: v {{ join: w {{ relationship: {join} sql_on: TRUE ;; }} }} view: w {{}}"
        "view: v { dimension: id { primary_key: yes } measure: n { type: sum sql: 1 ;; } }"
    )
    local.sync(lookml=tmp_path)
    hits = local.impact("column:looker/explore/m%2fv#v.id").hits
    assert [each.certain for each in hits if each.node.name == "V N"] == needs


def test_variables_set_constants_and_connections(tmp_path):
    view = "sql_table_name: @{S}.t ;; dimension: f {}"
    found = claimed(tmp_path, view, S="sales", lake="snowflake://login:secret@acct/shop")
    assert found == {"acct/shop.sales.t#f"}


@pytest.mark.parametrize("sql", ["${TABLE}.{{ anything }}", "${TABLE}.cents +* )"])
@pytest.mark.slow
def test_what_cannot_be_traced_may_read_any_column(local, project, tmp_path, sql):
    sync_database(local, tmp_path, SQL)
    edit(project / "views/orders.view.lkml", "${TABLE}.cents / 100", sql)
    local.sync(lookml=project, dialect="postgres")
    assert names(local.impact("orders.overridden"), "tile") == {"revenue?", "merged?"}


def test_a_missing_column_or_field_is_a_finding(local, project, tmp_path):
    sync_database(local, tmp_path, SQL.replace("cents int,", ""))
    edit(project / "weekly.dashboard.lookml", "buyer.name", "buyer.email")
    local.sync(lookml=project, dialect="postgres")
    one, other = sorted(problems(local), key=lambda each: "cents" in each)
    assert ("buyer.email" in one, "cents" in other) == (True, True)


def test_an_imported_project_is_followed_and_a_missing_one_is_a_gap(local, project, tmp_path):
    sync_database(local, tmp_path, SQL)
    (spoke := tmp_path / "all" / "spoke").mkdir(parents=True)
    (spoke / "shop.model.lkml").write_text('include: "//shop/views/*" explore: orders {}')
    (spoke / "manifest.lkml").write_text(
        'local_dependency: { project: "shop" override_constant: SHOW_NOTES { value: "yes" } }'
    )
    local.sync(lookml=spoke.parent, dialect="postgres")
    assert "shop%2forders" in str(local.impact("orders.note").gaps)
    assert any("//shop/views/*" in each for each in problems(local))
    (project / "shop.model.lkml").unlink()
    project.rename(spoke.parent / "hub")
    local.sync(lookml=spoke.parent, dialect="postgres")
    assert fields(local.impact("orders.note")) == {"orders.note"}


def test_only_what_includes_a_changed_file_is_parsed(local, project, monkeypatch):
    (project / "other.model.lkml").write_text("view: a {} explore: a {}")
    local.sync(lookml=project)
    parsed, parse = [], files.parse_lookml
    monkeypatch.setattr(files, "parse_lookml", lambda *a: parsed.append(a[1]) or parse(*a))
    edit(project / "weekly.dashboard.lookml", "Weekly", "Each week")
    edit(project / "other.model.lkml", "view: a {}", "view: a { dimension: b {} }")
    local.sync(lookml=project)
    assert sorted(parsed) == ["manifest.lkml", "other.model.lkml"]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        pytest.param(
            "shop.model.lkml", (SHOP / "shop.model.lkml").read_text(), "", "empty", id="0"
        ),
        ("refinements.lkml", ";;", "", "lacks a `;;`"),
        ("refinements.lkml", "view:", "; view:", "refinements.lkml:3"),
        ("refinements.lkml", "view:", "} view:", "too many"),
        ("refinements.lkml", "label:", 'label: "a" label:', "twice"),
        ("weekly.dashboard.lookml", "[orders.count]", "[orders.count", "weekly.dashboard"),
        ("weekly.dashboard.lookml", "[orders.count]", "{a: b}", "'weekly' is not valid"),
    ],
)
def test_an_unreadable_file_deletes_nothing(local, project, file, old, new, cause):
    local.sync(lookml=project)
    edit(project / file, old, new)
    with pytest.raises(BadInput, match=cause):
        local.sync(lookml=project)
    assert names(local.impact("customers.first"), "tile") == {"buyers"}


def test_init_finds_the_project(local, project):
    local.init(project.parent)
    assert "lookml: shop" in (project.parent / "lineage.yaml").read_text()


@pytest.mark.slow
def test_a_damaged_project_is_read_or_refused(project):
    chance, read = random.Random(0), 0
    texts = {each: each.read_text() for each in sorted(project.rglob("*ml"))}
    for _ in range(150):
        file = chance.choice(list(texts))
        words = texts[file].split(" ")
        words[chance.randrange(len(words))] = chance.choice(["", *words])
        file.write_text(" ".join(words))
        with suppress(BadInput):
            read += all(e.build() for e in read_projects(project, None, Context()).units.values())
        file.write_text(texts[file])
    assert read > 30
