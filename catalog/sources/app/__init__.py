"""The analytics application's database: insights, analyses, data sources, pages and people."""

from dataclasses import dataclass

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    app_db: str = option("A PostgreSQL URL or a DuckDB file.", metavar="URL", url=True)


def read(settings: Settings, _: Context) -> Claims:
    from catalog.sources.app.reader import read_app

    return read_app(settings.app_db)


def locate(settings: Settings) -> str:
    from catalog.sources.app.reader import app_location

    return app_location(settings.app_db)


SOURCE = SourceType(SourceKind.APP, Precedence.APPLICATION, Settings, read, locate)
