"""What a session has set, which decides what its later statements mean."""

import re

from msgspec import Struct

from catalog.model import ids
from catalog.model.address import Address
from catalog.sources.query_history.executions import Client

_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_SETTING = re.compile(
    rf"{_COMMENTS}(?:SET\s+(?:SESSION\s+|(?P<local>LOCAL)\s+)?\"?(?P<name>\w+)\"?\s*(?:=|TO\b)?"
    r"|SELECT\s+[\w.]*set_config\(\s*'(?P<config>\w+)'\s*,\s*'(?P<list>[^']*)'\s*,\s*'?(?P<is_local>t)?)",
    re.IGNORECASE | re.DOTALL,
)
_ITEM = re.compile(r"""--[^\n]*|/\*.*?\*/|'([^']*)'|"([^"]*)"|([\w$]+)""", re.DOTALL)
_USE = re.compile(
    r"USE (?:(DATABASE|CATALOG|SCHEMA|ROLE|WAREHOUSE|SECONDARY) )?(.+)", re.IGNORECASE
)
_USE_NAMES_A_SCHEMA = ("databricks", "spark", "hive", "trino", "duckdb")
_WORD = re.compile(r"[\w$#]+")


class Session(Struct, omit_defaults=True):
    client: Client = Client()
    connection: str = ""
    local_path: tuple[str, ...] = ()  # the search path until the transaction ends
    temporary: dict[str, tuple[str, ...]] = {}  # each table's name, and the shapes that filled it

    def client_of(self, logged: Client) -> Client:
        """What the log says of a statement outweighs what was set before it."""
        own = self.client
        return Client(
            logged.login or own.login,
            logged.application or own.application,
            logged.database or own.database,
            logged.search_path or self.local_path or own.search_path,
        )

    def statements_behind(self, sql: str) -> tuple[str, ...]:
        """Those that filled the temporary tables which a statement may name."""
        words = set(_WORD.findall(ids.fold(sql)))
        named = (name for name in self.temporary if words.issuperset(_WORD.findall(name)))
        return tuple(dict.fromkeys(each for name in named for each in self.temporary[name]))

    def fill(self, table: str, sql: str, behind: tuple[str, ...]) -> None:
        """Notes a statement that writes a temporary table. One that is made anew starts empty."""
        former = self.temporary.get(table, ()) if sql[:7].upper() == "CREATE " else ()
        own = (each for each in former if table in _WORD.findall(ids.fold(each)))
        stale = set(own) if "IF NOT EXISTS" not in sql.upper() else set()
        self.temporary[table] = tuple(dict.fromkeys([*(e for e in behind if e not in stale), sql]))

    def follow(self, sql: str, text: str, dialect: str | None) -> None:
        """Applies a statement that may change a setting, given as its shape and as written."""
        command = sql.upper()
        if use := _USE.match(sql):
            self._use((use[1] or "").upper(), use[2], dialect)
        elif setting := _SETTING.match(text):
            name = (setting["name"] or setting["config"]).lower()
            values = names_in(text[setting.end() :] if setting["name"] else setting["list"])
            values = () if values == ("default",) else values
            if name == "application_name":
                self.client = self.client._replace(application=setting["list"] or " ".join(values))
            elif name in ("search_path", "schema") and (setting["local"] or setting["is_local"]):
                self.local_path = values
            elif name in ("search_path", "schema"):
                self.client, self.local_path = self.client._replace(search_path=values), ()
        else:
            self.local_path = ()
            if command.startswith(("DISCARD ALL", "RESET ALL", "RESET SEARCH_PATH")):
                self.client = self.client._replace(search_path=())
            if command.startswith("DISCARD"):
                self.temporary = {}

    def _use(self, what: str, name: str, dialect: str | None) -> None:
        if what in ("ROLE", "WAREHOUSE", "SECONDARY"):
            return
        place = Address.from_sql(f"{name}.t", dialect)
        if (
            place.database
            or what == "SCHEMA"
            or (dialect in _USE_NAMES_A_SCHEMA and what != "CATALOG")
        ):
            database = place.database or self.client.database
            self.client = self.client._replace(database=database, search_path=(place.schema,))
        else:
            self.client = self.client._replace(database=place.schema, search_path=())


def names_in(setting: str) -> tuple[str, ...]:
    """The items of a list such as PostgreSQL's search path."""
    return tuple(filter(None, (a or b or bare.lower() for a, b, bare in _ITEM.findall(setting))))
