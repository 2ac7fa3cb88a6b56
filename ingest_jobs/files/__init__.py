"""Files as people save them, read into DuckDB without losing or changing a value."""

from ingest_jobs.files.discovery import find_files
from ingest_jobs.files.extract import Extract
from ingest_jobs.files.load import FileResult, Ingestion, ingest_files
from ingest_jobs.files.options import DateOrder, Format, LoadMode, ReadOptions
from ingest_jobs.files.reader import read_file

__all__ = [
    "DateOrder",
    "Extract",
    "FileResult",
    "Format",
    "Ingestion",
    "LoadMode",
    "ReadOptions",
    "find_files",
    "ingest_files",
    "read_file",
]
