"""Finds Superset's exports in a repository."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from catalog.sources.discovery import Found, Repository
from catalog.sources.superset.export import YAML, roots

_UUID = re.compile(r"^uuid:", re.MULTILINE)


def discover(repository: Repository) -> Iterator[Found]:
    root = repository.root
    names = (each.relative_to(root).as_posix() for each in repository.files(*YAML))
    exports = [
        root / top
        for top, files in roots(names).items()
        if _UUID.search(repository.head(root / min(files)))
    ]
    exports += (each for each in repository.files(".zip") if roots(_names_in(each)))
    # Exports side by side share datasets, which two sources would both declare.
    for folder in sorted({each.parent for each in exports}):
        beside = [each for each in exports if each.parent == folder]
        place = Path(os.path.commonpath(beside))
        yield Found({"superset": place}, f"Superset exports: {len(beside)}.")


def _names_in(archive: Path) -> list[str]:
    try:
        with ZipFile(archive) as opened:
            return opened.namelist()
    except (BadZipFile, NotImplementedError, OSError, ValueError):
        return []
