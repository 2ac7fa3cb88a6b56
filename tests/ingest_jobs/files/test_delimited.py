import csv
import gzip
import io
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.model.errors import BadInput

CLEAN = "id,name,day\n1,Zoë,2024-01-15\n2,Ann,2024-02-03\n"
ROWS = [(1, "Zoë", date(2024, 1, 15)), (2, "Ann", date(2024, 2, 3))]
SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Orders\n" + CLEAN,
    "padded title": "Orders,,\n,,\n" + CLEAN,
    "comments": "# Exported: today, by me, twice\n# Source: shop\n" + CLEAN,
    "labels": "Account:,42\nExported:,2024-05-01\n\n" + CLEAN,
    "quoted notice": 'Notes:\n"Some emails, or names,\nmay be missing."\n\n' + CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "bom and title": ("Orders\n" + CLEAN).encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, way):
    table = read(SAVED_AS[way])
    assert table.types == {"id": "BIGINT", "name": "VARCHAR", "day": "DATE"}
    assert table.rows == ROWS


def test_rows_above_the_header_are_quoted_in_a_note(read):
    assert "1 row above it ('Orders')" in read(SAVED_AS["title"]).notes


def test_a_guessed_encoding_is_noted(read):
    assert "read as Windows-1252" in read(SAVED_AS["windows-1252"]).notes


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-be"])
@pytest.mark.parametrize("text", ["£3", "ÅÄÖ", "20 °C", "“it’s” – €5", "Größe"])
def test_one_late_accent_gives_the_encoding(read, text, encoding):
    content = "a,b\n" + "-1.5%,$(+2)\n" * 300 + f"x,{text}\n"
    assert read(content.encode(encoding)).rows[-1] == ("x", text)


def test_a_stray_byte_does_not_garble_a_utf8_file(read):
    with pytest.raises(BadInput, match=r":103: .*not utf-8"):
        read("a,b\n1,Zoë\n".encode() + b"2,x\n" * 100 + b"3,Zo\xeb\n")


def test_another_script_needs_its_encoding_named(read):
    content = "id,city\n1,Москва\n2,Казань\n".encode("cp1251")
    with pytest.raises(BadInput, match="--encoding"):
        read(content)
    assert read(content, encoding="cp1251").column("city") == ["Москва", "Казань"]


def test_empty_rows_are_counted(read):
    table = read("a,b\n1,2\n,\n3,4\n,\n")
    assert (table.rows, table.empty_rows) == ([(1, 2), (3, 4)], 2)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("a,A,a_2", ["a", "A_3", "a_2"]),
        (",b,c", ["column_1", "b", "c"]),
        ("a,,c", ["a", "column_2", "c"]),
        ("a,b,", ["a", "b", "column_3"]),
        ("#,b,c", ["#", "b", "c"]),
        ("country,2023,2024", ["country", "2023", "2024"]),
        ('"x ""y""; --",$,it\'s', ['x "y"; --', "$", "it's"]),
    ],
)
def test_every_column_gets_a_name(read, header, names):
    table = read(f"{header}\np,q,r\ns,t,u\n")
    assert (list(table.types), table.rows) == (names, [("p", "q", "r"), ("s", "t", "u")])


def test_a_missing_header_is_pointed_out(read):
    assert "--header-row 0" in read("1,x\n2,y\n").notes
    assert read("1,x\n2,y\n", header_row=0).rows == [(1, "x"), (2, "y")]


def test_a_row_that_groups_the_columns_is_not_the_header(read):
    table = read("Who,,Sales,\nname,city,q1,q2\nAnn,Oslo,1,2\nBo,Rome,3,4\n")
    assert list(table.types) == ["name", "city", "q1", "q2"]
    assert "'Who Sales'" in table.notes


def test_rows_of_units_and_totals_are_loaded_and_pointed_out(read):
    table = read("item,weight\n,kg\nmug,1\npot,2\nTotal,3\n")
    assert table.column("weight") == ["kg", "1", "2", "3"]
    assert "Line 2 looks like a second header, or units" in table.notes
    assert "'Total' on line 5 may mark a row of totals" in table.notes


@pytest.mark.slow
@settings(max_examples=60)
@given(
    above=st.lists(st.sampled_from(["", " ", ",,", "Report", '"Report"', "# a: b"]), max_size=4),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_no_lines_above_the_header_cost_a_row(read, above, line_end, mark):
    assert read(mark + line_end.join([*above, *CLEAN.splitlines()])).rows == ROWS


def test_the_header_can_be_named(read):
    assert read("a,b\nc,d\n1,2\n", header_row=2).types == {"c": "BIGINT", "d": "BIGINT"}


def test_a_header_alone_is_a_table_without_rows(read):
    table = read("a,b\n")
    assert (list(table.types), table.rows) == (["a", "b"], [])


def test_short_rows_are_padded_and_noted(read):
    table = read("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    assert table.rows == [(1, 2, 3), (4, 5, None), (6, 7, 8)]
    assert "1 row (first on line 3) had fewer values" in table.notes


def test_long_rows_stop_the_load_unless_they_are_wanted(read):
    content = "a,b\n" + "1,2\n" * 300 + "3,4,five\n"
    with pytest.raises(BadInput, match=r"data.csv:302: .*'five'.*--ragged"):
        read(content)
    assert read(content, ragged=True).rows[-2:] == [(1, 2, None), (3, 4, "five")]


def test_one_column_of_decimal_commas_is_not_split(read):
    with pytest.raises(BadInput, match="--delimiter"):
        read("price\n1,5\n2,5\n")
    assert read("price\n1,5\n2,5\n", delimiter=";").rows == [(1.5,), (2.5,)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n4,5", ":3: .*cut short"),
        ('a,b\n1,2\n3,"four\n', ":3: .*never closes"),
        ('a,b\n1,"x"y\n', ":2: .*closing quote"),
        ("a,b\n1,Zoë\n2,Zoë".encode()[:-1], ":3: .*not utf-8"),
        ("\n \n", "empty"),
        (bytes(range(9)) * 50, "not a text file"),
    ],
)
def test_a_broken_file_is_refused_at_its_line(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


def test_a_value_may_be_megabytes_long(read):
    assert read(f"a,b\n1,{'x' * 3_000_000}\n").rows == [(1, "x" * 3_000_000)]


def test_a_name_is_not_a_pattern(read, write):
    write("a=1/x1.csv", "a\nother\n")
    assert read("a\nmine\n", name="a=1/x[1]'*.csv").rows == [("mine",)]


cells = st.text(alphabet='ab01 ,;\t"\n\r\\#é', max_size=5)


@pytest.mark.slow
@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(cells, cells, cells), max_size=6),
    delimiter=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),  # one for each of the two parsers
)
def test_whatever_is_written_is_read_back(read, rows, delimiter, line_end, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    writer.writerows([("x", "y", "z"), *rows])
    table = read(text.getvalue().encode(encoding), all_text=True)
    assert table.rows == [tuple(cell or None for cell in row) for row in rows if any(row)]
    assert len(table.rows) + table.empty_rows == len(rows)
