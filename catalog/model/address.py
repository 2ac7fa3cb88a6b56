"""Where a table physically is. Sources that give one address mean one table.

>>> server = Address.from_url("postgresql://etl:secret@db:5432/shop")
>>> server.table_named('"Orders"').id
'dataset:postgres/db/shop.public.%4frders'
>>> str(Address.from_sql("Sales.Orders", "snowflake", database="SHOP"))
'snowflake/SHOP.SALES.ORDERS'
"""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Self
from urllib.parse import parse_qs, quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from catalog.model import ids, platforms

# Patterns are compiled on first use, since every command imports this module.
_URL = r"(?s)([\w+.:-]+?)://(?:[^/]*@)?([^/?;]*)/?([^?;]*)\??(.*)"
_DOTTED = r"\w+(?:\.\w+){1,2}"
_GLUE = r"arn:aws[\w-]*:glue:(.+)"


class Address(Struct, frozen=True, order=True, array_like=True, omit_defaults=True):
    """A table, or else a `path` (which may be a topic). A part that is not known is empty.

    Build one with the class methods, which make the parts canonical.
    """

    platform: str = ""
    host: str = ""
    database: str = ""
    schema: str = ""
    table: str = ""
    path: str = ""
    exact: bool = False  # the platform tells cases apart, and these are the ones that it stores

    @classmethod
    def of(
        cls,
        platform: str | None,
        host: str | None = None,
        database: str | None = None,
        schema: str | None = None,
        table: str | None = None,
        *,
        exact: bool = True,
    ) -> Self:
        """From names as the platform stores them, without quotes.

        Args:
            platform: A URL's scheme, a dialect or an adapter, in any spelling.
            host: With or without a port. For DuckDB, the file's absolute path.
            database: The database, catalog or project.
            schema: The schema or dataset. MySQL's database may be given as either.
            table: Leave it out to say only where names are looked up; see `table_named`.
            exact: False if the names may have lost their case on the way.
        """
        platform = platforms.canonical(platform or "")
        rules = platforms.rules(platform)
        if not rules.has_databases or database == "spark_catalog":
            database, schema = None, schema or database
        host = platforms.canonical_host(platform, host)
        names = (database or "", schema or "", table or "")
        return cls(platform, host or "", *names, exact=exact and rules.case != "ignored")

    @classmethod
    def from_url(cls, url: str, host: str | None = None) -> Self:
        """The server and database of a SQLAlchemy or JDBC URL, or of a DuckDB file's path.

        Args:
            url: Its login is dropped.
            host: The server's name, in place of the URL's.
        """
        scheme, server, path, query = (
            found.groups() if (found := re.fullmatch(_URL, url)) else ("duckdb", "", url, "")
        )
        if (platform := platforms.canonical(scheme)) in ("duckdb", "sqlite"):
            return cls.of(platform, host or _if_absolute(path), PurePath(path).stem)
        if platform == "bigquery":
            return cls.of(platform, None, server, path)
        given = {key: values[-1] for key, values in parse_qs(query).items()}
        if not server:
            name = given.get("host", "/")
            server = "localhost" if name.startswith("/") else name
            server += f":{given['port']}" if "port" in given else ""
        names = [unquote(each) for each in path.split("/")[:2]]
        if platform == "snowflake":
            names = [each.upper() for each in names]
        return cls.of(platform, host or server, *names)

    @classmethod
    def from_sql(
        cls,
        name: str | Sequence[str],
        dialect: str | None,
        *,
        host: str | None = None,
        database: str | None = None,
        schema: str | None = None,
    ) -> Self:
        """A table as SQL names it. The keywords are the session's defaults, as stored."""
        return cls.of(dialect, host, database, schema).table_named(name)

    @classmethod
    def from_openlineage(cls, namespace: str, name: str, *, is_table: bool = False) -> Self:
        """A dataset, as OpenLineage's naming conventions spell it. `is_table`: it is a symlink."""
        if glue := re.fullmatch(_GLUE, namespace):
            parts = name.removeprefix("table/").replace("/", ".").split(".")
            return cls.of("glue", glue[1])._with(parts, exact=False)
        scheme, _, host = namespace.partition("://" if "://" in namespace else ":")
        platform = platforms.canonical(scheme)
        if is_table and platform in platforms.STORAGE and re.fullmatch(_DOTTED, name):
            platform, host = "hive", f"{platform}:{host}"  # A warehouse folder is the metastore.
        if platform in platforms.STORAGE or "/" in name or not ids.split_name(name):
            place = f"{scheme}://{host.rstrip('/')}/{name.lstrip('/')}"
            return cls.from_path(name if namespace == "file" else place)
        if platform in ("duckdb", "sqlite"):
            host = _if_absolute(host)
        return cls.of(platform, host)._with(ids.split_name(name), exact=False)

    @classmethod
    def from_path(cls, location: str) -> Self:
        """A file, a folder or a topic: `s3://lake/orders`, `kafka://broker/orders`, `/data/x`."""
        scheme, is_url, rest = location.partition("://")
        host, _, path = rest.partition("/") if is_url else ("", "", location.removeprefix("file:"))
        platform = platforms.canonical(scheme) if is_url else "file"
        host = platforms.canonical_host(platform, host) or ""
        root = "/" if platform == "file" and (is_url or path.startswith("/")) else ""
        return cls(platform, host, path=root + path.strip("/") or "/")

    @classmethod
    def from_id(cls, node_id: str) -> Self | None:
        """What the id of a table that is known by its place says of that place."""
        *server, name = map(unquote, node_id.removeprefix("dataset:").split("/"))
        if not node_id.startswith("dataset:") or len(server) not in (1, 2):
            return None
        return cls.from_openlineage("://".join(server), name)

    def table_named(self, name: str | Sequence[str]) -> Self:
        """The table that SQL means by `name` in a session at this address.

        Args:
            name: Dotted text, or its parts, with the quotes that the SQL has.
        """
        written = ids.quoted_parts(name) if isinstance(name, str) else name
        rules = platforms.rules(self.platform)
        parts = [_as_stored(each, rules.case) for each in written]
        if self.platform == "bigquery":  # One pair of backticks may hold the whole name.
            parts = ".".join(parts).split(".")
        elif isinstance(name, str) and ".." in name and len(parts) == 2:  # `shop..orders`
            parts.insert(1, "")
        session = replace(self, schema=self.schema or rules.schema or "")
        # Whether a server that keeps the case also tells cases apart is one of its settings.
        return session._with(parts, exact=rules.case in ("lower", "upper"))

    def on(self, host: str | None) -> Self:
        """At that host, unless it has its own or is a path."""
        if self.host or self.path or not host:
            return self
        return replace(self, host=platforms.canonical_host(self.platform, host) or "")

    def agrees_with(self, other: "Address") -> bool:
        """Whether every part that both know is the same."""
        if self.path or other.path:
            return self.id == other.id
        if self.platform and other.platform:
            if not platforms.may_be_same(self.platform, other.platform):
                return False
            hosts = {self.host, other.host}
        else:  # Only the platform tells which port goes without saying.
            platform = self.platform or other.platform
            hosts = {platforms.canonical_host(platform, e.host) or "" for e in (self, other)}
        spelt = str if self.exact and other.exact else ids.fold
        pairs = zip(self.parts, other.parts, strict=True)
        return len(hosts - {""}) < 2 and all(spelt(a) == spelt(b) for a, b in pairs if a and b)

    @property
    def parts(self) -> tuple[str, str, str]:
        return self.database, self.schema, self.table

    @property
    def names(self) -> list[str]:
        """The known parts of the dotted name."""
        return [each for each in self.parts if each]

    @property
    def needs_quotes(self) -> bool:
        """As PostgreSQL's `"Orders"` does, which a folded id would not tell from `orders`."""
        is_mixed = self.table not in (self.table.lower(), self.table.upper())
        return is_mixed and platforms.rules(self.platform).case == "lower"

    @property
    def name(self) -> str:
        return self.table or self.path.rpartition("/")[2]

    @property
    def id(self) -> str:
        """The id of a table that is declared here. Another source's id for it may prevail."""
        case = platforms.rules(self.platform).case
        name = ".".join(_id_part(each, case) for each in self.names) or ids.part(self.path)
        host = [ids.part(self.host)] if self.host else []
        return "dataset:" + "/".join([ids.part(self.platform), *host, name])

    def __str__(self) -> str:
        server = f"{self.platform}://{self.host}" if self.host else self.platform
        return "/".join(filter(None, (server, self.path or ".".join(self.names))))

    def _with(self, parts: Sequence[str], *, exact: bool) -> Self:
        server, database, schema, table = ["", "", "", "", *parts][-4:]
        host = server or self.host  # SQL Server's linked servers
        names = (database or self.database, schema or self.schema, table)
        return self.of(self.platform, host, *names, exact=exact)


def _if_absolute(path: str) -> str:
    """A relative path does not say which file it is."""
    return path if path.startswith("/") else ""


def _as_stored(written: str, case: str) -> str:
    if doubled := re.fullmatch(r'(["`])(.*\1\1.*)\1', written):  # a quote within a name
        return doubled[2].replace(doubled[1] * 2, doubled[1])
    name = ids.unquoted(written)
    if name != written.strip():
        return name
    return name.lower() if case == "lower" else name.upper() if case == "upper" else name


def _id_part(name: str, case: str) -> str:
    """Ids are folded, so a letter in the platform's other case is escaped."""
    usual = name.upper() if case == "upper" else name.lower()
    if case == "ignored" or name == usual:
        return ids.part(name).replace(".", "%2e")
    is_usual = str.isupper if case == "upper" else str.islower
    return "".join(
        ids.fold(quote(letter, safe="").replace(".", "%2e"))
        if is_usual(letter) or not letter.isalpha()
        else "".join(f"%{byte:02x}" for byte in letter.encode())
        for letter in name
    )
