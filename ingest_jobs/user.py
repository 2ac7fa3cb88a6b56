"""Who is acting. It imports nothing heavy, since every command asks."""

import getpass
import os


def current_user() -> str:
    try:
        return os.environ.get("LINEAGE_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
