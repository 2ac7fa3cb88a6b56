"""A database, as its own catalog describes it."""

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.database.settings import KIND, Settings
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.database.reader import read_database

    return read_database(settings, context)


def locate(settings: Settings) -> str:
    from catalog.sources.database.drivers import server_of

    return str(settings.export or server_of(settings.database).location)


SOURCE = SourceType(
    KIND, Precedence.DATABASE, Settings, read, locate, discover=discover_in(__name__)
)
