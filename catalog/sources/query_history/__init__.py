"""The statements that a server has run, from its log or from an export of its history."""

from dataclasses import dataclass
from pathlib import Path

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.sources.discovery import discover_in
from catalog.sources.interface import Context, SourceType, option


@dataclass(frozen=True)
class Settings:
    query_log: Path = option(
        "A server's log or an export of its query history, or a folder of them.", metavar="FILE"
    )
    dialect: str | None = option("The SQL's dialect, as sqlglot names it.", default=None)
    ignore_reader: list[str] = option(
        "A login or an application whose reads do not count.", metavar="NAME", default_factory=list
    )


def read(settings: Settings, context: Context) -> Claims:
    from catalog.sources.query_history.reader import read_logs

    return read_logs(settings.query_log, settings.dialect, settings.ignore_reader, context)


def locate(settings: Settings) -> str:
    """The folder, since a log gets a new name when it is rotated."""
    path = settings.query_log.resolve()
    return str(path if path.is_dir() else path.parent)


SOURCE = SourceType(
    "query_log", Precedence.QUERY_LOG, Settings, read, locate, discover=discover_in(__name__)
)
