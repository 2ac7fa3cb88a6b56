"""Decides which sources a sync reads: those that the caller gives, or those in lineage.yaml."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from catalog.model.claims import Claims
from catalog.model.errors import BadInput
from catalog.service.config import Config, SourceEntry
from catalog.service.environment import is_remote
from catalog.service.syncer import Source, Syncer, versioned
from catalog.sources.interface import Context, SourceType
from catalog.sources.registry import options, source_types
from catalog.sync.plan import SyncReport


@dataclass(frozen=True)
class SourceFinder:
    config: Config
    context: Context

    def given(self, values: Mapping[str, Any], name: str | None) -> list[Source]:
        """The first takes `name`, and any others add their kind to it, as in `sales-app`."""
        kinds = [kind for key, kind in source_types().items() if key in values]
        for stray in sorted(values.keys() - {o.name for kind in kinds for o in kind.options}):
            raise _stray(stray)
        sources: list[Source] = []
        for kind in kinds:
            own_name = f"{name}-{kind.name}" if name is not None and sources else name
            sources.append(self._as_configured(kind, values, own_name))
        return sources

    def configured(self, name: str | None = None) -> list[Source]:
        entries = self.config.entries
        if name is not None and name not in entries:
            known = ", ".join(entries) or "none"
            raise BadInput(f"say what to sync as '{name}'; lineage.yaml names these: {known}")
        return [self._from_entry(each, entries[each]) for each in entries if name in (None, each)]

    def _as_configured(
        self, kind: SourceType[Any], values: Mapping[str, Any], name: str | None
    ) -> Source:
        """A source that lineage.yaml names is still that source when it is given by its place."""
        source = self._source(kind, values, name)
        for twin in self.configured():
            same = twin.name == name if name else twin.location == source.location
            if same and twin.kind == source.kind and twin.name:
                entry = self.config.entries[twin.name]
                source = self._source(kind, {**entry.settings, **values}, twin.name)
                return replace(source, overdue_after=twin.overdue_after)
        return source

    def _from_entry(self, name: str, entry: SourceEntry) -> Source:
        def fail(_: object) -> Claims:
            raise BadInput(f"the source '{name}' needs the environment variable {unset[0]}")

        # It fails only when it is read, so that the failure shows in the source's health.
        if unset := [each for each in entry.variables.values() if not os.environ.get(each)]:
            return Source(entry.kind.name, fail, name, None, entry.overdue_after)
        values = entry.settings | {key: os.environ[each] for key, each in entry.variables.items()}
        return replace(self._source(entry.kind, values, name), overdue_after=entry.overdue_after)

    def _source(self, kind: SourceType[Any], values: Mapping[str, Any], name: str | None) -> Source:
        own = {each.name: values[each.name] for each in kind.options if each.name in values}
        text = {k: os.fspath(v) for k, v in own.items() if isinstance(v, os.PathLike)}
        try:
            settings = TypeAdapter(kind.settings).validate_python(own | text)
        except ValidationError as error:
            fault = error.errors()[0]  # Its input is left out, as that may hold a password.
            cause = f"{flag(kind.key)} needs a valid {flag(str(fault['loc'][0]))}: {fault['msg']}"
            raise BadInput(cause) from None
        entry = self.config.entries.get(name or "")
        host = entry.host if entry and entry.kind is kind else None
        return Source.of(kind, settings, replace(self.context, host=host), name)


def sync_all(
    finder: SourceFinder,
    syncer: Syncer,
    ledger: Source | None,
    values: Mapping[str, Any],
    name: str | None,
) -> list[SyncReport]:
    sources = finder.given(values, name) if values else finder.configured(name)
    reports = syncer.sync([*sources, ledger] if ledger else sources)
    # Through a server, it is the server's code and rules that derive the sources it is sent.
    refreshes = not values and name is None and not is_remote(syncer.store)
    for kind in source_types().values() if refreshes else ():
        reports += _refreshed(kind, finder.context, syncer)
    if not (reports or sources or (refreshes and finder.context.namespaces)):
        _, *flags = map(flag, source_types())
        raise BadInput(
            f"nothing to sync: give a folder of contracts or one of {', '.join(flags)}, "
            "or name the sources in lineage.yaml"
        )
    return reports


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _refreshed(kind: SourceType[Any], context: Context, syncer: Syncer) -> list[SyncReport]:
    if (refresh := kind.refresh) is None:
        return []
    current = versioned(context, kind)
    return syncer.apply(syncer.store.read(lambda reader: list(refresh(reader, current))))


def _stray(setting: str) -> BadInput:
    kinds = source_types().values()
    if takers := [flag(k.key) for k in kinds if any(o.name == setting for o in k.options)]:
        return BadInput(f"{flag(setting)} goes with {' or '.join(takers)}")
    return BadInput(f"no source has the setting '{setting}'; they have {', '.join(options())}")
