"""All that a source remembers of its history: who ran which traced statement, and how often."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import datetime
from hashlib import blake2b
from typing import Any

from msgspec import Struct, convert, field, json
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import EdgeClaim
from catalog.model.findings import Finding
from catalog.model.usage import Moment
from catalog.sources.query_history.executions import Client, Execution, LogFile
from catalog.sources.query_history.seen import Reading, Seen
from catalog.sources.query_history.sessions import Session
from catalog.sources.query_history.shapes import Role, Shape, shaper
from catalog.sources.query_history.traces import Numbered, Trace, session_of, trace
from catalog.sql.session import SqlSession

_SHAPES_KEPT = 100_000  # One that is forgotten is only traced again.
_SESSIONS_KEPT = 2_000  # at the end of each of the last few files
_FILES_WITH_SESSIONS = 8
_CUT_OFF = Trace(gap="it is cut off, or its text is withheld")

_Key = tuple[Shape, Client, str, tuple[str, ...]]  # with the dialect, and the shapes behind it


class Count(Struct, array_like=True):
    platform: str
    login: str
    application: str
    trace: int
    count: int
    first: Moment
    last: Moment
    file: str | None  # where it was first seen
    line: int | None


class State(Struct):
    version: str = ""
    edges: list[EdgeClaim] = []
    traces: list[Trace] = []
    shapes: dict[str, int] = {}  # a digest of a shape and its session → its trace
    counts: list[Count] = []
    seen: Seen = field(default_factory=Seen)
    files: list[str] = []  # digests of those that were read last time
    sessions: dict[float, dict[str, Session]] = {}  # at the end of the file that began then
    damage: dict[str, Finding] = {}  # by file
    only_slow: bool | None = None  # whether every file so far has seemed to be
    counters: dict[str, int] = {}  # a server's own counts, when they were last read
    own_login: str | None = None
    counted_at: Moment | None = None


class Tally:
    def __init__(self, stored: Any, version: str, known: SqlSession | None = None) -> None:
        """`known` gives a server's columns and routines. A new `version` traces shapes anew."""
        self.state = state = convert(stored or {}, State, str_keys=True)
        self._known = known or SqlSession(None, Address())
        if state.version != version:
            state.version, state.shapes, state.files = version, {}, []
        self._edges, self._traces = Numbered(state.edges), Numbered(state.traces)
        self._counts = {(c.platform, c.login, c.application, c.trace): c for c in state.counts}
        self._found: dict[_Key, Count] = {}

    def stored(self) -> Any:
        state = self.state
        state.shapes = dict(list(state.shapes.items())[-_SHAPES_KEPT:])
        state.sessions = dict(sorted(state.sessions.items())[-_FILES_WITH_SESSIONS:])
        return json.decode(json.encode(state))

    def read(self, runs: Iterable[Execution], file: LogFile) -> None:
        """Counts those of a file's statements that have not been counted yet."""
        reading, sessions = Reading(self.state.seen), dict[str, Session]()
        start = first = last = None
        for run in runs:
            if start is None or first is None or last is None:
                start = first = last = run.time
                sessions = self._sessions_before(start)
            elif run.time > last:
                last = run.time
            elif run.time < first:
                first = run.time
            self._take(run, sessions, reading, file)
        if start and first and last:
            reading.finish((first, last))
            self.state.sessions[start.timestamp()] = dict(list(sessions.items())[-_SESSIONS_KEPT:])

    def count(
        self,
        run: Execution,
        shape: Shape,
        times: int,
        sessions: dict[str, Session],
        file: LogFile,
    ) -> None:
        """With `times` 0 it adds only lineage, which a guess that it was counted must not lose."""
        name = run.session or run.client.login
        session = sessions.get(name)
        client = session.client_of(run.client) if session else run.client
        behind = session.statements_behind(shape.sql) if session and session.temporary else ()
        key = shape, client, file.dialect or "", behind
        count = self._found.get(key) or self._first_of(key, run, file)
        count.count += times
        if run.time > count.last:
            count.last = run.time
        elif run.time < count.first:
            count.first = run.time
        traced = self.state.traces[count.trace]
        if traced.temporary:
            session = sessions.setdefault(name, Session(connection=run.connection))
            session.fill(traced.temporary, shape.sql, behind)
        elif session:
            for gone, _ in traced.moves:
                session.temporary.pop(ids.fold(gone.table), None)

    def _take(
        self, run: Execution, sessions: dict[str, Session], reading: Reading, file: LogFile
    ) -> None:
        shape, session = run.shape, sessions.get(run.session)
        if session and (shape is None or session.connection not in ("", run.connection)):
            del sessions[run.session]
        if shape is None:
            if any(run.client):
                sessions[run.session] = Session(run.client)
        elif shape.role is Role.DATA or shape.role is Role.CUT_OFF:
            self.count(run, shape, reading.is_new(run, shape.digest), sessions, file)
        elif shape.role is Role.SESSION:
            session = sessions.get(run.session) or Session(connection=run.connection)
            session.follow(shape.sql, run.text, file.dialect)
            if run.session and session != Session(connection=run.connection):
                sessions[run.session] = session
        elif shape.role is Role.SCRIPT:
            own = sessions if run.session else {}
            for each in _statements_of(run, file.dialect):
                self._take(each, own, reading, file)

    def _first_of(self, key: _Key, run: Execution, file: LogFile) -> Count:
        shape, client, dialect, behind = key
        login = client.login if "$user" in client.search_path else ""
        meaning = [dialect, login, client.database, client.search_path, behind, shape.digest]
        digest = blake2b(json.encode(meaning), digest_size=8).hexdigest()
        if digest not in self.state.shapes:
            session = session_of(client, dialect, self._known)
            is_cut = shape.role is Role.CUT_OFF
            traced = _CUT_OFF if is_cut else trace([*behind, shape.sql], session, self._edges)
            self.state.shapes[digest] = self._traces.position(traced)
        who = dialect, client.login, client.application, self.state.shapes[digest]
        if who not in self._counts:
            place = file.name or None, run.line or None
            self._counts[who] = Count(*who, 0, run.time, run.time, *place)
            self.state.counts.append(self._counts[who])
        if len(self._found) > _SHAPES_KEPT:
            self._found.clear()
        return self._found.setdefault(key, self._counts[who])

    def _sessions_before(self, start: datetime) -> dict[str, Session]:
        """A session outlives the rotation of its log."""
        earlier = [each for each in self.state.sessions if each < start.timestamp()]
        return deepcopy(self.state.sessions[max(earlier)]) if earlier else {}


def _statements_of(script: Execution, dialect: str | None) -> Iterator[Execution]:
    for number, text in enumerate(shaper(dialect).split(script.text)):
        shape = shaper(dialect).shape(text)
        own_id = script.id and f"{script.id} {number}"
        if shape.role is not Role.SCRIPT:
            session = script.session or "script"
            yield replace(script, shape=shape, text=text, id=own_id, session=session)
