"""A target folder: the manifest, and the files that dbt writes beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from catalog.model import ids, time
from catalog.model.errors import BadInput
from catalog.sources.dbt.manifest import (
    MAX_BYTES,
    Manifest,
    Metadata,
    Resource,
    decoded,
    load_manifest,
)
from catalog.sources.json_text import read_text

T = TypeVar("T")


class StoredColumn(Struct):
    name: str
    type: str | None = None
    index: float = 0
    comment: str | None = None


class _Place(Struct):
    database: str | None = None
    schema: str | None = None
    name: str | None = None


class _StoredTable(Struct):
    columns: dict[str, StoredColumn] = {}
    metadata: _Place = field(default_factory=_Place)


class _Catalog(Struct):
    nodes: dict[str, _StoredTable]
    sources: dict[str, _StoredTable] | None = None
    metadata: Metadata = field(default_factory=Metadata)


class Timing(Struct):
    started_at: str | None = None
    completed_at: str | None = None


class Result(Struct):
    """One entry of run_results.json or of sources.json."""

    unique_id: str
    status: str | None = None
    message: Any = None
    failures: int | None = None
    timing: list[Timing] = []
    adapter_response: dict[str, Any] | None = None
    relation_name: str | None = None
    max_loaded_at: str | None = None
    snapshotted_at: str | None = None


class Results(Struct):
    results: list[Result]
    metadata: Metadata = field(default_factory=Metadata)
    args: dict[str, Any] | None = None


@dataclass(frozen=True)
class Target:
    manifest: Manifest
    catalog: _Catalog | None = None
    run_results: Results | None = None
    freshness: Results | None = None

    @property
    def catalog_is_current(self) -> bool:
        """An older one may lack the columns that were added since."""
        if self.catalog is None:
            return False
        ours, theirs = self.manifest.metadata, self.catalog.metadata
        if ours.invocation_id and ours.invocation_id == theirs.invocation_id:
            return True
        parsed, listed = moment(ours.generated_at), moment(theirs.generated_at)
        return bool(parsed and listed and listed >= parsed)

    @property
    def is_compiled(self) -> bool:
        models = (each for each in self.manifest.resources().values() if each.kind == "model")
        return all(each.compiled_code or each.compiled_sql for each in models)

    def stored_columns(self, table: Resource) -> dict[str, StoredColumn]:
        """What the database had, by `ids.part` and in order. Not if it was another table's."""
        if not (stored := self._stored(table)):
            return {}
        place = stored.metadata
        names = (place.database, table.database), (place.schema, table.schema)
        for theirs, ours in (*names, (place.name, table.table)):
            if theirs and ours and ids.fold(theirs) != ids.fold(ours.strip('"`')):
                return {}
        in_order = sorted(stored.columns.values(), key=lambda each: each.index)
        return {ids.part(each.name): each for each in in_order}

    def forget_place(self, table: Resource) -> None:
        """Keeps its stored columns for a table that is about to be given another place."""
        if self.stored_columns(table) and (stored := self._stored(table)):
            stored.metadata = _Place()

    def _stored(self, table: Resource) -> _StoredTable | None:
        if self.catalog is None or table.ephemeral:
            return None
        part = self.catalog.sources if table.kind == "source" else self.catalog.nodes
        return (part or {}).get(table.unique_id)


def find_manifest(path: Path) -> Path | None:
    """In a project's folder or its `target`."""
    return _first(path / "target", "manifest.json") or _first(path, "manifest.json")


def load_target(path: Path) -> Target:
    file = find_manifest(path) if path.is_dir() else path
    if file is None:
        raise BadInput("there is no manifest.json here; run `dbt compile` first", file=path)
    return Target(
        load_manifest(file),
        _beside(file, "catalog.json", _Catalog),
        _beside(file, "run_results.json", Results),
        _beside(file, "sources.json", Results),
    )


def moment(written: str | None) -> str | None:
    try:
        return time.stamp(time.parse(written)) if written else None
    except (ValueError, OverflowError):
        return None


def _beside(manifest: Path, name: str, type_: type[T]) -> T | None:
    if (file := _first(manifest.parent, name)) is None:
        return None
    return decoded(read_text(file, MAX_BYTES), type_, file, f"dbt's {name}")


def _first(folder: Path, name: str) -> Path | None:
    return next(filter(Path.is_file, (folder / name, folder / f"{name}.gz")), None)
