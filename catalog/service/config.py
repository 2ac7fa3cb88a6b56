"""The optional lineage.yaml, which names the sources so that a sync job is just `lineage sync`."""

from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from catalog.model.kinds import SourceKind


class SourceConfig(Struct, forbid_unknown_fields=True):
    mesh: str | None = None
    app_db: str | None = None
    app_db_env: str | None = None
    overdue_after: timedelta | None = timedelta(days=7)

    def kind_and_location(self, folder: Path) -> tuple[SourceKind, str]:
        raise NotImplementedError


class Config(Struct, forbid_unknown_fields=True):
    folder: Path = Path()
    environment: str | None = None
    variables: dict[str, str] = {}
    ledger: str | None = None
    sources: dict[str, SourceConfig] = {}
    spellings: dict[str, str] = {}


def load_config(file: Path | None) -> Config:
    return Config()
