"""The walk back from some rows of a table.

Each row's stamp names the run that wrote it. That run's ledger entry names the tables it read and
the columns that passed through unchanged, which find the rows one step upstream. Where rows cannot
be followed, the walk goes on through the ledger alone, and the answer says that it is a superset.
"""

from collections import defaultdict
from dataclasses import replace

import duckdb
from duckdb import DuckDBPyConnection

from catalog.model.errors import BadInput
from ingest_jobs.entries import Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.provenance import DEFAULT_NAMES
from ingest_jobs.query import check_query, users_sql
from ingest_jobs.sql import Table, literal, quote
from ingest_jobs.trace.answer import Certainty, Trace, TraceStep
from ingest_jobs.trace.found import Found
from ingest_jobs.trace.history import Clue, History, named_by, origins_of, tables_read
from ingest_jobs.trace.rows import Match, Rows


def trace(db: DuckDBPyConnection, table: Table, where: str | None) -> Trace:
    """`db` must be a sandbox, since `where` is a user's SQL."""
    rows = Rows.of(db, table)
    if where is not None:
        rows = _chosen(rows, where)
    walk = _Walk(db)
    found = walk.from_rows(rows, walk.history.behind(rows), depth=0)
    origins = sorted(found.origins.values(), key=lambda o: (o.joined, o.table, o.source, o.node))
    weakest = Certainty.weakest(origin.certainty for origin in origins)
    certainty = Certainty.UNKNOWN if found.unknown else weakest
    steps = sorted(walk.steps.values(), key=lambda step: (step.depth, step.table, step.finished_at))
    return Trace(str(table), where, rows.count(), certainty, origins, steps, list(found.notes))


def _chosen(rows: Rows, where: str) -> Rows:
    if not where.strip():
        raise BadInput("The condition is empty. Leave it out to trace every row.")
    with users_sql():
        duckdb.SQLExpression(where)
        chosen = rows.where(f"({where}\n)")
        check_query(rows.db, f"SELECT * FROM {chosen.sql}")
        return chosen.kept()


class _Walk:
    def __init__(self, db: DuckDBPyConnection) -> None:
        self.history = History(Ledger(db))
        self.steps: dict[int, TraceStep] = {}
        self._db = db
        self._recalled: dict[tuple[str, int | None, tuple[Clue, ...]], Found] = {}

    def from_rows(self, rows: Rows, writers: list[Entry], depth: int) -> Found:
        run_id, source = (rows.stamp(role, writers) or "NULL" for role in ("run_id", "source"))
        sources: dict[str | None, dict[str | None, int]] = defaultdict(dict)
        for stamped, value, number in rows.tally(run_id, source):
            sources[stamped][value] = number
        by_stamp: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in writers:
            by_stamp[entry.stamp.run_id if "run_id" in entry.stamp.names else None].append(entry)

        found = Found()
        for stamped, counts in sources.items():
            these = rows.where(f"{run_id} IS NOT DISTINCT FROM {literal(stamped)}")
            total = sum(counts.values())
            candidates = by_stamp.get(stamped, [])
            if not candidates:
                why = f"{total:,} row(s) of {rows.table} were written by no run in the ledger."
                if before := Ledger(self._db).pruned_before():
                    why += f" Runs before {before} that then had no rows have been pruned."
                found.include(Found.nothing_known(why))
                continue
            named = named_by([Clue(each or "", None) for each in counts], candidates)
            branch = Found()
            for entry in candidates:
                if values := named.get(entry.sequence) if named else set(counts):
                    self._step(entry, depth, sum(counts[value] for value in values))
                    branch.include(self._from_run(entry, these, values, depth))
            if len(candidates) > 1:
                why = f"The stamps of {rows.table} do not say which of its runs wrote these rows."
                branch = branch.among_others(why, [Clue(each, None) for each in counts if each])
            found.include(branch)
        return found

    def _from_run(self, entry: Entry, rows: Rows, sources: set[str | None], depth: int) -> Found:
        found = self._roots(entry, sources)
        for seen in tables_read(entry):
            branch = self._through(entry, seen, rows, depth + 1)
            found.include(branch.joined() if seen.role == "link" else branch)
        return found

    def _roots(self, entry: Entry, sources: set[str | None]) -> Found:
        found = Found()
        found.add(origins_of(entry, sources))
        if not found.origins and not tables_read(entry):
            stamps = ", ".join(sorted(filter(None, sources)))
            said = f" Their source stamp says: {stamps}." if stamps else ""
            why = f"Run {entry.run_id} recorded no input for the rows of {entry.table}.{said}"
            return Found.nothing_known(why)
        if any(origin.certainty is Certainty.SUPERSET for origin in found.origins.values()):
            found.notes[f"A run of {entry.table} had several inputs; all are listed."] = None
        return found

    def _through(self, entry: Entry, seen: TableInput, rows: Rows, depth: int) -> Found:
        """Follows rows that a run wrote into one of the tables that it read."""
        if seen.sequence is None:
            return self._recall(seen, (), depth)
        aggregated = seen.rows == "aggregated"
        by_stamps = seen.role == "source" and not aggregated
        clues = self._clues(entry, rows) if by_stamps else ()
        upstream, untouched = Rows.of(self._db, seen.table), self.history.is_as_seen(seen)
        writers = None if untouched else self.history.still_readable(seen)
        if not (upstream.columns and (untouched or writers is not None)):
            why = (
                f"{seen.table} has changed since {entry.table} read it, "
                "so all that it held then is listed."
            )
            found = self._recall(seen, clues, depth).among_others(why, clues)
        else:
            keys = dict(seen.keys) | (_preserved_keys(entry, upstream) if by_stamps else {})
            keys = {new: old for new, old in keys.items() if rows.has(new) and upstream.has(old)}
            upstream = upstream if writers is None else self._as_seen(upstream, seen, writers)
            found = self._follow(Match(rows, upstream, keys), seen, writers, clues, depth)
        return _as_aggregated(found, entry, seen) if aggregated else found

    def _follow(
        self,
        match: Match,
        seen: TableInput,
        writers: list[Entry] | None,
        clues: tuple[Clue, ...],
        depth: int,
    ) -> Found:
        """With no `writers`, the table is as it was seen."""
        written = match.written.table
        if match.keys:
            match = replace(match, upstream=match.found())
        if writers is None:
            writers = self.history.behind(match.upstream)
        found = self.from_rows(match.upstream, writers, depth)
        if not match.keys:
            why = f"Nothing ties a row of {written} to one of {seen.table}; all origins are listed."
            return found if seen.rows == "aggregated" else found.among_others(why, clues)

        if seen.rows != "aggregated" and match.ambiguous(_origin_stamps(match.upstream, writers)):
            why = f"A row of {written} matches several of {seen.table}; all are followed."
            found = found.among_others(why, clues)
        if lost := match.unmatched().count():
            why = f"{lost:,} row(s) of {written} match no row of {seen.table}"
            if seen.role == "link":
                found.notes[f"{why}, which was joined to them."] = None
            else:
                rest = self._recall(seen, clues, depth)
                found.include(rest.among_others(f"{why}; all its origins are listed.", clues))
        return found

    def _recall(self, seen: TableInput, clues: tuple[Clue, ...], depth: int) -> Found:
        """Falls back on the ledger: every origin that a table may have had when it was read."""
        if seen.sequence is None:
            return Found.nothing_known(f"{seen.table} was written by no run in the ledger.")
        key = (seen.node, seen.sequence, clues)
        if key not in self._recalled:
            writers = self.history.writers(seen.table, seen.sequence)
            named = named_by(clues, writers)
            found = Found()
            for entry in writers:
                if named and entry.sequence not in named:
                    continue
                self._step(entry, depth, None)
                found.include(self._roots(entry, named[entry.sequence] if named else {None}))
                for read in tables_read(entry):
                    link = read.role == "link"
                    branch = self._recall(read, () if link else clues, depth + 1)
                    found.include(branch.joined() if link else branch)
            self._recalled[key] = found
        return self._recalled[key]

    def _as_seen(self, upstream: Rows, seen: TableInput, writers: list[Entry]) -> Rows:
        """A table without the rows that were appended after it was read."""
        everyone = self.history.writers(seen.table)
        then = {entry.stamp.run_id for entry in writers}
        later = {entry.stamp.run_id for entry in everyone} - then - {None}
        run_id = upstream.stamp("run_id", everyone)
        if not later or not run_id:
            return upstream
        return upstream.where(f"coalesce({run_id}, '') NOT IN ({', '.join(map(literal, later))})")

    def _clues(self, entry: Entry, rows: Rows) -> tuple[Clue, ...]:
        """The upstream stamps in the rows, if every row has one."""
        source, run_id = (_preserved(entry, role) for role in ("source", "run_id"))
        if not source or not rows.has(source):
            return ()
        run_sql = quote(run_id) if run_id and rows.has(run_id) else "NULL"
        pairs = rows.tally(quote(source), run_sql)
        clues = tuple(Clue(value, run) for value, run, _ in pairs if value)
        return clues if len(clues) == len(pairs) else ()

    def _step(self, entry: Entry, depth: int, rows: int | None) -> None:
        known = self.steps.get(entry.sequence)
        if known is None or (rows or 0) > (known.rows or 0):
            run = (entry.run_id, entry.kind, entry.finished_at, entry.by)
            self.steps[entry.sequence] = TraceStep(depth, str(entry.table), *run, rows)


def _as_aggregated(found: Found, entry: Entry, seen: TableInput) -> Found:
    """With no column to tell groups apart, all rows are one group only if they made one row."""
    made_of = f"A row of {entry.table} is aggregated from several of {seen.table}"
    if seen.keys or (entry.counts and entry.counts.written == 1 and seen.role == "source"):
        group = f"rows with the same {', '.join(seen.keys.values())}" if seen.keys else "its rows"
        why = f"{made_of}. Listed are the origins of all {group}, any that it left out included."
        return found.at_best(Certainty.AGGREGATED, why)
    why = (
        f"A row of {entry.table} may draw on several of {seen.table}, and no column says which. "
        "All origins are listed."
    )
    return found.at_best(Certainty.AGGREGATED, why).among_others(why)


def _preserved(entry: Entry, role: str) -> str | None:
    """The column in which a run preserved an upstream stamp."""
    names = (entry.stamp.names.get(role), DEFAULT_NAMES[role])
    return next((new for new, old in entry.stamp.preserved.items() if old in names), None)


def _preserved_keys(entry: Entry, upstream: Rows) -> dict[str, str]:
    """Preserved columns pass unchanged, under their new name from the second hop on."""
    return {new: new if upstream.has(new) else old for new, old in entry.stamp.preserved.items()}


def _origin_stamps(rows: Rows, writers: list[Entry]) -> str | None:
    """What tells rows' origins apart in a table that is loaded straight from them."""
    if any(tables_read(entry) for entry in writers):
        return None
    stamps = (rows.stamp(role, writers) or "NULL" for role in ("run_id", "source"))
    return f"row({', '.join(stamps)})"
