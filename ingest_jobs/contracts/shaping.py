"""Applies a contract's steps, casts, rules and schema policy, in the documented order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from catalog.model.errors import Refused
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.expressions import all_of, sql
from ingest_jobs.contracts.flow import Check, Flow
from ingest_jobs.contracts.masking import Masking
from ingest_jobs.contracts.places import at
from ingest_jobs.contracts.plan import Plan
from ingest_jobs.contracts.rules import CompiledRule


@dataclass
class Shaper:
    plan: Plan
    flow: Flow
    masking: Masking
    generated: Collection[str]  # the columns that the write adds, lower-cased
    eager: bool = False  # whether to compute each step by itself, to find the one that fails
    steps: list[dict[str, Any]] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # by `unknown_fields`

    def shape(self) -> None:
        as_read = {name.lower() for name in self.flow.business_columns}
        self._transform("pre")
        early = [each for each in self.plan.rules if self._is_early(each[1])]
        self._screen(early, self._cast())
        self._transform("post")
        with at(self.plan.loaded, "model"):
            self._add_missing()
        unknown = self._unknown()
        late = [each for each in self.plan.rules if each not in early]
        checks = self._cast()
        self._screen(
            late, [*checks, *self._unknown_check([n for n in unknown if n.lower() in as_read])]
        )
        self._arrange(unknown)

    def _transform(self, phase: str) -> None:
        for step in (each for each in self.plan.steps if each.phase == phase):
            before = self.flow.count
            with at(self.plan.loaded, step.name):
                step.action.apply(self.flow, step.name)
                if self.eager:
                    self.flow.rows.compute()
            self.flow.tally_after[step.name] = self.flow.tally.copy()
            account = {"name": step.name, "kind": step.kind, "rows_in": before}
            self.steps.append(account | {"rows_out": self.flow.count})

    def _is_early(self, rule: CompiledRule) -> bool:
        """Whether a rule can be checked before the post steps, which may change its columns."""
        if rule.phase == "post" or not all(map(self.flow.rows.find, rule.columns)):
            return False
        declared = {name.lower() for name in rule.columns} & self.plan.fields.keys()
        later = [step.action.writes for step in self.plan.steps if step.phase == "post"]
        changed = any(w is None or declared & {name.lower() for name in w} for w in later)
        return rule.phase == "pre" or not declared or not changed

    def _cast(self) -> list[Check]:
        rows, types = self.flow.rows, {}
        for name in self.flow.business_columns:
            declared = self.plan.types.get(name.lower())
            if self.plan.contract.server.cast_to_string:
                types[name] = casts.TEXT
            elif name.lower() in self.generated:
                continue
            elif declared and self.masking.arrived(rows, name) in (None, "nullify"):
                types[name] = declared
        with at(self.plan.loaded, "model"):
            return self.flow.convert(types)

    def _screen(self, rules: Sequence[tuple[str, CompiledRule]], checks: Sequence[Check]) -> None:
        flow, made = self.flow, []
        for place, rule in rules:
            if self._is_generated(rule):
                continue
            with at(self.plan.loaded, place):
                made.append(rule.check(flow))
                if rule.sql:  # so that the engine's objection to it is given with its place
                    passes = flow.rows.then(flow.rows.select({"passes": made[-1].passes}))
                    if self.eager:
                        passes.compute()
        with at(self.plan.loaded, "quality"):
            flow.screen([*checks, *made])

    def _is_generated(self, rule: CompiledRule) -> bool:
        return not rule.sql and all(name.lower() in self.generated for name in rule.columns)

    def _add_missing(self) -> None:
        flow = self.flow
        missing = {
            each.name: casts.null(self.plan.types[name] or casts.TEXT)
            for name, each in self.plan.fields.items()
            if not flow.rows.find(name) and name not in self.generated
        }
        if not missing:
            return
        cause = f"the rows have no {', '.join(missing)}"
        policy = self.plan.contract.effective_schema_policy
        if policy.evolution == "strict":
            raise Refused(f"{cause}, and `evolution` is strict")
        flow.warnings.append(f"Left NULL, because {cause}.")
        masked = [name for name in missing if name.lower() in self.plan.masks]
        if masked and policy.unknown_fields == "allow" and (unknown := self._unknown()):
            flow.warnings.append(
                f"If {' or '.join(masked)} came under another name ({', '.join(unknown)}), "
                "it is not masked."
            )
        flow.set(missing)

    def _unknown(self) -> list[str]:
        """A contract that declares no fields has no unknown ones."""
        known = {*self.plan.fields, *self.generated}
        names = self.flow.business_columns if self.plan.fields else []
        return [
            n
            for n in names
            if n.lower() not in known and not n.startswith(("_lakelogic_", "_upstream_"))
        ]

    def _unknown_check(self, names: Sequence[str]) -> Iterator[Check]:
        if names and self.plan.contract.effective_schema_policy.unknown_fields == "quarantine":
            empty = all_of(sql(":x IS NULL", x=self.flow.rows[name]) for name in names)
            yield Check("unknown_fields", empty, f"not in the model: {', '.join(names)}", "schema")

    def _arrange(self, unknown: Sequence[str]) -> None:
        """Declared fields first, as the contract spells them, and no upstream stamp."""
        flow, rows = self.flow, self.flow.rows
        allowed = self.plan.contract.effective_schema_policy.unknown_fields == "allow"
        self.dropped = [] if allowed else list(unknown)
        kept = {n.lower(): n for n in flow.business_columns if allowed or n not in unknown}
        names = [each.name for name, each in self.plan.fields.items() if kept.pop(name, None)]
        values = {
            n: rows.as_type(n, casts.portable(rows.type_of(n))) for n in (*names, *kept.values())
        }
        flow.rows = rows.then(rows.select(values | rows.columns(rows.hidden)))
