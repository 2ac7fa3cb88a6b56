"""GML features, read into the shape of GeoJSON features."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from lxml import etree

from ingest_jobs import exact_json
from ingest_jobs.web.crs import gml_axis_order
from ingest_jobs.web.ows import Element, local_name

_GML = "{http://www.opengis.net/gml"
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_MULTI = {
    "MultiPoint": "Point",
    "MultiLineString": "LineString",
    "MultiCurve": "LineString",
    "MultiPolygon": "Polygon",
    "MultiSurface": "Polygon",
    "CompositeSurface": "Polygon",
}
_GEOMETRIES = {
    *_MULTI,
    *("Point", "LineString", "LinearRing", "Curve", "CompositeCurve", "OrientableCurve"),
    *("Polygon", "Surface", "OrientableSurface", "PolyhedralSurface", "TriangulatedSurface"),
    *("Tin", "Solid", "MultiSolid", "CompositeSolid", "MultiGeometry"),
}
_NUMERIC_TYPES = {"int", "integer", "long", "short", "byte", "decimal", "double", "float"}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class _NoGeoJsonForm(ValueError):
    """An arc, a solid or the like."""


def features(
    collection: Element, types: Mapping[str, str], default_crs: str | None
) -> Iterator[dict[str, Any]]:
    for member in collection.iterchildren("{*}member", "{*}featureMember", "{*}featureMembers"):
        for element in member:
            if local_name(element) == "FeatureCollection":
                yield from features(element, types, default_crs)
            else:
                yield _feature(element, types, default_crs)


def _feature(element: Element, types: Mapping[str, str], default_crs: str | None) -> dict[str, Any]:
    """The first geometry is the feature's. Any other stays among the properties, as GML."""
    holder = next((child for child in element if _holds_geometry(child)), None)
    rest = [child for child in element if child is not holder and not _is_gml(child, "boundedBy")]
    attributes = _attributes(element)
    feature = {
        "id": attributes.pop("@id", None) or attributes.pop("@fid", None),
        "geometry": None,
        "geometry_gml": None,
        "crs": default_crs,
    }
    if holder is not None:
        feature["geometry_gml"] = _as_text(holder[0])
        feature["crs"] = holder[0].get("srsName", default_crs)
        with suppress(ValueError):  # the caller reports how many have only their GML
            feature["geometry"] = _geometry(holder[0])
    properties = attributes | _members(rest, types)
    return feature | {"axis_order": gml_axis_order(feature["crs"]), "properties": properties}


def _members(elements: list[Element], types: Mapping[str, str]) -> dict[str, Any]:
    grouped: dict[str, list[Any]] = {}
    for element in elements:
        name = local_name(element)
        key = f"gml:{name}" if _is_gml(element, name) else name
        grouped.setdefault(key, []).append(_value(element, types.get(key)))
    return {key: values[0] if len(values) == 1 else values for key, values in grouped.items()}


def _value(element: Element, declared: str | None) -> Any:
    if _holds_geometry(element):
        return _as_text(element[0])
    text = "".join([element.text or "", *(child.tail or "" for child in element)])
    value = None if element.get(_NIL) in ("true", "1") else _typed(text, declared)
    members = _attributes(element) | _members(list(element), {})
    if not members:
        return value
    return members | {"#text": value} if text.strip() else members


def _typed(text: str, declared: str | None) -> Any:
    word = text.strip()
    if declared == "boolean":
        return _BOOLEANS.get(word, word or None)
    if declared in _NUMERIC_TYPES:
        return exact_json.loads(word) if _NUMBER.fullmatch(word) else word or None
    return text


def _attributes(element: Element) -> dict[str, Any]:
    named = ((str(name), value) for name, value in element.attrib.items() if name != _NIL)
    return {f"@{name.rpartition('}')[2]}": value for name, value in named}


def _is_gml(element: Element, *names: str) -> bool:
    return str(element.tag).startswith(_GML) and local_name(element) in names


def _holds_geometry(element: Element) -> bool:
    return len(element) == 1 and _is_gml(element[0], *_GEOMETRIES)


def _as_text(geometry: Element) -> str:
    return etree.tostring(geometry, method="c14n", exclusive=True).decode()


def _geometry(element: Element) -> dict[str, Any]:
    name = local_name(element)
    if name == "Point":
        [position] = _line(element)
        return {"type": "Point", "coordinates": position}
    if name in ("LineString", "LinearRing", "Curve", "CompositeCurve"):
        return {"type": "LineString", "coordinates": _line(element)}
    if name in ("Polygon", "PolygonPatch"):
        sides = element.iterchildren(
            "{*}exterior", "{*}outerBoundaryIs", "{*}interior", "{*}innerBoundaryIs"
        )
        return {"type": "Polygon", "coordinates": [_line(side) for side in sides]}
    if name not in (*_MULTI, "Surface", "MultiGeometry"):
        raise _NoGeoJsonForm
    parts = [_geometry(part) for member in element for part in member]
    if name == "Surface" and len(parts) == 1:
        return parts[0]
    kind = _MULTI.get(name, "Polygon")
    if name == "MultiGeometry" or any(part["type"] != kind for part in parts):
        return {"type": "GeometryCollection", "geometries": parts}
    return {"type": f"Multi{kind}", "coordinates": [part["coordinates"] for part in parts]}


def _line(element: Element) -> list[list[float]]:
    """The positions of straight segments, joined end to end."""
    curved = (each for group in element.iter("{*}segments") for each in group)
    if any(local_name(each) != "LineStringSegment" for each in curved):
        raise _NoGeoJsonForm
    if next(element.iter("{*}OrientableCurve"), None) is not None:
        raise _NoGeoJsonForm
    line: list[list[float]] = []
    for part in element.iter("{*}pos", "{*}posList", "{*}coordinates"):
        positions = _positions(part)
        joined = len(positions) > 1 and line[-1:] == positions[:1]
        line += positions[1:] if joined else positions
    if not line:
        raise _NoGeoJsonForm
    return line


def _positions(element: Element) -> list[list[float]]:
    text = element.text or ""
    if local_name(element) == "coordinates":
        tuples = text.split(element.get("ts", "").strip() or None)
        point, comma = element.get("decimal", "."), element.get("cs", ",")
        return [[float(n.replace(point, ".")) for n in each.split(comma)] for each in tuples]
    numbers = [float(word) for word in text.split()]
    if local_name(element) == "pos":
        return [numbers]
    declared = (each.get("srsDimension") for each in (element, *element.iterancestors()))
    size = int(next(filter(None, declared), 2))
    if size < 2 or len(numbers) % size:
        raise _NoGeoJsonForm
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]
