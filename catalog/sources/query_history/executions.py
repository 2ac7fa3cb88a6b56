"""What every kind of history is read into."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from catalog.sources.query_history.shapes import Shape


class Client(NamedTuple):
    """Who ran a statement, and where its names are looked up. What is not known is empty."""

    login: str = ""
    application: str = ""
    database: str = ""
    search_path: tuple[str, ...] = ()


class Execution(Struct, gc=False):
    """One run of a statement. With no shape, it is the start or the end of a session."""

    time: datetime
    line: int
    session: str
    client: Client
    shape: Shape | None = None
    text: str = ""  # needed only to split a script, or to follow a change of the search path
    id: str = ""  # the server's, if it gives one
    connection: str = ""  # tells apart the sessions that have had the same number


@dataclass
class Damage:
    """The lines of a file that could not be read."""

    lines: int = 0
    first: int = 0

    def note(self, line: int) -> None:
        self.lines += 1
        self.first = self.first or line


@dataclass
class LogFile:
    """A file that is being read."""

    name: str
    dialect: str | None
    damage: Damage = field(default_factory=Damage)
    only_slow: bool | None = False  # it seems to lack the quick queries; None if it has no query
