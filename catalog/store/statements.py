"""Loads the Cypher statements, each of which is a file in `cypher/`."""

from functools import cache
from typing import LiteralString, cast

from catalog import bundled

_FOLDER = bundled.folder("cypher")


@cache
def statement(name: str) -> LiteralString:
    # Users' text only ever travels as parameters, so the file is as good as a literal.
    text = (_FOLDER / f"{name}.cypher").read_text(encoding="utf-8")
    return cast(LiteralString, text)  # type: ignore[redundant-cast]


@cache
def then_state(name: str) -> LiteralString:
    """A read of one column, and then `read/state`, whose columns follow it."""
    read, state = statement(name), statement("read/state")
    columns = state.replace("RETURN", f"RETURN {read.split()[-1]},")
    return cast(LiteralString, f"CALL () {{\n{read}}}\n{columns}")  # type: ignore[redundant-cast]


def names_in(folder: str) -> list[str]:
    return sorted(f"{folder}/{path.stem}" for path in (_FOLDER / folder).glob("*.cypher"))
