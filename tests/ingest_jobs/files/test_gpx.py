import json
import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from catalog.model.errors import BadInput
from tests.shared_data import shared


@pytest.mark.parametrize("path", sorted(shared("gpx").iterdir()), ids=lambda path: path.name)
def test_every_point_of_a_real_file_is_a_row(read_all, path):
    text = path.read_text(encoding="utf-8")
    kinds = {"wpt": "waypoint", "rtept": "route", "trkpt": "track"}
    [table] = read_all(path)
    assert table.column("kind") == [kinds[tag] for tag in re.findall(r"<(wpt|rtept|trkpt)\s", text)]
    assert table.column("latitude") == [float(lat) for lat in re.findall(r'\slat="(.*?)"', text)]


def test_routes_tracks_and_extensions_are_kept(read_all):
    [table] = read_all(shared("gpx", "gpx1.1_with_all_fields.gpx"))
    assert Counter(table.column("path_name")) == {
        None: 2,
        "example name": 3,
        "second route": 2,
        "example name t": 1,
    }
    point = dict(zip(table.types, table.rows[-1], strict=True))
    assert point["time"] == datetime(2013, 1, 1, 12, 0, 4, tzinfo=UTC)
    assert json.loads(point["extensions"]) == {"last": "true"}
    assert json.loads(point["details"])["link"]["href"] == "http://trkpt"
    assert json.loads(point["path_details"])["extensions"] == {"a1": "2"}
    assert json.loads(point["file_details"])["extensions"] == {"gpxext": "..."}
    assert "1 time without a zone" in table.notes
    assert "1 <trk> element had no points" in table.notes


def test_digits_below_a_microsecond_are_kept_as_text(read_all):
    [table] = read_all(shared("gpx", "Mojstrovka.gpx"))
    assert json.loads(table.column("details")[0]) == {"time": "1901-12-13T20:45:52.2073437Z"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<gpx>\n<wpt lat="1" lon="2"/>\n<wpt la', ":3: .*cut short"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "entities"),
        ('<!DOCTYPE gpx [<!ENTITY a SYSTEM "other.txt">]><gpx>&a;</gpx>', "entities"),
        ('<?xml version="1.0"?><kml/>', "root element is <kml>"),
        ('<gpx><wpt lat="1,5" lon="2"/></gpx>', "lat is '1,5'"),
        ('<gpx><wpt lat="1" lon="2"><time>noon</time></wpt></gpx>', "time is 'noon'"),
        ('<gpx><trk><trkpt lat="1" lon="2"/></trk></gpx>', "<trkpt> is inside <trk>"),
    ],
)
def test_broken_gpx_is_refused(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "a.gpx")
