"""Writes the two references that come from the code: the GraphQL schema and the commands."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from catalog.api.schema import schema
from catalog.cli.run import load_commands

DOCS = Path(__file__).resolve().parent.parent / "docs"

_INTRODUCTION = """\
# Commands

`make references` writes this page from the commands' own help. A command that answers takes
`--json`, and one that uses a catalog takes `--home` ([settings](syncing.md#where-the-catalog-is)).
The exit code is 0 if all is well, 1 if a check or run failed, and 2 for bad usage or input.
"""
_SHARED_OPTIONS = ("--json", "--home")


def references() -> dict[Path, str]:
    root = typer.main.get_command(load_commands())
    commands = "\n".join([_INTRODUCTION, *_sections(root, "lineage", {})])
    return {DOCS / "schema.graphql": f"{schema}\n", DOCS / "commands.md": commands}


def _sections(command: Any, name: str, explained: dict[str, str]) -> Iterator[str]:
    """`explained` has each option's row, with the first command that showed it."""
    if children := getattr(command, "commands", None):
        for child in command.list_commands(None):
            yield from _sections(children[child], f"{name} {child}", explained)
        return
    rows, repeated = [], defaultdict(list)
    for each in (each for each in command.params if each.opts[0] not in _SHARED_OPTIONS):
        row = _row(each)
        is_own = each.param_type_name == "argument" and each.metavar != "REF"
        if is_own or explained.setdefault(row, name) == name:
            rows.append(row)
        else:
            repeated[explained[row]].append(
                "`REF`" if each.metavar == "REF" and each.required else f"`{each.opts[0]}`"
            )
    table = "\n| | |\n|---|---|\n" + "".join(rows) if rows else ""
    also = "".join(
        f"\nAs in {_link(first)}: {', '.join(flags)}.\n" for first, flags in repeated.items()
    )
    yield f"## {name}\n\n{' '.join(command.help.split())}\n{table}{also}"


def _link(name: str) -> str:
    return f"[{name.removeprefix('lineage ')}](#{name.replace(' ', '-')})"


def _row(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        spelling = parameter.metavar or parameter.name.upper()
    else:
        value = "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
        spelling = " / ".join(parameter.opts + parameter.secondary_opts) + value
    default = f" Default `{parameter.default}`." if parameter.default else ""
    cells = (f"`{spelling}`", f"{parameter.help or ''}{default}")
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


if __name__ == "__main__":
    for file, text in references().items():
        file.write_text(text, encoding="utf-8")
