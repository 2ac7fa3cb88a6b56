"""The interface by which `lineage init` asks each kind of source to search a repository."""

import gzip
import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from json import detect_encoding
from pathlib import Path
from typing import Any

_NOT_THE_USERS = ("node_modules", "site-packages", "dbt_packages", "dbt_modules", "__pycache__")
_TEST_FOLDERS = frozenset({"test", "tests", "fixtures", "testdata"})
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Found:
    """One entry for lineage.yaml.

    Attributes:
        settings: By their keys there. A `Path` is written relative to the file.
        note: What it is, and the reason for anything that was guessed.
        needs: What must be done before it can be synced. If given, it is commented out.
        platform: The database platform that it shows the repository to use.
    """

    settings: dict[str, Any]
    note: str
    needs: str | None = None
    platform: str | None = None


@dataclass
class Repository:
    """A folder's files, without hidden folders and installed packages. No link is followed."""

    root: Path
    found: list[Found] = field(default_factory=list)  # by the kinds that were asked earlier
    unreadable: set[Path] = field(default_factory=set)

    def files(self, *endings: str) -> list[Path]:
        """Those whose names end so, in any letter case."""
        return [each for each in self._files if each.name.lower().endswith(endings)]

    def head(self, file: Path) -> str:
        """The start of a file, which may be gzipped, as text."""
        try:
            with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as stream:
                start: bytes = stream.read(_HEAD_BYTES)
        except (OSError, EOFError, zlib.error):
            self.unreadable.add(file)
            return ""
        return start.decode(detect_encoding(start), "replace")

    @property
    def platform(self) -> str | None:
        """The one platform that all that was found so far shows, if there is just one."""
        named = {each.platform for each in self.found if each.platform}
        return named.pop() if len(named) == 1 else None

    def is_for_tests(self, path: Path) -> bool:
        return not _TEST_FOLDERS.isdisjoint(Path(os.path.relpath(path, self.root)).parts)

    def places(
        self, files: Collection[Path], is_whole: Callable[[Path, list[Path]], bool]
    ) -> Iterator[tuple[Path, list[Path]]]:
        """The fewest folders, or else single files, that hold these files, each with its own.

        Args:
            is_whole: Whether a folder can be one source, given those of the files that are in it.
        """
        if not files:
            return
        top = Path(os.path.commonpath([each.parent for each in files]))
        is_mixed = len(set(map(self.is_for_tests, files))) > 1
        if not is_mixed and is_whole(top, list(files)):
            yield top, list(files)
            return
        for child in sorted({top / each.relative_to(top).parts[0] for each in files}):
            inside = [each for each in files if each.is_relative_to(child)]
            yield from [(child, inside)] if child in files else self.places(inside, is_whole)

    def holds_only(self, folder: Path, files: Collection[Path], *endings: str) -> bool:
        """Whether these are all of a folder's files with such names, at any depth."""
        return sum(each.is_relative_to(folder) for each in self.files(*endings)) == len(files)

    @cached_property
    def _files(self) -> list[Path]:
        def note(error: OSError) -> None:
            self.unreadable.add(Path(error.filename))

        found: list[Path] = []
        for folder, folders, names in os.walk(self.root, onerror=note):
            folders[:] = [] if "pyvenv.cfg" in names else sorted(filter(_is_the_users, folders))
            found += (Path(folder, name) for name in sorted(names))
        return [each for each in found if each.is_file()]


def _is_the_users(folder: str) -> bool:
    return not folder.startswith(".") and folder not in _NOT_THE_USERS


def discover_in(package: str) -> Callable[[Repository], Iterable[Found]]:
    """The `discover` of a package's module `discovery`, which is imported only when called."""
    return lambda repository: import_module(f"{package}.discovery").discover(repository)
