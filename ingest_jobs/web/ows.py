"""The XML documents of an OGC service: errors, capabilities and feature types."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from lxml import etree

from catalog.model.errors import BadInput, Unsupported
from ingest_jobs.web.client import Client, Rejected, Reply
from ingest_jobs.web.envelope import as_count

Element = etree._Element

_GEOJSON = ("application/geo+json", "application/json", "geojson", "json")
_LAYERS_SHOWN = 20


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def is_xml(reply: Reply) -> bool:
    return reply.body[:200].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def xml_body(client: Client, reply: Reply) -> Element:
    """The root of a reply that is XML, and is not an error report."""
    if reply.is_html:
        raise client.rejection(reply, "the reply is a web page, not a WFS document")
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(reply.body, parser)
    except etree.XMLSyntaxError as error:
        raise client.rejection(reply, "the reply is not well-formed XML", error.msg) from None
    if root.getroottree().docinfo.doctype:
        raise client.rejection(reply, "the reply has a DOCTYPE, and XML entities are refused")
    # A server that fails part of the way through puts its report after the features.
    for report in root.iter("{*}ExceptionReport", "{*}ServiceExceptionReport"):
        raise _reported(client, reply, report)
    return root


def get(client: Client, params: dict[str, str]) -> Reply:
    """Asks the endpoint that the user gave, never an address that a document names."""
    try:
        return client.get(client.url.copy_merge_params({"service": "WFS", **params}))
    except Rejected as error:
        if b"ExceptionReport" in error.reply.body:
            xml_body(client, error.reply)  # raises with the report's own words
        raise


def _reported(client: Client, reply: Reply, report: Element) -> Rejected:
    words = [
        " ".join([*map(str, exception.attrib.values()), *map(str, exception.itertext())])
        for exception in report
    ]
    what = f"the server sent an error with status {reply.status}"
    return client.rejection(reply, what, "; ".join(words))


@dataclass(frozen=True)
class Layer:
    name: str
    crs: str | None
    geojson_format: str | None  # what this server calls GeoJSON, if it offers it


@dataclass(frozen=True)
class Capabilities:
    version: str
    layers: tuple[Layer, ...]
    pages: bool  # true unless denied: in 1.1, paging is a common extension that none declares
    cap: int | None  # the most features in one reply

    @classmethod
    def parse(cls, root: Element, source: str) -> "Capabilities":
        if local_name(root) != "WFS_Capabilities":
            raise BadInput(
                f"this is not a WFS: it answered with <{local_name(root)}>.", file=source
            )
        version = root.get("version", "")
        if not version.startswith(("1.1", "2.0")):
            raise Unsupported(f"{source}: this is WFS {version}; only 1.1 and 2.0 are read.")
        formats = _output_formats(root)
        limits = {
            constraint.get("name"): "".join(map(str, constraint.itertext())).strip()
            for constraint in root.iterfind("{*}OperationsMetadata//{*}Constraint")
        }
        return cls(
            version=version,
            layers=tuple(_layer(each, formats) for each in root.iterfind("*/{*}FeatureType")),
            pages=limits.get("ImplementsResultPaging", "").upper() != "FALSE",
            cap=as_count(limits.get("CountDefault") or limits.get("DefaultMaxFeatures")),
        )

    def layer(self, name: str | None) -> Layer:
        """A layer by its name, which needs neither its prefix nor its letter case."""
        wanted = (name or "").casefold()
        matches = [layer for layer in self.layers if layer.name == name] or [
            layer
            for layer in self.layers
            if wanted in ("", layer.name.casefold(), layer.name.casefold().rpartition(":")[2])
        ]
        if len(matches) == 1:
            return matches[0]
        names = [layer.name for layer in matches or self.layers]
        if name:
            names = get_close_matches(name, names, n=len(names) or 1, cutoff=0)
        listed = "".join(f"\n  {each}" for each in names[:_LAYERS_SHOWN])
        if len(names) > _LAYERS_SHOWN:
            listed += f"\n  and {len(names) - _LAYERS_SHOWN} more"
        problem = f"No single layer is called '{name}'." if name else "Name a layer."
        raise BadInput(f"{problem} The service has:{listed or ' none.'}")


def property_types(schema: Element) -> dict[str, str]:
    """The XML Schema type of each property in a DescribeFeatureType reply."""
    types = {}
    for element in schema.iterfind(".//{*}sequence/{*}element[@name]"):
        restriction = element.find("{*}simpleType/{*}restriction")
        declared = element.get("type", "") if restriction is None else restriction.get("base", "")
        types[element.get("name", "")] = declared.rpartition(":")[2]
    return types


def _output_formats(root: Element) -> list[str]:
    parameters = [
        *root.iterfind("{*}OperationsMetadata/{*}Operation[@name='GetFeature']/{*}Parameter"),
        *root.iterfind("{*}OperationsMetadata/{*}Parameter"),
    ]
    named = (each for each in parameters if each.get("name", "").lower() == "outputformat")
    return [text for each in named for text in _texts(each.iter("{*}Value"))]


def _layer(element: Element, service_formats: list[str]) -> Layer:
    formats = _texts(element.iterfind("{*}OutputFormats/{*}Format")) or service_formats
    by_kind = {each.partition(";")[0].strip().lower(): each for each in formats}
    crs = element.findtext("{*}DefaultCRS") or element.findtext("{*}DefaultSRS")
    return Layer(
        name=element.findtext("{*}Name", "").strip(),
        crs=crs.strip() if crs else None,
        geojson_format=next((by_kind[kind] for kind in _GEOJSON if kind in by_kind), None),
    )


def _texts(elements: Iterable[Element]) -> list[str]:
    return [element.text.strip() for element in elements if element.text]
