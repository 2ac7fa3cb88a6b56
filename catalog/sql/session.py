"""Where SQL runs, and what is known there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from catalog.model.address import Address


@dataclass(frozen=True)
class SqlSession:
    """
    Attributes:
        dialect: As sqlglot names it. None is plain SQL.
        server: The platform and host, and the default database and schema.
        columns: All of a table's columns in order, or None if they are not known.
        search_path: Schemas in which to look for a table, in place of the default one.
        literals: If false, each string and number is `?` in every formula and name.
        routines: The tables read by a routine that is traced elsewhere, given the last part of its
            name in lower case. None if it is not known, and then a CALL of it is a gap.
        triggers: The tables whose triggers run a function, given its name likewise.
        writes: Whether a routine that is traced elsewhere writes a table, given its name likewise.
        has_all_routines: Any other function is the platform's own, and so reads no table.
    """

    dialect: str | None
    server: Address
    columns: Callable[[Address], Sequence[str] | None] = lambda _: None
    search_path: tuple[str, ...] = ()
    literals: bool = True
    routines: Callable[[str], Sequence[Address] | None] = lambda _: None
    triggers: Callable[[str], Sequence[Address]] = lambda _: ()
    writes: Callable[[str], bool] = lambda _: False
    has_all_routines: bool = False
