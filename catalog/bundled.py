"""Finds the folders that ship with the package: `cypher` and `contracts`."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def folder(name: str) -> Path:
    """A wheel carries them inside the package; in a checkout they stand beside it."""
    installed = _PACKAGE / "_bundled" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name
