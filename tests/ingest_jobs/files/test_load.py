import gzip
import hashlib

import duckdb
import pytest

from ingest_jobs.warehouse import Warehouse

TABLE = ("--table", "s_shop.orders")


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "home")


@pytest.fixture
def select(warehouse):
    def select(columns="*", table="s_shop.orders"):
        with warehouse.read() as db:
            return db.execute(f"SELECT {columns} FROM {table} ORDER BY rowid").fetchall()

    return select


@pytest.fixture
def ingest(cli, write):
    """Write files, given as name=content, and load them into one table."""

    def ingest(*flags, **files):
        paths = [write(f"{name}.csv", content) for name, content in files.items()]
        result = cli("ingest", *paths, *TABLE, *flags)
        assert result.code == 0, result.err
        return result

    return ingest


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_rows_are_stamped_with_their_own_file_which_reaches_the_graph(
    cli, ingest, select, tmp_path
):
    out = ingest(a="n,m\n1,1\n,\n", b="n,m\n2,2\n").out
    assert "s_shop.orders: 3 read = 2 written + 1 filtered; 2 rows in the table" in out
    sources = [(1, str(tmp_path / "a.csv")), (2, str(tmp_path / "b.csv"))]
    assert select("n, _lakelogic_source") == sources
    digest = sha256("n,m\n2,2\n")
    assert (tmp_path / "home/staged" / digest).read_text() == "n,m\n2,2\n"
    origins = cli("origins", "s_shop.orders", "--json").json["hits"]
    assert f"source:file/{digest}" in [hit["id"] for hit in origins]


def test_folders_patterns_and_gzip(cli, write, select):
    write("in/2024/Q1 Orders.CSV.gz", gzip.compress(b"n\n1\n"))
    write("in/returns.ndjson", '{"n": 2}')
    write("in/readme.md", "words")
    write("in/.hidden.csv", "")
    result = cli("ingest", "in", "in/**/*.ndjson", "--json").json
    assert [file["table"] for file in result["files"]] == ["s_files.q1_orders", "s_files.returns"]
    assert result["notes"] == ["in/readme.md: Not loaded; its format is unknown."]
    assert select("n", "s_files.q1_orders") == [(1,)]


def test_parquet_keeps_its_types(cli, tmp_path, select):
    query = "SELECT '007' AS code, 1.50::DECIMAL(5, 2) AS price, {'x': [1]} AS nested"
    with duckdb.connect() as db:
        db.sql(query).write_parquet(str(tmp_path / "a.parquet"))
        expected = db.sql(query).fetchall()
    cli("ingest", "a.parquet", *TABLE)
    assert select("code, price, nested") == expected


@pytest.mark.slow
def test_bytes_in_the_table_are_not_loaded_again_under_any_name(ingest, select, warehouse):
    ingest(a="n\n1\n", twin="n\n1\n")
    assert "already in s_shop.orders" in ingest(a="n\n1\n", copy="n\n1\n").out
    assert select("n") == [(1,)]
    assert len(warehouse.history("s_shop.orders")) == 1


@pytest.mark.slow
def test_a_changed_file_replaces_only_its_own_rows(ingest, select, warehouse):
    ingest(a="n\n1\n2\n", b="n\n9\n")
    assert "in place of 2 rows" in ingest(a="n\n3\n").out
    assert select("n") == [(9,), (3,)]
    assert set(warehouse.live_files("s_shop.orders")) == {sha256("n\n9\n"), sha256("n\n3\n")}
    ingest(a="n\n1\n2\n")
    assert select("n") == [(9,), (1,), (2,)]


def test_a_copy_of_a_file_that_is_being_replaced_is_loaded(ingest, select):
    ingest(a="n\n1\n")
    ingest(backup="n\n1\n", a="n\n2\n")
    assert select("n") == [(1,), (2,)]


@pytest.mark.slow
def test_a_file_changed_into_a_loaded_one_leaves_no_old_rows(ingest, select):
    ingest(a="n\n1\n", b="n\n2\n")
    ingest(a="n\n2\n")
    assert select("n") == [(2,)]


@pytest.mark.slow
def test_the_same_name_in_another_folder_is_another_file(ingest, select):
    ingest(**{"jan/a": "n\n1\n"})
    assert "has the same name" in ingest(**{"feb/a": "n\n2\n"}).out
    assert select("n") == [(1,), (2,)]


@pytest.mark.slow
def test_append_and_replace(ingest, select):
    ingest(a="n\n1\n")
    ingest("--append", a="n\n2\n")
    ingest(a="n\n2\n")
    assert select("n") == [(1,), (2,)]
    assert "2 earlier rows left the table" in ingest("--replace", b="m\nx\n").out
    assert select("* EXCLUDE (_lakelogic_source)")[0][0] == "x"


@pytest.mark.slow
def test_reload_reads_a_file_with_new_options(ingest, select):
    assert "--date-order" in ingest(a="day\n01/02/2024\n").out
    ingest("--reload", "--date-order", "dmy", a="day\n01/02/2024\n")
    assert select("month(day)") == [(2,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("1", "2.5", [1.0, 2.5]),
        ("12345", "01234", ["12345", "01234"]),
        ("01234", "1.50", ["01234", "1.50"]),
        ("9007199254740993", "0.5", ["9007199254740993", "0.5"]),
        ("0.5", "9007199254740993", ["0.5", "9007199254740993"]),
        ("", "7", [None, 7]),
        ("7", "", [7, None]),
        ("true", "2", ["true", "2"]),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_a_later_file_of_another_type_changes_no_value(
    ingest, select, first, second, expected, together
):
    files = {"a": f"k,v\na,{first}\n", "b": f"V,k\n{second},b\n"}
    if not together:
        ingest(a=files["a"])
    ingest(**files)
    assert [value for (value,) in select("v")] == expected


@pytest.mark.slow
def test_a_replacement_can_widen_the_table(ingest, select):
    ingest(a="n\n1\n", b="n\n2\n")
    out = ingest(a="n,extra\nx,5\n").out
    assert "column n changed from BIGINT to VARCHAR" in out
    assert "column extra added (BIGINT)" in out
    assert select("n, extra") == [("2", None), ("x", 5)]


def test_an_ambiguous_file_does_not_turn_a_date_column_into_text(cli, ingest, write, select):
    ingest(a="day\n13/01/2024\n")
    result = cli("ingest", write("b.csv", "day\n01/02/2024\n"), *TABLE)
    assert result.code == 2
    assert "'01/02/2024' on line 2 can be read in two ways. Settle it with --date" in result.err
    assert select("typeof(day)") == [("DATE",)]


def test_a_file_cannot_forge_a_stamp(ingest, select, tmp_path):
    ingest(a="n,_LAKELOGIC_source\n1,elsewhere\n")
    stamps = select("_file_lakelogic_source, _lakelogic_source")
    assert stamps == [("elsewhere", str(tmp_path / "a.csv"))]


LARGE = "id,price,day,note\n" + f"1,2.5,2024-01-15,{'x' * 200}\n" * 5000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("last_line", "last_row", "empty"),
    [
        (b"2,-0.25,2024-01-16,y", (2, -0.25, "2024-01-16", "y"), 0),
        (b"007,2.5,2024-01-16,y", ("007", 2.5, "2024-01-16", "y"), 0),
        (b"1.5,2.5,2024-01-16,y", (1.5, 2.5, "2024-01-16", "y"), 0),
        (b"2,12345678901234567,2024-01-16,y", (2, "12345678901234567", "2024-01-16", "y"), 0),
        (b'2,"2,5",2024-01-16,y', (2, "2,5", "2024-01-16", "y"), 0),
        (b"2,2.5,2024-01-16 10:00:00,y", (2, 2.5, "2024-01-16 10:00:00", "y"), 0),
        (b"2,2.5,2024-01-16,caf\xe9", (2, 2.5, "2024-01-16", "café"), 0),
        (b"2,2.5\n,,,", (2, 2.5, None, None), 1),
    ],
)
def test_the_last_row_of_a_large_file_counts_as_much_as_the_first(
    ingest, select, warehouse, last_line, last_row, empty
):
    ingest(a=LARGE.encode() + last_line + b"\n")
    assert select("id, price, day::VARCHAR, note")[5000:] == [last_row]
    [entry] = warehouse.history("s_shop.orders")
    assert (entry.counts.read, entry.counts.written) == (5001 + empty, 5001)


BAD_FILES = {
    "empty.csv": (b"", "empty"),
    "cut.csv": (LARGE.encode() + b"1,2.", "cut short"),
    "cut.csv.gz": (gzip.compress(LARGE.encode())[:-20], "cut short"),
    "bomb.csv.gz": (gzip.compress(b"a\n" * (20 << 20)), "200 times"),
    "page.csv": (b"<!DOCTYPE html><p>Sign in", "a web page"),
    "book.csv": (b"PK\x03\x04....", "a zip archive"),
    "records.csv": (b'[{"n": 1}]', "looks like JSON"),
    "cut.parquet": (b"PAR1\x15\x00" + bytes(100), "cut short"),
    "laughs.gpx": (b'<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "entities"),
    "notes.doc": (b"n\n3\n", "--format"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_third_file_of_five_writes_nothing(cli, ingest, write, select, warehouse, name):
    ingest(old="n\n0\n")
    content, message = BAD_FILES[name]
    paths = [write(f"{n}.csv", f"n\n{n}\n") for n in (1, 2, 4, 5)]
    paths.insert(2, write(name, content))
    result = cli("ingest", *paths, *TABLE)
    assert result.code == 2
    assert name in result.err
    assert message in result.err
    assert select("n") == [(0,)]
    assert [p.name for p in warehouse.home.glob("staged/**/*") if p.is_file()] == [sha256("n\n0\n")]
    assert warehouse.history("s_shop.orders")[-1].outcome == "failed"


def test_a_bad_file_stops_the_other_tables_too(cli, write, warehouse):
    assert cli("ingest", write("a.csv", "n\n1\n"), write("b.json", "{")).code == 2
    assert not warehouse.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.csv", "missing.csv"], "missing.csv: No such file"),
        (["a.csv", "*.tsv"], "No file matches"),
        (["a.csv", "--table", "sales.orders"], "s_sales.orders"),
        (["a.csv", "--append", "--replace"], "only one of"),
        (["a.csv", "--encoding", "rot13"], "not a known encoding"),
        (["a.csv", "--date-order", "ydm"], "dmy, mdy"),
        (["a.csv", "--text", "m"], "which no file has"),
        (["a.csv", "--header-row", "9"], "--header-row"),
    ],
)
def test_bad_usage(cli, write, arguments, message):
    write("a.csv", "n\n1\n")
    result = cli("ingest", *arguments)
    assert result.code == 2
    assert message in result.err


def test_the_ledger_keeps_what_was_noted_without_the_cells(ingest, warehouse):
    printed = ingest(pay="Ann's pay,,\nname,pay,day\nAnn,73210,1\nBo,007,2\n").out
    above, as_text = warehouse.latest("s_shop.orders").details["notes"]
    assert "Not loaded: 1 row above it (…)" in above
    assert "Column 'pay' stays text: … on line 4" in as_text
    assert ("Ann" in printed, "Ann" in above) == (True, False)
