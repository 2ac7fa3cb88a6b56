"""What a kind of source declares, and what its reader is given."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar, get_args, get_type_hints

from catalog.model.claims import Claims
from catalog.model.kinds import Precedence
from catalog.model.secrets import redact
from catalog.sources.discovery import Found, Repository
from catalog.sources.namespaces import NamespaceRule
from catalog.store.protocol import Reader, Write

S = TypeVar("S")


def option(help: str, *, metavar: str | None = None, url: bool = False, **default: Any) -> Any:
    """Declare a field of a source's settings.

    Args:
        help: What `lineage sync --help` says of it.
        metavar: What the help calls its value.
        url: It is a URL or else a path. As a URL may hold a password, lineage.yaml can name an
            environment variable in its place, under the field's name plus `_env`.
        default: `default` or `default_factory`, as `dataclasses.field` takes them.
    """
    return field(metadata={"help": help, "metavar": metavar, "url": url}, **default)


@dataclass(frozen=True)
class Option:
    """One setting: a flag of `lineage sync`, a key in lineage.yaml and a keyword in Python."""

    name: str
    type: Any
    required: bool
    help: str | None = None
    metavar: str | None = None
    url: bool = False

    @property
    def is_path(self) -> bool:
        return self.url or Path in (self.type, *get_args(self.type))


@dataclass(frozen=True)
class Context:
    """What a reader knows beyond its settings.

    Attributes:
        state: The `state` of the claims that this source last synced, as JSON values, or None.
        version: Changes when the reader's code does. A reader that skips what it has already
            read keeps this in its state, and starts again when it differs.
        environment: `--env`, or `environment` in lineage.yaml.
        variables: `--set`, over `set` in lineage.yaml.
        namespaces: `namespaces` in lineage.yaml.
        host: This source's `host` in lineage.yaml: the server that its tables are on.
        spellings: `teams` in lineage.yaml, as each other spelling's id → its team's id.
    """

    state: Any = None
    version: str = ""
    environment: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    namespaces: Sequence[NamespaceRule] = ()
    host: str | None = None
    spellings: Mapping[str, str] = field(default_factory=dict)


class Increment(Protocol):
    """Events for one source, whose claims depend on what is stored when they are committed."""

    @property
    def source(self) -> str: ...

    def apply(self, reader: Reader, write: Write) -> Claims | None:
        """Its claims, or None to change nothing. Its own records go in `write`."""

    @classmethod
    def prefetch(cls, reader: Reader, group: Sequence[Self]) -> None:
        """Reads, for a reader that caches, what applying these is likely to need."""


@dataclass(frozen=True)
class SourceType(Generic[S]):
    """A kind of source. A package adds one through the entry point group `lineage.sources`.

    Attributes:
        name: The kind, which also names a source that is given no name.
        precedence: Whose word counts where sources disagree.
        settings: A dataclass. Its first field says where to read, and selects this kind.
        read: Returns all that the source says, or raises a `LineageError`; never a part.
        locate: Says where the settings point, without credentials and without connecting.
            By default, that is the first setting.
        refresh: For a kind that is sent events: the sources to derive again, because the reader
            or lineage.yaml has changed since their last event.
        discover: For `lineage init`: finds the sources of this kind that a repository holds.
    """

    name: str
    precedence: Precedence
    settings: type[S]
    read: Callable[[S, Context], Claims | Iterable[Increment]]
    locate: Callable[[S], str] | None = None
    refresh: Callable[[Reader, Context], Iterable[Increment]] | None = None
    discover: Callable[[Repository], Iterable[Found]] | None = None

    @cached_property
    def options(self) -> list[Option]:
        types = get_type_hints(self.settings)
        return [
            Option(
                each.name,
                types[each.name],
                required=each.default is each.default_factory is MISSING,
                **each.metadata,
            )
            for each in fields(self.settings)  # type: ignore[arg-type]
        ]

    @property
    def key(self) -> str:
        """The setting that selects this kind."""
        return self.options[0].name

    def location(self, settings: S) -> str:
        if self.locate:
            return self.locate(settings)
        place = getattr(settings, self.key)
        return str(place.resolve()) if isinstance(place, Path) else redact(str(place))
