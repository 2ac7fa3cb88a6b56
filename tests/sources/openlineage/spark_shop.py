"""A Spark application, run as a program: spark_shop.py FOLDER LISTENER_JARS SERVER_URL."""

import sys
from contextlib import suppress

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

STATEMENTS = [
    "CREATE TABLE orders USING parquet AS SELECT id, id * 2 AS amount FROM range(4)",
    "CREATE TABLE refunds USING parquet AS SELECT id, -id AS amount FROM range(2)",
    "CREATE TABLE ledger (id BIGINT, amount BIGINT) USING parquet",
    # Two statements under one job name.
    "INSERT INTO ledger SELECT id, amount FROM orders",
    "INSERT INTO ledger SELECT id, amount FROM refunds",
    "CREATE TABLE audit (id BIGINT) USING parquet",
    "CREATE TABLE scratch_a USING parquet AS SELECT id FROM orders",
    "CREATE TABLE scratch_b (id BIGINT) USING parquet",
    "DROP TABLE scratch_a",
    "DROP TABLE scratch_b",
]
FAILING = "INSERT INTO audit SELECT id DIV (amount - amount) FROM ledger"


def main(folder, jars, url):
    settings = {
        "spark.driver.extraClassPath": f"{jars}/*",
        "spark.extraListeners": "io.openlineage.spark.agent.OpenLineageSparkListener",
        "spark.openlineage.namespace": "spark",
        "spark.openlineage.transport.type": "http",
        "spark.openlineage.transport.url": url,
        "spark.openlineage.transport.timeoutInMillis": "60000",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": f"{folder}/tables",
    }
    spark = (
        SparkSession.builder.master("local[1]").appName("shop").config(map=settings).getOrCreate()
    )

    def run(action):
        # The listener looks tables up when it gets to an event, so it must not fall behind.
        action()
        spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty(120_000)

    for statement in STATEMENTS:
        run(lambda statement=statement: spark.sql(statement))
    # Two writes whose paths end alike, which gives them one job name.
    for region, table in (("eu", "orders"), ("us", "refunds")):
        run(lambda r=region, t=table: spark.table(t).write.parquet(f"{folder}/{r}/daily/sales"))
    with suppress(PySparkException):
        spark.sql(FAILING)
    run(lambda: None)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
