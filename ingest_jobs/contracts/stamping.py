"""Adds a run's provenance columns, and the preserved upstream ones, to the rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from ingest_jobs.contracts import casts
from ingest_jobs.contracts.expressions import sql
from ingest_jobs.contracts.frames import SOURCE, Frame, carried
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.provenance import DEFAULT_NAMES, Stamp
from ingest_jobs.run import WarehouseRun


@dataclass(frozen=True)
class Stamper:
    plan: Plan
    run: WarehouseRun
    origin: str | None
    preserve: Mapping[str, str]  # a column → its name once preserved
    upstream_stamps: Collection[str]

    def stamp(self, masked: Mapping[str, str], *, always_run_id: bool = False) -> Stamp:
        """A table says which of its columns are masked even if `lineage` is off."""
        loaded, lineage = self.plan.loaded, self.plan.contract.lineage
        stamp = self.run.stamp(
            lineage if lineage.enabled else None,
            contract_name=f"{loaded.path.name} (v{loaded.contract.info.version})",
            domain=loaded.domain,
            system=loaded.system,
            masked=masked,
        )
        roles = stamp.names if lineage.enabled else ("masked", "run_id" if always_run_id else "")
        names = {role: name for role, name in stamp.names.items() if role in roles}
        constants = {role: value for role, value in stamp.constants.items() if role in roles}
        return replace(stamp, names=names, constants=constants, preserve=self.preserve)

    @property
    def columns(self) -> set[str]:
        """All that a stamp of this contract may add, lower-cased."""
        names = (*self.stamp({}).names.values(), *self.preserve.values(), DEFAULT_NAMES["masked"])
        return {name.lower() for name in names}

    def unhidden(self, rows: Frame) -> Frame:
        """The rows with the preserved columns under their new names, and no upstream stamp."""
        gone = {*self.upstream_stamps, *self.columns}
        preserved = {}
        for old, new in self.preserve.items():
            made_here = old.lower() not in self.upstream_stamps and rows.find(old)
            if found := rows.find(carried(new)) or rows.find(new) or made_here:
                preserved[new] = rows[found]
                gone |= {old.lower()} - self.plan.fields.keys()
        values = rows.columns(n for n in rows.schema if n.lower() not in gone) | preserved
        if list(values) == list(rows.schema):
            return rows
        return rows.derive(rows.select(values))

    def stamped(
        self, rows: Frame, masked: Mapping[str, str], *, always_run_id: bool = False
    ) -> Frame:
        """The rows as they are stored: with their stamps, and without hidden columns."""
        stamp = self.stamp(masked, always_run_id=always_run_id)
        values = rows.columns(rows.visible)
        for name, value in stamp.values(self.origin).items():
            values[name] = exp.Literal.string(value) if value else casts.null(casts.TEXT)
        if (source := stamp.names.get("source")) and rows.find(SOURCE):
            values[source] = sql("COALESCE(:file, :all)", file=rows[SOURCE], all=values[source])
        return rows.then(rows.select(values))
