"""How an answer looks in a terminal when its operation has no rendering of its own."""

import re
from typing import Any

from catalog.cli.console import print_table, say
from catalog.operations.shapes import Shape


def print_plain(answer: Shape) -> None:
    """Single values as lines, then each list or object under a heading. Nothing is left out."""
    nested = {key: value for key, value in answer.items() if value and _is_nested(value)}
    for key, value in answer.items():
        if key not in nested and value is not None:
            say((f"{_words(key)}: ", "bold"), _cell(value) or "none")
    for key, value in nested.items():
        if key == "gaps":
            say("\n", ("What this answer cannot know", "bold yellow"))
            say("\n".join(f"- {gap['message']}" for gap in value))
        elif isinstance(value, dict):
            print_table(["Name", "Value"], ((k, _cell(v)) for k, v in value.items()), _words(key))
        else:
            rows = [each if isinstance(each, dict) else {"value": each} for each in value]
            header = list(dict.fromkeys(name for row in rows for name in row))
            cells = ([_cell(row.get(name)) for name in header] for row in rows)
            print_table([_words(name) for name in header], cells, _words(key))


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict) and not _is_node(value)


def _is_node(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"id", "kind", "name"}


def _cell(value: Any) -> str:
    if _is_node(value):
        return str(value["id"])
    if isinstance(value, dict):
        return ", ".join(f"{key} {_cell(each)}" for key, each in value.items() if each is not None)
    if isinstance(value, list | tuple):
        return "; ".join(map(_cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _words(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key).capitalize()
