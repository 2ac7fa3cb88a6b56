"""The files of some projects: which project each is in, and which others it includes."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from catalog.model.text import decode
from catalog.sources.bi.files import find_files, fingerprint, read_bytes
from catalog.sources.looker.blocks import Block, parse_lookml
from catalog.sources.looker.discovery import ENDINGS, MANIFEST

_INCLUDE = re.compile(r'\binclude\s*:\s*"([^"]*)"')
_PROJECT_NAME = re.compile(r'^\s*project_name\s*:\s*"([^"]*)"', re.MULTILINE)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}


class Files:
    """Files are named by their paths from `root`. Each is parsed when it is first needed."""

    def __init__(self, root: Path) -> None:
        found = find_files(root, *ENDINGS)
        self.texts = {
            name: decode(read_bytes(file), str(file))
            for name, file in found.items()
            if not file.name.startswith("._")
        }
        self._parsed: dict[str, Block] = {}
        self._matches: dict[str, list[str]] = {}

    def parsed(self, name: str) -> Block:
        if name not in self._parsed:
            self._parsed[name] = parse_lookml(self.texts[name], name)
        return self._parsed[name]

    def manifest(self, name: str) -> str | None:
        """That of the project which a file is in."""
        places = ((each / MANIFEST).as_posix() for each in PurePosixPath(name).parents)
        return next((each for each in places if each in self.texts), None)

    def matching(self, pattern: str, origin: str) -> list[str]:
        """The files that an `include` in `origin` means."""
        folders = [posixpath.dirname(origin)]
        if pattern.startswith("//"):
            project, _, pattern = pattern[2:].partition("/")
            folders = [self._projects[project]] if project in self._projects else []
        elif pattern.startswith("/") and (manifest := self.manifest(origin)):
            folders = [posixpath.dirname(manifest)]
        elif pattern.startswith("/"):  # Nothing marks the project's root.
            folders = [each.as_posix() for each in PurePosixPath(origin).parents]
        paths = (posixpath.normpath(posixpath.join(e, pattern.lstrip("/"))) for e in folders)
        return next(filter(None, map(self._glob, paths)), [])

    def included(self, name: str, patterns: Callable[[str], Iterable[str]]) -> list[str]:
        """A file, after all that it includes, in the order in which refinements apply."""
        order, seen, pending = [], set(), [(name, False)]
        while pending:
            file, is_done = pending.pop()
            if is_done:
                order.append(file)
            elif file not in seen:
                seen.add(file)
                found = [e for pattern in patterns(file) for e in self.matching(pattern, file)]
                pending += [(file, True), *((each, False) for each in reversed(found))]
        return order

    def may_include(self, name: str) -> list[str]:
        """As `included`, without parsing, so with includes that are commented out."""
        return self.included(name, lambda file: _INCLUDE.findall(self.texts[file]))

    def fingerprint(self, names: Iterable[str]) -> str:
        """Of these files and their manifests."""
        whole = {each for name in names for each in (name, self.manifest(name)) if each}
        return fingerprint(*(part for each in sorted(whole) for part in (each, self.texts[each])))

    def _glob(self, pattern: str) -> list[str]:
        if pattern not in self._matches:
            pieces = re.split(r"(\*\*/|\*\*|\*)", re.sub(r"\*{3,}", "**", pattern))
            regex = "".join(_WILDCARDS.get(each) or re.escape(each) for each in pieces)
            matches = re.compile(rf"{regex}(?:\.lkml|\.lookml)?", re.IGNORECASE).fullmatch
            self._matches[pattern] = list(filter(matches, self.texts))
        return self._matches[pattern]

    @cached_property
    def _projects(self) -> dict[str, str]:
        """Folders, by their own names and by those that their manifests give."""
        found = {PurePosixPath(each).parts[0]: PurePosixPath(each).parts[0] for each in self.texts}
        for manifest in (each for each in self.texts if posixpath.basename(each) == MANIFEST):
            folder = posixpath.dirname(manifest)
            names = [posixpath.basename(folder), *_PROJECT_NAME.findall(self.texts[manifest])]
            found |= dict.fromkeys(names, folder)
        return found
