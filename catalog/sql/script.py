"""The lineage of a script: each statement's, through temporary tables, variables and calls.

>>> [made] = trace_script("INSERT INTO a.totals (paid) SELECT SUM(fare) * 1.2 FROM trips", "spark")
>>> made.target, made.tables, made.relation.find("paid").formula
(('a', 'totals'), ('trips',), 'SUM(fare) * 1.2')
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.sql.boundaries import Tokens
from catalog.sql.commands import Call, Command, DropRoutine
from catalog.sql.executor import Executor
from catalog.sql.namespace import AsWritten, Namespace, Table
from catalog.sql.relation import Relation, Untraceable
from catalog.sql.session import SqlSession
from catalog.sql.split import Block, Part, Routine, Statement, split
from catalog.sql.statements import StatementLineage, Variable, joined
from catalog.sql.trace import as_relations
from catalog.sql.writes import by_name

MAX_CALLS = 200  # that are followed into their routines, in one script
_MAX_ROUNDS = 6  # of a loop, each of which can carry a value one variable further back
_BUILT_IN = ("found", "tg_op", "tg_name", "tg_table_name", "tg_table_schema", "sqlerrm", "sqlstate")


@dataclass
class ScriptLineage:
    statements: list[StatementLineage]
    addresses: dict[str, Address]  # by the names that the statements give tables
    routines: dict[str, list[Address]] = field(default_factory=dict)  # and what each reads
    triggers: dict[str, list[Address]] = field(default_factory=dict)  # by the function they run
    unset: dict[str, int] = field(default_factory=dict)  # placeholders in names, with a line
    search_paths: dict[str, tuple[Address, ...]] = field(default_factory=dict)  # by name too
    # The signatures of the routines that it defines, and how those of the ones it drops begin.
    replaces: list[str] = field(default_factory=list)
    writers: list[str] = field(default_factory=list)  # those of `routines` that write a table


def trace_script(
    sql: str,
    dialect: str | None = None,
    tables: Mapping[str, Relation | Sequence[str]] | None = None,
    *,
    literals: bool = True,
) -> list[StatementLineage]:
    """The lineage of each statement, with tables named as they are written.

    One that cannot be read is opaque, and nothing is raised.

    Args:
        sql: Any number of statements.
        dialect: As sqlglot names it. None is plain SQL.
        tables: The columns of tables, targets included, as for `trace_query`.
        literals: If false, each string and number is `?` in every formula and name.
    """
    session = SqlSession(dialect, Address(), literals=literals)
    script = _Script(session, AsWritten(session, as_relations(tables)))
    return script.traced(split(sql, dialect)).statements


def trace_in_session(
    sql: str,
    session: SqlSession,
    *,
    view: Address | None = None,
    body: bool = False,
    trigger_on: Address | None = None,
) -> ScriptLineage:
    """As `trace_script`, with each table's address. See `sql_claims` for the arguments."""
    in_body = body or trigger_on is not None
    parts = split(sql, session.dialect, body=in_body)
    if any(isinstance(each, Routine) for each in parts):
        in_body, parts = False, split(sql, session.dialect)
    if in_body:
        parts = [Routine(1, "function", "", tuple(parts), is_for_triggers=bool(trigger_on))]
    if trigger_on:
        session = replace(session, triggers=lambda _: [trigger_on])
    names = Namespace(session)
    traced = _Script(session, names, view).traced(parts)
    # That a table was only a step on the way shows at its end, when it has been traced already.
    if transient := {key for key, table in names.tables.items() if table.is_transient}:
        return _Script(session, Namespace(session, transient), view).traced(parts)
    return traced


@dataclass(eq=False)
class _Defined:
    routine: Routine
    signature: str
    place: tuple[Address, tuple[str, ...]]  # where its names are looked up
    reads: dict[str, None] | None = None  # once it has been run
    is_running: bool = False
    writes: bool = False


class _Script(Executor):
    """Follows blocks and routines. One that is never called is run by itself, at the end."""

    def __init__(self, session: SqlSession, names: Namespace, view: Address | None = None) -> None:
        super().__init__(session, names, view)
        self._routines: dict[str, list[_Defined]] = {}
        self._triggers: dict[str, list[Address]] = {}
        self._replaces: list[str] = []
        self._calls = 0
        self._in_a_loop = False

    def traced(self, parts: Iterable[Part]) -> ScriptLineage:
        self._run(parts)
        while waiting := [e for each in self._routines.values() for e in each if e.reads is None]:
            for defined in waiting:
                if defined.reads is None:
                    self._run_alone(defined)
        addresses = {key: table.address for key, table in self.names.tables.items()}
        routines = {
            name: sorted({addresses[key] for e in each for key in e.reads or ()})
            for name, each in self._routines.items()
        }
        unique = {(e.line, e.key, e.fingerprint, e.opaque, e.change): e for e in self.results}
        statements = list(unique.values()) if self._calls else self.results
        paths = {e.key: e.search_path for e in self.names.tables.values() if e.search_path}
        of_routines = self._replaces, list(filter(self.writes, self._routines))
        return ScriptLineage(
            statements, addresses, routines, self._triggers, self.unset, paths, *of_routines
        )

    def writes(self, function: str) -> bool:
        own = self._routines.get(function)
        return any(each.writes for each in own) if own else self.session.writes(function)

    def read_by(self, function: str) -> list[str] | None:
        if function not in self._routines:
            found = self.session.routines(function)
            return None if found is None else [self.names.at(each).key for each in found]
        for defined in self._routines[function]:
            if defined.reads is None:
                self._run_alone(defined)
        return [key for each in self._routines[function] for key in each.reads or ()]

    def returned_by(self, statement: Statement, function: str, arguments: str) -> Table | None:
        overloads = self._routines.get(function, [])
        if len(overloads) != 1 or overloads[0].is_running or self._calls >= MAX_CALLS:
            return None
        self._calls += 1
        guards, self.guards = self.guards, ()
        rows = self._enter(overloads[0], self._arguments(arguments, statement))
        self.guards = guards
        return rows

    def execute(self, command: Command, statement: Statement) -> None:
        if isinstance(command, DropRoutine):
            home = self.names.address(self.names.parts(command.name))
            count = "" if command.parameters is None else f"{command.parameters})"
            return self._replaces.append(f"{home.id}({count}")
        if not isinstance(command, Call):
            return super().execute(command, statement)
        name = _last(command.name)
        if self.trigger_table:
            self._triggers.setdefault(name, []).append(self.trigger_table.address)
        if self.trigger_table and statement.sql.upper().startswith("EXECUTE"):
            return None  # The function is run for each of its tables, at the end.
        arguments = self._arguments(command.arguments, statement)
        followed = [e for e in self._defined_as(command.name) if not e.is_running]
        for defined in followed if self._calls < MAX_CALLS else ():
            self._calls += 1
            self._enter(defined, arguments)
        reads = self.read_by(name)
        passed = [key for each in arguments.values() for key in each.reads]
        if reads is None:
            reason = f"it calls {command.name}, whose body is not known"
        elif command.into or statement.into:
            reason = f"the rows that {command.name} returns are not traced"
        elif passed and not (followed and self._calls < MAX_CALLS):
            reason = f"the values that it passes to {command.name} are not followed"
        else:
            reason = None
        table = self.names.find(self.names.parts(command.into)) if command.into else None
        tables = tuple(dict.fromkeys([*(reads or ()), *passed])) if reason else ()
        return self.record(StatementLineage("call", tables=tables, opaque=reason), table, statement)

    def _run(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(part, Statement):
                self.run(part)
            elif isinstance(part, Routine):
                self._define(part)
            elif part.loops and not self._in_a_loop:
                self._repeat(part)
            else:
                self._branch(part)

    def _branch(self, block: Block) -> None:
        outside = self.guards
        self.guards = (*outside, StatementLineage("select"), *map(self.test, block.tests))
        self._run(block.body)
        self.guards = outside

    def _repeat(self, loop: Block) -> None:
        self._in_a_loop, start = True, len(self.results)
        for _ in range(_MAX_ROUNDS):
            before = self._carried()
            del self.results[start:]
            self._branch(loop)
            if self._carried() == before:
                break
        self._in_a_loop = False

    def _carried(self) -> int:
        """How many inputs the variables and temporary tables hold."""
        held = [each.relation for each in self.names.temporary.values()]
        columns = [each.column for each in self.variables.values()]
        columns += (column for each in held for column in each.columns)
        return sum(len(e.inputs) for e in columns) + sum(len(e.conditions) for e in held)

    def _define(self, routine: Routine) -> None:
        default, path = self.names.default, self.names.path
        try:
            home = self.names.address(self.names.parts(routine.name) or ["_"])
        except Untraceable:
            home = default
        if self.session.dialect in ("snowflake", "mysql"):  # Names are those of its own schema.
            default, path = Address.of(home.platform, home.host, home.database, home.schema), ()
        inputs = [ids.fold(each) for each in routine.parameters if each not in routine.outputs]
        signature = f"{home.id}({len(inputs)}) {' '.join([*inputs, routine.table])};"
        defined = _Defined(routine, signature, (default, path))
        self._replaces.append(signature)
        self._routines.setdefault(_last(routine.name), []).append(defined)
        if routine.table:
            self._run_alone(defined)

    def _defined_as(self, name: str) -> list[_Defined]:
        found = self._routines.get(_last(name), [])
        written = ids.fold(".".join(ids.split_name(name)))
        same = [e for e in found if ids.fold(".".join(ids.split_name(e.routine.name))) == written]
        return same[-1:] or found

    def _arguments(self, text: str, statement: Statement) -> dict[str, Variable]:
        """By name, or by position from 1."""
        tokens, found = Tokens(text, self.session.dialect), {}
        for position, (start, end) in enumerate(tokens.items(0, len(tokens.tokens)), 1):
            name, end = str(position), end - (tokens.key(end - 1) in ("OUT", "OUTPUT"))
            if tokens.key(start + 1) in ("=", ":="):
                name = ids.fold(tokens.key(start))
                start += 3 if tokens.key(start + 2) == ">" else 2
            query = Statement(statement.line, f"SELECT {tokens.text(start, end)}", ("$argument",))
            self.test(query)
            found[name] = self.variables.pop("$argument", Variable.constant(name))
        return found

    def _run_alone(self, defined: _Defined) -> None:
        """It sees none of the script's temporary tables, and leaves none."""
        routine, names = defined.routine, self.names
        outside = names.temporary, self.guards, self._in_a_loop
        self.guards, self._in_a_loop, defined.reads = (), False, {}
        name = _last(routine.name)
        tables = [*self._triggers.get(name, ())] if routine.is_for_triggers else []
        tables += self.session.triggers(name) if routine.is_for_triggers else []
        for address in dict.fromkeys(tables) or [None]:
            names.temporary = {}
            self._enter(defined, {}, address and names.at(address))
        names.temporary, self.guards, self._in_a_loop = outside

    def _enter(
        self, defined: _Defined, arguments: dict[str, Variable], table: Table | None = None
    ) -> Table | None:
        """Runs a routine, for a trigger's table if one is given, and returns its rows."""
        routine, names, start = defined.routine, self.names, len(self.results)
        outside = self.variables, self.in_body, self.trigger_table, names.default, names.path
        temporary = dict(names.temporary)
        names.default, names.path = defined.place
        self.variables = {name: Variable.constant(name) for name in _BUILT_IN}
        for position, parameter in enumerate(map(ids.fold, routine.parameters), 1):
            given = arguments.get(parameter) or arguments.get(str(position))
            for name in (parameter, *[str(position)] * (self.session.dialect != "snowflake")):
                value = given or Variable.constant(name)
                column = value.column._replace(name=name, formula=parameter)
                self.variables[name] = value._replace(column=column)
        self.in_body, defined.is_running, self.trigger_table = True, True, None
        if routine.table or routine.is_for_triggers:
            self._enter_trigger(routine, table)
        reads = defined.reads = defined.reads or {}
        self._run(routine.body)
        own = (replace(e, routine=e.routine or defined.signature) for e in self.results[start:])
        self.results[start:] = list(own)
        reads |= dict.fromkeys(key for each in self.results[start:] for key in each.tables)
        defined.writes = any(each.target and not each.temporary for each in self.results[start:])
        defined.is_running = False
        self.variables, self.in_body, self.trigger_table, names.default, names.path = outside
        if self.session.dialect == "tsql" or table:
            names.temporary = temporary
        return _returned(routine, self.results[start:])

    def _enter_trigger(self, routine: Routine, table: Table | None) -> None:
        names = self.names
        try:
            table = names.find(names.parts(routine.table)) if routine.table else table
        except (Untraceable, LookupError):
            table = None
        self.trigger_table = table
        for name in ("new", "old"):
            unknown = f"the table of the trigger {routine.name} is not known"
            self.variables[name] = Variable.constant(name)._replace(opaque=unknown)
            if table:
                row = StatementLineage("select", tables=(table.key,), relation=table.relation)
                del self.variables[name]
                self.assign(name, row)
        if table:
            names.temporary |= dict.fromkeys(("inserted", "deleted"), table)


def _returned(routine: Routine, statements: list[StatementLineage]) -> Table | None:
    """A function's queries give its rows, under the names that it declares or else their own."""
    lines = set(_lines(routine.body))  # and not those of the functions that it calls
    queries = [each for each in statements if each.kind == "select" and each.line in lines]
    outputs = [ids.unquoted(each) for each in routine.outputs]
    widths = {len(each.relation.columns) for each in queries}
    is_aligned = widths == {len(outputs)} and not any(each.relation.rest for each in queries)
    if routine.kind != "function" or not (is_aligned or (len(queries) == 1 and not outputs)):
        return None
    return Table(
        f"{routine.name}()",
        Address(),
        contents=by_name(each.relation.renamed(outputs) for each in queries),
        reads=tuple(dict.fromkeys(key for each in queries for key in each.tables)),
        opaque=joined(each.opaque for each in queries),
    )


def _lines(parts: Iterable[Part]) -> Iterator[int]:
    for part in parts:
        yield from _lines(part.body) if isinstance(part, Block) else [part.line]


def _last(name: str) -> str:
    return ids.fold((ids.split_name(name) or [""])[-1])
