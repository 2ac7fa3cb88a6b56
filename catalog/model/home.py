"""The home folder, which holds rows and a salt, and so is its owner's alone."""

import stat
from contextlib import suppress
from pathlib import Path

OPEN_TO_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def make_private(home: Path) -> Path:
    """Creates the folder if need be, and closes it to other users. `doctor` says if it cannot."""
    home.mkdir(mode=stat.S_IRWXU, parents=True, exist_ok=True)
    mode = stat.S_IMODE(home.stat().st_mode)
    if mode & OPEN_TO_OTHERS and not mode & stat.S_ISVTX:  # a folder such as /tmp is everyone's
        with suppress(OSError):
            home.chmod(mode & ~OPEN_TO_OTHERS)
    return home
