"""What Superset exports, as far as lineage needs it. Assets refer to one another by UUID."""

import json
from typing import Any
from uuid import UUID

from msgspec import Struct

Json = dict[str, Any]


class Asset(Struct, kw_only=True):
    uuid: UUID
    description: str | None = None
    tags: list[str] | None = None
    # These are not in the file. Only a server knows the last two.
    file: str | None = None
    number: int | None = None  # the server's id, with which the file's name ends
    url: str | None = None
    owners: list[str] = []


class Database(Asset):
    database_name: str
    sqlalchemy_uri: str


class Column(Struct):
    column_name: str
    verbose_name: str | None = None
    expression: str | None = None
    description: str | None = None
    type: str | None = None
    is_dttm: bool | None = None


class Metric(Struct):
    metric_name: str
    expression: str
    verbose_name: str | None = None
    description: str | None = None


class Dataset(Asset):
    table_name: str
    database_uuid: UUID
    columns: list[Column]
    metrics: list[Metric] = []
    catalog: str | None = None
    schema: str | None = None
    sql: str | None = None
    template_params: Json | str | None = None
    main_dttm_col: str | None = None
    always_filter_main_dttm: bool | None = None


class Chart(Asset):
    slice_name: str | None
    viz_type: str | None
    params: Json | str | None
    query_context: Json | str | None = None
    dataset_uuid: UUID | None = None


class Dashboard(Asset):
    dashboard_title: str | None
    position: Json | None
    metadata: Json | None = None
    slug: str | None = None


KINDS: dict[str, type[Asset]] = {
    "databases": Database,
    "datasets": Dataset,
    "charts": Chart,
    "dashboards": Dashboard,
}


def mapping(value: Any) -> Json:
    """A JSON object, which Superset may hold as text. Anything else is empty."""
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    """The values of a setting that may hold one or several."""
    return [each for each in (value if isinstance(value, list) else [value]) if each]


def item_of(asset: Asset, name: str | None) -> Json:
    """What a model and a report both take from an asset."""
    kind = type(asset).__name__.lower()
    return {
        "type": kind,
        "key": str(asset.uuid),
        "name": name or f"Untitled {kind}",
        "description": asset.description,
        "tags": asset.tags or [],
        "owners": asset.owners,
        "url": asset.url,
        "file": asset.file,
    }
