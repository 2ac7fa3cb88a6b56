"""Every feature of one layer of a WFS 1.1 or 2.0."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx

from catalog.model.errors import BadInput, RunFailed
from catalog.model.ids import WFS_REQUEST_PARAMETERS
from ingest_jobs.web import crs, gml, ows
from ingest_jobs.web.client import Client, Rejected, Reply
from ingest_jobs.web.envelope import as_count
from ingest_jobs.web.pages import Page, Tally, json_body


@dataclass(frozen=True)
class WfsQuery:
    layer: str | None = None
    version: str | None = None
    crs: str | None = None
    sort_by: str | None = None
    page_size: int = 1000

    def __post_init__(self) -> None:
        if self.page_size < 1:
            raise BadInput("The page size must be at least 1.")

    def completed_from(self, url: httpx.URL) -> "WfsQuery":
        pasted = {name.lower(): value for name, value in url.params.items()}
        version = self.version or pasted.get("version")
        return WfsQuery(
            layer=self.layer or pasted.get("typenames") or pasted.get("typename"),
            version={"1.1": "1.1.0", "2.0": "2.0.0", "1.0.0": None}.get(version or "", version),
            crs=self.crs or pasted.get("srsname"),
            sort_by=self.sort_by or pasted.get("sortby"),
            page_size=self.page_size,
        )


def endpoint(url: httpx.URL) -> httpx.URL:
    kept = [
        pair for pair in url.params.multi_items() if pair[0].lower() not in WFS_REQUEST_PARAMETERS
    ]
    return url.copy_with(params=tuple(kept))


class WfsPages:
    """Iterating fetches the layer's features, and fails unless they are complete."""

    records_path = "$.features[*]"

    def __init__(self, client: Client, query: WfsQuery) -> None:
        self.notes: list[str] = []
        self._client = client
        self._query = query
        self._only_gml = 0

    @cached_property
    def service(self) -> ows.Capabilities:
        version = self._query.version
        asked = {"version": version} if version else {}
        asked["acceptVersions"] = version or "2.0.0,1.1.0"
        reply = ows.get(self._client, {"request": "GetCapabilities", **asked})
        return ows.Capabilities.parse(ows.xml_body(self._client, reply), reply.source)

    @cached_property
    def layer(self) -> ows.Layer:
        return self.service.layer(self._query.layer)

    @property
    def layer_name(self) -> str:
        """Asks the server only if the user named no layer."""
        return self._query.layer or self.layer.name

    def __iter__(self) -> Iterator[Page]:
        tally = Tally(self._advice, total=self._hits())
        for page in self._paged(tally) if self.service.pages else [self._features({})]:
            tally.add(page)
            if tally.overlap:
                raise RunFailed(
                    f"{page.source}: some features were on an earlier page too, so others may be "
                    "missing. Give the pages a fixed order with --sort-by."
                )
            yield page
        source = self._client.shown(self._client.url)
        if not self.service.pages:
            self._check_below_cap(tally, source)
        self.notes += tally.finish(source)
        if self._only_gml:
            self.notes.append(
                f"{self._only_gml:,} geometries, such as arcs, have no GeoJSON form. "
                "They are in geometry_gml only."
            )

    @property
    def _advice(self) -> str:
        if self.service.pages:
            return "If it cannot page, raise --page-size, or ask for less with a filter in the URL."
        return "It does not page, so ask for less with a bbox or a filter in the URL."

    def _paged(self, tally: Tally) -> Iterator[Page]:
        """Advances by the features received, since a server may cap a page without saying so."""
        while True:
            page = self._page_at(tally.received)
            yield page
            if not page.records:
                return
            if tally.reached_total:
                if not (beyond := self._beyond_total(tally)):
                    return
                self.notes.append("The server's count stops short, so it was not relied on.")
                yield beyond
                tally.total = None
                yield from self._uncounted(tally)
                return

    def _uncounted(self, tally: Tally) -> Iterator[Page]:
        while (page := self._page_at(tally.received)).records:
            yield Page(page.source, page.records)

    def _beyond_total(self, tally: Tally) -> Page | None:
        """A server that caps its pages may cap its count too, so its total is tested."""
        try:
            page = self._page_at(tally.received)
        except Rejected as error:
            if error.reply.status not in (200, 400, 404, 416):
                raise
            page = None
        if page is None or tally.has_seen(page):  # it cannot page
            if tally.pages == 1:
                self._check_below_cap(tally, self._client.shown(self._client.url))
            return None
        return page if page.records else None

    def _check_below_cap(self, tally: Tally, source: str) -> None:
        if tally.received == self.service.cap and (tally.total or 0) <= tally.received:
            raise RunFailed(
                f"{source}: the server sent {tally.received:,} features, which is its limit, and "
                "cannot page, so there may be more. Ask for less with a bbox or a filter."
            )

    def _page_at(self, start: int) -> Page:
        limit = "count" if self._is_version_2 else "maxFeatures"
        try:
            return self._features({limit: str(self._query.page_size), "startIndex": str(start)})
        except Rejected as error:
            if b"natural order" in error.reply.body:  # GeoServer, on a layer with no primary key
                raise Rejected(f"{error} Name a property with --sort-by.", error.reply) from None
            raise

    def _hits(self) -> int | None:
        try:
            root = ows.xml_body(self._client, self._ask("GetFeature", {"resultType": "hits"}))
        except Rejected:  # counting is optional, and a real fault will recur with the features
            return None
        return as_count(root.get("numberMatched") or root.get("numberOfFeatures"))

    @cached_property
    def _property_types(self) -> dict[str, str]:
        try:
            reply = self._ask("DescribeFeatureType", {"typeName": self.layer.name})
            return ows.property_types(ows.xml_body(self._client, reply))
        except Rejected as error:
            if error.reply.status == 429 or error.reply.status > 501:  # a passing fault
                raise
            self.notes.append("The server does not describe the layer, so its properties are text.")
            return {}

    def _features(self, paging: dict[str, str]) -> Page:
        options = {
            "outputFormat": self.layer.geojson_format,
            "srsName": self._query.crs,
            "sortBy": self._query.sort_by,
        }
        reply = self._ask("GetFeature", {k: v for k, v in options.items() if v} | paging)
        return self._from_gml(reply) if ows.is_xml(reply) else self._from_geojson(reply)

    def _from_gml(self, reply: Reply) -> Page:
        root = ows.xml_body(self._client, reply)
        if ows.local_name(root) != "FeatureCollection":
            raise self._client.rejection(reply, "expected features", f"<{ows.local_name(root)}>")
        if root.find("{*}truncatedResponse") is not None:
            raise self._client.rejection(reply, "the server says that it cut the reply short")
        envelope = root.find("{*}boundedBy/*[@srsName]")
        named = None if envelope is None else envelope.get("srsName")
        default_crs = named or self._query.crs or self.layer.crs
        features = list(gml.features(root, self._property_types, default_crs))
        self._only_gml += sum(bool(f["geometry_gml"]) and not f["geometry"] for f in features)
        if not self.service.pages and root.get("next"):
            raise self._client.rejection(reply, "the reply is not the whole layer", self._advice)
        return self._page(reply, features, root.get("numberMatched"), root.get("numberReturned"))

    def _from_geojson(self, reply: Reply) -> Page:
        body = json_body(self._client, reply)
        features = body.get("features") if isinstance(body, dict) else None
        if not isinstance(features, list) or not all(isinstance(f, dict) for f in features):
            raise self._client.unreadable(reply, "the reply has no features")
        stated = {"crs": self._geojson_crs(body, features), "axis_order": crs.EAST_FIRST}
        features = [_located(feature, stated) for feature in features]
        total = body.get("numberMatched", body.get("totalFeatures"))
        return self._page(reply, features, total, body.get("numberReturned"))

    def _geojson_crs(self, body: dict[str, Any], features: list[dict[str, Any]]) -> str | None:
        if named := _named_crs(body) or self._query.crs:
            return named
        # The standard says degrees, but many servers send the layer's own system unannounced.
        in_degrees = all(crs.could_be_degrees(feature.get("geometry")) for feature in features)
        return crs.CRS84 if in_degrees else self.layer.crs

    def _page(self, reply: Reply, features: list[Any], total: Any, returned: Any) -> Page:
        if (promised := as_count(returned) or 0) > len(features):
            what = f"the reply should hold {promised:,} features, but holds {len(features):,}"
            raise self._client.rejection(reply, what)
        matched = as_count(total)
        # Some servers count only the page, which must not replace the count of the layer.
        return Page(reply.source, features, matched if matched != len(features) else None)

    def _ask(self, request: str, params: dict[str, str]) -> Reply:
        layer = {"typeNames" if self._is_version_2 else "typeName": self.layer.name}
        common = {"version": self.service.version, "request": request}
        return ows.get(self._client, common | layer | params)

    @property
    def _is_version_2(self) -> bool:
        return self.service.version.startswith("2")


def _named_crs(member: dict[str, Any]) -> str | None:
    match member.get("crs"):
        case {"properties": {"name": str(name)}}:
            return name
        case {"type": "EPSG", "properties": {"code": code}}:
            return f"EPSG:{code}"
    return None


def _located(feature: dict[str, Any], stated: dict[str, Any]) -> dict[str, Any]:
    located = {"id": None, "geometry": None, **stated}
    located |= {key: value for key, value in feature.items() if key not in ("type", "crs")}
    return located | {"crs": _named_crs(feature) or stated["crs"]}
