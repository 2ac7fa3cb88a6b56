"""Reads a repository's contracts at some commit. Checkout and index are not touched."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from catalog.model.errors import BadInput, Unavailable

_LINK, _SUBMODULE, _FOLDER = "120000", "160000", "040000"
_EXPORTED = (
    *(".yaml", ".yml", ".py", ".ipynb"),  # contracts, and the scripts that they name
    *("sql", ".ddl", ".hql", ".sql.j2", ".sql.jinja"),
    *("manifest.json", "manifest.json.gz", "catalog.json", "catalog.json.gz"),
)
# A hook is given these for the repository that runs it, and they would outweigh `git -C`.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class _Entry(NamedTuple):
    mode: str
    object: str
    path: Path


@dataclass(frozen=True)
class Export:
    top: Path
    submodules: list[Path]  # relative to `top`; their files are not in the export


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def around(cls, path: Path) -> "Repository | None":
        folder = next(each for each in (path, *path.parents) if each.is_dir())
        found = _git(folder, "rev-parse", "--show-toplevel")
        top = Path(os.fsdecode(found.stdout.removesuffix(b"\n")))
        return None if found.returncode else cls(top.resolve())

    def tree(self, ref: str) -> str | None:
        """Only the hash that this returns is ever passed on, so no ref can act as an option."""
        found = _git(self.top, "rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{tree}}")
        return None if found.returncode else found.stdout.decode().strip()

    def export(self, tree: str, scratch: Path) -> Export:
        """Not by `git archive`, which leaves out whatever is marked `export-ignore`."""
        # A domain or system that does not give its name takes its folder's.
        top = scratch / self.top.parent.name / self.top.name
        (top / ".git").mkdir(parents=True)
        entries = self._entries(tree)
        for entry in entries:
            if entry.mode == _FOLDER:
                (top / entry.path).mkdir(parents=True, exist_ok=True)
        links = [each for each in entries if each.mode == _LINK]
        files = [
            each for each in entries if each.mode.startswith("100") and _is_exported(each.path)
        ]
        for entry, content in zip(files, self._contents(files), strict=True):
            (top / entry.path).write_bytes(content)
        for entry, target in zip(links, self._contents(links), strict=True):
            self._link(top, entry.path, os.fsdecode(target), {each.path for each in entries})
        for outside in self.top.parent.glob("_domain.y*ml"):  # of a system that is its own checkout
            shutil.copy(outside, top.parent)
        return Export(top, [each.path for each in entries if each.mode == _SUBMODULE])

    def _link(self, top: Path, path: Path, target: str, committed: set[Path]) -> None:
        meant = Path(os.path.normpath(self.top / path.parent / target))
        if meant.is_relative_to(self.top):
            inside = meant.relative_to(self.top)
            meant = top / inside
            if inside in committed and not meant.exists() and not _is_exported(path):
                return  # It leads to a file that was not exported.
        (top / path).symlink_to(meant)

    def _entries(self, tree: str) -> list[_Entry]:
        entries = []
        for line in self._output("ls-tree", "-r", "-t", "-z", tree).split(b"\0")[:-1]:
            about, _, name = line.partition(b"\t")
            mode, _, object_id = about.decode().split()
            path = Path(os.fsdecode(name))
            if path.is_absolute() or ".." in path.parts:
                raise BadInput(f"the commit has a path that leaves the repository: {path}")
            entries.append(_Entry(mode, object_id, path))
        return entries

    def _contents(self, entries: list[_Entry]) -> list[bytes]:
        wanted = "".join(f"{each.object}\n" for each in entries).encode()
        stream, contents = BytesIO(self._output("cat-file", "--batch", given=wanted)), []
        for entry in entries:
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise BadInput("this clone lacks the file's content; fetch it", file=entry.path)
            contents.append(stream.read(int(size) + 1)[:-1])
        return contents

    def _output(self, *arguments: str, given: bytes = b"") -> bytes:
        done = _git(self.top, *arguments, given=given)
        if done.returncode:
            raise Unavailable(f"git failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


def _is_exported(path: Path) -> bool:
    return path.name.lower().endswith(_EXPORTED)


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, input=given, capture_output=True, env=environment)
    except FileNotFoundError:
        raise Unavailable(
            "What is not a folder is read as a git ref, and git is not installed."
        ) from None
