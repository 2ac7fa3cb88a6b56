"""A run's working folder. It is under the home, where the disk is meant to hold such data."""

from pathlib import Path

from catalog.model.home import make_private
from ingest_jobs.scratch import Scratch

FOLDER = "work"


def workspace(home: Path) -> Scratch:
    return Scratch(make_private(home) / FOLDER)
