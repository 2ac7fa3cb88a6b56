"""A run's working folder. It is under the home, where the disk is meant to hold such data."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

FOLDER = "work"
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def workspace(home: Path) -> Iterator[Path]:
    (home / FOLDER).mkdir(parents=True, exist_ok=True)
    for left_by_a_killed_run in (home / FOLDER).iterdir():
        with suppress(OSError):
            if time.time() - left_by_a_killed_run.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left_by_a_killed_run)
    with TemporaryDirectory(dir=home / FOLDER) as folder:
        yield Path(folder)
