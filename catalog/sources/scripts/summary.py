"""What is kept of each script between syncs, so that only the changed ones are traced again."""

from typing import Literal

from msgspec import Struct

from catalog.model.address import Address
from catalog.model.claims import Star
from catalog.model.props import Logic


class Definition(Struct, omit_defaults=True):
    """The columns that one statement gives a table."""

    action: Literal["create", "alter", "drop"]
    line: int
    columns: list[str | Star] = []  # of `alter`: the old name and the new, either of them empty
    types: dict[str, str] = {}
    form: str = ""
    complete: bool = False  # it has no other columns


class Written(Struct, omit_defaults=True):
    address: Address
    line: int
    definitions: list[Definition] = []
    logic: Logic | None = None
    is_filled: bool = False  # by a statement other than its CREATE


class Summary(Struct, omit_defaults=True):
    """What one script provides and needs.

    `offers` and `asks` are keyed by `columns ID`, `routine NAME` or `triggers NAME`.
    """

    content: str  # a digest of the text and of the settings
    offers: dict[str, list[str | Address]]  # what it tells other scripts, read by itself
    asks: list[str]  # what others could tell it
    answers: str = ""  # a digest of what they did
    tables: list[Written] = []
    files: list[Address] = []  # those that it loads
    replaces: list[str] = []  # routines, as in `ScriptLineage`
