"""Round trips and time to sync a PostgreSQL database, as its tables grow.

python -m benchmarks.database [--tables 10000]

Each table has five columns, and every tenth has a view.
"""

from argparse import ArgumentParser
from functools import partial

import psycopg

from benchmarks.harness import Report, deployment, duration, seconds
from tests.services.postgres import postgres_server
from tests.sources.database.helpers import proxied

TABLE = "CREATE TABLE t{0} (id int, name text, amount numeric, day date, status text);"
VIEW = "CREATE VIEW v{0} AS SELECT day, sum(amount) FROM t{0} WHERE status = 'paid' GROUP BY 1;"
BATCH = 100  # tables in a transaction, each of which holds locks


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=10_000)
    report, fewest = Report(), 0
    with postgres_server() as server:
        for count in (BATCH, parser.parse_args().tables):
            url = server.new_database()
            with psycopg.connect(url, autocommit=True) as connection:
                for start in range(0, count, BATCH):
                    numbers = range(start, start + BATCH)
                    sql = [*map(TABLE.format, numbers), *map(VIEW.format, numbers[::10])]
                    connection.execute("".join(sql))
            with deployment("SQLite") as where, proxied(url) as proxy:
                sync = partial(where.catalog.sync, database=proxy.url)
                first, again = seconds(sync), seconds(sync)
            trips = proxy.round_trips
            fewest = fewest or trips
            work = f"round trips for {count:,} tables ({duration(first)}; again: {duration(again)})"
            cells = (str(trips), str(fewest), f"{trips / fewest:.2f}×", "≤ 1×")
            report.row(work, "SQLite", *cells, met=trips <= fewest)
    report.print()


if __name__ == "__main__":
    main()
