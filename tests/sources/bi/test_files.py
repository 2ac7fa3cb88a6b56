"""What is refused on the way in, and what never reaches the catalog."""

from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from catalog.model.errors import BadInput, LimitExceeded
from catalog.sources.bi.files import find_files, parse_xml, read_archive
from catalog.sources.bi.model import Content, Field, File, Use
from catalog.sources.bi.scrub import scrub
from tests.graphs import whole_graph
from tests.sources.bi.shop import model, sync_bi

LEAKS = [
    'Table.FromRows(Json.Document(Binary.Decompress(Binary.FromText("hunter2"))), {"a"})',
    '#table({"name"}, {{"hunter2"}, {"a)"}})',
    'DATATABLE("name", STRING, {{"hunter2"}})',
    '{("hunter2", 1), ("b", 2)}',
    "SELECT * FROM (values (1, 'a'), (2, 'hunter2')) t",
    "SELECT * FROM (VALUES ('a'), ('hunter2')) t",
    'Odbc.DataSource("dsn=x;UID=a;PWD=hunter2")',
    'Web.Contents("https://x.example.com/a?api_key=hunter2")',
    'Web.Contents(url, [Headers=[Authorization="Bearer hunter2"]])',
    'Web.Contents(url, [Headers=[#"x-api-key"="hunter2"]])',
]


def test_secrets_and_rows_never_reach_the_catalog(sqlite_catalog):
    fields = [
        Field(key=str(number), formula=text, opaque=text, uses=[Use("a", File(text), doubt=text)])
        for number, text in enumerate(LEAKS)
    ]
    sync_bi(sqlite_catalog, all=Content([model(*fields, url="https://a:hunter2@example.com")]))
    assert "hunter2" not in repr(whole_graph(sqlite_catalog))


@pytest.mark.parametrize(
    "formula",
    [
        "COUNTROWS(VALUES('Sales'[Key]))",
        'CALCULATE([Revenue], VALUES(\'Date\'), Product[Color] IN {"Red", "Blue"})',
        "{FIXED [Region] : SUM([Sales])}",
    ],
)
def test_a_plain_formula_is_kept(formula):
    assert scrub(formula) == formula


@pytest.mark.parametrize(
    "xml", [b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', b"<a><b></a>", b"<a>" * 5000, b""]
)
def test_unsafe_or_broken_xml_is_refused(xml):
    with pytest.raises(BadInput, match=r"book\.twb"):
        parse_xml(xml, "book.twb")


def test_only_the_wanted_files_of_an_archive_are_read_and_a_bomb_is_refused(tmp_path):
    path = tmp_path / "book.twbx"
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("book.twb", "<a/>")
        archive.writestr("Data/rows.csv", "a,b")
    assert find_files(tmp_path, ".twbx") == {"book.twbx": path}
    assert read_archive(path, lambda name: name.endswith(".twb")) == {"book.twb": b"<a/>"}
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("book.twb", bytes(33 << 20))
    with pytest.raises(LimitExceeded, match="zip bomb"):
        read_archive(path, lambda _: True)
