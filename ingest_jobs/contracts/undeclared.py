"""Stops a masked field that a file calls by another name from being stored as an extra column."""

import re
from collections.abc import Collection, Iterator, Sequence

from catalog.model.errors import Refused
from catalog.olc.contract import Contract
from ingest_jobs.contracts.expressions import sql
from ingest_jobs.contracts.frames import SOURCE, Frame
from ingest_jobs.contracts.masking import Origin, origins_held
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.writes import Target


def names_any(contract: Contract, columns: Sequence[str]) -> bool:
    """Whether a contract's fields or steps mention one of a file's columns."""
    if {each.name.lower() for each in contract.model.fields} & {*map(str.lower, columns)}:
        return True
    steps = contract.model_dump_json(include={"transformations"}, exclude_defaults=True).lower()
    steps = steps.replace("\\n", " ").replace("\\t", " ")
    words = (re.escape(each.lower()) for each in columns if any(map(str.isalpha, each)))
    return any(re.search(rf"(?<!\w){word}(?!\w)", steps) for word in words)


def refuse_renamed(
    plan: Plan,
    source: Frame,
    plain: Frame,
    rejected: Sequence[Frame],
    secrets: Collection[Origin],
    targets: Sequence[Target],
) -> None:
    """Refuses a new, undeclared column of files that have no value for a masked field."""
    if not plan.masks or not source.find(SOURCE):
        return
    known = {name.lower() for each in targets if each.last for name in each.last.columns}
    declared = {each for name in plan.fields for each in origins_held(plain, name)}
    stored = {
        each
        for rows in (plain, *rejected)
        for name in rows.visible
        if name.lower() not in known and rows.is_copy(name)
        for each in origins_held(rows, name)
    }
    unaccounted = stored - declared - {*secrets}
    extra = [n for n in source.visible if not unaccounted.isdisjoint(origins_held(source, n))]
    secret = [n for n in source.visible if {*secrets} & {*origins_held(source, n)}]
    absent = [name for name in plan.masks if plain.find(name) and not plain.inputs_of(name)]
    suspects = [(absent[0], name) for name in extra] if absent else _apart(source, secret, extra)
    for masked, name in suspects:
        # Not by name, which in a file with no header is a value.
        raise Refused(
            f"a file has no {masked}, which is to be masked, and may have it as the undeclared "
            f"column number {source.visible.index(name) + 1} of the input. Rename that in a `pre` "
            "step, or declare it in the model"
        )


def _apart(source: Frame, secret: Sequence[str], extra: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each secret and extra column that both have values, but never in the same file."""
    if not secret or not extra:
        return
    names = [*secret, *extra]
    counts = {f"n{at}": sql("COUNT(:x)", x=source[name]) for at, name in enumerate(names)}
    files = source.engine.fetch(source.select(counts).group_by(source[SOURCE]))
    having = {
        name: {n for n, file in enumerate(files) if file[at]} for at, name in enumerate(names)
    }
    for pair in ((one, other) for one in secret for other in extra):
        if all(map(having.get, pair)) and having[pair[0]].isdisjoint(having[pair[1]]):
            yield pair
