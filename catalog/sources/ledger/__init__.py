"""The run ledger of a home folder's warehouse. It is synced with every sync and every run."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.interface import Context, SourceType


@dataclass(frozen=True)
class Settings:
    home: Path


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.ledger.reader import read_ledger

    return read_ledger(settings.home, context.state, context.version)


SOURCE = SourceType(SourceKind.LEDGER, Precedence.LEDGER, Settings, read)
