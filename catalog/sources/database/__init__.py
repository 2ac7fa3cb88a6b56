"""A database, as its own catalog describes it."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.interface import Context, SourceType, option

_EXPORT_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Settings:
    database: str = option(
        "A database's URL, a DuckDB file, or an export of its views.", metavar="URL", url=True
    )
    include_schema: list[str] = option(
        "Read only this schema; `*` is a wildcard.", metavar="NAME", default_factory=list
    )
    exclude_schema: list[str] = option(
        "Leave out this schema; `*` is a wildcard.", metavar="NAME", default_factory=list
    )
    drop_unseen: bool = option("Take what the login no longer sees as dropped.", default=False)
    dialect: str | None = option("The SQL dialect, as sqlglot names it.", default=None)

    @property
    def export(self) -> Path | None:
        name = self.database.lower().removesuffix(".gz")
        is_export = "://" not in name and name.endswith(_EXPORT_SUFFIXES)
        return Path(self.database).expanduser().resolve() if is_export else None


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.database.reader import read_database

    return read_database(settings, context)


def locate(settings: Settings) -> str:
    from catalog.sources.database.drivers import server_of

    return str(settings.export or server_of(settings.database).location)


SOURCE = SourceType("database", Precedence.DATABASE, Settings, read, locate)
