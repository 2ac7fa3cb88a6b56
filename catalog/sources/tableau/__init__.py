"""Tableau's workbooks and data sources, packaged or not."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    tableau: Path = option("A Tableau workbook or data source, or a folder.", metavar="PATH")


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.tableau.reader import read_files

    return read_files(settings.tableau, context)


SOURCE = SourceType(
    "tableau", Precedence.APPLICATION, Settings, read, discover=discover_in(__name__)
)
