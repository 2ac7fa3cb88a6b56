"""Finding, reading and refusing the files of a project."""

import shutil

import pytest

from catalog.model.errors import BadInput
from catalog.sources.power_bi import reader
from tests.sources.power_bi.projects import (
    field_id,
    from_shop,
    query,
    reached,
    source_columns,
    table,
    visual,
    write,
    write_model,
    write_report,
)

pytestmark = pytest.mark.slow

ORDERS = table("Orders", from_shop("orders"), "total", Revenue="SUM(Orders[total])")
TABLE = "Shop.SemanticModel/definition/tables/0.tmdl"
VISUAL = "Weekly.Report/definition/pages/A/visuals/one/visual.json"


@pytest.fixture
def project(tmp_path):
    write_model(folder := tmp_path / "bi", ORDERS)
    write_report(folder, {"A": {"one": visual("[Revenue]")}})
    return write(folder, {"Weekly.pbip": {"artifacts": [{"report": {"path": "Weekly.Report"}}]}})


@pytest.mark.parametrize(
    "path", ["", "Weekly.pbip", "Weekly.Report", "Weekly.Report/definition.pbir"]
)
def test_any_path_to_a_report_brings_its_model(cli, sqlite_catalog, project, path):
    assert cli("sync", "--power-bi", project / path).code == 0
    assert reached(sqlite_catalog.impact("orders.total")) == {"one"}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\t", "    ").encode(),
        lambda text: text.replace("\t", "  ").replace("sourceColumn", "SourceColumn").encode(),
    ],
)
def test_files_as_editors_save_them(sqlite_catalog, project, saved):
    for file in (each for each in project.rglob("*") if each.is_file()):
        file.write_bytes(saved(file.read_text()))
    sqlite_catalog.sync(power_bi=project)
    assert reached(sqlite_catalog.impact("orders.total")) == {"one"}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (TABLE, "", "0.tmdl: it declares no table"),
        (TABLE, "table A\n<<<<<<< HEAD\n", "0.tmdl:2: this line is not TMDL"),
        (TABLE, "table A\n\tmeasure B = ```\n\t\t1", "0.tmdl:2: this ``` is never closed"),
        (TABLE, "table A\ncolumn B", "0.tmdl:2: a column must be indented"),
        (VISUAL, '{"visual": ', "visual.json:1: not JSON"),
        (VISUAL, '{"visual": []}', "visual.json: 'visual' must be an object"),
        ("Weekly.Report/definition/pages/A/page.json", None, "its page has no page.json"),
        ("Weekly.Report/definition/report.json", None, "it has neither report.json nor"),
        ("Weekly.Report/definition.pbir", None, "definition.pbir: it cannot be read"),
        ("Shop.SemanticModel/definition", None, "it has neither .tmdl files nor model.bim"),
    ],
)
def test_a_damaged_file_is_refused_and_deletes_nothing(
    sqlite_catalog, project, file, content, message
):
    sqlite_catalog.sync(power_bi=project)
    if content is not None:
        (project / file).write_text(content)
    elif (project / file).is_dir():
        shutil.rmtree(project / file)
    else:
        (project / file).unlink()
    with pytest.raises(BadInput, match=message):
        sqlite_catalog.sync(power_bi=project, force=True)
    assert reached(sqlite_catalog.impact("orders.total")) == {"one"}


def test_a_pbix_is_to_be_saved_as_a_project(cli, sqlite_catalog, project):
    write(project, {"Old.pbix": "PK", "Weekly.pbix": "PK"})
    refused = cli("sync", "--power-bi", project / "Old.pbix")
    assert (refused.code, "Save as" in refused.err, "*.pbip" in refused.err) == (2, True, True)
    sqlite_catalog.sync(power_bi=project)
    assert [e.file for e in sqlite_catalog.findings() if "Save as" in e.message] == ["Old.pbix"]


def test_init_finds_a_project(cli, sqlite_catalog, project):
    assert cli("init").code == cli("sync").code == 0
    assert "power_bi: bi" in (project.parent / "lineage.yaml").read_text()
    assert reached(sqlite_catalog.impact("orders.total")) == {"one"}


def test_only_what_has_changed_is_parsed_again(sqlite_catalog, project, monkeypatch):
    write_model(project, ORDERS, name="Other")
    sqlite_catalog.sync(power_bi=project)
    parsed, parse = [], reader.read_tmdl
    monkeypatch.setattr(
        reader, "read_tmdl", lambda files: parsed.append(min(files)) or parse(files)
    )
    sqlite_catalog.sync(power_bi=project)
    assert parsed == []
    write(project, {TABLE: ORDERS.replace("sourceColumn: total", "sourceColumn: net")})
    sqlite_catalog.sync(power_bi=project)
    assert parsed == ["Shop.SemanticModel/definition/model.tmdl"]
    assert reached(sqlite_catalog.impact("orders.net")) == {"one"}


def test_projects_of_one_name_stay_apart(sqlite_catalog, tmp_path):
    for stage in ("test", "live"):
        write_model(tmp_path / stage, ORDERS.replace('"orders"', f'"{stage}"'))
        write_report(tmp_path / stage, {"A": {stage: visual("[Revenue]")}})
    sqlite_catalog.sync(power_bi=tmp_path)
    assert reached(sqlite_catalog.impact("live.total")) == {"live"}


def test_a_model_bim_with_a_providers_sql(sqlite_catalog, tmp_path):
    source = {"type": "query", "dataSource": "dw", "query": ["SELECT net AS total", "FROM sales"]}
    model = {
        "dataSources": [
            {
                "name": "dw",
                "connectionString": "Provider=SQLNCLI11;Data Source=ms;Initial Catalog=dw",
            }
        ],
        "tables": [
            {"name": "T", "columns": [{"name": "total"}], "partitions": [{"source": source}]}
        ],
    }
    sqlite_catalog.sync(power_bi=write(tmp_path, {"Shop.bim": {"model": model}}) / "Shop.bim")
    answer = sqlite_catalog.origins(field_id("T[total]"))
    assert source_columns(answer) == {"sales.net"}
    assert "column:sqlserver/ms/dw.dbo.sales#net" in {each.id for each in answer.hits}


def test_no_secret_or_embedded_row_is_stored(tmp_path):
    codes = [
        'Table.FromRows(Json.Document(Binary.FromText("hunter2")), type table [x = text])',
        '#table({"x"}, {{"hunter2"}})',
        'Table.FromRecords({[x = "hunter2"]})',
        'Odbc.Query("dsn=a;uid=b;pwd=hunter2", "SELECT x FROM t")',
        'Csv.Document(Web.Contents("https://me:hunter2@example.com/a?k=hunter2", [Headers=Key]))',
        'Csv.Document(Web.Contents("https://example.com", [RelativePath="b?k=" & Key]))',
        'Csv.Document("x#(lf)hunter2")',
        'Acme.Feed("hunter2"){[Token="hunter2"]}[Data]',
        'Table.AddColumn(Plain, "x", each Fetch([id], "hunter2"))',
        'Table.AddColumn(Plain, "x", each [id] /* hunter2 */ + 1)',
        'Table.AddColumn(Plain, "x", each Record.Field([a="hunter2"], [id]))',
        'Table.InsertRows(Plain, 0, {[x = "hunter2"]})',
        'let a = "hunter2" "hunter2" in a',
    ]
    rows = [
        'DATATABLE("x", STRING, {{"hunter2"}})',
        '{"hunter2"}',
        '{("hunter2", NAMEOF(T0[x]))}',
        'UNION(ROW("x", "hunter2"), ROW("x", "hunter2")) // hunter2',
        'DATATABLE("x", STRING, {{"hunter2"',
    ]
    write_model(
        tmp_path / "bi",
        query("Key", '"hunter2" meta [IsParameterQuery=true]'),
        query("Plain", from_shop("orders")),
        *(table(f"T{n}", each, "x") for n, each in enumerate(codes)),
        *(table(f"R{n}", each, "x", kind="calculated") for n, each in enumerate(rows)),
    )
    claims = reader.read_projects(tmp_path / "bi", reader.Context())
    stored = repr([each.build() for each in claims.units.values()])
    assert "[id] + 1" in stored
    assert "example.com/a" in stored
    assert "hunter2" not in stored
