"""Finds files of OpenLineage events in a repository."""

import re
from collections.abc import Iterator
from pathlib import Path

from catalog.sources.discovery import Found, Repository
from catalog.sources.openlineage.reader import SUFFIXES

_EVENT_TIME = re.compile(r'"eventTime"\s*:\s*"')


def discover(repository: Repository) -> Iterator[Found]:
    heads = ((each, repository.head(each)) for each in repository.files(*SUFFIXES))
    events = [each for each, head in heads if _EVENT_TIME.search(head) and '"namespace"' in head]

    def is_whole(folder: Path, files: list[Path]) -> bool:
        return folder != repository.root and repository.holds_only(folder, files, *SUFFIXES)

    for place, _ in repository.places(events, is_whole):
        yield Found({"openlineage": place}, "OpenLineage events.")
