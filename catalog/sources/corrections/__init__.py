"""Stewards' corrections: those in YAML files, and what they share with those made by hand."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    corrections: Path = option("A YAML file of corrections, or a folder of them.", metavar="PATH")


def read(settings: Settings, _: Context) -> Claims:
    from catalog.sources.corrections.files import read_corrections

    return read_corrections(settings.corrections)


SOURCE = SourceType(
    "corrections", Precedence.CORRECTION, Settings, read, discover=discover_in(__name__)
)
