"""Cached virtual environments for programs too large or too strict to share ours."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys

from filelock import FileLock

from tests.services.host import CACHE
from tests.shared_data import ROOT, missing


def environment(name, *requirements):
    """The folder of a virtual environment that holds `requirements`; programs are in its `bin`.

    Building one takes minutes, so outside CI that needs `LINEAGE_TEST_HEAVY=1`.
    """
    recipe = "\n".join([platform.python_version(), *sorted(requirements)])
    folder = CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    # Written last, so that an interrupted build is started again.
    receipt = folder / "built-from.txt"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (receipt.exists() and (folder / "bin" / "python").exists()):
            if not (os.environ.get("CI") or os.environ.get("LINEAGE_TEST_HEAVY") == "1"):
                missing(f"the {name} environment is not built (set LINEAGE_TEST_HEAVY=1)")
            shutil.rmtree(folder, ignore_errors=True)
            _uv("venv", "--python", sys.executable, folder)
            _uv("pip", "install", "--python", folder, *requirements)
            receipt.write_text(recipe)
    return folder


def _uv(*arguments):
    uv = shutil.which("uv", path=ROOT / ".tools" / "bin") or shutil.which("uv")
    if not uv:
        missing("uv not found (`make test` installs it)")
    done = subprocess.run([uv, "--no-config", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"uv {' '.join(map(str, arguments))} failed:\n{done.stderr}")
