"""The optional lineage.yaml, which names the sources so that a sync job is just `lineage sync`."""

import re
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from pydantic import Field

from catalog.model import ids
from catalog.model.errors import BadInput
from catalog.model.kinds import SourceKind
from catalog.olc.block import Block, Many, Name
from catalog.olc.validation import doubts, validated
from catalog.olc.yaml_file import Document, TextFile, parse, read_text
from catalog.sources.namespaces import NamespaceRule

_DURATION = re.compile(r"(\d{1,6})\s*([mhd])|never", re.IGNORECASE)
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


class SourceConfig(Block):
    """One entry of `sources`. Exactly one of its places is set."""

    mesh: str | None = None
    app_db: str | None = None
    app_db_env: str | None = None  # names the variable that holds the URL, and so the password
    dbt: str | None = None
    openlineage: str | None = None
    overdue_after: str = "7d"

    @property
    def places(self) -> dict[str, str]:
        settings = {key: getattr(self, key) for key in KIND_OF_PLACE}
        return {key: value for key, value in settings.items() if value is not None}

    @property
    def patience(self) -> timedelta | None:
        match = _DURATION.fullmatch(self.overdue_after)
        if not match or not match[1]:
            return None
        return timedelta(**{_UNITS[match[2].lower()]: int(match[1])})


KIND_OF_PLACE = {
    "mesh": SourceKind.MESH,
    "app_db": SourceKind.APP,
    "app_db_env": SourceKind.APP,
    "dbt": SourceKind.DBT,
    "openlineage": SourceKind.OPENLINEAGE,
}


class NamespaceConfig(Block):
    """One entry of `namespaces`: which tables of OpenLineage or dbt are ours, by which names."""

    namespace: Name
    prefix: str = ""
    becomes: str = ""


class CheckConfig(Block):
    ignore: Many[str] = ()
    baseline: str | None = None


class Config(Block):
    environment: str | None = None
    set: dict[str, str] = Field(default_factory=dict)
    sources: dict[str, SourceConfig] = Field(default_factory=dict)
    ledger: str | None = None  # the name under which this home's runs are synced
    teams: dict[str, Many[str]] = Field(default_factory=dict)  # a name → its other spellings
    namespaces: Many[NamespaceConfig] = ()
    check: CheckConfig = CheckConfig()

    _folder: Path = Path()

    @property
    def folder(self) -> Path:
        """Where the file is. Its paths are relative to this."""
        return self._folder

    @cached_property
    def rules(self) -> list[NamespaceRule]:
        return [
            NamespaceRule(each.namespace, each.prefix, each.becomes) for each in self.namespaces
        ]

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The id that each other spelling would have → the id that it should have."""
        pairs = (
            (ids.principal(other), ids.principal(team))
            for team, others in self.teams.items()
            for other in others
        )
        return {other: team for other, team in pairs if other != team}


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    document = parse(TextFile(path.resolve(), path.name, str(path), read_text(path, str(path))))
    config = validated(Config, document.data, document)
    _check(config, document)
    config._folder = path.resolve().parent
    return config


def _check(config: Config, document: Document) -> None:
    # Contracts drift, but this format is ours: a misspelt key would drop a source in silence.
    for doubt in doubts(config, document, ""):
        raise BadInput(doubt.message, file=document.file.shown, line=doubt.line)
    for name, source in config.sources.items():
        if len(source.places) != 1:
            choices = ", ".join(KIND_OF_PLACE)
            raise document.error(("sources", name), f"'{name}' needs exactly one of {choices}")
        if not _DURATION.fullmatch(source.overdue_after):
            cause = "overdue_after should look like 30m, 12h, 7d or never"
            raise document.error(("sources", name, "overdue_after"), cause)
    for team, others in config.teams.items():
        spelt = {config.spellings.get(ids.principal(other)) for other in others}
        if ids.principal(team) in config.spellings or spelt - {None, ids.principal(team)}:
            raise document.error(("teams", team), f"'{team}' shares a spelling with another team")
