import os
import sys
from datetime import UTC, datetime
from hashlib import blake2b, sha256

import pytest

from catalog.model.errors import RunFailed
from catalog.service.exports import Evolution

HISTORY = "Spotify Extended Streaming History/Streaming_History_Audio_2024.json"


def play(day, **fields):
    return {
        "ts": f"2024-01-{day:02}T10:00:00Z",
        "ms_played": 1000,
        "spotify_track_uri": "spotify:track:1",
        "episode_name": None,
        **fields,
    }


def playlists(**tracks):
    lists = [
        {"name": name, "items": [{"track": {"trackName": each}} for each in titles]}
        for name, titles in tracks.items()
    ]
    return {"MyData/Playlist1.json": {"playlists": lists}}


@pytest.mark.slow
def test_overlapping_exports_add_only_what_is_new_and_true_repeats_survive(cli, zipped, sql):
    older = zipped({"MyData/endsong_0.json": [play(d, username="me") for d in (1, 2, 2)]})
    newer = zipped({HISTORY: [play(d, ip_addr="192.0.2.1") for d in (2, 2, 2, 3)], "Guide.pdf": ""})
    cli("ingest", "spotify", older)
    summary = cli("ingest", "spotify", newer).out

    assert "s_spotify.plays: 4 read = 2 written + 2 deduplicated" in summary
    assert "column ip_addr added" in summary
    assert "Guide.pdf: not a JSON file" in summary
    assert sorted(sql("SELECT day(ts), _lakelogic_source FROM s_spotify.plays")) == [
        (1, f"{older}!MyData/endsong_0.json"),
        (2, f"{older}!MyData/endsong_0.json"),
        (2, f"{older}!MyData/endsong_0.json"),
        (2, f"{newer}!{HISTORY}"),
        (3, f"{newer}!{HISTORY}"),
    ]
    [again] = cli("ingest", "spotify", newer, "--json").json["tables"]
    assert (again["rowsDeduplicated"], again["changed"]) == (4, False)


def test_a_rows_id_is_the_same_in_every_release(exports, zipped, sql):
    """Ids are compared with those of later exports, so a change would duplicate history."""
    key = b'{"ms_played":1000,"spotify_track_uri":"spotify:track:1","ts":"2024-01-01T10:00:00Z"}'
    exports.spotify(zipped({HISTORY: [play(1)]}))
    assert sql("SELECT _dlt_id FROM s_spotify.plays") == [
        (f"{blake2b(key, digest_size=12).hexdigest()}-1",)
    ]


def test_account_data(exports, zipped, sql):
    music = {"endTime": "2024-01-01 10:05", "trackName": "2020-01-01T00:00:00Z", "msPlayed": 5}
    files = {
        "StreamingHistory_music_0.json": [music],
        "YourLibrary.json": {"tracks": [{"uri": "a"}, {"uri": "b"}], "albums": []},
        "Userdata.json": {"userName": "one", "user_name": "two", "_dlt_id": "three", "Имя": "four"},
        "Follow.json": [],
    }
    report = exports.spotify(zipped(files))
    assert sql("SELECT end_time, track_name, ms_played FROM s_spotify.streaming_history") == [
        (datetime(2024, 1, 1, 10, 5, tzinfo=UTC), "2020-01-01T00:00:00Z", 5)
    ]
    assert sql("SELECT uri FROM s_spotify.library_tracks ORDER BY 1") == [("a",), ("b",)]
    assert sql("SELECT user_name_2, user_name, dlt_id, имя FROM s_spotify.userdata") == [
        ("one", "two", "three", "four")
    ]
    assert report.not_loaded == {"Follow.json": "it has no rows"}


@pytest.mark.slow
def test_a_changed_playlist_replaces_its_items_and_keeps_its_creation(exports, zipped, sql):
    first = zipped(playlists(run=["a", "b"], rest=["c"], gone=["x"]))
    second = zipped(playlists(run=["d"], rest=["c"]))
    exports.spotify(first, by="first@example.com")
    report = exports.spotify(second, by="second@example.com")

    assert sql(
        "SELECT name, track__track_name, split_part(item._lakelogic_source, '!', 1), "
        "list._lakelogic_created_by FROM s_spotify.playlists list "
        "JOIN s_spotify.playlists__items item ON item._dlt_parent_id = list._dlt_id ORDER BY 2"
    ) == [
        ("rest", "c", str(first), "first@example.com"),
        ("run", "d", str(second), "first@example.com"),
        ("gone", "x", str(first), "first@example.com"),
    ]
    assert sql("SELECT count(*) FROM s_spotify.playlists__items") == [(3,)]
    assert len({entry.run_id for entry in report.entries}) == 1

    exports.spotify(zipped(playlists(only=[])), replace=True)
    assert sql("SELECT name FROM s_spotify.playlists") == [("only",)]
    assert sql("FROM s_spotify.playlists__items") == []


NEW_COLUMN = [play(2, shuffle=True), play(3, shuffle=False), play(4, shuffle=None)]
NEW_TYPE = [play(2, ms_played="long"), play(3, ms_played="short"), play(4)]
CHANGES = {"columns": (NEW_COLUMN, "shuffle"), "data_type": (NEW_TYPE, "ms_played")}


@pytest.mark.slow
@pytest.mark.parametrize("subject", CHANGES)
def test_each_rule_does_what_it_says_and_counts_it(exports, zipped, sql, warehouse, subject):
    plays, column = CHANGES[subject]
    changed = zipped({HISTORY: plays})
    first = exports.spotify(
        zipped({HISTORY: [play(1)]}), evolution=Evolution(**{subject: "freeze"})
    )

    with pytest.raises(RunFailed, match=f"plays.{column}, and the rule for {subject} is freeze"):
        exports.spotify(changed)
    assert warehouse.latest("s_spotify.plays") == first.entries[0]

    [rows] = exports.spotify(changed, evolution=Evolution(**{subject: "discard_row"})).entries
    assert str(rows.counts) == "3 read = 1 written + 2 filtered"

    [values] = exports.spotify(changed, evolution=Evolution(**{subject: "discard_value"})).entries
    assert str(values.counts) == "3 read = 2 written + 1 deduplicated"
    assert values.details["values_discarded"] == {column: 2}
    assert values.columns == first.entries[0].columns

    exports.spotify(changed, evolution=Evolution(**{subject: "evolve"}), replace=True)
    added = "shuffle" if subject == "columns" else "ms_played__v_text"
    assert sql(f"SELECT count({added}) FROM s_spotify.plays") == [(2,)]


@pytest.mark.slow
def test_the_rule_for_tables(cli, zipped, sql):
    cli("ingest", "spotify", zipped({HISTORY: [play(1)]}))
    more = zipped({HISTORY: [play(2)], **playlists(run=["a", "b"])})
    assert "a new table, playlists" in cli("ingest", "spotify", more, "--tables", "freeze").err
    summary = cli("ingest", "spotify", more, "--tables", "discard_row").out
    assert "playlists__items: the schema-evolution rules discarded 2 of 2 rows" in summary
    assert sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 's_spotify'") == [
        ("plays",)
    ]


def test_the_connector_its_rules_and_the_zip_are_in_the_catalog(sqlite_catalog, cli, zipped):
    catalog = sqlite_catalog
    export = zipped({HISTORY: [play(1)]})
    catalog.exports.spotify(export, evolution=Evolution(data_type="freeze"))
    catalog.exports.spotify(zipped({HISTORY: [play(2, shuffle=True)]}))

    assert catalog.node("source:connector/-/-/spotify").props["schema_evolution"] == {
        "tables": "evolve",
        "columns": "evolve",
        "data_type": "freeze",
    }
    answer = cli("query", '{ runs(ref: "s_spotify.plays") { nodes { details } } }').json
    newest = answer["data"]["runs"]["nodes"][0]["details"]
    assert newest["schema_changes"] == [
        {"change": "column_added", "column": "shuffle", "type": "BOOLEAN"}
    ]
    digest = sha256(export.read_bytes()).hexdigest()
    assert catalog.node(f"source:file/{digest}").name == export.name
    assert digest in str(catalog.warehouse.trace("s_spotify.plays", "day(ts) = 1"))


def test_dlt_leaves_nothing_behind_and_sends_nothing(exports, zipped, tmp_path, monkeypatch):
    from dlt.common.runtime import anon_tracker

    started = []
    monkeypatch.setattr("dlt.common.runtime.telemetry.init_anon_tracker", started.append)
    monkeypatch.setenv("RUNTIME__DLTHUB_TELEMETRY", "true")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    environment = dict(os.environ)
    exports.spotify(zipped({HISTORY: [play(1)]}))

    assert (started, anon_tracker._ANON_TRACKER_ENDPOINT) == ([], None)
    assert dict(os.environ) == environment
    assert not (tmp_path / "user").exists()
    assert list((tmp_path / "home" / "work").iterdir()) == []


def test_without_dlt_the_extra_is_named(cli, zipped, monkeypatch):
    monkeypatch.setitem(sys.modules, "dlt", None)
    assert "'.[dlt]'" in cli("ingest", "spotify", zipped({HISTORY: [play(1)]})).err
