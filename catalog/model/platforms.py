"""What each platform calls itself, and its rules for names."""

import re
from typing import Literal, NamedTuple


class Platform(NamedTuple):
    """`case` is what becomes of an unquoted name. Where it is `ignored`, quotes change nothing."""

    case: Literal["lower", "upper", "kept", "ignored"] = "ignored"
    port: int | None = None
    schema: str | None = None  # the default one
    has_databases: bool = True  # False: what it calls a database is a schema


_PLATFORMS = {
    "postgres": Platform("lower", 5432, "public"),
    "redshift": Platform("ignored", 5439, "public"),
    "snowflake": Platform("upper", 443, "PUBLIC"),
    "oracle": Platform("upper", 1521),
    "mysql": Platform("kept", 3306, has_databases=False),
    "clickhouse": Platform("kept", 8123, "default", has_databases=False),
    "bigquery": Platform("kept"),
    "sqlserver": Platform("ignored", 1433, "dbo"),
    "duckdb": Platform("ignored", None, "main"),
    "sqlite": Platform("ignored", None, "main"),
    "databricks": Platform("ignored", 443, "default"),
    "spark": Platform("ignored", None, "default"),
    "hive": Platform("ignored", 9083, "default"),
    "trino": Platform("ignored", 8080),
    "kafka": Platform(port=9092),
    "hdfs": Platform(port=8020),
    "http": Platform(port=80),
    "https": Platform(port=443),
}
_SPELLINGS = {
    **dict.fromkeys(("postgresql", "pg"), "postgres"),
    **dict.fromkeys(("mssql", "tsql", "sql_server"), "sqlserver"),
    **dict.fromkeys(("s3a", "s3n"), "s3"),
    **dict.fromkeys(("unitycatalog", "unity_catalog"), "databricks"),
    **dict.fromkeys(("powerbi", "microsoft_power_bi"), "power_bi"),
    **dict.fromkeys(("big_query", "google_bigquery"), "bigquery"),
    "mariadb": "mysql",
    "clickhousedb": "clickhouse",
    "awsathena": "athena",
    "spark2": "spark",
    "presto": "trino",
    "gcs": "gs",
    "abfs": "abfss",
    "wasb": "wasbs",
    "apache_superset": "superset",
}
# Spark is an engine: its tables are those of a metastore.
_METASTORES = {"hive", "glue", "databricks"}
# Here a name is a path or a topic, whatever dots it has.
STORAGE = {"file", "s3", "gs", "abfss", "wasbs", "hdfs", "dbfs", "http", "https", "ftp", "sftp"}
STORAGE |= {"kafka", "pubsub", "kinesis"}

_BETWEEN_WORDS = re.compile(r"(?<=[^\s-])[\s-]++(?=.)")
_LOOPBACK = r"^(?:127\.0\.0\.1|\[::1\])(?=:|$)"
_REDSHIFT = r"^([^.]+)\.[^.]+\.([^.]+)\.redshift\.amazonaws\.com"


def snake_case(name: str) -> str:
    return _BETWEEN_WORDS.sub("_", name)


def canonical(name: str) -> str:
    """The one name of a platform, from a URL's scheme, a dialect, an adapter or a label.

    >>> [canonical(each) for each in ("postgresql+psycopg", "PowerBI", "Power BI", "tsql")]
    ['postgres', 'power_bi', 'power_bi', 'sqlserver']
    """
    name = snake_case(name.strip().lower())
    driverless = name.removeprefix("jdbc:").partition("+")[0]
    return _SPELLINGS.get(driverless, driverless if driverless in _PLATFORMS else name)


def rules(platform: str | None) -> Platform:
    return _PLATFORMS.get(platform or "") or Platform()


def may_be_same(one: str, other: str) -> bool:
    pair = {one, other}
    return len(pair) == 1 or ("spark" in pair and not pair.isdisjoint(_METASTORES))


def canonical_host(platform: str | None, host: str | None) -> str | None:
    """A server's name without a login or the default port. For a database in a file, its path.

    >>> canonical_host("postgres", "etl@DB.example.com:5432")
    'db.example.com'
    """
    if not host or platform == "bigquery":  # A project's name is unique in the world.
        return None
    if platform in ("duckdb", "sqlite"):
        return "/" + host.lstrip("/") if host.startswith("/") else host
    if platform == "postgres" and host.startswith("/"):  # a socket
        return "localhost"
    host = host.strip().lower().rpartition("://")[2].rstrip("/")
    if platform not in STORAGE:  # Azure writes a container before the @.
        host = host.rpartition("@")[2]
    host = re.sub(_LOOPBACK, "localhost", host).removesuffix(f":{rules(platform).port}")
    return re.sub(_REDSHIFT, r"\1.\2", host).removesuffix(".snowflakecomputing.com") or None
