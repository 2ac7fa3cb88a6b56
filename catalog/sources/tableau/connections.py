"""Where a connection's tables are. Only the attributes that say so are read, and never a login."""

import posixpath
import re

from catalog.model.address import Address
from catalog.sources.bi.model import File
from catalog.sources.tableau.names import Element, parts

_PLATFORMS = {
    **dict.fromkeys(("azure_sqldb", "azure_sql_dw"), "sqlserver"),
    **dict.fromkeys(("aurora", "mysql_odbc", "googlecloudsql"), "mysql"),
    **dict.fromkeys(("genericodbc", "genericjdbc"), ""),
    **dict.fromkeys(("hadoophive", "hortonworkshadoophive", "awshadoophive"), "hive"),
    "greenplum": "postgres",
}
_EXTRACTS = ("hyper", "dataengine")
_ABSOLUTE = re.compile(r"/|[\w+.-]+:")


def server_of(connection: Element) -> Address:
    """With the database and schema in which names are looked up."""
    kind = connection.get("class", "")
    if url := connection.get("jdbcurl"):
        return Address.from_url(url)
    platform = _PLATFORMS.get(kind) if kind in _PLATFORMS else kind.removesuffix("_jdbc")
    host, port = connection.get("server", "").partition(";")[0], connection.get("port")
    host = host.replace(",", ":") + (f":{port}" if host and port and ":" not in host else "")
    database = connection.get("CATALOG") or connection.get("dbname")  # The first is BigQuery's.
    return Address.of(platform, host, database, connection.get("schema"))


def table_of(connection: Element, relation: Element, folder: str) -> Address | File:
    """`folder` is what a relative path starts from."""
    names, kind = parts(relation.get("table") or relation.get("name")), connection.get("class")
    if cloud := connection.get("cloudFileId"):
        name = connection.get("cloudFileName") or ""
        place = f"{connection.get('cloudFileStorageProvider') or kind}/{cloud}/{name}"
        return File(place, _sheet(names[-1]))
    path = connection.get("dbname") if kind in _EXTRACTS else connection.get("filename")
    if path or "directory" in connection.attrib:
        part: str | None = _sheet(names[-1])
        if "directory" in connection.attrib:  # Each file is a table: `orders#csv`.
            file = ".".join(names[-1].rsplit("#", 1)) if kind == "textscan" else path
            path, part = posixpath.join(connection.get("directory", ""), file or ""), None
        path = (path or "").replace("\\", "/")
        if not _ABSOLUTE.match(path):
            path = posixpath.normpath(posixpath.join(folder, path))
        return File(path, part)
    server = server_of(connection)
    if server.platform == "bigquery":  # `[project.dataset].[table]`
        names = [*re.split(r"[.:]", ".".join(names[:-1])), names[-1]]
    database, schema, table = ["", "", *names][-3:]
    return Address.of(
        server.platform, server.host, database or server.database, schema or server.schema, table
    )


def _sheet(table: str) -> str:
    return table.strip("'").removesuffix("$")
