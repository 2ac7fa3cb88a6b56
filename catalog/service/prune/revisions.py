"""What can go of the revisions up to a cut."""

from collections.abc import Collection, Iterable

from catalog.graph.view import View
from catalog.model.graph import Claimed
from catalog.model.kinds import NodeKind
from catalog.model.records import Changes, NodeChange, Revision
from catalog.questions.runs import RECENT, last_success
from catalog.service.prune.runs import runs_before
from catalog.store.collections import CHANGES, CORRECTION_EVENTS, REVISIONS, key
from catalog.store.cut import Cut
from catalog.store.protocol import Reader, Write

PER_STEP = 100


def revisions_up_to(reader: Reader, cut: Cut) -> list[Revision]:
    return list(REVISIONS.scan(reader, until=key(cut.revision + 1)).values())


def still_named(reader: Reader, revisions: list[Revision]) -> set[int]:
    """The last, each source's first, which `explain` looks for, and those of corrections."""
    firsts = {each.source: each.number for each in reversed(revisions)}
    corrections = (each.revision for each in CORRECTION_EVENTS.scan(reader).values())
    return {*firsts.values(), *corrections, *(each.number for each in revisions[-1:])}


def plan_revision_pruning(
    view: View, revisions: list[Revision], before: str, named: Collection[int]
) -> Write:
    """A change to a table's logic stays until it has run, for `outdated` and `explain`."""
    write, by_number = Write(), {each.number: each for each in revisions}
    kept, first, end = set(named), key(revisions[0].number), key(revisions[-1].number + 1)
    for own_key, part in CHANGES.scan(view.reader, after=first, until=end).items():
        revision = by_number[int(own_key.partition("\t")[0])]
        unbuilt = (each for each in part.nodes if _is_unbuilt(view, each, revision.at, before))
        rest = Changes(tuple(unbuilt))
        if not rest.nodes:
            CHANGES.remove(write, own_key)
            continue
        kept.add(revision.number)
        if rest != part:
            CHANGES.put(write, own_key, rest)
    for own_key in REVISIONS.get(view.reader, [key(each) for each in by_number.keys() - kept]):
        REVISIONS.remove(write, own_key)
    return write


def _is_unbuilt(view: View, change: NodeChange, at: str, before: str) -> bool:
    table = change.id
    if not (table.startswith(NodeKind.DATASET.prefix) and change.after):
        return False
    if _logic(change.before) == _logic(change.after):
        return False

    def last_ran() -> str | None:
        if run := last_success([*runs_before(view.reader, table, before, RECENT).values()]):
            return run.started_at
        return "" if any("version" in e.props for e in view.nodes([table]).values()) else None

    ran = view.once(("last ran", table), last_ran)
    return ran is not None and at > ran


def _logic(claims: Iterable[Claimed]) -> list[object]:
    return [each.props["logic"] for each in claims if "logic" in each.props]
