"""Delimited text, JSON, GPX, GML and Apple Health."""

import json

import duckdb
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from lxml import etree

from ingest_jobs.exports import apple_health
from ingest_jobs.exports.archive import open_export
from ingest_jobs.files import read_file
from ingest_jobs.web import gml
from tests.fuzz.mutations import done_or_refused, examples, mangled, reshaped

CSV = 'Orders\n\nid,name,day,amount\n1,"Zoë, A",2026-03-01,1.50\n2,"say ""hi""\n!",2026-03-02,-2\n'
RECORDS = [{"id": 1, "tags": ["a"], "at": {"day": "2026-03-01", "n": 1.5}}, {"id": 2, "ok": True}]
POINT = {"type": "Point", "coordinates": [4.9, 52.4]}
GEOJSON = {
    "type": "FeatureCollection",
    "features": [{"type": "Feature", "id": 1, "geometry": POINT, "properties": {"name": "a"}}],
}
GPX = b"""<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="2"/>
<trk><name>Walk</name><trkseg><trkpt lat="52.4" lon="4.9"><ele>1.5</ele>
<time>2026-03-01T08:00:00Z</time><extensions><hr>60</hr></extensions></trkpt></trkseg></trk></gpx>"""
SOUND = {
    "a.csv": CSV.encode(),
    "semicolons.csv": CSV.replace(",", ";").replace(".", ",").encode("cp1252"),
    "a.tsv": CSV.replace(",", "\t").encode("utf-16"),
    "a.json": json.dumps(RECORDS).encode(),
    "a.jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "a.geojson": json.dumps(GEOJSON).encode(),
    "a.gpx": GPX,
}
GML = """<c xmlns:g="http://www.opengis.net/gml/3.2"><member><tree g:id="1"><age>12</age>
<at><g:MultiSurface srsName="urn:ogc:def:crs:EPSG::4326" srsDimension="2"><g:surfaceMember>
<g:Polygon><g:exterior><g:LinearRing><g:posList>0 0 0 1 1 1 0 0</g:posList></g:LinearRing>
</g:exterior></g:Polygon></g:surfaceMember></g:MultiSurface></at></tree></member><member><tree>
<at><g:Point><g:coordinates cs="," ts=" ">1,2</g:coordinates></g:Point></at></tree></member></c>"""
HEALTH = b"""<?xml version="1.0" encoding="UTF-8"?><HealthData locale="en_GB">
<ExportDate value="2026-03-01 08:00:00 +0100"/>
<Record type="HeartRate" startDate="2026-03-01 08:00:00 +0100" value="60">
<MetadataEntry key="a" value="1"/></Record><Workout duration="1.5"/></HealthData>"""


@pytest.fixture(scope="module")
def db():
    with duckdb.connect() as connection:
        yield connection


def rows_in(db, path, content):
    """A file that `read_file` accepts must then be readable, and have the rows that it counted."""
    path.write_bytes(content)
    with read_file(db, path) as extracts:
        counts = [db.sql(each.sql).to_arrow_table().num_rows for each in extracts]
        assert counts == [each.rows for each in extracts]
    return sum(counts)


@pytest.mark.parametrize("name", SOUND)
def test_what_is_broken_below_is_sound_to_begin_with(db, tmp_path, name):
    assert rows_in(db, tmp_path / name, SOUND[name]) in (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", SOUND)
@examples(40)
@given(st.data())
def test_a_mangled_file(db, tmp_path, name, data):
    with done_or_refused():
        rows_in(db, tmp_path / name, data.draw(mangled(SOUND[name])))


@pytest.mark.slow
@examples(80)
@given(reshaped(RECORDS) | reshaped(GEOJSON))
def test_json_of_another_shape(db, tmp_path, value):
    with done_or_refused():
        rows_in(db, tmp_path / "a.json", json.dumps(value).encode())


@examples(300)
@given(mangled(GML))
def test_gml(text):
    parser = etree.XMLParser(
        recover=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    try:
        # Mended, so that most examples are well-formed, as a reply must be to get this far.
        mended = etree.tostring(etree.fromstring(text.encode(), parser))
        collection = etree.fromstring(mended)
    except (etree.XMLSyntaxError, TypeError):
        assume(False)
    with done_or_refused():
        for feature in gml.features(collection, {"age": "int"}, None):
            json.dumps(feature["geometry"], allow_nan=False)


@examples(200)
@given(mangled(HEALTH))
def test_apple_health(tmp_path, content):
    (tmp_path / "export.xml").write_bytes(content)
    with done_or_refused(), open_export(tmp_path / "export.xml") as [member]:
        list(apple_health._read_health_data(member, tmp_path))
