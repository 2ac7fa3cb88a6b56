"""Which way round coordinates are. They are stored as sent, and this is stated beside them."""

import re
from typing import Any

CRS84 = "urn:ogc:def:crs:OGC:1.3:CRS84"

EAST_FIRST = "east,north"
NORTH_FIRST = "north,east"
AS_DEFINED = "as the CRS defines"

# WGS 84, ETRS89, NAD83, NAD27, GDA94, GDA2020 and SIRGAS 2000, and the first two with heights.
_LATITUDE_FIRST = {"4326", "4258", "4269", "4267", "4283", "7844", "4674", "4979", "4937"}
_BY_AUTHORITY = re.compile(r"(?:urn:|https?://www\.opengis\.net/def/).*?(\w+)", re.IGNORECASE)


def gml_axis_order(crs: str | None) -> str | None:
    """`EPSG:4326` puts longitude first, while a URN or URI follows the authority's own order."""
    if crs is None:
        return None
    authority = _BY_AUTHORITY.fullmatch(crs)
    if authority is None or authority[1].upper() == "CRS84":
        return EAST_FIRST
    return NORTH_FIRST if authority[1] in _LATITUDE_FIRST else AS_DEFINED


def could_be_degrees(geometry: Any) -> bool:
    """Whether a GeoJSON geometry's first position can be a longitude and latitude."""
    position = geometry.get("coordinates") if isinstance(geometry, dict) else None
    while isinstance(position, list) and position and isinstance(position[0], list):
        position = position[0]
    numbers = position[:2] if isinstance(position, list) else []
    return all(abs(number) <= 180 for number in numbers if isinstance(number, int | float))
