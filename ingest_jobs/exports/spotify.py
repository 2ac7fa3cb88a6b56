"""Spotify's two exports: the extended streaming history, and the account data."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from catalog.model.errors import LimitExceeded
from catalog.model.text import decode
from ingest_jobs import exact_json
from ingest_jobs.exports.archive import Member
from ingest_jobs.exports.connector import Connector, Found, JsonRows, Reader, TableSpec, is_named
from ingest_jobs.names import snake_case

MAX_FILE_BYTES = 256 << 20  # Spotify splits its files at about 12 MB

_EXTENDED = r"(Streaming_History_(Audio|Video)|endsong|endvideo).*\.json"
_RECENT = r"StreamingHistory.*\.json"
_PLAYLISTS = r"Playlist\d*\.json"
_LIBRARY = r"YourLibrary\.json"

# A play has no id, and its other fields are named and spelled differently from year to year.
PLAYS = TableSpec(
    "plays",
    key=("ts", "ms_played", "spotify_track_uri", "spotify_episode_uri"),
    types={"ts": "timestamp", "ms_played": "integer"},
    required=("ts",),
)
STREAMING_HISTORY = TableSpec(
    "streaming_history",
    key=("end_time", "ms_played", "artist_name", "track_name", "podcast_name", "episode_name"),
    types={"end_time": "timestamp", "ms_played": "integer"},
    required=("end_time",),
)
PLAYLISTS = TableSpec("playlists", key=("name",), mutable=True)


def _read(member: Member, _: Path) -> Iterator[Found]:
    content = _parsed(member)
    if is_named(member, f"{_EXTENDED}|{_RECENT}"):
        if not isinstance(content, list):
            raise member.fault("This is not what its name says: it is not a list of plays.")
        yield JsonRows(PLAYS if is_named(member, _EXTENDED) else STREAMING_HISTORY, content)
    elif (
        is_named(member, _PLAYLISTS)
        and isinstance(content, dict)
        and list(content) == ["playlists"]
    ):
        yield JsonRows(PLAYLISTS, _as_list(content["playlists"]))
    elif is_named(member, _LIBRARY) and isinstance(content, dict):
        for section, saved in content.items():
            yield JsonRows(TableSpec(f"library_{snake_case(section)}"), _as_list(saved))
    else:
        name = snake_case(re.sub(r"(?<=\D)_?\d+$", "", member.path.stem))
        yield JsonRows(TableSpec(name), _as_list(content))


def _parsed(member: Member) -> Any:
    if member.size > MAX_FILE_BYTES:
        raise LimitExceeded(f"{member}: Is larger than {MAX_FILE_BYTES >> 20} MB.")
    with member.open() as stream:
        text = decode(stream.read(), str(member))
    if not text.strip():
        raise member.fault("The file is empty.")
    try:
        return exact_json.loads(text)
    except ValueError as error:
        raise member.fault(f"This is not valid JSON, or is cut short ({error}).") from None


def _as_list(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [] if content in (None, {}) else [content]


def _reader_for(member: Member) -> Reader | str:
    return _read if is_named(member, r".*\.json") else "not a JSON file"


CONNECTOR = Connector(
    name="spotify",
    title="Spotify",
    main_table=PLAYS.name,
    expects="streaming history, Playlist1.json or YourLibrary.json",
    recognises=lambda member: is_named(member, f"{_EXTENDED}|{_RECENT}|{_PLAYLISTS}|{_LIBRARY}"),
    reader_for=_reader_for,
    dlt_flattens=True,
)
