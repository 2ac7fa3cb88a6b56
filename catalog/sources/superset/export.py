"""Reads Superset's exports: a zip, the folder that it unpacks to, or a folder of either."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from uuid import UUID

import msgspec
from msgspec.structs import replace

from catalog.model.errors import BadInput
from catalog.model.text import decode
from catalog.olc.yaml_file import Document, TextFile, parse
from catalog.sources.bi.files import find_files, read_archive, read_bytes
from catalog.sources.superset.assets import KINDS, Asset

YAML = (".yaml", ".yml")
_METADATA = "metadata.yaml"
_NUMBER = re.compile(r"(?:^|_)(\d{1,18})$")
_NOT_IN_THE_FILE = ("file", "number", "url", "owners")


def read_exports(path: Path) -> list[Asset]:
    """Exports of two dashboards may share a dataset. The later export's counts."""
    files = find_files(path, *YAML, ".zip")
    exports: list[tuple[str, list[Asset]]] = []
    if path.is_dir():
        readers = {name: partial(read_bytes, file) for name, file in files.items()}
        exports += _exports(readers, path, "", f"{path}/")
    for name, file in files.items():
        if file == path or name.lower().endswith(".zip"):
            zipped = read_archive(file, lambda each: each.lower().endswith(YAML))
            readers = {each: partial(bytes, content) for each, content in zipped.items()}
            exports += _exports(readers, file, f"{name}!", f"{file}!")
    if not exports:
        cause = "no Superset export is here: give its zip, or the folder that has metadata.yaml"
        raise BadInput(cause, file=path)
    exports.sort(key=lambda each: each[0])
    return list({each.uuid: each for _, assets in exports for each in assets}.values())


def roots(names: Iterable[str]) -> dict[PurePosixPath, dict[str, str]]:
    """The top folder of each export among these files, and the kind of each file in it."""
    found: dict[PurePosixPath, dict[str, str]] = defaultdict(dict)
    paths = {name: PurePosixPath(name) for name in names if name.lower().endswith(YAML)}
    for name, path in paths.items():
        if not any(part.startswith(".") or part == "__MACOSX" for part in path.parts):
            for folder in (each for each in path.parents if each.name in KINDS):
                found[folder.parent][name] = folder.name
    # Other tools have `charts` and `dashboards` too, and not all keep metadata.yaml in git.
    tops = [
        top
        for top, files in found.items()
        if str(top / _METADATA) in paths or {"databases", "datasets"} <= set(files.values())
    ]
    nearest = {name: top for top in sorted(tops) for name in found[top]}
    own = {top: {n: kind for n, kind in found[top].items() if nearest[n] == top} for top in tops}
    return {top: files for top, files in own.items() if files}


def _exports(
    readers: Mapping[str, Callable[[], bytes]], path: Path, within: str, shown: str
) -> Iterator[tuple[str, list[Asset]]]:
    """The assets of each export, after the time at which it was made."""

    def document(name: str) -> Document:
        text = decode(readers[name](), shown + name)
        return parse(TextFile(path, within + name, shown + name, text))

    for top, files in roots(readers).items():
        assets: dict[UUID, Asset] = {}
        for name, kind in files.items():
            asset = _asset(document(name), KINDS[kind])
            first = assets.setdefault(asset.uuid, asset)
            if replace(asset, file=first.file, number=first.number) != first:
                cause = f"it has the uuid of {first.file}, and differs from it; delete one of them"
                raise BadInput(cause, file=shown + name)
        metadata = str(top / _METADATA)
        made = document(metadata).data.get("timestamp") if metadata in readers else None
        yield str(made or ""), list(assets.values())


def _asset(document: Document, kind: type[Asset]) -> Asset:
    given = {k: v for k, v in document.data.items() if k not in _NOT_IN_THE_FILE}
    try:
        asset = msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        cause = f"this is not a Superset {kind.__name__.lower()}: {error}"
        raise document.error(str(error).partition("`$")[2].rstrip("`"), cause) from None
    asset.file = document.file.name
    if number := _NUMBER.search(PurePosixPath(asset.file).stem):
        asset.number = int(number[1])
    return asset
