"""Decides which sources a sync reads: those that the caller names, or those in lineage.yaml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.errors import BadInput
from catalog.model.kinds import SourceKind
from catalog.service.config import Config, SourceConfig
from catalog.service.syncing import Source
from catalog.store.protocol import Store
from catalog.store.shelves import SOURCES


@dataclass(frozen=True)
class SourceFinder:
    config: Config
    environment: str | None = None
    variables: Mapping[str, str] | None = None

    def given(self, locations: Mapping[SourceKind, str], name: str | None) -> list[Source]:
        """The first takes `name`, and any others add their kind to it, as in `sales-app`."""
        sources: list[Source] = []
        for kind, location in locations.items():
            own_name = f"{name}-{kind}" if name is not None and sources else name
            source = self._source(kind, location, own_name)
            # What lineage.yaml names is the same source when it is given by its path.
            twins = (
                replace(source, name=twin.name, overdue_after=twin.overdue_after)
                for twin in self.configured()
                if twin.kind is kind
                and (twin.location == source.location if name is None else twin.name == own_name)
            )
            sources.append(next(twins, source))
        return sources

    def configured(self, name: str | None = None) -> list[Source]:
        entries = self.config.sources
        if name is not None and name not in entries:
            known = ", ".join(entries) or "none"
            raise BadInput(f"say what to sync as '{name}'; lineage.yaml names these: {known}")
        return [self._from_config(each, entries[each]) for each in entries if name in (None, each)]

    def _from_config(self, name: str, entry: SourceConfig) -> Source:
        if entry.app_db_env is None:
            kind, location = entry.kind_and_location(self.config.folder)
            source = self._source(kind, location, name)
        elif url := os.environ.get(entry.app_db_env):
            source = self._source(SourceKind.APP, url, name)
        else:
            cause = f"the source '{name}' needs the environment variable {entry.app_db_env}"
            source = Source(SourceKind.APP, lambda: _fail(BadInput(cause)), name)
        return replace(source, overdue_after=entry.overdue_after)

    def _source(self, kind: SourceKind, location: str, name: str | None) -> Source:
        # Each reader is imported when it is used, as each brings a large library.
        if kind is SourceKind.APP:
            from catalog.sources.app import read_app

            return Source(kind, lambda: read_app(location), name, _app_location(location))
        from catalog.sources.mesh import read_mesh

        environment = self.environment or self.config.environment
        variables = {**self.config.variables, **(self.variables or {})}
        return Source(
            kind,
            lambda: read_mesh(Path(location), environment=environment, variables=variables),
            name,
            str(Path(location).resolve()),
        )


def ledger_source(store: Store, home: Path, name: str | None) -> Source | None:
    """The run ledger of the warehouse in `home`, if there is one."""
    if not (home / "warehouse.duckdb").exists():
        return None
    from catalog.sources.ledger import read_ledger

    def read() -> Claims:
        known = store.read(lambda reader: SOURCES.one(reader, name or SourceKind.LEDGER.value))
        return read_ledger(home, since=known.bookmark if known else None)

    # It changes only when a job runs, and is synced whenever one does, so is never overdue.
    return Source(SourceKind.LEDGER, read, name, overdue_after=None)


def _app_location(location: str) -> str:
    return location


def _fail(error: BadInput) -> Claims:
    raise error
