"""Finds the Tableau files in a repository."""

from collections.abc import Iterator

from catalog.sources.discovery import Found, Repository

PLAIN = (".twb", ".tds")
ENDINGS = (*PLAIN, ".twbx", ".tdsx")


def discover(repository: Repository) -> Iterator[Found]:
    for place, _ in repository.places(
        repository.files(*ENDINGS),
        lambda folder, inside: repository.holds_only(folder, inside, *ENDINGS),
    ):
        yield Found({"tableau": place}, "Tableau workbooks and data sources.")
