"""A dbt project, as its manifest.json and the files beside it describe it."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    dbt: Path = option("A dbt manifest.json, or its project.", metavar="MANIFEST")


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.dbt.reader import read_target
    from catalog.sources.dbt.target import load_target

    return read_target(load_target(settings.dbt), context)


SOURCE = SourceType(
    SourceKind.DBT, Precedence.TRANSFORMATION, Settings, read, discover=discover_in(__name__)
)
