"""Real outside files, read in place from the folder `shared/data` beside the checkout."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = Path(os.environ.get("LINEAGE_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(reason):
    """Skip a test that lacks something, except in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def shared(*parts):
    path = SHARED_DATA.joinpath(*parts)
    if not path.exists():
        missing(f"outside data not found: {path} (set LINEAGE_TEST_DATA)")
    return path
