"""OpenLineage events: read and checked, folded into what is known of a job, then claimed."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from catalog.model.kinds import Precedence, SourceKind
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, Increment, SourceType, option
from catalog.store.protocol import Reader


@dataclass(frozen=True)
class Settings:
    openlineage: Path = option("OpenLineage events: a file or a folder.", metavar="FILE")


def read(settings: Settings, context: Context) -> Iterable[Increment]:
    from catalog.sources.openlineage.jobs import by_job
    from catalog.sources.openlineage.reader import read_events

    return by_job(read_events(settings.openlineage), context)


def refresh(reader: Reader, context: Context) -> Iterable[Increment]:
    from catalog.sources.openlineage.jobs import jobs_to_rederive

    return jobs_to_rederive(reader, context)


SOURCE = SourceType(
    SourceKind.OPENLINEAGE,
    Precedence.RUNTIME,
    Settings,
    read,
    refresh=refresh,
    discover=discover_in(__name__),
)
