"""From the paths, folders and patterns that a user gives to a list of files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from catalog.model.errors import BadInput
from ingest_jobs.files.content import format_of, without_gzip


@dataclass
class Found:
    files: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)  # in a folder, and of no known format


def find_files(paths: Iterable[str | PathLike[str]]) -> Found:
    """Each file once, in the order given. A folder gives all below it that is not hidden."""
    found = Found()
    for given in paths:
        files = []
        for match in _matches(os.fspath(given)):
            if not match.is_dir():
                files.append(match)
                continue
            for path in _below(match):
                is_data = format_of(path.name) and without_gzip(path.name).suffix.lower() != ".txt"
                (files if is_data else found.passed_over).append(path)
        if not files:
            raise BadInput("Holds no file of a format that can be loaded.", file=given)
        found.files += files
    found.files = list({os.path.normpath(path.absolute()): path for path in found.files}.values())
    return found


def natural_order(path: str | PathLike[str]) -> list[str]:
    """A sort key for paths in which runs of digits compare as numbers.

    >>> sorted(["day_10/a.csv", "day_9/b.csv", "day_9.csv"], key=natural_order)
    ['day_9/b.csv', 'day_9.csv', 'day_10/a.csv']
    """
    text = os.fspath(path).replace(os.sep, "\x01")
    return [re.sub("[0-9]+", lambda digits: digits[0].lstrip("0").zfill(40), text), text]


def _matches(given: str) -> list[Path]:
    path = Path(given).expanduser()
    if given and path.exists():
        return [path]
    if matches := glob.glob(str(path), recursive=True) if given else []:  # noqa: PTH207
        return [Path(match) for match in sorted(matches, key=natural_order)]
    is_pattern = glob.escape(given) != given
    raise BadInput("No file matches." if is_pattern else "No such file or folder.", file=given)


def _below(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if folder.resolve() in above:  # a link back up
        return
    for path in sorted(folder.iterdir(), key=natural_order):
        if path.name.startswith((".", "~$", "__MACOSX")):  # ~$ marks Excel's lock files
            continue
        if path.is_dir():
            yield from _below(path, above | {folder.resolve()})
        else:
            yield path
