"""Two small jobs on the warehouse's own interface, for the tests of what it records."""

from hashlib import sha256

from ingest_jobs.entries import Counts
from ingest_jobs.loading import write_rows
from ingest_jobs.sql import Table, literal


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def digest(path):
    return sha256(path.read_bytes()).hexdigest()


def load_csv(warehouse, table, *paths, mode="append", key=(), config=None, **run_options):
    with warehouse.run(table, kind="file", **run_options) as run:
        stamp = run.stamp(config)
        selects = (
            f"SELECT *, {stamp.sql(literal(file.source))}"
            f" FROM read_csv({literal(str(file.original))}, all_varchar = true, header = true)"
            for file in [run.stage(path, "csv") for path in paths]
        )
        select = " UNION ALL ".join(selects)
        rows = write_rows(run.db, run.table, select, mode=mode, key=key, keep=stamp.kept_on_merge)
        run.wrote(run.table, Counts(rows, rows), mode=mode, stamp=stamp)
    return run.entries[0]


def derive(warehouse, table, select, source, *, mode="overwrite", config=None, links=None, **how):
    with warehouse.run(table, kind="contract") as run:
        run.reads(Table.parse(source), **how)
        for link, keys in (links or {}).items():
            run.reads(Table.parse(link), link=True, keys=keys)
        stamp = run.stamp(config)
        columns = stamp.expressions(run.db.sql(select).columns, f"table:{source}")
        stamped = f"SELECT {', '.join(each.sql('duckdb') for each in columns)} FROM ({select})"
        rows = write_rows(run.db, run.table, stamped, mode=mode)
        run.wrote(run.table, Counts(rows, rows), mode=mode, stamp=stamp)
    return run.entries[0]


def rows_of(warehouse, query):
    with warehouse.read() as db:
        return db.execute(query).fetchall()
