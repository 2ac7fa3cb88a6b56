"""Writes a first lineage.yaml."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct

from catalog.graph.view import View
from catalog.model.errors import BadInput
from catalog.operations.registry import question
from catalog.sources.discovery import Found, Repository
from catalog.sources.registry import source_types

_NAMES = ("lineage.yaml", "lineage.yml")
_FOR_TESTS = "make sure that it is not only for tests"
_HEADER = "# Written by `lineage init`. `lineage sync` reads every source here.\n"


class Proposed(Struct, frozen=True):
    """One source that was found."""

    name: Annotated[str, "Its name in lineage.yaml."]
    settings: Annotated[dict[str, Any], "Its keys there."]
    note: Annotated[str, "What it is, and the reason for any guess."]
    needs: Annotated[str | None, "What is to be done first; it is commented out until then."]


class InitReport(Struct, frozen=True):
    """What a repository holds."""

    file: Annotated[str, "The path of lineage.yaml."]
    written: Annotated[bool, "False in a dry run."]
    text: Annotated[str, "Its content."]
    sources: Annotated[list[Proposed], "What was found."]
    unreadable: Annotated[list[str], "The files and folders that could not be looked at."]


@question()
def init(
    _: View,
    folder: Annotated[str | Path | None, "The repository; this folder if not given."] = None,
    *,
    force: Annotated[bool, "Replace a lineage.yaml that is there."] = False,
    dry_run: Annotated[bool, "Show the file, and write nothing."] = False,
) -> InitReport:
    """Find what a repository holds, and write its lineage.yaml."""
    typed = Path(folder or "")
    if not typed.is_dir():
        raise BadInput("there is no such folder", file=typed)
    repository = Repository(typed.resolve())
    sources = list(_proposals(repository))
    text = _HEADER + "sources:\n" + "".join(map(_entry, sources))
    there = next((typed / each for each in _NAMES if os.path.lexists(typed / each)), None)
    file = there or typed / _NAMES[0]
    try:
        if not (dry_run or force) and there and there.read_bytes() != text.encode():
            cause = "it is there already. --dry-run shows what is found, and --force replaces it"
            raise BadInput(cause, file=there)
        if not dry_run:
            file.write_bytes(text.encode())
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}", file=file) from error
    unreadable = sorted(_relative(each, repository) for each in repository.unreadable)
    return InitReport(str(file), not dry_run, text, sources, unreadable)


def _proposals(repository: Repository) -> Iterator[Proposed]:
    """A source is named as `sync` would name it, unless there are several of its kind."""
    taken: set[str] = set()
    for kind in source_types().values():
        found = list(kind.discover(repository)) if kind.discover else []
        for each in found:
            place = next(iter(each.settings.values()))
            if isinstance(place, Path) and repository.is_for_tests(place):
                each = replace(each, needs=_FOR_TESTS, platform=None)
            repository.found.append(each)
            name = _name(kind.name, place, taken) if len(found) > 1 else str(kind.name)
            taken.add(name)
            yield Proposed(name, _settings(each, repository), each.note, each.needs)


def _name(kind: str, place: object, taken: set[str]) -> str:
    own = place.stem if isinstance(place, Path) else str(place).removesuffix("_DATABASE_URL")
    name = re.sub(r"\W+", "-", f"{kind}-{own[:40]}".lower(), flags=re.ASCII).strip("-")
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)


def _settings(found: Found, repository: Repository) -> dict[str, Any]:
    return {
        key: _relative(value, repository) if isinstance(value, Path) else value
        for key, value in found.settings.items()
    }


def _relative(path: Path, repository: Repository) -> str:
    relative = Path(os.path.relpath(path, repository.root)).as_posix()
    return f"./{relative}" if relative.startswith("~") else relative


def _entry(source: Proposed) -> str:
    import yaml

    notes = [
        source.note,
        *([f"To use it, {source.needs}, and uncomment it."] if source.needs else []),
    ]
    body = yaml.safe_dump({source.name: source.settings}, sort_keys=False, allow_unicode=True)
    lines = [f"# {' '.join(filter(str.isprintable, each.split()))}" for each in notes]
    lines += (f"# {line}" if source.needs else line for line in body.splitlines())
    return "".join(f"  {line}\n" for line in lines)
