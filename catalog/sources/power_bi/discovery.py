"""Finds the Power BI projects in a repository."""

from collections.abc import Iterator

from catalog.sources.discovery import Found, Repository

DEFINITIONS = ("definition.pbir", "definition.pbism", "definition.pbidataset", ".bim", "model.tmdl")
PACKED = (".pbix", ".pbit")
HOW_TO_UNPACK = (
    "open it in Power BI Desktop, choose File > Save as, and pick the type "
    "'Power BI project files (*.pbip)'"
)


def discover(repository: Repository) -> Iterator[Found]:
    files = repository.files(*DEFINITIONS)
    for place, _ in repository.places(
        files, lambda folder, inside: repository.holds_only(folder, inside, *DEFINITIONS)
    ):
        yield Found({"power_bi": place}, "Power BI models and reports.")
    saved = {each.stem for each in repository.files(".pbip")}
    for file in repository.files(*PACKED):
        if file.stem not in saved:
            yield Found({"power_bi": file.with_suffix(".pbip")}, "A Power BI file.", HOW_TO_UNPACK)
