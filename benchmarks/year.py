"""Questions, a small sync and a small load after a year of use, against the same on day one.

Both catalogs end with the same day of work. Before it, the old one has a year of runs, half of them
from OpenLineage with two events each and half from the warehouse, and a year of small syncs.
It is aged on SQLite with the clock set back, and moves to Neo4j as a backup.
"""

from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import uuid4

from msgspec import json
from msgspec.structs import replace

from benchmarks.harness import Report, deployment, duration, medians, note, seconds
from benchmarks.meshes import write_mesh
from catalog import Catalog
from catalog.model import ids, time
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.service.backup.restore import restore
from catalog.service.backup.save import back_up
from catalog.service.events import Receiver
from catalog.sources.openlineage.reader import parse_events
from ingest_jobs.entries import Entry, FileInput, Input, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.warehouse import Warehouse

TARGET = 1.5

_DAYS = 365
_JOBS = 50
_LOADED = [f"s_shop.raw_{number}" for number in range(8)]
_CONTRACT = """version: 1.0.0
info: {{title: {name}, table_name: {name}, domain: shop}}
source: {{type: table, path: 'table:{read}'}}
model: {{fields: [{{name: id, type: int}}, {{name: amount, type: int}}]}}
quality: {{row_rules: [{{name: positive, sql: amount > 0}}]}}
slo: {{freshness: {{max_delay_minutes: 120}}}}
lineage: {{enabled: true}}
"""
_numbers = count(1)


class Company:
    """A mesh, jobs that feed it, and a warehouse in which two contracts follow loaded files."""

    def __init__(self, catalog: Catalog, folder: Path) -> None:
        self.catalog, self.folder = catalog, folder

    def start(self) -> None:
        write_mesh(self.folder / "mesh", 200)
        self.catalog.sync(self.folder / "mesh", name="mesh")
        (self.folder / "shop").mkdir()
        for name, read in (("clean", _LOADED[0]), ("report", "shop.clean")):
            (self.folder / f"shop/{name}.yaml").write_text(_CONTRACT.format(name=name, read=read))
        self.catalog.sync(self.folder / "shop", name="shop")
        self.load_all()

    def load(self, table: str) -> None:
        file = self.folder / f"{table}.csv"
        file.write_text(f"id,amount\n1,{next(_numbers)}\n2,5\n")
        self.catalog.warehouse.ingest(file, table=table)

    def load_all(self) -> None:
        with self.catalog.warehouse.writing() as warehouse, warehouse.write():
            for table in _LOADED:
                self.load(table)
        assert self.catalog.pipeline.run(self.folder / "shop").ok

    def sync(self) -> None:
        """One revision, by one of twenty teams."""
        number = next(_numbers)
        team = f"team_{number % 20}"
        table = NodeClaim(ids.dataset(team, "notes"), "notes", {"description": f"No. {number}."})
        assert self.catalog.sync_claims(Claims("mesh", {"notes": Unit([table])}), team).changed

    def run_jobs(self, moments: list[str]) -> None:
        events = [each for job in range(_JOBS) for at in moments for each in _events(job, at)]
        Receiver(self.catalog).receive(parse_events(json.encode(events)))

    def repeat_loads(self, moments: list[str]) -> None:
        """Adds the last round of runs to the ledger again at each moment, each with a new file."""
        home = self.catalog.home
        with Warehouse(home).write() as db:
            ledger = Ledger(db.begin())
            last = ledger.newest()
            ledger.append(
                *(
                    _repeated(entry, len(last) * number, at, home)
                    for number, at in enumerate(moments, 1)
                    for entry in last
                )
            )
            db.commit()
        self.catalog.sync_ledger()


def _events(job: int, at: str) -> Iterator[dict[str, object]]:
    columns = {"schema": {"fields": [{"name": f"c{n}", "type": "long"} for n in range(5)]}}
    said = {
        "eventTime": at,
        "run": {"runId": str(uuid4())},
        "job": {"namespace": "spark", "name": f"job_{job}"},
        "inputs": [{"namespace": "lake", "name": f"table_{job // 2}"}],
        "outputs": [{"namespace": "lake", "name": f"table_{job + 1}", "facets": columns}],
    }
    return (said | {"eventType": kind} for kind in ("START", "COMPLETE"))


def _repeated(entry: Entry, later_by: int, at: str, home: Path) -> Entry:
    def read(each: Input) -> Input:
        if isinstance(each, TableInput):
            return replace(each, sequence=each.sequence + later_by)
        assert isinstance(each, FileInput)
        content = f"id,amount\n1,{next(_numbers)}\n2,5\n".encode()
        staged = f"staged/{sha256(content).hexdigest()}"
        (home / staged).write_bytes(content)
        return replace(each, sha256=Path(staged).name, staged=staged)

    run = str(uuid4())
    times = dict.fromkeys(("started_at", "finished_at", "changed_at"), at)
    own = {"run_id": run, "version": run, "stamp": replace(entry.stamp, run_id=run)}
    inputs = tuple(map(read, entry.inputs))
    return replace(entry, sequence=entry.sequence + later_by, inputs=inputs, **times, **own)


def build(folder: Path, runs: int, revisions: int, days: int) -> Company:
    """`runs` and `revisions` are those of a year, of which it has the last `days`."""
    company, now = Company(Catalog(folder / "home"), folder), datetime.now(UTC)

    def moments(a_year: float, first: float, last: float) -> list[str]:
        number = max(1, round(a_year * (first - last) / _DAYS))
        ago = (first - (first - last) * (each + 1) / number for each in range(number))
        return [time.stamp(now - timedelta(days=each)) for each in ago]

    def live(first: float, last: float) -> None:
        for at in moments(revisions, first, last):
            with patch.object(time, "now", lambda at=at: at):
                company.sync()
        with patch.object(time, "now", lambda: at):
            company.run_jobs(moments(runs / 2 / _JOBS, first, last))
            company.repeat_loads(moments(runs / 2 / (len(_LOADED) + 2), first, last))

    # Long ago in both, or on day one `explain` and `log` would pay for reading the first syncs.
    with patch.object(time, "now", lambda: time.stamp(datetime.now(UTC) - timedelta(_DAYS + 1))):
        company.start()
        company.run_jobs([time.now()])
        company.load_all()  # The runs that are repeated do not create their tables.
    for first in range(days, 1, -28):
        live(first, max(1, first - 28))
    live(1, 0.01)
    company.load_all()
    return company


def questions(company: Company) -> dict[str, Callable[[], object]]:
    def fresh() -> Catalog:
        """With nothing cached."""
        return Catalog(company.catalog.home, store=company.catalog.store)

    return {
        "`impact`": lambda: fresh().impact("bronze_system0_0"),
        "`explain` of a contract's table": lambda: fresh().monitoring.explain("shop.report"),
        "`explain` of a job's table": lambda: fresh().monitoring.explain("table_50"),
        "`log --since 1d`": lambda: fresh().history.log(since="1d"),
        "`trace`": lambda: company.catalog.warehouse.trace("shop.report", "id = 1"),
        "a small sync": company.sync,
        "a small load": lambda: company.load(_LOADED[1]),
    }


def disk_use(home: Path) -> str:
    def megabytes(pattern: str) -> float:
        return sum(each.stat().st_blocks * 512 for each in home.glob(pattern)) / 1e6

    parts = {"catalog": "catalog.sqlite*", "warehouse": "warehouse.duckdb*", "staged": "staged/*"}
    return ", ".join(f"{name} {megabytes(each):.1f} MB" for name, each in parts.items())


def compare(old: Company, new: Company, store: str, repeats: int, report: Report) -> None:
    for (work, aged), young in zip(questions(old).items(), questions(new).values(), strict=True):
        contenders = {"aged": lambda _, it=aged: it(), "young": lambda _, it=young: it()}
        medians(contenders, range(3))
        times = medians(contenders, range(repeats))
        report.ratio(f"{work} after a year", store, times["aged"], times["young"], TARGET)
    before = disk_use(old.catalog.home)
    took = duration(seconds(lambda: note(str(replace(old.catalog.prune("30d"), files=[])))))
    after = disk_use(old.catalog.home)
    report.row(f"Disk after `prune --before 30d`, which took {took}", store, after, before, "", "")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--revisions", type=int, help="By default a tenth of the runs.")
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "Neo4j"])
    options, report = parser.parse_args(), Report()
    size = options.runs, options.revisions or options.runs // 10
    with TemporaryDirectory(prefix="lineage-benchmark-") as name:
        folders = {Path(name, "old"): _DAYS, Path(name, "new"): 1}
        for folder, days in folders.items():
            note(f"Living through {days} day(s)")
            with build(folder, *size, days).catalog as catalog:
                back_up(catalog, folder / "saved.zip")
        for store in options.stores:
            with ExitStack() as stack:
                places = (stack.enter_context(deployment(store, heap="2g")) for _ in folders)
                companies = [Company(e.catalog, at) for e, at in zip(places, folders, strict=True)]
                for each in companies:
                    restore(each.catalog, each.folder / "saved.zip")
                compare(*companies, store, options.repeats, report)
    report.print()


if __name__ == "__main__":
    main()
