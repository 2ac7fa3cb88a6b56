from zipfile import ZipFile, ZipInfo

import pytest

pytestmark = pytest.mark.slow

PLAYS = {"endsong_0.json": [{"ts": "2024-01-01T10:00:00Z", "ms_played": n} for n in range(99)]}


def rewritten(change):
    def make(zipped):
        path = zipped(PLAYS)
        path.write_bytes(change(path.read_bytes()))
        return path

    return make


def with_link(zipped):
    link = ZipInfo("link.json")
    link.external_attr = 0o120777 << 16
    with ZipFile(path := zipped(PLAYS), "a") as archive:
        archive.writestr(link, "../elsewhere")
    return path


def holding(files):
    return lambda zipped: zipped(PLAYS | files)


BAD = {
    "empty": (rewritten(lambda _: b""), "is empty"),
    "cut short": (rewritten(lambda data: data[:-40]), "cut short"),
    "web page": (rewritten(lambda _: b"<html>Link expired</html>"), "not a zip file"),
    "damaged": (rewritten(lambda data: data[:60] + bytes(20) + data[80:]), "damaged"),
    "bomb": (lambda zipped: zipped(PLAYS | {"a.json": bytes(40 << 20)}), "zip bomb"),
    "parent path": (holding({"../a.json": []}), "leads out of the archive"),
    "windows path": (holding({"a\\..\\..\\b.json": []}), "leads out of the archive"),
    "absolute path": (holding({"/a.json": []}), "leads out of the archive"),
    "link": (with_link, "leads out of the archive"),
    "cut member": (holding({"endsong_1.json": '[{"ts": "20'}), "endsong_1.json: This is not valid"),
    "empty member": (holding({"endsong_1.json": ""}), "endsong_1.json: The file is empty"),
    "mislabelled member": (holding({"endsong_1.json": [{"a": 1}]}), "it has no ts"),
    "two exports": (holding({"old/endsong_0.json": []}), "several exports"),
    "downloaded twice": (holding({"endsong_0 (1).json": []}), "several exports"),
    "two folders": (holding({"b/endsong_2.json": PLAYS["endsong_0.json"]}), "several exports"),
    "another service": (lambda zipped: zipped({"posts.csv": "a"}), "not an export from Spotify"),
    "no rows": (lambda zipped: zipped({"endsong_0.json": []}), "has no rows"),
}


@pytest.mark.parametrize(("make", "message"), BAD.values(), ids=BAD)
def test_bad_input_is_refused_with_nothing_written(cli, zipped, sql, warehouse, make, message):
    result = cli("ingest", "spotify", export := make(zipped))
    assert result.code == 2
    assert str(export) in result.err
    assert message in result.err
    assert sql("FROM duckdb_tables() WHERE schema_name = 's_spotify'") == []
    assert [entry.outcome for entry in warehouse.history("s_spotify.plays")] == ["failed"]
    assert not [file for file in (warehouse.home / "staged").rglob("*") if file.is_file()]


def test_what_is_left_out_is_listed(cli, zipped, warehouse):
    export = zipped(PLAYS | {"Broken.json": "{", "__MACOSX/._endsong_0.json": "x"})
    listed = cli("ingest", "spotify", export, "--skip", "broken.*", "--json").json["notLoaded"]
    assert listed == [
        {"file": "Broken.json", "reason": "left out by --skip"},
        {"file": "__MACOSX/._endsong_0.json", "reason": "added by the operating system"},
    ]
    assert warehouse.latest("s_spotify.plays").details["not_loaded"] == listed


def test_a_failure_while_publishing_leaves_every_table_as_it_was(cli, zipped, sql, warehouse):
    with warehouse.write() as db:
        db.execute("CREATE SCHEMA s_spotify; CREATE TABLE s_spotify.userdata AS SELECT 1")
    result = cli("ingest", "spotify", zipped(PLAYS | {"Userdata.json": {"a": 1}}))
    assert "s_spotify.userdata exists" in result.err
    assert sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 's_spotify'") == [
        ("userdata",)
    ]
