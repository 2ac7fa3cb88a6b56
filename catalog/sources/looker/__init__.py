"""LookML projects: explores, and the dashboards that are written as files."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    lookml: Path = option("A LookML project, or a folder of them.", metavar="PATH")
    dialect: str | None = option("The SQL dialect of its connections.", metavar="D", default=None)


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.looker.reader import read_projects

    return read_projects(settings.lookml, settings.dialect, context)


SOURCE = SourceType(
    "looker", Precedence.APPLICATION, Settings, read, discover=discover_in(__name__)
)
