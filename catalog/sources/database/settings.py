"""The flags of `sync --database`."""

from dataclasses import dataclass
from pathlib import Path

from catalog.sources.interface import option

KIND = "database"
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
    history: bool = option("Also read the server's query history.", default=False)
    ignore_reader: list[str] = option(
        "A login or an application whose reads do not count.", metavar="NAME", default_factory=list
    )
    dialect: str | None = option("The SQL dialect, as sqlglot names it.", default=None)

    @property
    def export(self) -> Path | None:
        name = self.database.lower().removesuffix(".gz")
        is_export = "://" not in name and name.endswith(_EXPORT_SUFFIXES)
        return Path(self.database).expanduser().resolve() if is_export else None
