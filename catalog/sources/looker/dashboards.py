"""LookML dashboards, which are YAML: their tiles, and the fields that each queries."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Struct, ValidationError, convert, json
from msgspec.structs import replace

from catalog.model.errors import BadInput
from catalog.olc.yaml_file import TextFile, load
from catalog.sources.bi.logic import logic_of
from catalog.sources.bi.model import Link, Report, Use
from catalog.sources.looker.expressions import EXPLORE, REFERENCE
from catalog.sql.relation import Derivation

_Names = list[str] | str | None


class _Dynamic(Struct):
    """A custom field or a table calculation."""

    expression: str | None = None
    filter_expression: str | None = None
    based_on: str | None = None
    filters: dict[str, Any] | None = None
    args: list[Any] | None = None  # of a group or a bin, whose first is its field


class _Query(Struct):
    """A tile, one of its merged queries, or a dashboard's filter."""

    name: str | int | None = None
    title: str | int | None = None
    model: str | None = None
    explore: str | None = None
    field: str | None = None
    fields: _Names = None
    dimensions: _Names = None
    measures: _Names = None
    pivots: _Names = None
    sorts: _Names = None
    limit: Any = None
    filters: dict[str, Any] | None = None
    filter_expression: str | None = None
    listen: dict[Any, Any] | list[dict[Any, Any] | None] | None = None
    dynamic_fields: list[_Dynamic] | str | None = None
    merged_queries: list["_Query"] | None = None


class Dashboard(Struct):
    dashboard: str
    title: str | int | None = None
    description: str | None = None
    extends: _Names = None
    extension: str | None = None
    elements: list[dict[str, Any]] | None = None
    filters: list[dict[str, Any]] | None = None


def parse_dashboards(text: str, file: str) -> list[Dashboard]:
    try:
        return convert(load(TextFile(Path(file), file, file, text)), list[Dashboard])
    except ValidationError as error:
        raise BadInput(f"this is not a list of dashboards: {error}", file=file) from None


def reports_of(
    dashboard: Dashboard, file: str, model: str | None, find: Callable[[str], Dashboard | None]
) -> list[Report]:
    """`model` is the one that includes the file, and `find` gives a dashboard by its name."""
    chain, opaque = [dashboard], None
    for each in chain:
        for name in reversed(_listed(each.extends)):
            if not (parent := find(name)):
                opaque = f"it extends the dashboard '{name}', which is not among the files"
            elif parent not in chain:
                chain.append(parent)
    key = f"{model}::{dashboard.dashboard}" if model else dashboard.dashboard
    try:
        tiles = [
            Report(
                type="tile",
                key=f"{key}/{name}",
                name=str(tile.title or name),
                uses=list(_uses(tile, model)),
                logic=logic_of(replace(tile, title=None)),
                opaque=None if _model(tile, model) else "it does not name its model",
                file=file,
            )
            for name, tile in _merged([each.elements for each in chain]).items()
            if tile.explore or tile.merged_queries
        ]
        filters = _merged([each.filters for each in chain]).values()
        uses = [use for each in filters for use in _uses(each, model)]
    except DecodeError as error:  # which a ValidationError is
        raise BadInput(f"'{dashboard.dashboard}' is not valid: {error}", file=file) from None
    whole = Report(type="dashboard", key=key, uses=uses, opaque=opaque, file=file)
    whole.name, whole.description = (
        str(dashboard.title or dashboard.dashboard),
        dashboard.description,
    )
    whole.shows = [each.link for each in tiles]
    return [*tiles, whole]


def _merged(levels: list[list[dict[str, Any]] | None]) -> dict[str, _Query]:
    """By name, the first level outweighing those that it extends."""
    merged: dict[str, dict[str, Any]] = {}
    for level in reversed(levels):
        seen = set()
        for number, each in enumerate(level or (), 1):
            name = str(each.get("name") or each.get("title") or number).strip()
            name += f" ({number})" if name.casefold() in seen else ""
            seen.add(name.casefold())
            merged[name] = merged.get(name, {}) | each
    return {name: convert(each, _Query) for name, each in merged.items()}


def _model(tile: _Query, default: str | None) -> str | None:
    return tile.model or next((e.model for e in tile.merged_queries or () if e.model), default)


def _uses(query: _Query, model: str | None) -> Iterator[Use]:
    listens = query.listen if isinstance(query.listen, list) else [query.listen]
    for number, part in enumerate(query.merged_queries or [query]):
        if not (part.explore and (owner := part.model or _model(query, model))):
            continue
        link = Link(EXPLORE, f"{owner}/{part.explore}")
        listened = [str(e) for each in listens[number : number + 1] for e in (each or {}).values()]
        for name, how in (*_named(part), *((each, Derivation.FILTERS) for each in listened)):
            if "." in name:  # The others are the tile's own calculations.
                yield Use(name, link, how, optional=how is Derivation.GROUPS)


def _named(query: _Query) -> Iterator[tuple[str, Derivation]]:
    for names in (query.fields, query.dimensions, query.measures, query.pivots):
        yield from ((each, Derivation.COPIED) for each in _listed(names))
    yield from ((each.partition(" ")[0], Derivation.GROUPS) for each in _listed(query.sorts))
    dynamic = query.dynamic_fields or []
    if isinstance(dynamic, str):
        dynamic = json.decode(dynamic, type=list[_Dynamic])
    for each in dynamic:
        inputs = [*REFERENCE.findall(each.expression or ""), each.based_on, *(each.args or ())[:1]]
        yield from ((name, Derivation.COMPUTED) for name in inputs if isinstance(name, str))
    filtering: list[_Query | _Dynamic] = [query, *dynamic]
    for part in filtering:
        names = [*(part.filters or ()), *REFERENCE.findall(part.filter_expression or "")]
        yield from ((name, Derivation.FILTERS) for name in names)
    yield query.field or "", Derivation.FILTERS


def _listed(names: _Names) -> list[str]:
    return [each.strip() for each in names.split(",")] if isinstance(names, str) else names or []
