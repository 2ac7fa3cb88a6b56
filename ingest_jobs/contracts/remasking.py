"""Applies new or stronger masks to a table's stored rows."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from catalog.model.errors import Refused
from catalog.model.masks import strength
from ingest_jobs.contracts.expressions import sql
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.masking import Masking, made_from, origins_held, strongest
from ingest_jobs.contracts.strategies import Masker
from ingest_jobs.contracts.writes import MASKED, Target


@dataclass(frozen=True)
class Remasking:
    """Masks the stored rows of a table whose contract has new masks.

    Stored columns are matched to secrets by the inputs that the ledger records for them, so that
    neither a rename nor a dropped step hides one. Names are lower-cased.
    """

    masking: Masking
    target: Target
    new: Sequence[Frame]  # this run's rows before masking; for a quarantine, then its rejected ones
    masked: Mapping[str, str]  # how this run masks them
    secrets: Mapping[str, Masker]  # the inputs that masked fields are made from
    newly_hidden: Collection[str]  # inputs that upstream has hidden since these rows were written
    inputs: Collection[str]  # all that this run read
    generated: Collection[str]
    perhaps_renamed: Collection[str]  # masked by a release that did not look for an old name
    is_quarantine: bool = False

    @cached_property
    def due(self) -> dict[str, Masker]:
        """The masks that stored columns lack. Raises Refused where that cannot be told."""
        if not (old := self.target.rows):
            return {}
        due, gone = {}, []
        for name in (name.lower() for name in old.visible):
            if strategy := self._now.get(name):
                if strength(strategy) > strength(self._before.get(name)):
                    due[name] = self.masking.masker(name, strategy, self._may_be_masked(name))
            elif name not in self._before and self._may_hold_a_secret(name):
                if masker := self._inherited(name):
                    due[name] = masker
                elif not self._is_written(name) and not self._sources(name) <= {*self.inputs}:
                    gone.append(name)
        self._refuse_unexplained(old, gone)
        return due

    def apply(self) -> Target:
        """The target with those masks applied, and with all that it is to record as masked."""
        old = self.target.rows
        if not old:
            return replace(self.target, masked=self.masked)
        stored = {old.spelled(name): each.strategy for name, each in self.due.items()}
        # A quarantine may be given plain rows beside masked ones, and is then not masked.
        added = {*self._now, *(name.lower() for rows in self.new[1:] for name in rows.visible)}
        earlier = {n: how for n, how in self.target.masked.items() if n.lower() not in added}
        others = {n: how for n, how in stored.items() if n.lower() not in self._now}
        masked = earlier | others | dict(self.masked)
        if not self.due:
            return replace(self.target, masked=masked)
        rows = self.masking.with_masks(old, {old.spelled(n): m for n, m in self.due.items()})
        label = exp.Literal.string(json.dumps(dict(sorted(masked.items()))))
        rows = rows.then(rows.select(rows.replacing({MASKED: label})))
        return replace(self.target, rows=rows, masked=masked, as_stored=False)

    @property
    def strengthened(self) -> list[str]:
        """The columns that this run masks more than the last one did."""
        last = self.target.last.state.get("masked", {}) if self.target.last else {}
        before = {name.lower(): how for name, how in last.items()} | self._before
        return [n for n, how in self._now.items() if strength(how) > strength(before.get(n))]

    @property
    def sources(self) -> dict[str, list[str]]:
        """For the ledger: each column's inputs in any of its rows, unless that is its namesake."""
        old = self.target.rows
        found = {name.lower(): self._sources(name.lower()) for name in (old.visible if old else ())}
        for rows in self.new:
            for name in (name.lower() for name in rows.visible):
                found[name] = found.get(name, set()) | made_from(rows, name)
        own = {name: each for name, each in found.items() if not self._is_stamp(name)}
        return {name: sorted(each) for name, each in own.items() if each != {name}}

    @cached_property
    def _now(self) -> dict[str, str]:
        return {name.lower(): how for name, how in self.masked.items()}

    @cached_property
    def _before(self) -> dict[str, str]:
        return {name.lower(): how for name, how in self.target.masked.items()}

    def _sources(self, name: str) -> set[str]:
        recorded = self.target.last.state.get("made_from", {}) if self.target.last else {}
        return set(recorded.get(name, [name]))

    def _is_written(self, name: str) -> bool:
        return any(rows.find(name) for rows in self.new)

    def _is_stamp(self, name: str) -> bool:
        stamps = self.target.last.stamp.names.values() if self.target.last else ()
        return name in self.generated or name in map(str.lower, stamps) or "_lakelogic_" in name

    def _may_hold_a_secret(self, name: str) -> bool:
        return not self._is_stamp(name) and not self.masking.is_exempt(name)

    def _may_be_masked(self, name: str) -> bool:
        """Whether some stored values may have come masked, though the column is not known to be."""
        if self.is_quarantine or not self.target.last or "masked" not in self.target.last.state:
            return True
        held = {each for rows in self.new for each in origins_held(rows, name)}
        return bool(held & self.masking.upstream.keys()) and not (
            self._sources(name) & {*self.newly_hidden}
        )

    def _inherited(self, name: str) -> Masker | None:
        """The mask of a secret that the column's stored values were made from."""
        sources, is_written = self._sources(name), self._is_written(name)
        current = {each for rows in self.new for each in made_from(rows, name)}
        secret = sorted((sources - current) & self.secrets.keys())
        upstream = sorted((sources | current) & {*self.newly_hidden})
        if not secret and not upstream:
            return None
        if is_written and not self.is_quarantine:
            raise Refused(
                f"its stored {name} was made from {[*secret, *upstream][0]}, which is masked now. "
                f"Rebuild it with --full-refresh, or mask {name} too, or declare it `pii: false`"
            )
        return strongest([self.secrets[each] for each in secret] or [Masker("redact")])

    def _refuse_unexplained(self, old: Frame, gone: Sequence[str]) -> None:
        """A column whose input has gone may be a newly masked one under its earlier name."""
        newly = [name for name in self.strengthened if name not in self._before]
        newly += sorted(self.perhaps_renamed)
        if not gone or not newly:
            return
        counts = old.measure(*(sql("COUNT(:x)", x=old[name]) for name in gone))
        if held := [name for name, count in zip(gone, counts, strict=True) if count]:
            raise Refused(
                f"{self.target.table} has {', '.join(held)} from earlier runs, which may hold the "
                f"plain values of {', '.join(newly)}. Declare each with a `masking`, or with "
                "`pii: false` to keep it as it is; or rebuild the table with --full-refresh"
            )
