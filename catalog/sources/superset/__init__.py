"""Apache Superset's datasets, charts and dashboards, from an export or from its API."""

from operator import attrgetter

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType
from catalog.sources.superset.settings import KIND, Settings


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.superset.reader import read_superset

    return read_superset(settings, context)


SOURCE = SourceType(
    KIND,
    Precedence.APPLICATION,
    Settings,
    read,
    attrgetter("location"),
    discover=discover_in(__name__),
)
