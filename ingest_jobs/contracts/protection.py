"""Keeps the values that a contract masks out of all that its run stores or leaves stored."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlglot import exp

from catalog.model.errors import BadInput, Refused
from catalog.model.masks import KEEP_EQUALITY, strength
from ingest_jobs import erasure, salts, staging
from ingest_jobs.contracts import folders
from ingest_jobs.contracts.flow import Flow, Rejected
from ingest_jobs.contracts.frames import Frame
from ingest_jobs.contracts.masking import Masking, Origin, key_of, made_from, origins_held
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.remasking import Remasking
from ingest_jobs.contracts.salting import Salting
from ingest_jobs.contracts.strategies import Masker
from ingest_jobs.contracts.undeclared import refuse_renamed
from ingest_jobs.contracts.writes import Target
from ingest_jobs.entries import Entry, TableInput
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table


@dataclass
class Protection:
    """One run's masking.

    Call `mask`, then `stored` and `quarantined`, and `erase` before the commit.
    """

    plan: Plan
    masking: Masking
    salting: Salting
    read: Sequence[Frame]  # the source and the links
    hidden_upstream: Collection[str] | None  # what upstream has hidden since the last run, if any
    perhaps_renamed: Collection[str]
    warnings: list[str] = field(default_factory=list)
    states: dict[Table, dict[str, Any]] = field(default_factory=dict)  # for the ledger
    plain: Frame = field(init=False)
    secrets: Mapping[Origin, Masker] = field(init=False)
    masked: Mapping[str, str] = field(init=False)

    @classmethod
    def of(
        cls,
        plan: Plan,
        home: Path,
        ledger: Ledger,
        flow: Flow,
        tables: Iterable[TableInput],
        upstream: Mapping[Origin, str],
        targets: Sequence[Target],
    ) -> Self:
        """`upstream` are the masks that the inputs have. `targets` start with the table itself."""
        adopted = ledger.adopted_salt()
        writers = {each.node: ledger.as_seen(each) for each in tables if upstream}
        ids = {
            (table, column): found
            for (table, column), mask in upstream.items()
            if (found := salts.recorded(writers.get(table), column, mask, adopted))
        }
        unsalted = {
            name.lower()
            for target in targets
            for name, mask in (target.masked.items() if target.rows else ())
            if salts.recorded(target.last, name, mask, adopted) == salts.NO_SALT
        }
        salting = Salting(home, ids, adopted, unsalted)
        hidden = None
        if (last := targets[0].last) and (runs := erasure.missed_remaskings(ledger, last)):
            hidden = {key_of((e.table.id, name)) for e in runs for name in e.state["remasked"]}
        masking = Masking(plan.fields, upstream, salting.salt)
        renamed = erasure.perhaps_renamed(ledger, last) if last else ()
        return cls(plan, masking, salting, [flow.rows, *flow.links.values()], hidden, renamed)

    def mask(self, flow: Flow, targets: Sequence[Target]) -> None:
        """Masks the flow's rows, which are in their final shape."""
        plain = self.plain = flow.rows
        rejected = [each.rows for each in flow.rejected]
        self.secrets = self.masking.secrets(plain, *rejected)
        flow.rows, self.masked = self.masking.apply(plain, self.secrets)
        self._check_watermark()
        refuse_renamed(self.plan, self.read[0], plain, rejected, self.secrets, targets)
        unsure = self.salting.check_comparisons(plain, self.masking.upstream, self._rule_columns())
        self.warnings += dict.fromkeys(unsure)

    def stored(self, target: Target, generated: Collection[str]) -> Target:
        """The table, with the rows that it keeps masked as the new ones are."""
        now = {name.lower(): strategy for name, strategy in self.masked.items()}
        for name, was in target.masked.items():
            if self.plain.find(name) and strength(now.get(name.lower())) < strength(was):
                raise Refused(
                    f"{name} is masked by {was} in the table, and would now be "
                    f"{'masked by ' + now[name.lower()] if name.lower() in now else 'plain'}. "
                    "Rebuild the table with --full-refresh"
                )
        for name in self.plan.key:
            if now.get(name.lower()) not in (None, *KEEP_EQUALITY):
                raise Refused(f"its key {name} is masked by {now[name.lower()]}, which merges rows")
        ids = self.salting.of_new(self.masking, self.plain, self.masked)
        target = self._remasked(self._remasking(target, generated), [ids])
        self.warnings += [
            f"{name} is hashed with no salt, so its values can be guessed. --full-refresh salts it."
            for name, salt in ids.items()
            if salt == salts.NO_SALT
        ]
        return target

    def quarantined(
        self, target: Target, rejected: Sequence[Rejected], generated: Collection[str]
    ) -> tuple[Target, list[Rejected]]:
        """The quarantine and the rows for it, all masked."""
        masking = self.masking.for_rejected(self.plain)
        parts, ids, masked = [], [], dict(self.masked)
        for each in rejected:
            if each.masked is None:
                rows, how = masking.apply(each.rows, self.secrets)
                ids.append(self.salting.of_new(masking, each.rows, how))
                parts.append(replace(each, rows=rows, masked=how))
            else:
                ids.append(self.salting.of_new(self.masking, self.plain, self.masked))
                parts.append(each)
            masked |= parts[-1].masked or {}
        new = [self.plain, *(each.rows for each in rejected)]
        remasking = self._remasking(target, generated)
        remasking = replace(remasking, new=new, masked=masked, is_quarantine=True)
        return self._remasked(remasking, ids), parts

    def conceals(self, rows: Frame, name: str) -> bool:
        """Whether a message must not quote a column's values."""
        return self.masking.conceals(rows, name, self.secrets)

    def is_disclosed_by(self, queries: Iterable[exp.Expr]) -> bool:
        """Whether the result of a rule's SQL may be a masked value, as that of MAX(salary) is."""
        hiding = (exp.Count, exp.CountIf, exp.Predicate, exp.Where, exp.Length)
        return any(
            self.conceals(self.plain, column.name) and not column.find_ancestor(*hiding)
            for query in queries
            for column in query.find_all(exp.Column)
        )

    def erase(self, run: WarehouseRun, written: Iterable[Table]) -> None:
        """Schedules the removal of plain copies of the values that this run newly masks."""
        ledger, table, home = run.ledger, self.plan.table, self.salting.home
        last = ledger.last_success(table) if self.plan.masks else None
        is_first = bool(self.plan.masks) and not (last and last.masks_its_files)
        copies: set[str | None] = set()
        if is_first:
            # A killed run may have put a copy in its place, and never recorded it.
            read = (each for each in run.inputs if isinstance(each, staging.StagedFile))
            copies = {f"{staging.FOLDER}/{each.sha256}" for each in read}
            copies -= {each.staged for each in ledger.files()}
            copies |= {each.staged for each in erasure.plain_copies(ledger, table)}
        paths = [each for each in copies if each and (home / each).exists()]
        if paths or (is_first and last) or any("remasked" in self.states[t] for t in written):
            run.erases = [*paths, *(f for each in self.states for f in folders.all_of(home, each))]
            ledger.forget_watermarks(table, self._hidden_inputs)

    @cached_property
    def _hidden_inputs(self) -> set[str]:
        """The source's columns that are secret, and are not also stored as they came."""
        plain = {
            origin
            for name in self.plain.visible
            if name not in self.masked and self.plain.is_copy(name)
            for origin in origins_held(self.plain, name)
        }
        source = self.read[0]
        return {
            name.lower()
            for name in source.visible
            for origin in origins_held(source, name)
            if origin in self.secrets.keys() - plain - self.masking.upstream.keys()
            or key_of(origin) in (self.hidden_upstream or ())
        }

    def _rule_columns(self) -> Iterator[set[str]]:
        """The columns of each rule that reads several, or a link."""
        rules = [(each.sql, {*each.columns}, bool(each.links)) for _, each in self.plan.rules]
        rules += [(each.sql, {*each.columns}, False) for _, each in self.plan.dataset_rules]
        for trees, columns, reads_link in rules:
            named = {each for tree in trees for each in tree.find_all(exp.Column)}
            if reads_link or len(named) > 1 or any(tree.find(exp.Table) for tree in trees):
                yield columns | {each.name for each in named}

    def _check_watermark(self) -> None:
        source = self.plan.contract.source
        name = (source and source.watermark_field) or ""
        is_plain = not self.masking.arrived(self.read[0], name)
        if name.lower() in self._hidden_inputs and is_plain:
            raise BadInput(
                f"the watermark field {name} is masked, and the ledger would keep its highest "
                "value. Choose another field, or none"
            )

    def _remasking(self, target: Target, generated: Collection[str]) -> Remasking:
        # By bare name too, for the rows of a release that did not record their inputs.
        names = {column: masker for (_, column), masker in self.secrets.items()}
        secrets = {**self.plan.masks, **names, **{key_of(o): m for o, m in self.secrets.items()}}
        inputs = {
            each
            for rows in self.read
            for name in rows.visible
            for each in (name.lower(), *made_from(rows, name))
        }
        hidden = self.hidden_upstream or ()
        return Remasking(
            self.masking,
            target,
            [self.plain],
            self.masked,
            secrets,
            hidden,
            inputs,
            generated,
            self.perhaps_renamed,
        )

    def _remasked(self, remasking: Remasking, new_ids: Iterable[Mapping[str, str]]) -> Target:
        target, due = remasking.target, {n: each.strategy for n, each in remasking.due.items()}
        state: dict[str, Any] = {"masks": bool(self.plan.masks), "made_from": remasking.sources}
        state["salts"] = self.salting.of_table(target, due, new_ids)
        tainted = [
            name.lower()
            for name in self.plain.visible
            if not made_from(self.plain, name).isdisjoint(remasking.newly_hidden)
        ]
        remasked = sorted({*due, *remasking.strengthened, *tainted})
        if target.last and (remasked or self.hidden_upstream is not None):
            state["remasked"] = remasked
        target = remasking.apply()
        self.states[target.table] = state | {"masked": dict(target.masked)}
        return target


def refuse_to_skip(plan: Plan, last: Entry | None, why: str) -> None:
    """Refuses to skip a run while stored rows lack one of the contract's masks."""
    if not last or not last.rows_in_table:
        return
    before = {name.lower(): how for name, how in last.state.get("masked", {}).items()}
    for name, masker in plan.masks.items():
        if strength(masker.strategy) > strength(before.get(name)):
            raise Refused(
                f"The stored rows of {plan.table} lack the mask of {name}, and {why}. "
                "Run it with an input; a file that has only a header will do."
            )
