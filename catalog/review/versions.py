"""Finds the two versions of a mesh that a diff compares, each on disk or in git."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from catalog.model.errors import BadInput
from catalog.review.git import Repository


@dataclass(frozen=True)
class Version:
    location: Path  # where it is, or would be, in the user's checkout
    copy: Path | None  # where to read it; None if the commit does not have it
    ref: str | None = None
    top: Path | None = None  # of the export
    notes: tuple[str, ...] = ()

    @contextmanager
    def errors_named(self) -> Iterator[None]:
        """A fault in a commit is named as git would name it, not by the scratch folder."""
        try:
            yield
        except BadInput as error:
            if not (self.top and error.file and Path(error.file).is_relative_to(self.top)):
                raise
            file = Path(error.file).relative_to(self.top).as_posix()
            raise BadInput(error.cause, file=f"{self.ref}:{file}", line=error.line) from None


def find_versions(
    old: str,
    new: str,
    scratch: Path,
    path: str | PathLike[str] | None,
    usual_folder: Callable[[], Path],
) -> tuple[Version, Version]:
    """A bare ref means `path`, or the folder that the other side names, or else the usual one."""
    if path and Path(old).exists() and Path(new).exists():
        raise BadInput("--path is the folder within a git ref, and neither OLD nor NEW is a ref")
    if not (old and new):
        raise BadInput("OLD and NEW are each a folder or a git ref, and one of them is empty")
    folders = (folder for text in (new, old) if (folder := _folder_named(text)))
    folder = Path(path) if path else next(folders, None) or usual_folder()
    before, after = _version(old, folder, scratch / "old"), _version(new, folder, scratch / "new")
    if before.copy is None and after.copy is None:
        raise BadInput(f"neither {before.ref} nor {after.ref} has this", file=folder)
    return before, after


def _folder_named(text: str) -> Path | None:
    if Path(text).exists():
        return Path(text)
    _, _, path = text.partition(":")
    return Path(path) if path else None


def _version(text: str, folder: Path, scratch: Path) -> Version:
    if Path(text).exists():
        return Version(Path(text).resolve(), Path(text))
    ref, _, path = text.partition(":")
    location = (Path(path) if path else folder).resolve()
    repository = Repository.around(location)
    if repository is None:
        raise BadInput(
            "no such file or folder, and no git repository to have it as a ref", file=text
        )
    if (tree := repository.tree(ref)) is None:
        cause = "no such file, folder or git ref; a shallow clone may need to fetch it first"
        raise BadInput(cause, file=text)
    export, inside = repository.export(tree, scratch), location.relative_to(repository.top)
    notes = [
        f"The submodule {each} was not read at {ref}, so changes in it may be missed."
        for each in export.submodules
        if each.is_relative_to(inside)
    ]
    copy = export.top / inside
    if not copy.exists():
        notes.append(f"{ref} has no {inside.as_posix()}, so that side is empty.")
    return Version(location, copy if copy.exists() else None, ref, export.top, tuple(notes))
