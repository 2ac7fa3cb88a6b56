"""A folder of SQL scripts."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    sql: Path = option("A folder of SQL scripts, or one script.", metavar="FOLDER")
    dialect: str | None = option(
        "The SQL dialect, such as postgres, tsql or snowflake.", metavar="D", default=None
    )


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.scripts.reader import read_scripts

    return read_scripts(settings.sql, settings.dialect, context)


SOURCE = SourceType(
    SourceKind.SQL, Precedence.SCRIPT, Settings, read, discover=discover_in(__name__)
)
