"""Finds the LookML projects in a repository."""

import os
from collections.abc import Iterator
from pathlib import Path

from catalog.sources.discovery import Found, Repository

MODEL, DASHBOARD, MANIFEST = ".model.lkml", ".dashboard.lookml", "manifest.lkml"
ENDINGS = (".lkml", DASHBOARD)


def discover(repository: Repository) -> Iterator[Found]:
    files = [each for each in repository.files(*ENDINGS) if not repository.is_for_tests(each)]
    if any(each.name.lower().endswith(MODEL) for each in files):
        top = Path(os.path.commonpath([each.parent for each in files]))
        note = "LookML. It names no database: set `dialect`, and `host` if several have its tables."
        yield Found({"lookml": top}, note)
