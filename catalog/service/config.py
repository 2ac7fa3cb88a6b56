"""The optional lineage.yaml, which names the sources so that a sync job is just `lineage sync`."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PrivateAttr, create_model

from catalog.model import ids
from catalog.model.access import Role, is_loopback
from catalog.model.errors import BadInput
from catalog.notify.routes import Route
from catalog.olc.block import Block, Many, Name
from catalog.olc.validation import doubts, validated
from catalog.olc.yaml_file import Document, TextFile, parse, read_text
from catalog.sources.interface import Context, Option, SourceType
from catalog.sources.namespaces import NamespaceRule
from catalog.sources.registry import options, source_types

_DURATION = re.compile(r"(\d{1,6})\s*([mhd])|never", re.IGNORECASE)
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}


@dataclass(frozen=True)
class SourceEntry:
    """One entry of `sources`, with its paths made absolute."""

    kind: SourceType[Any]
    settings: dict[str, Any]
    variables: dict[str, str]  # a setting → the environment variable that holds it
    overdue_after: timedelta | None
    host: str | None = None


class NamespaceConfig(Block):
    """One entry of `namespaces`: which tables of OpenLineage or dbt are ours, by which names."""

    namespace: Name
    prefix: str = ""
    becomes: str = ""


class CheckConfig(Block):
    ignore: Many[str] = ()
    baseline: str | None = None


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or set("@?# ") & set(url):
        raise ValueError("should be an address such as https://lineage.example.com")
    return parts.geturl().rstrip("/")


WebAddress = Annotated[str, AfterValidator(_web_address)]


class RolesConfig(Block):
    """The provider's groups that have each role."""

    viewer: Many[Name] = ()
    steward: Many[Name] = ()
    admin: Many[Name] = ()


class SignInConfig(Block):
    issuer: WebAddress
    client_id: Name
    client_secret_env: Name | None = None
    roles: RolesConfig
    scopes: Many[Name] = ("email", "profile")
    email_claim: Name = "email"
    groups_claim: Name = "groups"
    hours: float = Field(12, gt=0, le=720)

    @property
    def lifetime(self) -> timedelta:
        return timedelta(hours=self.hours)

    def client_secret(self) -> str | None:
        """None for a public client, which PKCE alone protects."""
        if (variable := self.client_secret_env) and not os.environ.get(variable):
            raise BadInput(f"{variable}, which `sign_in.client_secret_env` names, is not set")
        return os.environ[variable] if variable else None

    def role_of(self, groups: Collection[str]) -> Role | None:
        """The highest that any of them has."""
        held = (role for role in reversed(Role) if set(getattr(self.roles, role)) & set(groups))
        return next(held, None)


class Config(Block):
    url: WebAddress | None = None  # at which people open the map
    sign_in: SignInConfig | None = None
    environment: str | None = None
    set: dict[str, str] = Field(default_factory=dict)
    ledger: str | None = None  # the name under which this home's runs are synced
    teams: dict[str, Many[str]] = Field(default_factory=dict)  # a name → its other spellings
    namespaces: Many[NamespaceConfig] = ()
    check: CheckConfig = CheckConfig()
    notify: Many[Route] = ()

    _folder: Path = Path()
    _entries: dict[str, SourceEntry] = PrivateAttr(default_factory=dict)

    @property
    def entries(self) -> dict[str, SourceEntry]:
        """The `sources`, by name."""
        return self._entries

    @property
    def folder(self) -> Path:
        """Where the file is. Its paths are relative to this."""
        return self._folder

    def context(
        self, environment: str | None = None, variables: Mapping[str, str] | None = None
    ) -> Context:
        """The context for readers. The arguments outrank the file."""
        return Context(
            environment=environment or self.environment,
            variables={**self.set, **(variables or {})},
            namespaces=[NamespaceRule(n.namespace, n.prefix, n.becomes) for n in self.namespaces],
            spellings=self.spellings,
        )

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
    config = validated(_with_sources(), document.data, document)
    _check(config, document)
    config._folder = path.resolve().parent
    for name, block in config.__dict__["sources"].items():
        config.entries[name] = _entry(name, block.model_dump(exclude_none=True), config, document)
    return config


@cache
def _with_sources() -> type[Config]:
    """The model of the whole file, whose `sources` take the settings of every kind."""
    keys: dict[str, Any] = {"overdue_after": (str, "7d"), "host": (Name | None, None)}
    for name, option in options().items():
        keys[name] = (Many[str] if option.type == list[str] else option.type) | None, None
        if option.url:
            keys[f"{name}_env"] = str | None, None
    source = create_model("Source", __base__=Block, **keys)
    sources: Any = dict[str, source], {}
    return create_model("Config", __base__=Config, sources=sources)


def _entry(name: str, given: dict[str, Any], config: Config, document: Document) -> SourceEntry:
    def error(cause: str, *key: str) -> BadInput:
        return document.error(("sources", name, *key), cause)

    if not (duration := _DURATION.fullmatch(given.pop("overdue_after"))):
        raise error("overdue_after should look like 30m, 12h, 7d or never", "overdue_after")
    selectors = {key: k for k in source_types().values() for key in _keys(k.options[0])}
    kinds = [kind for key, kind in selectors.items() if key in given]
    if len(kinds) != 1:
        raise error(f"'{name}' needs exactly one of {', '.join(selectors)}")
    settings, variables, host = {}, {}, given.pop("host", None)
    for option in kinds[0].options:
        if option.name in given:
            value = given.pop(option.name)
            is_file = option.is_path and "://" not in str(value)
            settings[option.name] = config.folder / Path(value).expanduser() if is_file else value
        elif option.url and f"{option.name}_env" in given:
            variables[option.name] = given.pop(f"{option.name}_env")
        elif option.required:
            raise error(f"'{name}' needs {' or '.join(_keys(option))}")
    for key in given:
        raise error(f"'{key}' does not go with the other settings of '{name}'", key)
    overdue_after = duration[1] and timedelta(**{_UNITS[duration[2].lower()]: int(duration[1])})
    return SourceEntry(kinds[0], settings, variables, overdue_after or None, host)


def _keys(option: Option) -> list[str]:
    return [option.name, f"{option.name}_env"] if option.url else [option.name]


def _check(config: Config, document: Document) -> None:
    # Contracts drift, but this format is ours: a misspelt key would drop a source in silence.
    for doubt in doubts(config, document, ""):
        raise BadInput(doubt.message, file=document.file.shown, line=doubt.line)
    if config.sign_in:
        if not config.url:
            raise document.error(("sign_in",), "`sign_in` needs `url`, the address of the map")
        for key, url in ((("url",), config.url), (("sign_in", "issuer"), config.sign_in.issuer)):
            if url.startswith("http:") and not is_loopback(urlsplit(url).hostname or ""):
                raise document.error(key, "sign-in needs https://, except on loopback")
    for index, route in enumerate(config.notify):
        if route.fault:
            raise document.error(("notify", index), route.fault)
    for team, others in config.teams.items():
        spelt = {config.spellings.get(ids.principal(other)) for other in others}
        if ids.principal(team) in config.spellings or spelt - {None, ids.principal(team)}:
            raise document.error(("teams", team), f"'{team}' shares a spelling with another team")
