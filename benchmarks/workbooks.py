"""A first and a second sync of Tableau workbooks, against parsing them.

python -m benchmarks.workbooks [--workbooks 1000] [--cpu]

The workbooks are copies of the three in `shared/data/bi/tableau` that have sheets, of 58 to 500 kB
and 25 to 300 fields. Copies share their custom SQL, so it is traced once in each process.

The parse is `tableaudocumentapi.Workbook(path)` and reading each data source's `fields`, in one
process: Tableau's own library, which lists fields and their sheets, and follows no formula or SQL.
The bare XML parse, `lxml.etree.parse(path)`, is printed too.
"""

import gzip
import os
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lxml import etree
from tableaudocumentapi import Workbook

from benchmarks.harness import Report, deployment, duration, seconds
from tests.shared_data import SHARED_DATA

ORIGINALS = (
    "document-api/samples/replicate-workbook/sample-superstore.twb",
    "server-insights/ts_users/ts_users_04.01.twb",
    "server-insights/ts_web_requests/ts_web_requests_04.02.twb.gz",
)


def write_workbooks(folder: Path, count: int) -> list[Path]:
    contents = [(SHARED_DATA / "bi/tableau" / each).read_bytes() for each in ORIGINALS]
    contents[-1] = gzip.decompress(contents[-1])
    files = [folder / f"workbook {number}.twb" for number in range(count)]
    for number, file in enumerate(files):
        file.write_bytes(contents[number % len(contents)])
    return files


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and its workers."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--workbooks", type=int, default=1000)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    arguments, report = parser.parse_args(), Report()
    timed = cpu_seconds if arguments.cpu else seconds
    with TemporaryDirectory() as folder, deployment("SQLite") as where:
        files = write_workbooks(Path(folder), arguments.workbooks)
        xml = timed(lambda: [etree.parse(each).getroot().tag for each in files])
        parse = timed(
            lambda: [len(each.fields) for f in files for each in Workbook(str(f)).datasources]
        )
        sync = partial(where.catalog.sync, tableau=folder)
        first = timed(sync)
        files[1].write_bytes(files[1].read_bytes().replace(b"LOWER([luid])", b"UPPER([nonce])"))
        second = timed(sync)
    work = f"sync {len(files):,} workbooks"
    report.ratio(f"{work}, against Tableau's library", "SQLite", first, parse, 3)
    cells = duration(first), duration(xml), f"{first / xml:.1f}×", ""
    report.row(f"{work}, against the bare XML parse", "SQLite", *cells)
    report.ratio("sync with one changed, against the first", "SQLite", second, first, 0.1)
    report.print()


if __name__ == "__main__":
    main()
