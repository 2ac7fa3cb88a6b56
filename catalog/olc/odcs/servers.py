"""Where an ODCS contract's tables are."""

import re
from collections.abc import Sequence

from open_data_contract_standard.model import Server

from catalog.model import ids, platforms
from catalog.model.address import Address
from catalog.model.secrets import redact
from catalog.olc.placeholders import unfilled

_ENVIRONMENTS = {
    **dict.fromkeys(("prod", "prd", "production"), "prod"),
    **dict.fromkeys(("dev", "development"), "dev"),
    **dict.fromkeys(("staging", "stage", "preprod"), "staging"),
    **{name: name for name in ("test", "qa", "uat")},
}
_WILDCARD = re.compile(r"/[^/]*[*?].*")
_OWN_NAME = re.compile(r"\{(?:model|table|schema)\}")


def environment_of(server: Server) -> str | None:
    """Its `environment`, or the one that it is named after."""
    if written := ids.fold(server.environment or ""):
        return _ENVIRONMENTS.get(written, written)
    words = re.split(r"[\W_]+", ids.fold(server.server or ""))
    return next((_ENVIRONMENTS[each] for each in words if each in _ENVIRONMENTS), None)


def chosen(servers: Sequence[Server], environment: str) -> list[Server]:
    """Those of one environment, as another's tables are other tables, and those that name none.

    It is the wanted one if the contract has it, else production, else the first.
    """
    named = [each for each in map(environment_of, servers) if each]
    wanted = _ENVIRONMENTS.get(ids.fold(environment), ids.fold(environment))
    best = next((each for each in (wanted, "prod", *named) if each in named), None)
    return [each for each in servers if environment_of(each) in (best, None)]


def address_on(server: Server, table: str, *, is_only_table: bool) -> Address:
    """A part that holds an unset placeholder is unknown."""
    platform = platforms.canonical(server.type or "")
    if location := _OWN_NAME.sub(lambda _: table, server.location or server.path or ""):
        if platform == "duckdb":
            location = ""
        elif platform not in ("glue", "custom") or not server.database:
            folder = _WILDCARD.sub("", redact(location)).rstrip("/")
            # Tables that share one location would otherwise be taken for one table.
            is_own = is_only_table or table in location
            return Address.from_path(folder if is_own else f"{folder}/{table}")
    host = _known(server.host or (server.account if platform == "snowflake" else None))
    if host and server.port and not re.search(r":\d+$", host):
        host = _known(f"{host}:{server.port}")
    if platform in platforms.STORAGE:
        return Address.from_path(f"{platform}://{host or ''}/{server.stream or table}")
    if platform == "duckdb" and (file := _known(server.database or server.path)):
        place = Address.from_url(file)
        host, database, schema = place.host, _known(place.database), server.schema_
    elif platform in ("glue", "hive", "impala"):  # Their database is what others call a schema.
        database, schema = None, server.database
    else:
        database = server.database or server.catalog or server.project or server.serviceName
        schema = server.schema_ or server.dataset or server.namespace
    *qualifiers, name = ids.split_name(table) or [table]
    database, schema = [database, *([schema] if len(qualifiers) < 1 else []), *qualifiers][-2:]
    platform = "" if platform == "custom" else platform
    return Address.of(platform, host, _known(database), _known(schema), name, exact=False)


def _known(text: str | None) -> str | None:
    return None if not text or unfilled(text) else text
