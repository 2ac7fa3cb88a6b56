"""Power BI projects, as git holds them."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    power_bi: Path = option("A Power BI project, or a folder of them.", metavar="PATH")


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.power_bi.reader import read_projects

    return read_projects(settings.power_bi, context)


SOURCE = SourceType(
    "power_bi", Precedence.APPLICATION, Settings, read, discover=discover_in(__name__)
)
