"""Exports of our own making, with one dataset on the table `orders`."""

import json
import shutil
import uuid
import zipfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.sources.interface import Context
from catalog.sources.superset import SOURCE, Settings
from tests.sources.superset.settings import aggregate, sql, where, where_sql

COLUMNS = ["a", "b", "c", "at"]


def key(name):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def write(name, data, top="export"):
    path = Path(top, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(data))


def export(uri="postgresql://bi:XXXXXXXXXX@db/shop", top="export", made="2026-01-01", **dataset):
    write("metadata.yaml", {"version": "1.0.0", "type": "assets", "timestamp": made}, top)
    database = {"uuid": key("db"), "database_name": "shop", "sqlalchemy_uri": uri}
    write("databases/shop.yaml", database, top)
    add_dataset("orders", 1, top, **dataset)


def add_dataset(name, number, top="export", **given):
    columns = [{"column_name": each, "is_dttm": each == "at"} for each in COLUMNS]
    metrics = [{"metric_name": "count", "expression": "COUNT(*)"}]
    metrics += [{"metric_name": "total", "expression": "SUM(c)"}]
    dataset = {"uuid": key(name), "table_name": name, "database_uuid": key("db")}
    dataset |= {"columns": columns, "metrics": metrics, "main_dttm_col": "at"}
    write(f"datasets/shop/{name}_{number}.yaml", dataset | given, top)


def add_chart(viz_type, params, saved=None, name="Chart", number=1, dataset="orders", top="export"):
    chart = {"uuid": key(name), "slice_name": name, "viz_type": viz_type, "params": params}
    chart |= {"dataset_uuid": key(dataset), "query_context": saved and json.dumps(saved)}
    write(f"charts/{name}_{number}.yaml", chart, top)


@pytest.fixture
def reaching(cli):
    """Syncs, and lists the columns that reach a node; `?` follows one that only may."""

    def columns(name="Chart", table="public.orders"):
        result = cli("sync", "--superset", "export")
        assert result.code == 0, result.err
        found = []
        for column in COLUMNS:
            answer = cli("impact", table, "--column", column, "--json")
            assert answer.code == 0, answer.out + answer.err
            hits = (each for each in answer.json["hits"] if each["name"] == name)
            found += (column + "?" * (not each["certain"]) for each in hits)
        return " ".join(found)

    return columns


def query(**parts):
    return {"queries": [parts]}


RANGE = {"granularity_sqla": "at", "time_range": "Last week"}
CHARTS = {
    "a saved metric": ("pie", {"groupby": ["a"], "metric": "total"}, None, "a c"),
    "a count": ("big_number_total", {"metric": "count"}, None, ""),
    "ad hoc": ("pie", {"groupby": [sql("upper(a)")], "metric": aggregate("SUM", "b")}, None, "a b"),
    "a metric that was SQL": (
        "pie",
        {"metric": aggregate("SUM", "b") | {"sqlExpression": "SUM(a)"}},
        None,
        "b",
    ),
    "a metric that is now SQL": (
        "pie",
        {"metric": aggregate("SUM", "b") | sql("MAX(a)")},
        None,
        "a",
    ),
    "filters": (
        "pie",
        {"adhoc_filters": [where("a", "==", "b"), where_sql("c > 1 -- b")]},
        None,
        "a c",
    ),
    "a filter that is now SQL": (
        "pie",
        {"adhoc_filters": [where("a", ">", 1) | where_sql("b > 1")]},
        None,
        "b",
    ),
    "no range": ("pie", {"adhoc_filters": [where("at", "TEMPORAL_RANGE", "No filter")]}, None, ""),
    "a range": ("pie", {"adhoc_filters": [where("at", "TEMPORAL_RANGE", "Last day")]}, None, "at"),
    "an older range": ("pie", RANGE, None, "at"),
    "a default range": ("pie", {"granularity_sqla": "at"}, None, "at?"),
    "a range on no time column": ("pie", RANGE | {"granularity_sqla": "a"}, None, "at"),
    "older filters": (
        "pie",
        {"where": "a > 1", "filters": [{"col": "b", "op": "=="}]},
        None,
        "a b",
    ),
    "a second query": (
        "mixed_timeseries",
        {"groupby_b": ["a"], "adhoc_filters_b": [where_sql("b")]},
        None,
        "a b",
    ),
    "an order": ("table", {"all_columns": ["a"], "order_by_cols": ['["b", true]']}, None, "a b"),
    "the other mode": (
        "table",
        {"query_mode": "raw", "all_columns": ["a"], "groupby": ["b"]},
        None,
        "a",
    ),
    "a map": (
        "deck_scatter",
        {
            "spatial": {"type": "geohash", "geohashCol": "a", "latCol": "b"},
            "point_radius_fixed": {"type": "metric", "value": "total"},
        },
        None,
        "a c",
    ),
    "an odd map": ("deck_hex", {"spatial": {"type": "LatLong", "latCol": "b"}}, None, "b?"),
    "a title": ("histogram_v2", {"column": "a", "x_axis_title": "b"}, None, "a"),
    "a stale key": ("pie", {"groupby": ["a"], "entity": "b"}, None, "a b?"),
    "that the query lacks": ("pie", {"groupby": ["a"], "entity": "b"}, query(columns=["a"]), "a"),
    "that the query has": (
        "pie",
        {"groupby": ["a"], "series": "b"},
        query(columns=["a", "b"]),
        "a b",
    ),
    "a stale query": ("pie", {"groupby": ["a"]}, query(columns=["b"]), "a b?"),
    "both stale": ("pie", {"groupby": ["a"], "series": "b"}, query(columns=["b"]), "a b?"),
    "a plugin": ("ours", {"left": "a", "title": "b"}, query(columns=["a"]), "a"),
    "a plugin never saved": ("ours", {"adhoc_filters": [where_sql("a")]}, None, "a b? c? at?"),
    "Jinja": (
        "pie",
        {"groupby": ["a"], "metric": sql("{{ metric('total') }}")},
        None,
        "a b? c? at?",
    ),
    "SQL that does not parse": ("pie", {"metric": sql("SUM(a))")}, None, "a? b? c? at?"),
    "settings as text": ("pie", '{"groupby": ["a"]}', None, "a"),
    "broken settings": ("pie", '{"groupby": [', None, "a? b? c? at?"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CHARTS)
def test_the_columns_that_a_chart_uses(reaching, case):
    *chart, expected = CHARTS[case]
    export()
    add_chart(*chart)
    assert reaching() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "field", "chart"),
    [
        ("SELECT * FROM orders", "a", "a"),
        ("SELECT b AS a, c FROM orders WHERE at > now();", "b c at", "b c at"),
        (
            "SELECT a FROM orders WHERE b IN {{ filter_values('b') | where_in }}",
            "a? b? c? at?",
            None,
        ),
        ("SELECT a FROM {% if x %}other{% else %}orders{% endif %}", "a? b? c? at?", None),
        ("SELECT a FROM {{ url_param('tenant') }}.orders", "a? b? c? at?", None),
        ("SELECT a FROM {{ dataset(2) }}", "a? b? c? at?", None),
    ],
)
def test_a_virtual_dataset(reaching, cli, text, field, chart):
    export(sql=text, columns=[{"column_name": "a", "verbose_name": "Shown"}], metrics=[])
    add_dataset("plain", 2, table_name="orders")
    add_chart("pie", {"groupby": ["a"]})
    Path("tables.sql").write_text("CREATE TABLE orders (a int, b int, c int, at date)")
    cli("sync", "--sql", "tables.sql", "--dialect", "postgres")
    assert (reaching("Shown"), reaching()) == (field, chart or field)
    assert ("Jinja" in cli("impact", "public.orders", "--column", "a").out) == ("{" in text)
    assert "expression" not in cli("findings").out  # the stand-in for what Jinja computes


def test_sql_reads_the_table_where_a_name_is_also_that_of_a_metric_or_a_calculated_column(reaching):
    columns = [{"column_name": "a", "expression": "b * 2"}, {"column_name": "c"}]
    export(columns=columns, metrics=[{"metric_name": "c", "expression": "SUM(orders.a)"}])
    add_chart("pie", {"metric": "c"})
    add_chart("pie", {"groupby": ["a", "c"]}, name="Columns", number=2)
    add_dataset("plain", 2, table_name="orders")
    assert (reaching(), reaching("Columns")) == ("a", "b c")


def test_a_layer_reaches_the_chart_that_it_is_in(reaching):
    export()
    add_chart("deck_path", {"line_column": "a"}, name="Layer", number=7)
    add_chart("deck_multi", {"deck_slices": [7]})
    assert reaching() == "a"


@pytest.mark.slow
def test_a_native_filter_uses_the_datasets_of_the_charts_in_its_scope(reaching, cli):
    export()
    layout = {}
    for number, name in enumerate(["shown", "excluded", "elsewhere"], 2):
        add_dataset(name, number)
        add_chart("pie", {"metric": "count"}, name=name.title(), number=number, dataset=name)
        layout[name] = {"type": "CHART", "meta": {"uuid": key(name.title()), "chartId": number}}
    layout["TAB"] = {"children": ["shown", "excluded", "TAB"]}
    layout["gone"] = {"type": "CHART", "meta": {"uuid": key("gone"), "sliceName": "Gone"}}
    native = {
        "targets": [{"datasetUuid": key("orders"), "column": {"name": "a"}}],
        "scope": {"rootPath": ["TAB"], "excluded": [3]},
        "adhoc_filters": [where_sql("b > 0")],
        "sortMetric": "total",
    }
    dashboard = {"uuid": key("board"), "dashboard_title": "Board", "position": layout}
    write("dashboards/b.yaml", dashboard | {"metadata": {"native_filter_configuration": [native]}})
    tables = ["orders", "shown", "excluded", "elsewhere"]
    assert [reaching("Board", f"public.{each}") for each in tables] == ["a b c", "a", "", ""]
    assert "'Gone'" in cli("findings").out


def test_a_chart_that_names_what_its_dataset_lacks_is_a_finding(cli):
    export()
    add_chart("pie", {"metric": "profit", "entity": "stale"})
    cli("sync", "--superset", "export")
    [finding] = [e for e in cli("findings", "--json").json["findings"] if "charts/" in e["file"]]
    assert (finding["code"], "profit" in finding["message"]) == ("unknown-column", True)


@pytest.mark.parametrize(
    ("uri", "place", "expected"),
    [
        ("postgresql+psycopg2://u:p@s/s?w0rd@db:5432/shop", {}, "postgres/db/shop.public.orders"),
        ("postgresql://${U}:${P}@${HOST}/shop", {"schema": "s"}, "postgres/shop.s.orders"),
        ("mysql://u:w0rd@db/shop?password=w0rd", {}, "mysql/db/shop.orders"),
        ("snowflake://u:w0rd@acme/shop?role=r", {"schema": "s"}, "snowflake/acme/shop.s.orders"),
        ("trino://db:8080/hive?u=a@b", {"catalog": "c", "schema": "s"}, "trino/db/c.s.orders"),
        ("bigquery://project", {"schema": "s"}, "bigquery/project.s.orders"),
    ],
)
def test_a_database_gives_an_address_and_no_password(cli, uri, place, expected):
    export(uri, **place)
    cli("sync", "--superset", "export")
    assert cli("impact", f"dataset:{expected}", "--json").json["total"] > 0
    assert not any(b"w0rd" in each.read_bytes() for each in Path("home").rglob("*.*"))


def test_a_zip_a_folder_and_windows_files_read_alike_and_the_later_export_counts(reaching):
    for top, made, column in [("new", "2026-02-01", "b"), ("export/old", "2026-01-01", "a")]:
        export(top=top, made=made)
        add_chart("pie", {"groupby": [column]}, top=top)
    assert reaching() == "a"
    for file in Path("new").rglob("*.yaml"):
        file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    shutil.make_archive("export/new", "zip", base_dir="new")
    write("charts/web/Chart.yaml", {"apiVersion": "v2"}, "export/helm")
    assert reaching() == "b"


def swollen():
    with zipfile.ZipFile("export/more.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.yaml", b" " * (40 << 20))


def second_chart():
    add_chart("pie", {"groupby": ["b"]}, number=2)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path("export/charts/x.yaml").write_text("a: [\n"), "x.yaml:2: broken YAML"),
        (
            lambda: write("charts/x.yaml", {"uuid": key("x")}),
            "x.yaml:1: this is not a Superset chart",
        ),
        (lambda: add_dataset("x", 2, columns=[{"column_name": []}]), "x_2.yaml:2: this is not"),
        (lambda: Path("export/more.zip").write_bytes(b"PK\x03\x04"), "cut short"),
        (lambda: [shutil.rmtree("export"), Path("export").mkdir()], "no Superset export"),
        (second_chart, "has the uuid of charts/Chart_1.yaml"),
        pytest.param(swollen, "zip bomb", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_damaged_export_is_refused_and_changes_nothing(cli, damage, message):
    export()
    add_chart("pie", {"groupby": ["a"]})
    cli("sync", "--superset", "export")
    damage()
    result = cli("sync", "--superset", "export")
    assert (result.code, message in " ".join(result.err.split())) == (2, True), result.err
    assert cli("show", "Chart").code == 0


KEYS = """a total SQL SIMPLE metric latlong expressionType sqlExpression aggregate column
column_name subject type value metrics groupby adhoc_filters order_by_cols x_axis granularity_sqla
queries query_mode time_range annotation_layers sourceType orderby targets scope excluded"""
WORDS = st.sampled_from(KEYS.split())
VALUES = st.recursive(
    WORDS | st.none() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
SETTINGS = st.dictionaries(WORDS, VALUES, max_size=6)


@pytest.mark.slow
@settings(max_examples=40)
@given(st.sampled_from(["table", "echarts_area", "ours"]), SETTINGS, SETTINGS)
def test_settings_of_any_shape_are_read(cli, viz_type, params, other):
    export()
    add_chart(viz_type, params, {"queries": [other]})
    layout = {"x": {"type": "CHART", "meta": {"uuid": key("Chart")}}, "y": other}
    dashboard = {"uuid": key("board"), "dashboard_title": "Board", "position": layout}
    write("dashboards/b.yaml", dashboard | {"metadata": {"native_filter_configuration": [other]}})
    assert len(SOURCE.read(Settings("export"), Context()).units) == 3


def test_init_finds_exports(cli):
    export(top="bi/assets")
    export(top="unpacked")
    shutil.make_archive("backups/first", "zip", base_dir="unpacked")
    shutil.move("unpacked", "backups/second")
    write("charts/web/Chart.yaml", {"apiVersion": "v2"}, "deploy")
    assert cli("init").code == 0
    sources = yaml.safe_load(Path("lineage.yaml").read_text())["sources"]
    assert sorted(each["superset"] for each in sources.values()) == ["backups", "bi/assets"]
