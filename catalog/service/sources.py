"""Decides which sources a sync reads: those that the caller gives, or those in lineage.yaml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.errors import BadInput
from catalog.model.kinds import SourceKind
from catalog.service.config import KIND_OF_PLACE, Config, SourceConfig
from catalog.service.environment import is_remote
from catalog.service.syncing import Source, Syncer, ledger_source
from catalog.sync.plan import SyncReport


@dataclass(frozen=True)
class SourceFinder:
    config: Config
    environment: str | None = None
    variables: Mapping[str, str] | None = None

    def given(self, places: Mapping[SourceKind, str], name: str | None) -> list[Source]:
        """The first takes `name`, and any others add their kind to it, as in `sales-app`."""
        sources: list[Source] = []
        for kind, place in places.items():
            own_name = f"{name}-{kind}" if name is not None and sources else name
            sources.append(self._as_configured(self._source(kind, place, own_name)))
        return sources

    def configured(self, name: str | None = None) -> list[Source]:
        entries = self.config.sources
        if name is not None and name not in entries:
            known = ", ".join(entries) or "none"
            raise BadInput(f"say what to sync as '{name}'; lineage.yaml names these: {known}")
        return [self._from_entry(each, entries[each]) for each in entries if name in (None, each)]

    def _as_configured(self, source: Source) -> Source:
        """A source that lineage.yaml names is still that source when it is given by its place."""
        for twin in self.configured():
            same = twin.name == source.name if source.name else twin.location == source.location
            if same and twin.kind is source.kind:
                return replace(source, name=twin.name, overdue_after=twin.overdue_after)
        return source

    def _from_entry(self, name: str, entry: SourceConfig) -> Source:
        ((key, place),) = entry.places.items()
        if key == "app_db_env":
            url = os.environ.get(place)
            source = self._source(SourceKind.APP, url, name) if url else _unset(name, place)
        else:
            is_url = "://" in place
            place = place if is_url else str(self.config.folder / Path(place).expanduser())
            source = self._source(KIND_OF_PLACE[key], place, name)
        return replace(source, overdue_after=entry.patience)

    def _source(self, kind: SourceKind, place: str, name: str | None) -> Source:
        # Each reader is imported when it is used, as each brings a large library.
        if kind is SourceKind.APP:
            from catalog.sources.app.reader import app_location, read_app

            return Source(kind, lambda: read_app(place), name, app_location(place))
        location = str(Path(place).resolve())
        if kind is SourceKind.DBT:
            from catalog.sources.dbt.reader import read_dbt

            return Source(kind, lambda: read_dbt(Path(place), self.config.rules), name, location)
        if kind is SourceKind.OPENLINEAGE:
            from catalog.service.openlineage import Receiver
            from catalog.sources.openlineage.reader import read_events

            receiver = Receiver(self.config.rules, self.config.spellings)
            return Source(kind, lambda: receiver.plans(read_events(Path(place))), name, location)
        from catalog.sources.mesh import read_mesh

        environment = self.environment or self.config.environment
        variables = {**self.config.set, **(self.variables or {})}
        return Source(
            kind,
            lambda: read_mesh(Path(place), environment=environment, variables=variables),
            name,
            location,
        )


def sync_all(
    finder: SourceFinder,
    syncer: Syncer,
    home: Path,
    places: Mapping[SourceKind, str],
    name: str | None,
) -> list[SyncReport]:
    sources = finder.given(places, name) if places else finder.configured(name)
    if ledger := ledger_source(syncer.store, home, finder.config.ledger):
        sources.append(ledger)
    # Through a server, it is the server's rules that name the tables.
    everything = not places and name is None
    remaps = everything and bool(finder.config.rules) and not is_remote(syncer.store)
    if not sources and not remaps:
        raise BadInput(
            "nothing to sync: give a folder of contracts, --app-db, --dbt or --openlineage, "
            "or name the sources in lineage.yaml"
        )
    reports = syncer.sync(sources)
    if remaps:
        from catalog.service.openlineage import Receiver

        receiver = Receiver(finder.config.rules, finder.config.spellings)
        reports += map(syncer.commit, syncer.store.read(receiver.remapping))
    return reports


def _unset(name: str, variable: str) -> Source:
    """Fails when it is read, so that the failure shows in the source's health."""

    def read() -> Claims:
        raise BadInput(f"the source '{name}' needs the environment variable {variable}")

    return Source(SourceKind.APP, read, name)
