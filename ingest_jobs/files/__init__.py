"""Files as people save them, read into DuckDB without losing or changing a value."""

from ingest_jobs.files.discovery import find_files
from ingest_jobs.files.extract import Extract
from ingest_jobs.files.options import DateOrder, Format, ReadOptions
from ingest_jobs.files.reader import read_file

__all__ = ["DateOrder", "Extract", "Format", "ReadOptions", "find_files", "read_file"]
