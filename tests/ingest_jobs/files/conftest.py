from dataclasses import dataclass

import duckdb
import pytest

from ingest_jobs.causes import with_values
from ingest_jobs.files import ReadOptions, read_file


@dataclass
class Read:
    types: dict
    rows: list
    empty_rows: int
    sheet: str | None
    notes: str

    def column(self, name):
        return [row[list(self.types).index(name)] for row in self.rows]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read_all():
    """Every table in a file, fetched."""
    db = duckdb.connect()

    def fetch(extract):
        relation = extract.relation
        rows = relation.fetchall()
        types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        assert extract.rows == len(rows)
        assert types == {field.name: field.type for field in extract.fields}
        return Read(
            types,
            rows,
            extract.empty_rows,
            extract.sheet,
            "\n".join(map(with_values, extract.notes)),
        )

    def read_all(path, **options):
        with read_file(db, path, ReadOptions(**options)) as extracts:
            return list(map(fetch, extracts))

    yield read_all
    db.close()


@pytest.fixture
def read(write, read_all):
    """The one table in a file with this content."""

    def read(content, name="data.csv", **options):
        [table] = read_all(write(name, content), **options)
        return table

    return read
