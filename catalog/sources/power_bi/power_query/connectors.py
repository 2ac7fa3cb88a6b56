"""The functions by which a query reaches a database, a file or a service.

Of their arguments, only a server's name, a path and an address without its query are kept.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from catalog.model.address import Address
from catalog.sources.bi.model import ANY, ROWS, File, Link, Use
from catalog.sources.bi.native_sql import Query
from catalog.sources.power_bi.power_query.values import (
    HOLE,
    NAMED,
    NULL,
    RELATED,
    Data,
    Document,
    Dynamic,
    Known,
    Procedure,
    Rest,
    Table,
    Value,
    as_table,
    computed,
    guess,
    setting,
    template_of,
    text_of,
    uses_of,
)
from catalog.sources.power_bi.tabular import MODEL
from catalog.sources.power_bi.uses import Uses, through, union, untraced
from catalog.sql.relation import Derivation


class Connector(NamedTuple):
    platform: str
    arguments: tuple[str, ...] = ("host",)
    is_flat: bool = False  # it lists a database's tables, where others list its schemas


_WITH_DATABASE = ("host", "database")
DATABASES = {
    "Sql.Database": Connector("sqlserver", _WITH_DATABASE, is_flat=True),
    "Sql.Databases": Connector("sqlserver", is_flat=True),
    "PostgreSQL.Database": Connector("postgres", _WITH_DATABASE, is_flat=True),
    "MySQL.Database": Connector("mysql", _WITH_DATABASE, is_flat=True),
    "MariaDB.Contents": Connector("mysql", _WITH_DATABASE),
    "Oracle.Database": Connector("oracle", is_flat=True),
    "Teradata.Database": Connector("teradata", is_flat=True),
    "DB2.Database": Connector("db2", _WITH_DATABASE, is_flat=True),
    "AmazonRedshift.Database": Connector("redshift", _WITH_DATABASE),
    "AmazonAthena.Databases": Connector("athena", ()),
    "Snowflake.Databases": Connector("snowflake"),
    "GoogleBigQuery.Database": Connector("bigquery", ()),
    "GoogleBigQueryAad.Database": Connector("bigquery", ()),
    "Databricks.Catalogs": Connector("databricks"),
    "Databricks.Contents": Connector("databricks"),
    "DatabricksMultiCloud.Catalogs": Connector("databricks"),
    "ClickHouse.Database": Connector("clickhouse"),
    "Vertica.Database": Connector("vertica", _WITH_DATABASE),
    "Impala.Database": Connector("impala"),
}
_PROTOCOLS = {
    "tds": "Sql.Database",
    "postgresql": "PostgreSQL.Database",
    "mysql": "MySQL.Database",
    "oracle": "Oracle.Database",
    "teradata": "Teradata.Database",
    "db2": "DB2.Database",
}
_DRIVERS = {
    "sqlserver": r"sql server|sqlncli|sqloledb|msoledbsql|sqlclient",
    "postgres": "postgres|npgsql",
    "mysql": "mysql|mariadb",
    **{each: each for each in ("snowflake", "redshift", "oracle", "bigquery", "databricks")},
    **{each: each for each in ("teradata", "clickhouse", "duckdb", "trino", "hive", "athena")},
}
_FOLDERS = (
    *("Folder.Files", "Folder.Contents", "SharePoint.Files", "SharePoint.Contents", "Hdfs.Files"),
    *("AzureStorage.Blobs", "AzureStorage.DataLake"),
)
_SERVICES = (
    *("OData.Feed", "SharePoint.Tables", "PowerPlatform.Dataflows", "PowerBI.Dataflows"),
    *(
        "Salesforce.Data",
        "CommonDataService.Database",
        "GoogleSheets.Contents",
        "Lakehouse.Contents",
    ),
)
_FILES = (
    *("File.Contents", "Web.Contents", "Web.BrowserContents"),
    *("AzureStorage.BlobContents", "AzureStorage.DataLakeContents"),
)
_ABOUT_FILES = (
    *("Name", "Extension", "Attributes", "Folder Path"),
    *("Date accessed", "Date modified", "Date created"),
)
_WITH_RELATED_TABLES = {each.platform for each in DATABASES.values() if each.is_flat}
_RELATED_NAME = re.compile(r"(?:([^.(]+)\.)?([^(]+?)(?:\(.*\))?(?: \d+)?")
_PICKED_LATE = "its query picks the table only when it runs"


def database(connector: Connector, *arguments: Value) -> Value:
    given = {
        name: text
        for name, each in zip(connector.arguments, arguments, strict=False)
        if HOLE not in (text := template_of(each))
    }
    options = next((each for each in arguments if isinstance(each, Table)), NULL)
    host = given.get("host", "").removeprefix("tcp:").replace(",", ":")
    if connector.platform == "oracle":
        host, _, given["database"] = ("" if "(" in host else host.rpartition("@")[2]).partition("/")
    elif catalog := setting(options, "Catalog"):
        given["database"] = template_of(catalog).replace(HOLE, "")
    server = Address.of(connector.platform, host.partition(";")[0], given.get("database"))
    if sql := setting(options, "Query"):
        return native_query(server, sql)
    has_database = "database" in connector.arguments or connector.platform in ("oracle", "teradata")
    levels = ("database", "schema")[has_database : 1 if connector.is_flat else 2]
    return navigator(server, levels)


def navigator(server: Address, levels: Sequence[str]) -> Table:
    """`levels` are those that a key of just a name goes through, before it means a table."""

    def select(key: Mapping[str, str]) -> Value:
        parts = {"database": key.get("Catalog", server.database)}
        parts["schema"] = key.get("Schema", server.schema)
        name, kind = key.get("Item") or key.get("Name"), key.get("Kind", "").lower()
        if not (name or "Schema" in key):
            raise Dynamic
        level = "table" if "Item" in key else kind or next(iter(levels), "table")
        if name and level not in parts:
            if not parts["schema"] and "Item" not in key and "." in name:
                parts["schema"], _, name = name.partition(".")
            table = Address.of(
                server.platform, server.host, parts["database"], parts["schema"], name
            )
            return Table({"Data": Table.of(table)})
        parts |= {level: name} if name else {}
        below = Address.of(server.platform, server.host, parts["database"], parts["schema"])
        remaining = [] if below.schema else [each for each in levels if each == "schema"]
        return Table({"Data": navigator(below, remaining)})

    unknown = Rest(None, (untraced(_PICKED_LATE),))
    return Table(rest=(unknown,), select=select, server=server)


def native_query(server: Address | None, sql: Value) -> Table:
    text = template_of(sql)
    if server is None or not text.strip(HOLE):
        return as_table(guess([sql], "its SQL, or its server, is known only when it runs"))
    is_code = HOLE in re.sub(r"'[^']*'", "", text)
    doubt = "a part of its SQL is known only when it runs" if is_code else None
    query = Query(text.replace(HOLE, "1"), server, doubt)
    lost = (untraced(query.opaque),) if query.opaque else ()
    named = uses_of(Data(tuple(query.column(each) or ())) for each in query.names)
    # The server rejects the query if any column that it selects is gone.
    needed = [replace(e, how=Derivation.FILTERS, expression=NAMED) for e in named]
    rows = union(query.rows, needed, through(sql.uses, Derivation.FILTERS))
    return Table(rest=(Rest(query, lost),), rows=rows)


def from_connection_string(text: str, provider: str = "") -> Address:
    pairs = re.findall(r"""([^=;]+)=\s*(\{[^}]*\}|"[^"]*"|'[^']*'|[^;]*)""", text[:10_000])
    given = {key.strip().lower(): value.strip("{}\"' ") for key, value in pairs}
    driver = f"{given.get('driver')} {given.get('provider')} {provider}".lower()
    platform = next((name for name, sign in _DRIVERS.items() if re.search(sign, driver)), "")
    host = given.get("server") or given.get("data source") or given.get("host") or ""
    host = host.removeprefix("tcp:").replace(",", ":")
    if host and given.get("port"):
        host += f":{given['port']}"
    names = (host, given.get("database") or given.get("initial catalog") or "")
    return Address.of(platform, *("" if HOLE in each else each for each in names))


def from_data_source(protocol: str, address: Mapping[str, object]) -> Value:
    """A structured data source of Analysis Services, which queries refer to by its name."""
    parts = {key: Known(each) for key, each in address.items() if isinstance(each, str)}
    if protocol in _PROTOCOLS:
        server = parts.get("server", NULL), parts.get("database", NULL)
        return database(DATABASES[_PROTOCOLS[protocol]], *server)
    place = parts.get("path") or parts.get("url") or NULL
    if protocol in ("file", "http", "folder"):
        return (_folder if protocol == "folder" else _file)(place)
    return service(f"for '{protocol}'", place)


def related_table(column: Value) -> Table | None:
    """The table behind what looks like a column: Power Query adds one for each foreign key."""
    values = [each for each in column.uses if each.how.gives_value and each.name != ROWS]
    if not isinstance(column, Data) or len(values) != 1 or values[0].how is not Derivation.COPIED:
        return None
    use, of = values[0], values[0].of
    name = _RELATED_NAME.fullmatch(use.name)
    if (
        not (name and isinstance(of, Address) and of.platform in _WITH_RELATED_TABLES)
        or use.name == ANY
    ):
        return None
    other = replace(of, schema=name[1] or of.schema, table=name[2])
    reason = f"its query follows a foreign key from {of.table} to {other.table}, unnamed"
    keys = [Use(ANY, each, Derivation.JOINS, reason, expression=NAMED) for each in (of, other)]
    mark = Use(use.name, of, Derivation.JOINS, expression=RELATED)
    return Table.of(other).where([mark, *keys, *(each for each in column.uses if each != use)])


def may_be_related(use: Use) -> bool:
    """Such a name is `schema.table`, but SQL Server's leaves out `dbo`."""
    platform = use.of.platform if isinstance(use.of, Address) else None
    return platform in _WITH_RELATED_TABLES and (platform == "sqlserver" or "." in use.name)


def _place(path: Value, options: Value = NULL) -> tuple[str, Uses]:
    """As much of a path or a web address as is known, and what the rest is made from."""
    text = template_of(path)
    if relative := setting(options, "RelativePath"):
        text = f"{text.rstrip('/')}/{template_of(relative).lstrip('/')}"
    if "://" in text:
        text = re.sub(r"(?<=//)[^/]*@", "", re.split(r"[?#;]", text)[0])
    known, hole, _ = text.partition(HOLE)
    if not known:
        raise Dynamic
    return known + ("…" if hole else ""), computed([path, options]).uses


def _file(path: Value, options: Value = NULL, *_: Value) -> Value:
    place, more = _place(path, options)
    return Document(File(place), more)


def _folder(path: Value, *_: Value) -> Value:
    return _listing(_place(path)[0])


def _listing(folder: str) -> Table:
    def select(key: Mapping[str, str]) -> Value:
        if "Name" not in key:
            raise Dynamic
        parent = _place(Known(key.get("Folder Path", folder)))[0]
        slash = "\\" if "\\" in parent else "/"
        path = parent.rstrip(slash) + slash + key["Name"]
        inside = _listing(path)
        if "." in key["Name"]:
            return inside.with_columns({})
        return Table({"Content": inside, "Data": inside})

    file = File(folder)
    columns = {**dict.fromkeys(_ABOUT_FILES, Data()), "Content": Document(file)}
    return Table(columns, rows=(Use(ROWS, file),), select=select)


def _tabular(content: Value, *_: Value) -> Value:
    if isinstance(content, Document):
        return Table.of(content.file).where(content.more)
    return as_table(content)


def _workbook(content: Value, *_: Value) -> Value:
    if not isinstance(content, Document):
        return as_table(content)

    def select(key: Mapping[str, str]) -> Value:
        part = replace(content.file, part=key.get("Item") or key.get("Name"))
        return Table({"Data": _tabular(Document(part, content.more))})

    columns = {
        **dict.fromkeys(("Name", "Item", "Kind", "Hidden"), Data()),
        "Data": _tabular(content),
    }
    return Table(columns, rows=(Use(ROWS, content.file),), select=select)


def _kusto(cluster: Value, name: Value = NULL, query: Value = NULL, *_: Value) -> Value:
    server = Address.of("kusto", text_of(cluster), None if name == NULL else text_of(name))
    if query == NULL:
        return navigator(server, () if server.database else ("database",))
    if re.fullmatch(r"\w+", text := template_of(query)):
        return Table.of(replace(server, table=text))
    return _part_of(
        File(str(server), type="database"), "its query is in KQL, which is not followed"
    )


def _other_model(server: Value, name: Value, options: Value = NULL) -> Value:
    link = Link(MODEL, text_of(name))
    rows = (Use(ROWS, link),)

    def select(key: Mapping[str, str]) -> Value:
        if "Item" not in key:
            return Table({"Data": whole})
        return Table({"Data": Table(rest=(Rest(link, table=key["Item"]),), rows=rows)})

    anything = Use(ANY, link, Derivation.COMPUTED, "its query of another model is not followed")
    whole = Table(rest=(Rest(None, (anything,)),), rows=rows, select=select)
    return whole


def entity(source: Table, schema: str, name: str) -> Table:
    """The table that a partition names, under Direct Lake or DirectQuery on another model."""
    if isinstance(lake := source.columns.get("Content"), Document):
        return Table.of(replace(lake.file, part=".".join(filter(None, (schema, name)))))
    if not source.select:
        return as_table(guess([source], "the source of its table is not known"))
    found = source.select({"Item": name} | ({"Schema": schema} if schema else {}))
    return as_table(setting(found, "Data") or found)


def service(function: str, *arguments: Value) -> Value:
    """Whatever is not a database or a file. Its parts are named by the keys that pick them."""
    place = function
    with suppress(Dynamic):
        if arguments and re.match("https?://", template_of(arguments[0])):
            place = _place(arguments[0])[0]
    reason = None if function in _SERVICES else f"the connector {function} is not known"
    return _part_of(File(place, type="api"), reason)


def _part_of(file: File, reason: str | None) -> Table:
    def select(key: Mapping[str, str]) -> Value:
        names = [
            key[each] for each in key if each.lower().endswith(("name", "item", "id", "entity"))
        ]
        part = "/".join(filter(None, [file.part, *names[:1]]))
        inside = _part_of(replace(file, part=part or None), reason)
        return Table({"Data": inside, "Items": inside})

    rest = Rest(None, (Use(ANY, file, Derivation.COMPUTED, reason),)) if reason else Rest(file)
    return Table(rest=(rest,), rows=(Use(ROWS, file),), select=select)


def _connection(text: Value) -> Address:
    if isinstance(text, Table):
        text = Known(";".join(f"{key}={template_of(each)}" for key, each in text.columns.items()))
    return from_connection_string(template_of(text))


def _by_driver(connection: Value, options: Value = NULL, *_: Value) -> Value:
    server = _connection(connection)
    sql = setting(options, "Query")
    return native_query(server, sql) if sql else navigator(server, ("database", "schema"))


def _sent_to(target: Value, sql: Value, parameters: Value = NULL, *_: Value) -> Value:
    if not (isinstance(target, Table) and target.server):
        raise Dynamic
    return native_query(target.server, sql).where(parameters.uses)


def _databricks_query(*connection: Value) -> Value:
    target = database(DATABASES["Databricks.Catalogs"], *connection)
    return Procedure(lambda given: _sent_to(target, *given) if given else target)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(database, each) for name, each in DATABASES.items()},
    **dict.fromkeys(_FILES, _file),
    **dict.fromkeys(_FOLDERS, _folder),
    **{name: partial(service, name) for name in _SERVICES},
    **dict.fromkeys(("Odbc.DataSource", "OleDb.DataSource"), _by_driver),
    **dict.fromkeys(
        ("Odbc.Query", "OleDb.Query"), lambda text, sql, *_: native_query(_connection(text), sql)
    ),
    **dict.fromkeys(("Databricks.Query", "DatabricksMultiCloud.Query"), _databricks_query),
    **dict.fromkeys(("Csv.Document", "Parquet.Document"), _tabular),
    **dict.fromkeys(("Excel.Workbook", "Access.Database"), _workbook),
    "Value.NativeQuery": _sent_to,
    "AzureDataExplorer.Contents": _kusto,
    "AnalysisServices.Database": _other_model,
}
