import io
import zipfile
from datetime import date, datetime

import pytest
from openpyxl import Workbook

from catalog.model.errors import BadInput, LimitExceeded


def workbook(formats=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rezipped(content, change=lambda data: data, extra=None):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved, "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
        for name, data in (extra or {}).items():
            new.writestr(name, data)
    return saved.getvalue()


PLAIN = workbook(A=[["a", "b"], [1, 2], [3, 4]])


def test_cells_keep_their_values(read):
    moment = datetime.fromisoformat("2024-01-15T10:30")
    rows = [
        ["Stock report"],
        [],
        ["zip", "code", "price", "day", "at", "sold"],
        [1234, "007", 1.234, date(2024, 1, 15), moment, True],
        [],
        [80331, "8", 2, None, None, False, "stray"],
    ]
    table = read(workbook({"A4": "00000"}, A=rows), "a.xlsx", decimal=",")
    assert table.rows == [
        ("01234", "007", 1.234, date(2024, 1, 15), moment, True, None),
        ("80331", "8", 2.0, None, None, False, "stray"),
    ]
    assert table.empty_rows == 1
    assert "'Stock report'" in table.notes


def test_a_number_cell_is_not_reread_by_the_convention_of_text_cells(read):
    assert read(workbook(A=[["a"], [1.234], ["1,5"]]), "a.xlsx").rows == [("1.234",), ("1,5",)]


def test_a_formula_without_a_result_does_not_vanish(read):
    table = read(workbook(A=[["a", "b"], [1, "=A2*2"]]), "a.xlsx")
    assert table.rows == [(1, "=A2*2")]
    assert "1 formula had no saved result" in table.notes


def test_a_wrong_declared_size_hides_nothing(read):
    content = rezipped(PLAIN, lambda data: data.replace(b'ref="A1:B3"', b'ref="A1:A1"'))
    assert read(content, "a.xlsx").rows == [(1, 2), (3, 4)]


def test_every_sheet_is_accounted_for(cli, write):
    write(
        "book.xlsx", workbook(Cover=[["Q1"]], Sales=[["a"], [1]], Blank=[], Costs=[["b"], [2], [3]])
    )
    result = cli("ingest", "book.xlsx", "--json").json
    assert [(f["sheet"], f["table"], f["rowsWritten"]) for f in result["files"]] == [
        ("Sales", "s_files.book", 1),
        ("Costs", "s_files.book_costs", 2),
    ]
    assert "Sheet 'Cover' is not loaded: it has only the text 'Q1'" in result["notes"][0]
    assert "Sheet 'Blank' is empty" in result["notes"][1]
    assert cli("ingest", "book.xlsx", "--json").json["tables"] == []

    write("book.xlsx", workbook(Renamed=[["a"], [5]]))
    result = cli("ingest", "book.xlsx", "--json").json
    assert [table["rowsInTable"] for table in result["tables"]] == [1]
    assert "s_files.book_costs still has rows from an earlier version" in result["notes"][0]


def test_a_cover_sheet_does_not_take_the_table(cli, write):
    write("book.xlsx", workbook(About=[["Q1"], ["Draft"]], Sales=[["a", "b"], [1, 2]]))
    tables = {f["sheet"]: f["table"] for f in cli("ingest", "book.xlsx", "--json").json["files"]}
    assert tables == {"Sales": "s_files.book", "About": "s_files.book_about"}


@pytest.mark.slow
def test_sheets_can_be_loaded_one_by_one_into_one_table(cli, write):
    write("book.xlsx", workbook(Jan=[["a"], [1]], Feb=[["a"], [2]]))
    for sheet in ("Jan", "feb", "Jan"):
        assert cli("ingest", "book.xlsx", "--sheet", sheet).code == 0
    assert cli("sql", "SELECT a FROM s_files.book ORDER BY a", "--json").json == [
        {"a": 1},
        {"a": 2},
    ]
    assert "only 'Jan', 'Feb'" in cli("ingest", "book.xlsx", "--sheet", "Mar").err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN[:-200], "cut short"),
        (rezipped(PLAIN, lambda data: data[:-150]), "cut short"),
        (rezipped(PLAIN, lambda data: b'<!DOCTYPE x [<!ENTITY a "b">]>' + data), "entities"),
        (rezipped(PLAIN, extra={"../escape.txt": ""}), "out of the archive"),
        (workbook(A=[]), "empty"),
        (b"a,b\n1,2\n", "not XLSX"),
    ],
    ids=["cut", "sheet cut", "entities", "escape", "empty", "csv"],
)
def test_a_broken_workbook_is_refused(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "a.xlsx")


def test_a_zip_bomb_is_refused(read):
    with pytest.raises(LimitExceeded, match="200 times"):
        read(rezipped(PLAIN, extra={"xl/filler.xml": b" " * (40 << 20)}), "a.xlsx")


def test_a_number_that_is_no_date_does_not_become_an_error_value(cli, tmp_path):
    book = Workbook()
    for row in (["id", "day"], [1, 20240115]):
        book.active.append(row)
    book.active["B2"].number_format = "yyyy-mm-dd"
    book.save(tmp_path / "days.xlsx")
    result = cli("ingest", str(tmp_path / "days.xlsx"))
    assert result.code == 2
    assert "Cell B2 is formatted as a date" in result.err


def test_a_second_table_on_a_sheet_is_noted(cli, tmp_path):
    book = Workbook()
    for row in (["name", "city"], ["Ann", "Ulm"], [], ["product", "colour"], ["pen", "red"]):
        book.active.append(row)
    book.save(tmp_path / "two.xlsx")
    notes = cli("ingest", str(tmp_path / "two.xlsx"), "--json").json["notes"]
    assert "Line 4 follows an empty row" in " ".join(notes)
