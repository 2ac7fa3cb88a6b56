"""What has become of a source table since a run read it, as its ledger entries tell."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from sqlglot import exp

from ingest_jobs.contracts.batch import Rewrite
from ingest_jobs.contracts.expressions import first_true, sql
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.entries import Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import Table


def only_adds(entry: Entry, earlier: Entry) -> bool:
    """Whether a run left all of a table's earlier rows as they were."""
    adds = entry.mode == "append" or (entry.mode == "merge" and entry.details.get("updated") == 0)
    remasked = "remasked" in entry.state or entry.state.get("masked") != earlier.state.get("masked")
    reshaped = any(each.change != "column_added" for each in entry.schema_changes)
    return adds and not remasked and not reshaped and not entry.details.get("removed")


def loaded_at(rows: Frame, stamps: Mapping[str, str], runs: Sequence[Entry]) -> exp.Expr:
    """The stamp has whole seconds, so runs that share one are told apart by their ids."""
    per_second = Counter(each.started_at[:19] for each in runs)
    ties = [
        (rows[stamps["run_id"]].eq(each.stamp.run_id), f"{each.sequence:012}")
        for each in runs
        if "run_id" in stamps and each.stamp.run_id and per_second[each.started_at[:19]] > 1
    ]
    later = first_true(ties, exp.Literal.string(""))
    return sql("CONCAT(:at, :later)", at=rows.text(stamps["timestamp"]), later=later)


def source_table(entry: Entry) -> TableInput | None:
    return next((e for e in entry.inputs if isinstance(e, TableInput) and e.role == "source"), None)


def rewrite_of(ledger: Ledger, seen: TableInput) -> Rewrite | None:
    """None if a table still has all the inputs that it had when it was read."""
    then, now = _origins(ledger, seen.table, seen.sequence), _origins(ledger, seen.table, None)
    contents = {each for versions in now.values() for each in versions}
    changed = [name for name, versions in then.items() if not versions <= contents]
    for name in (each for each in changed if each not in now):
        return Rewrite(f"{seen.table} no longer has the rows of {name}", incomplete=True)
    if changed or not seen.sequence:
        last = ledger.last_success(seen.table)
        key = last.state.get("primary_key", ()) if last else ()
        return Rewrite(f"{seen.table} has been replaced", may_drop=True, key=key)
    return None


def _origins(ledger: Ledger, table: Table, until: int | None) -> dict[str, set[str]]:
    """The versions of each file or service behind a table, as of the entry numbered `until`."""
    found: dict[str, set[str]] = defaultdict(set)
    upstream = None
    for entry in ledger.successes_of(table, until=until):
        if entry.starts_afresh and "recomputed" not in entry.state:
            found.clear()
        upstream = source_table(entry)
        if entry.kind == "contract":
            own = set(entry.state.get("files", ()))
            for file in (each for each in entry.files if each.sha256 in own):
                found[file.source].add(file.sha256)
        elif entry.files:
            found |= {file.source: {file.sha256} for file in entry.files}
        else:
            found[str(table)].add(entry.run_id)
    if upstream and upstream.sequence:
        return found | _origins(ledger, upstream.table, upstream.sequence)
    return found
