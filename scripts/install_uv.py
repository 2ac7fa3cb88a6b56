"""Install uv into a virtual environment of its own: `python3 scripts/install_uv.py FOLDER`.

It never installs into the system's Python, which many systems refuse.
"""

import subprocess
import sys
import urllib.request
import venv
from importlib.util import find_spec
from pathlib import Path

UV = "uv==0.13.15"
STANDALONE_PIP = "https://bootstrap.pypa.io/pip/pip.pyz"


def main(folder: Path) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (the first thing that an older Python runs)
        sys.exit("lineage needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")
    venv.create(folder, clear=True, symlinks=True)
    pip = find_pip(folder)
    install = [*pip, "install", "--quiet", "--disable-pip-version-check", "--no-user", UV]
    if subprocess.run(install).returncode:
        sys.exit(f"pip could not install {UV}; its reason is above.")


def find_pip(folder: Path) -> list[str]:
    """A pip command that installs into `folder`. Debian's Python may lack ensurepip and pip."""
    python = str(folder / "bin" / "python")
    if succeeds(python, "-m", "ensurepip"):
        return [python, "-m", "pip"]
    borrowed = [sys.executable, "-m", "pip", "--python", python]
    if find_spec("pip") and succeeds(*borrowed, "--version"):
        return borrowed
    try:
        urllib.request.urlretrieve(STANDALONE_PIP, folder / "pip.pyz")
    except OSError as error:
        sys.exit(
            f"This Python has no pip, and {STANDALONE_PIP} could not be fetched ({error}). "
            "On Debian or Ubuntu, run: sudo apt install python3-venv"
        )
    return [python, str(folder / "pip.pyz")]


def succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


if __name__ == "__main__":
    main(Path(sys.argv[1]))
