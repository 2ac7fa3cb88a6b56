"""Which table a name means at one point of a script, as tables are made, renamed and dropped."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from catalog.model import ids, platforms
from catalog.model.address import Address
from catalog.model.secrets import redact
from catalog.sql.commands import Use
from catalog.sql.relation import Relation, Untraceable
from catalog.sql.session import SqlSession
from catalog.sql.templates import UNSET, shown

_TEMPORARY_SCHEMAS = ("pg_temp", "_session", "global_temp", "temp")
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog", "sys", "performance_schema")


@dataclass(eq=False)
class Table:
    """One table, under whatever names it has in turn. `key` is its name in `Input.table`."""

    key: str
    address: Address
    columns: list[str] | None = None  # all of them, if they are known
    given: Relation | None = None  # what the caller knows of it
    search_path: tuple[Address, ...] = ()  # where it may be, if the script does not say
    like: "Table | None" = None  # the table whose columns it has
    contents: Relation | None = None  # of a temporary one: where its columns come from
    reads: tuple[str, ...] = ()  # and from which tables
    opaque: str | None = None
    steps: str = ""  # a fingerprint of what filled it, if it is temporary, or else emptied it
    history: set[str] = field(default_factory=set)  # created, written, read, renamed, …

    @property
    def relation(self) -> Relation:
        if known := self.contents or self.given:
            return known
        return Relation.of_table(self.key, self.columns or (), complete=self.columns is not None)

    @property
    def is_transient(self) -> bool:
        """It lasted only while the script used it."""
        return {"created", "dropped"} <= self.history and bool({"read", "renamed"} & self.history)


class Namespace:
    """Resolves table names. `transient` has the keys of further tables to treat as temporary."""

    has_addresses = True

    def __init__(self, session: SqlSession, transient: Collection[str] = ()) -> None:
        self._session, self._transient = session, transient
        self.default, self.path = session.server, session.search_path
        self.temporary: dict[str, Table] = {}  # by folded name
        self.tables: dict[str, Table] = {}  # by key
        self.unset: list[str] = []  # the placeholders in the names that were met
        self._current: dict[str, Table] = {}  # by the id of its address
        self._made: Counter[str] = Counter()

    def use(self, use: Use) -> None:
        parts = [part for name in use.names for part in self.parts(name)]
        names = [self._stored(each) for each in parts]
        has_databases = platforms.rules(self.default.platform).has_databases
        is_schema = use.kind == "schema" or (
            not use.kind and self.default.platform in ("spark", "databricks", "hive", "trino")
        )
        if use.kind == "path":
            self.path = tuple(e for e in names if e and e not in ("$user", *_SYSTEM_SCHEMAS))
        elif len(names) > 1:
            self.default, self.path = replace(self.default, database=names[0], schema=names[1]), ()
        elif names and (is_schema or not has_databases):
            self.default, self.path = replace(self.default, schema=names[0]), ()
        elif names and not (self.default.platform == "duckdb" and self._has_schema(names[0])):
            self.default, self.path = replace(self.default, database=names[0], schema=""), ()
        elif names:
            self.default, self.path = replace(self.default, schema=names[0]), ()

    def parts(self, name: str) -> list[str]:
        """Of a dotted name, each with its quotes."""
        if name.endswith("("):
            raise Untraceable("IDENTIFIER(…) names a table only when it runs")
        parts = [each.strip() for each in ids.quoted_parts(name)]
        return [parts[0], "", parts[1]] if ".." in name and len(parts) == 2 else parts

    def find(self, parts: Sequence[str]) -> Table:
        if table := self.temporary.get(_temporary_name(parts)):
            return table
        if parts[-1].strip("[").startswith(("#", "@")):
            table = self.create(parts, temporary=True)
            table.opaque = f"{parts[-1]} is made outside this script"
            return table
        places = [self.address(parts, each) for each in self.path[: None if len(parts) == 1 else 0]]
        known = (e for e in places if e.id in self._current or self._session.columns(e))
        if found := next(known, None):
            return self.at(found)
        table = self.at(self.address(parts))
        table.search_path = tuple(places) if len(places) > 1 else table.search_path
        return table

    def at(self, address: Address) -> Table:
        if address.id not in self._current:
            columns = self._session.columns(address)
            self._current[address.id] = self._new(address)
            self._current[address.id].columns = list(columns) if columns else None
        return self._current[address.id]

    def file(self, location: str) -> Table:
        """A path, a URL or Snowflake's `@stage/path`, without a query, which may be a signature."""
        location = self._shown(redact(location.removeprefix("N'").strip("'\"")).partition("?")[0])
        if not location.startswith("@"):
            return self.at(Address.from_path(location.replace("\\", "/")))
        name, slash, path = location[1:].partition("/")
        stage = ".".join(self.address(self.parts(name) or ["~"]).names)
        server = self.default
        return self.at(
            Address(server.platform, server.host, path=f"@{stage}{slash}{path}".rstrip("/"))
        )

    def create(self, parts: Sequence[str], *, temporary: bool) -> Table:
        is_marked = parts[-1].strip("[").startswith(("#", "@")) or (
            len(parts) == 2 and ids.fold(parts[0]) in _TEMPORARY_SCHEMAS[:3]
        )
        if not (temporary or is_marked):
            return self.create_at(self.address(parts))
        name = _temporary_name(parts)
        table = Table(name, self.address(parts), contents=Relation(), history={"created"})
        self.temporary[name] = table
        return table

    def create_at(self, address: Address) -> Table:
        table = self._current[address.id] = self._new(address)
        table.contents = Relation() if table.key in self._transient else None
        table.history.add("created")
        return table

    def column(self, name: str) -> str:
        """As the tracer names one."""
        is_plain = ids.unquoted(name) == name and self.default.platform in ("postgres", "redshift")
        return name.lower() if is_plain else ids.unquoted(name)

    def forget(self, table: Table) -> None:
        for named in (self.temporary, self._current):
            name = table.address.id if named is self._current else table.key
            if named.get(name) is table:
                del named[name]

    def move(self, table: Table, address: Address) -> None:
        """All that was said of the table is now said of the new address."""
        is_temporary = self.temporary.get(table.key) is table
        self.forget(table)
        table.address = address
        table.history.add("renamed")
        if is_temporary:
            table.key = ids.fold(address.table)
            self.temporary[table.key] = table
        else:
            self._current[address.id] = table

    def merge(self, partition: Table, whole: Table) -> None:
        """A partition is its parent."""
        if partition is not whole:
            self._current[partition.address.id] = whole
            partition.address = whole.address
            partition.history.add("merged")

    def is_vacated(self, address: Address) -> bool:
        return address.id in self._made and address.id not in self._current

    def address(self, parts: Sequence[str], schema: str | None = None) -> Address:
        schema = schema or (self.path[0] if self.path else self.default.schema)
        address = replace(self.default, schema=schema).table_named(parts)
        if not any(map(UNSET.search, address.names)):
            return address
        database, schema, table = map(
            self._shown, (address.database, address.schema, address.table)
        )
        return replace(address, database=database, schema=schema, table=table, exact=False)

    def _new(self, address: Address) -> Table:
        self._made[address.id] += 1
        table = Table(f"{address.id}@{self._made[address.id]}".removesuffix("@1"), address)
        self.tables[table.key] = table
        return table

    def _shown(self, name: str) -> str:
        self.unset += map(str.lower, UNSET.findall(name))
        return shown(name)

    def _stored(self, part: str) -> str:
        return self.default.table_named([part]).table if part.strip('"') else ""

    def _has_schema(self, name: str) -> bool:
        """DuckDB's USE takes either. A database is a file, whose name the server's address has."""
        return ids.fold(name) not in ("memory", ids.fold(self._session.server.database))


class AsWritten(Namespace):
    """Tables keep the names that the SQL gives them, or else those in `known`."""

    has_addresses = False

    def __init__(self, session: SqlSession, known: Mapping[str, Relation]) -> None:
        super().__init__(session)
        self._known = {ids.fold(name): (name, table) for name, table in known.items()}

    def use(self, use: Use) -> None:
        pass

    def file(self, location: str) -> Table:
        raise Untraceable("it reads or writes a file")

    def _new(self, address: Address) -> Table:
        written = ".".join(filter(None, [address.host, *address.names]))
        name, given = self._known.get(ids.fold(written), (written, None))
        self.tables[name] = Table(name, address, given=given)
        return self.tables[name]


def is_system(address: Address) -> bool:
    is_postgres = address.platform in ("postgres", "redshift")
    return ids.fold(address.schema) in _SYSTEM_SCHEMAS or (
        is_postgres and address.table.startswith("pg_")
    )


def _temporary_name(parts: Sequence[str]) -> str:
    names = [ids.fold(ids.unquoted(each)) for each in parts]
    is_local = len(names) == 1 or names[0] in _TEMPORARY_SCHEMAS or names[-1].startswith("#")
    return names[-1] if is_local else ".".join(names)
