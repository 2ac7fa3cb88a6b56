"""The history that a running server keeps of itself."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from catalog.model.errors import BadInput, Unavailable
from catalog.model.usage import joined
from catalog.sources.database.connection import Connection, NotAllowed
from catalog.sources.query_history import exports
from catalog.sources.query_history.executions import Client, Execution, LogFile
from catalog.sources.query_history.sessions import Session, names_in
from catalog.sources.query_history.shapes import CUT_OFF, Role, Shape, shaper
from catalog.sources.query_history.tally import Tally

_FIRST_READ = timedelta(days=100)  # of Snowflake's history: enough for a quarterly job
_OVERLAP = timedelta(days=2)  # A statement is listed when it ends, and may run for this long.
_PAGE = 100_000

_POSTGRES_EXTENSION = """
    SELECT extnamespace::regnamespace::text, session_user::text,
           to_regclass(extnamespace::regnamespace || '.pg_stat_statements_info') IS NOT NULL
    FROM pg_extension WHERE extname = 'pg_stat_statements'
"""
_POSTGRES_STATEMENTS = """
    SELECT pg_get_userbyid(s.userid)::text, s.queryid, sum(s.calls)::bigint, min(s.query),
           (SELECT substr(setting, 13) FROM pg_db_role_setting, unnest(setconfig) AS setting
            WHERE setting ^@ 'search_path=' AND setdatabase IN (0, s.dbid)
              AND setrole IN (0, s.userid)
            ORDER BY setrole DESC, setdatabase DESC LIMIT 1)
    FROM {}.pg_stat_statements AS s JOIN pg_database AS d ON d.oid = s.dbid
    WHERE d.datname = current_database() GROUP BY s.userid, s.dbid, s.queryid ORDER BY 1, 2
"""
_MYSQL_DIGESTS = """
    SELECT schema_name, digest, count_star - sum_errors, digest_text, unix_timestamp(first_seen),
           unix_timestamp(last_seen)
    FROM performance_schema.events_statements_summary_by_digest ORDER BY first_seen, digest
"""
_SNOWFLAKE_QUERIES = """
    SELECT {} FROM snowflake.account_usage.query_history
    WHERE start_time >= '{}'::timestamp_tz ORDER BY start_time LIMIT {}
"""
_SNOWFLAKE_COLUMNS = (
    *("start_time", "query_id", "session_id", "execution_status", "user_name"),
    *("database_name", "schema_name", "query_text"),
)
_TEMPORARY = re.compile(r"\b(?:CREATE|INTO) (?:\w+ )?TEMP(?:ORARY)? (?:TABLE )?(\S+)", re.I)


class _Counter(NamedTuple):
    key: str  # is another once the server has begun to count anew
    calls: int
    client: Client
    shape: Shape
    last: datetime


def read_history(connection: Connection, tally: Tally, schemas: Iterable[str]) -> None:
    """Adds to the tally what the server has run since it was last asked."""
    platform = connection.server.platform
    if platform not in _READERS:
        raise BadInput(f"{platform} keeps no query history. Sync an export with --query-log.")
    _READERS[platform](connection, tally, sorted(schemas))


def _postgres(connection: Connection, tally: Tally, schemas: list[str]) -> None:
    server, state, now = connection.server, tally.state, datetime.now(UTC)
    if not (found := connection.rows(_POSTGRES_EXTENSION)):
        raise Unavailable(
            f"{server.location}: --history needs pg_stat_statements. Add it to "
            "shared_preload_libraries, and run CREATE EXTENSION pg_stat_statements."
        )
    [(schema, state.own_login, has_info)] = found
    info = f"SELECT stats_reset, dealloc FROM {schema}.pg_stat_statements_info"
    [(reset, evictions)] = connection.rows(info) if has_info else [(None, 0)]
    epoch, counters = reset.timestamp() if reset else 0, []
    for login, query_id, calls, text, path in connection.rows(_POSTGRES_STATEMENTS.format(schema)):
        # The session's own search path is not recorded, so any schema may be meant in the end.
        path = dict.fromkeys([*names_in(path or '"$user", public'), *schemas])
        client = Client(login, "", server.database or "", tuple(path))
        shape = shaper("postgres").shape(text) if query_id is not None and text else CUT_OFF
        counters.append(_Counter(f"{epoch} {login} {query_id}", calls, client, shape, now))
    # An entry that was evicted took its calls with it.
    is_whole = evictions == state.counters.get(f"{epoch} evictions", 0)
    is_whole &= not any(each.key.endswith(" None") for each in counters)
    since = max(filter(None, (reset, state.counted_at)), default=now)
    _count(counters, tally, "postgres", since if is_whole else None, now)
    state.counters[f"{epoch} evictions"] = evictions


def _mysql(connection: Connection, tally: Tally, _: list[str]) -> None:
    now = datetime.now(UTC)
    settings = "SELECT @@performance_schema, @@max_digest_length"
    [(is_on, room)] = connection.rows(settings)
    if not is_on:
        raise Unavailable(f"{connection.server.location}: --history needs performance_schema=ON.")
    counters, since = [], now
    for schema, digest, calls, text, first, last in connection.rows(_MYSQL_DIGESTS):
        first, last = (datetime.fromtimestamp(float(each), UTC) for each in (first, last))
        since = min(since, first)
        shape = _digest_shape(text, room) if text else CUT_OFF
        client = Client(database=schema or "")
        counters.append(_Counter(f"{first} {schema} {digest}", int(calls), client, shape, last))
    is_full = any(each.key.endswith(" None") for each in counters)  # One row counts all the rest.
    _count(counters, tally, "mysql", None if is_full else since, now)


def _digest_shape(text: str, room: int) -> Shape:
    """A digest holds two bytes for a token, and more for a name. One that is full has no mark."""
    names = re.findall("`[^`]*`", text)
    size = 2 * len(re.sub("`[^`]*`", "n", text).split()) + sum(len(e.encode()) for e in names)
    if size > room - 70:
        return CUT_OFF
    text = re.sub(r"\(\.\.\.\)|\(\?\)", "(?)", text)
    text = (
        re.sub(r"(?<=\?) ?, \.\.\.", "", text).replace("?", "''").replace("DISTINCTROW", "DISTINCT")
    )
    text = re.sub(
        r"(?<!INTO )(?<!TABLE )(?<!VIEW )(?<!EXISTS )(?<!\. )(?<!WITH )`(\w+)` \(", r"\1(", text
    )
    return shaper("mysql").shape(text.replace(" . ", "."))


def _count(
    counters: list[_Counter], tally: Tally, dialect: str, since: datetime | None, now: datetime
) -> None:
    """Counts what each counter has gained. `since` is None if the server has lost statements."""
    state, sessions, file = tally.state, dict[str, Session](), LogFile("", dialect)
    temporary = {found[1] for each in counters if (found := _TEMPORARY.search(each.shape.sql))}

    def likely_order(counter: _Counter) -> tuple[bool, ...]:
        words = counter.shape.sql.split()[:3]
        makes = _TEMPORARY.search(counter.shape.sql)
        return not makes, "".join(words[:1]).upper() == "DROP", temporary.isdisjoint(words)

    for key, calls, client, shape, last in sorted(counters, key=likely_order):
        before = state.counters.get(key, 0)
        gained = calls - before if calls >= before else calls
        if gained and shape.role in (Role.DATA, Role.CUT_OFF):
            tally.count(Execution(last, 0, client.login, client), shape, gained, sessions, file)
    state.counters, state.counted_at = {each.key: each.calls for each in counters}, now
    if since:
        state.seen.periods = joined([*state.seen.periods, (since, now)], timedelta(0))


def _snowflake(connection: Connection, tally: Tally, _: list[str]) -> None:
    state = tally.state
    [(state.own_login,)] = connection.rows("SELECT current_user()")
    periods = state.seen.periods
    since = periods[-1][1] - _OVERLAP if periods else datetime.now(UTC) - _FIRST_READ
    while True:
        query = _SNOWFLAKE_QUERIES.format(", ".join(_SNOWFLAKE_COLUMNS), since.isoformat(), _PAGE)
        try:
            rows = connection.rows(query)
        except NotAllowed as error:
            raise NotAllowed(
                f"{error} --history needs the role SNOWFLAKE.GOVERNANCE_VIEWER."
            ) from None
        file = LogFile("", "snowflake")
        cells = (list(map(exports.cell, row)) for row in (_SNOWFLAKE_COLUMNS, *rows))
        tally.read(exports.executions(((0, row) for row in cells), file), file)
        if len(rows) < _PAGE or rows[-1][0] == since:
            return
        since = rows[-1][0]


_READERS: dict[str, Callable[[Connection, Tally, list[str]], None]] = {
    "postgres": _postgres,
    "mysql": _mysql,
    "snowflake": _snowflake,
}
