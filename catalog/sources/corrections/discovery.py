"""Finds files of corrections in a repository."""

import re
from collections.abc import Iterator

from catalog.sources.discovery import Found, Repository

_LIST = re.compile(r"^corrections:", re.MULTILINE)


def discover(repository: Repository) -> Iterator[Found]:
    for file in repository.files(".yaml", ".yml"):
        if _LIST.search(head := repository.head(file)) and "reason:" in head:
            yield Found({"corrections": file}, "Stewards' corrections.")
