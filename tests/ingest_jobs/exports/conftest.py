import json
from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile

import pytest


@pytest.fixture
def zipped(tmp_path):
    """Makes a zip of {name: content}. Content that is not text or bytes goes in as JSON."""
    numbers = count(1)

    def make(files):
        path = tmp_path / f"export{next(numbers)}.zip"
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for name, content in files.items():
                is_raw = isinstance(content, str | bytes)
                archive.writestr(name, content if is_raw else json.dumps(content))
        return path

    return make


@pytest.fixture
def exports(sqlite_catalog):
    return sqlite_catalog.exports
