"""Areas divide the catalog for an overview, on two levels. A node's own claims decide its area.

>>> area_of("dataset:shop.orders", {"domain": "shop", "system": "till"})
'domain:shop#till'
>>> area_of("dataset:postgres/db/shop.public.orders", {})
'database:postgres/db/shop#public'
>>> area_of("dataset:s3/lake/raw%2forders%2f2026", {})
'storage:s3/lake#raw'
>>> area_of("consumer:power_bi/report/sales", {})
'tool:power_bi#report'
"""

from enum import StrEnum
from urllib.parse import unquote

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.kinds import NodeKind
from catalog.model.props import Props

CATALOG = ""  # the area that holds all others
MEMBER_KINDS = (
    NodeKind.DATASET,
    NodeKind.SOURCE,
    NodeKind.CONSUMER,
    NodeKind.ANALYSIS,
    NodeKind.INSIGHT,
    NodeKind.PAGE,
)

_LONGEST_PART = 300  # An area's id is part of a record's key, whose length Neo4j limits.


class AreaKind(StrEnum):
    """What an area is. The first five divide the catalog, and the others divide those."""

    DOMAIN = "domain"
    DATABASE = "database"
    STORAGE = "storage"
    TOOL = "tool"
    OTHER = "other"
    SYSTEM = "system"
    SCHEMA = "schema"
    FOLDER = "folder"
    TYPE = "type"


_DIVIDED_BY = {
    AreaKind.DOMAIN: AreaKind.SYSTEM,
    AreaKind.DATABASE: AreaKind.SCHEMA,
    AreaKind.STORAGE: AreaKind.FOLDER,
}


def area_of(node_id: str, props: Props) -> str:
    """A domain's system if it has a domain, and else the place where it lives."""
    if domain := props.get("domain"):
        return _area(AreaKind.DOMAIN, [domain], props.get("system"))
    kind, parts = ids.kind_of(node_id), [*map(_unescaped, ids.key_of(node_id).split("/"))]
    if kind is NodeKind.DATASET:
        return _of_table(node_id)
    if kind is NodeKind.CONSUMER:
        platform, type_, *_ = *parts, ""
        if platform:
            return _area(AreaKind.TOOL, [platform], type_)
        return _area(AreaKind.OTHER, ["consumers"], type_)
    if kind is NodeKind.SOURCE:
        return _area(AreaKind.OTHER, ["origins"], parts[0])
    return _area(AreaKind.OTHER, ["analyses"], kind.value)


def parent_of(area: str) -> str:
    return area.rpartition("#")[0]


def kind_of(area: str) -> AreaKind:
    outer = AreaKind(area.partition(":")[0])
    if parent_of(area) == "other:tables":
        return AreaKind.SCHEMA
    return _DIVIDED_BY.get(outer, AreaKind.TYPE) if parent_of(area) else outer


def name_of(area: str) -> str:
    name = area.rpartition("#")[2] if parent_of(area) else ids.key_of(area)
    return f"(no {kind_of(area)})" if name == ids.MISSING else unquote(name)


def _of_table(table_id: str) -> str:
    if (address := Address.from_id(table_id)) is None:
        *_, schema, _ = "", *ids.key_of(table_id).split(".")
        return _area(AreaKind.OTHER, ["tables"], _unescaped(schema))
    server = [address.platform, address.host]
    if not address.path:
        return _area(AreaKind.DATABASE, [*server, address.database], address.schema)
    folder, slash, _ = address.path.lstrip("/").partition("/")
    return _area(AreaKind.STORAGE, server, slash and folder)


def _area(kind: AreaKind, outer: list[str], inner: str | None) -> str:
    place = "/".join(ids.part(each)[:_LONGEST_PART] for each in outer if each) or ids.MISSING
    return f"{kind}:{place}#{ids.part(inner)[:_LONGEST_PART]}"


def _unescaped(part: str) -> str:
    return "" if part == ids.MISSING else unquote(part)
