"""What one revision did to the logic of tables and analyses, by their fingerprints.

Edges and formulas show only part of a table's logic, and also move when nothing did: when an
upstream table's columns become known, or when a new release reads the same SQL better.
"""

from collections.abc import Iterator
from enum import Enum, auto

from catalog.model import ids
from catalog.model.props import Logic
from catalog.questions.history.differences import FieldChange, one_or_all
from catalog.questions.history.steps import RevisionStep, Sides


class LogicState(Enum):
    SAME = auto()
    CHANGED = auto()
    FIRST_READ = auto()  # since an upgrade: there is no earlier fingerprint to compare
    UNKNOWN = auto()  # the revision's source gives no fingerprint


class LogicChanges:
    def __init__(self, step: RevisionStep) -> None:
        self._step = step

    def state(self, node_id: str) -> LogicState:
        before, after = (each.get("fingerprints") for each in self._sides(node_id))
        if not after:
            return LogicState.UNKNOWN
        if not before:
            known = self._step.nodes[node_id].before
            was_read = known and self._step.revision.source in known.sources
            return LogicState.FIRST_READ if was_read else LogicState.UNKNOWN
        return LogicState.SAME if before["whole"] == after["whole"] else LogicState.CHANGED

    def was_misread(self, table: str) -> bool:
        """Whether the edges stored before an upgrade are no guide to the table's logic then."""
        is_snapshot = self._step.known[table].props.get("type") == "snapshot"
        return is_snapshot or "opaque" in self._sides(table)[0]

    def knows_fewer_columns(self, table: str) -> bool:
        """Whether a source that listed all the columns no longer can, with no edit of logic."""
        if table not in self._step.nodes or self.state(table) is LogicState.CHANGED:
            return False
        before, after = (each.get("keeps_undeclared") for each in self._sides(table))
        return (before is False and after is None) or (after is True and not before)

    def subjects(self) -> Iterator[tuple[str, FieldChange]]:
        """Each column whose logic changed, and each table or analysis whose rows may have."""
        for node_id in self._step.nodes:
            if self.state(node_id) is not LogicState.CHANGED:
                continue
            before, after = (each["fingerprints"] for each in self._sides(node_id))
            old, new = before.get("columns", {}), after.get("columns", {})
            for name in sorted(old.keys() & new.keys()):
                if old[name] != new[name]:
                    change = FieldChange("fingerprint", old[name] or None, new[name] or None)
                    yield ids.column(node_id, name), change
            # A change that is in no column is the whole table's, so that none goes untold.
            if before.get("rows") != after.get("rows") or old == new:
                yield node_id, FieldChange("fingerprint", before["whole"], after["whole"])

    def definitions(self, table: str, column_id: str) -> FieldChange:
        """The parts of a shortened formula that differ."""
        old, new = (
            {
                text
                for name, texts in side.get("definitions", {}).items()
                if ids.column(table, name) == column_id
                for text in texts
            }
            for side in self._sides(table)
        )
        return FieldChange("where", one_or_all(sorted(old - new)), one_or_all(sorted(new - old)))

    def _sides(self, node_id: str) -> tuple[Logic, Logic]:
        node = self._step.known.get(node_id)
        sides = self._step.nodes.get(node_id, Sides(node, node))
        source = self._step.revision.source
        before, after = (
            it.logic_by(source) if it else Logic() for it in (sides.before, sides.after)
        )
        return before, after
