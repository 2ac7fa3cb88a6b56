import re

import pytest

from ingest_jobs.web.sheets import Tab
from tests.ingest_jobs.web.servers import Answer

CSV = "Zip,Town,Visits\r\n01234,Łódź,3\r\n,,\r\n99999,Bern,4"
ID = "1AbCdEfGhIjKlMnOpQrStUvWxYz"


def test_a_pasted_link_loads_its_tab_through_the_redirect(cli, serve, sql):
    content = serve(lambda _: Answer(CSV, headers={"Content-Type": "text/csv"}))
    docs = serve(lambda _: Answer("", 307, {"Location": f"{content.url}/signed"}))
    link = f"{docs.url}/spreadsheets/d/{ID}/edit?gid=0#gid=42"
    result = cli("ingest", "sheet", link, "--table", "s_ops.towns")

    assert "3 read = 2 written + 1 filtered" in result.out
    source = f"{docs.url}/spreadsheets/d/{ID}/export?format=csv&gid=42"
    assert sql("SELECT Zip, Town, Visits, _lakelogic_source FROM s_ops.towns") == [
        ("01234", "Łódź", 3, source),
        ("99999", "Bern", 4, source),
    ]


def test_a_note_quotes_a_cell_to_the_user_and_not_to_the_ledger(cli, serve, warehouse):
    server = serve(lambda _: Answer("Ann's pay,,\nname,pay,day\nAnn,73210,1\nBo,007,2\n"))
    result = cli("ingest", "sheet", f"{server.url}/spreadsheets/d/{ID}", "--table", "s_ops.t")
    assert "Ann's pay" in result.out
    assert "007" in result.out
    recorded = " ".join(warehouse.latest("s_ops.t").details["notes"])
    assert "Column 'pay' stays text: … on line 4" in recorded
    assert "Ann" not in recorded


def test_the_flags_that_an_error_suggests_exist(cli, serve, sql):
    server = serve(lambda _: Answer("a,b\n1,2\n3,4\n5,6,7\n"))
    command = ("ingest", "sheet", f"{server.url}/spreadsheets/d/{ID}", "--table", "s_ops.t")
    assert re.findall(r"--[\w-]+", cli(*command).err) == ["--header-row", "--ragged"]
    assert cli(*command, "--ragged").code == 0
    assert sql("SELECT max(column_3) FROM s_ops.t") == [(7,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer("<!DOCTYPE html><title>Sign in</title>"), "probably private"),
        (Answer("<div>Sign in</div>", headers={"Content-Type": "text/html"}), "probably private"),
        (Answer("<html>", 401), "is private"),
        (Answer("<html>", 400), "no such tab"),
        (Answer(""), "empty"),
    ],
)
def test_what_is_not_the_sheet_is_not_loaded(cli, serve, sql, answer, message):
    result = cli("ingest", "sheet", f"{serve(lambda _: answer).url}/spreadsheets/d/{ID}")
    assert result.code != 0
    assert message in result.err
    assert sql("FROM duckdb_tables() WHERE schema_name = 's_sheets'") == []


@pytest.mark.parametrize(
    ("link", "path"),
    [
        (ID, f"{ID}/export?format=csv"),
        (f"https://docs.google.com/spreadsheets/u/1/d/{ID}/edit", f"{ID}/export?format=csv"),
        (
            f"https://docs.google.com/spreadsheets/d/e/{ID}/pubhtml?gid=7",
            f"e/{ID}/pub?output=csv&single=true&gid=7",
        ),
    ],
)
def test_the_spellings_of_a_link(link, path):
    assert str(Tab.of(link).csv_url) == f"https://docs.google.com/spreadsheets/d/{path}"
