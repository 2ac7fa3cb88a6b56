"""Against local servers that answer with real capabilities documents.

Those name their real hosts, so the features can only arrive if we ask the endpoint given.
"""

import json
from dataclasses import dataclass
from xml.sax.saxutils import escape

import httpx
import pytest

from tests.ingest_jobs.web.servers import Answer
from tests.shared_data import shared

DOV_2, DOV_1 = "wfs_dov_getcapabilities_200.xml", "wfs_dov_getcapabilities_110.xml"
KOELN = "wfs_koeln_arcgis_getcapabilities_200.xml"
CUZK, HSRS = "wfs_CUZK_GetCapabilities_2_0_0.xml", "wfs_HSRS_GetCapabilities_1_1_0.xml"
LAYERS = {KOELN: "blumenberg", CUZK: "CP:CadastralParcel", HSRS: "nuts1"}
JSON_NAMES = {DOV_2: "application/json", DOV_1: "application/json", KOELN: "GEOJSON"}
REPORT = (
    '<ows:ExceptionReport xmlns:ows="http://www.opengis.net/ows/1.1">'
    '<ows:Exception exceptionCode="NoApplicableCode"><ows:ExceptionText>{}</ows:ExceptionText>'
    "</ows:Exception></ows:ExceptionReport>"
)
NAMESPACES = (
    'xmlns:wfs="http://www.opengis.net/wfs" xmlns:gml="http://www.opengis.net/gml" '
    'xmlns:app="http://example.com/app" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
    'xmlns:xlink="http://www.w3.org/1999/xlink"'
)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    send = httpx.Client.send

    def checked(client, request, **options):
        assert request.url.host == "127.0.0.1"
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", checked)


def places():
    file = shared("geojson", "ne_110m_populated_places_simple.geojson")
    features = json.loads(file.read_bytes())["features"]
    return [feature | {"id": f"place.{n}"} for n, feature in enumerate(features)]


def collection(members="", attributes=""):
    return f"<wfs:FeatureCollection {NAMESPACES} {attributes}>{members}</wfs:FeatureCollection>"


def as_gml(feature):
    x, y = feature["geometry"]["coordinates"]
    return (
        f'<gml:featureMember><app:place gml:id="{feature["id"]}"><app:shape>'
        f'<gml:Point srsName="urn:ogc:def:crs:EPSG::4326"><gml:pos>{y} {x}</gml:pos></gml:Point>'
        f"</app:shape><app:name>{escape(feature['properties']['name'])}</app:name>"
        "<app:objectid>7</app:objectid><app:Nummer>12</app:Nummer></app:place></gml:featureMember>"
    )


@dataclass
class Wfs:
    document: str
    cap: int = 10_000
    hits: object = 243
    step: object = None  # what the server makes of startIndex
    features: object = None  # in place of the page

    def __call__(self, request):
        query = request.query
        if query["request"] == "GetCapabilities":
            return shared("wfs", self.document).read_bytes()
        if query["request"] == "DescribeFeatureType":
            return shared("wfs", "wfs_koeln_arcgis_describefeaturetype_200.xml").read_bytes()
        old = self.document in (DOV_1, HSRS)
        assert query["version"] == ("1.1.0" if old else "2.0.0")
        assert query["typeName" if old else "typeNames"]
        if query.get("resultType") == "hits":
            return collection("", f'{"numberOfFeatures" if old else "numberMatched"}="{self.hits}"')
        assert query.get("outputFormat") == JSON_NAMES.get(self.document)
        if self.features:
            return self.features
        start = (self.step or int)(int(query.get("startIndex", 0)))
        size = min(self.cap, int(query.get("maxFeatures" if old else "count", self.cap)))
        page = places()[start : start + size]
        if "outputFormat" in query:
            return {"type": "FeatureCollection", "features": page}
        return collection("".join(map(as_gml, page)))


@pytest.fixture
def ingest(cli, serve):
    def run(service, *flags):
        layer = ["--layer", LAYERS[service.document]] if service.document in LAYERS else []
        return cli("ingest", "wfs", serve(service).url, *layer, "--table", "s_geo.t", *flags)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("document", [DOV_2, DOV_1, KOELN, CUZK, HSRS])
def test_every_feature_arrives_with_its_id_and_geometry(ingest, sql, document):
    result = ingest(Wfs(document), "--page-size", 100)
    assert result.code == 0, result.err
    is_json = document in JSON_NAMES
    rows = sql("SELECT feature_id, name, geometry FROM s_geo.t")
    assert [(id_, name, json.loads(shape)["coordinates"]) for id_, name, shape in rows] == [
        (f["id"], f["properties"]["name"], f["geometry"]["coordinates"][:: 1 if is_json else -1])
        for f in places()
    ]
    assert sql("SELECT DISTINCT crs, axis_order FROM s_geo.t") == [
        ("urn:ogc:def:crs:OGC:1.3:CRS84", "east,north")
        if is_json
        else ("urn:ogc:def:crs:EPSG::4326", "north,east")
    ]
    pages = 1 if document == CUZK else 3
    assert sql("SELECT count(DISTINCT _lakelogic_source) FROM s_geo.t") == [(pages,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "service",
    [
        Wfs(DOV_2, cap=50),
        Wfs(DOV_2, cap=50, hits="unknown"),
        Wfs(DOV_1, cap=50, hits=50),
        Wfs(DOV_2, cap=50, hits=200),
        Wfs(HSRS, step=lambda _: 0),
    ],
    ids=["silent cap", "no total", "capped total", "capped at four pages", "no paging needed"],
)
def test_a_cap_loses_nothing(ingest, sql, service):
    assert ingest(service).code == 0
    assert sql("SELECT count(*), count(DISTINCT feature_id) FROM s_geo.t") == [(243, 243)]


FAULTS = {
    "repeated the page": Wfs(HSRS, cap=50, step=lambda _: 0),
    "on an earlier page too": Wfs(DOV_2, cap=50, step=lambda start: max(0, start - 1)),
    "300 records, but sent 243": Wfs(DOV_2, hits=300),
    "It does not page": Wfs(CUZK, cap=50),
    "which is its limit": Wfs(
        HSRS, hits=512, features=collection("<gml:featureMember><a/></gml:featureMember>" * 512)
    ),
    "status 200: NoApplicableCode Database down": Wfs(
        DOV_2, features=REPORT.format("Database down")
    ),
    "Half way": Wfs(CUZK, features=collection(REPORT.format("Half way"))),
    "--sort-by": Wfs(DOV_2, features=Answer(REPORT.format("Cannot do natural order"), 400)),
    "should hold 5": Wfs(DOV_2, features={"features": [{}], "numberReturned": 5}),
    "not well-formed": Wfs(HSRS, features=collection()[:-9]),
    "entities are refused": Wfs(
        HSRS, features='<!DOCTYPE x [<!ENTITY a "b">]>' + collection("&a;")
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_fails_the_run(ingest, sql, message):
    result = ingest(FAULTS[message])
    assert result.code == 1
    assert message in result.err
    assert sql("FROM duckdb_tables() WHERE schema_name = 's_geo'") == []


def test_gml_properties_have_the_types_that_the_server_declares(ingest, sql):
    ingest(Wfs(HSRS))
    assert sql("SELECT DISTINCT objectid, nummer FROM s_geo.t") == [(7, "12")]


def ring(side, positions):
    return f"<gml:{side}><gml:LinearRing>{positions}</gml:LinearRing></gml:{side}>"


def test_gml_geometries_and_nested_properties(ingest, sql):
    outer = ring("exterior", "<gml:posList>0 0 0 9 9 9 0 0</gml:posList>")
    hole = ring("interior", "<gml:coordinates>1,2 1,3 2,3 1,2</gml:coordinates>")
    shapes = [
        f"<gml:MultiSurface><gml:surfaceMember><gml:Polygon>{outer}{hole}</gml:Polygon>"
        "</gml:surfaceMember></gml:MultiSurface>",
        '<gml:LineString srsName="EPSG:4326" srsDimension="3">'
        "<gml:posList>1 2 3 4 5 6</gml:posList></gml:LineString>",
        "<gml:Curve><gml:segments><gml:Arc><gml:posList>0 0 1 1 2 0</gml:posList></gml:Arc>"
        "</gml:segments></gml:Curve>",
    ]
    rest = (
        '<app:area uom="m2">5</app:area><app:end xsi:nil="true"/>'
        '<app:zone xlink:href="#a"/><app:zone xlink:href="#b"/>'
    )
    members = "".join(f"<app:p><app:g>{shape}</app:g>{rest}</app:p>" for shape in shapes)
    page = collection(f"<gml:featureMembers>{members}</gml:featureMembers>")
    result = ingest(Wfs(CUZK, hits=3, features=page))

    surface, line, arc = sql("SELECT geometry, geometry_gml, crs, axis_order FROM s_geo.t")
    assert json.loads(surface[0]) == {
        "type": "MultiPolygon",
        "coordinates": [[[[0, 0], [0, 9], [9, 9], [0, 0]], [[1, 2], [1, 3], [2, 3], [1, 2]]]],
    }
    assert surface[2:] == ("urn:ogc:def:crs:EPSG::102067", "as the CRS defines")
    assert json.loads(line[0])["coordinates"] == [[1, 2, 3], [4, 5, 6]]
    assert line[2:] == ("EPSG:4326", "east,north")
    assert arc[0] is None
    assert "<gml:Arc>" in arc[1]
    assert "geometry_gml only" in result.out
    assert sql('SELECT DISTINCT area__uom, area__text, "end" FROM s_geo.t') == [("m2", "5", None)]
    assert sql("SELECT href FROM s_geo.t__zone") == [("#a",), ("#b",)] * 3


@pytest.mark.parametrize(
    ("member", "crs"),
    [
        ({"crs": {"type": "name", "properties": {"name": "EPSG:3857"}}}, "EPSG:3857"),
        ({}, "urn:ogc:def:crs:EPSG::31370"),
    ],
)
def test_projected_geojson_is_not_taken_for_degrees(ingest, sql, member, crs):
    point = {"type": "Point", "coordinates": [150000, 200000]}
    feature = {"geometry": point, "properties": {"crs": "mine"}}
    ingest(Wfs(DOV_2, hits=1, features={"features": [feature], **member}))
    assert sql("SELECT crs, crs_2 FROM s_geo.t") == [(crs, "mine")]


def test_a_pasted_url_keeps_its_filter_and_names_the_layer(cli, serve):
    server = serve(Wfs(KOELN))
    url = f"{server.url}/wfs?SERVICE=WFS&REQUEST=GetFeature&TYPENAME=Bayenthal&bbox=1,2,3,4"
    result = cli("ingest", "wfs", url, "--json").json
    assert result["tables"][0]["table"] == "s_wfs.bayenthal"
    logged = {line["path"]: line["column"] for line in result["flatteningLog"]}
    assert logged["$.features[*].properties.name"] == "name"
    assert server.requests[-1].query["typeNames"] == "adressen_stadtteil:Bayenthal"
    assert all(r.query["bbox"] == "1,2,3,4" and "REQUEST" not in r.query for r in server.requests)


def test_an_unknown_layer_gets_the_nearest_names(cli, serve):
    result = cli("ingest", "wfs", serve(Wfs(KOELN)).url, "--layer", "Blumenburg")
    assert result.code == 2
    assert result.err.splitlines()[1].strip() == "adressen_stadtteil:Blumenberg"
