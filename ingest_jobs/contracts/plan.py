"""A contract, checked and compiled: the steps of a run, for any engine."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.model.masks import KEEP_EQUALITY
from catalog.olc.columns.fingerprints import RUN_KEYS, fingerprint_build
from catalog.olc.contract import Contract, FieldDefinition
from catalog.olc.mesh import LoadedContract
from ingest_jobs.contracts import casts, column_steps, queries, row_steps, rules, support
from ingest_jobs.contracts.dataset_rules import DatasetRule, dataset_rule
from ingest_jobs.contracts.expressions import parse
from ingest_jobs.contracts.flow import Action
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.places import NotSupported, at
from ingest_jobs.contracts.rules import CompiledRule
from ingest_jobs.contracts.scd2 import Dimension
from ingest_jobs.contracts.strategies import Masker
from ingest_jobs.sql import DEFAULT_SCHEMA, Table

_KINDS: Mapping[str, Callable[[Any], Action]] = {
    "rename": column_steps.rename,
    "select": column_steps.select,
    "drop": column_steps.drop,
    "cast": column_steps.cast,
    "trim": column_steps.trim,
    "lower": column_steps.lower,
    "upper": column_steps.upper,
    "coalesce": column_steps.coalesce,
    "split": column_steps.split,
    "map_values": column_steps.map_values,
    "json_extract": column_steps.json_extract,
    "bucket": column_steps.bucket,
    "date_diff": column_steps.date_diff,
    "filter": row_steps.filter_,
    "deduplicate": row_steps.deduplicate,
    "deduplicate_by_latest": row_steps.deduplicate_by_latest,
    "explode": row_steps.explode,
    "date_range_explode": row_steps.date_range_explode,
    "lookup": row_steps.lookup,
    "join": row_steps.join,
    "unpivot": row_steps.unpivot,
    "pivot": row_steps.pivot,
    "rollup": row_steps.rollup,
    "sql": row_steps.query,
}


@dataclass(frozen=True)
class CompiledStep:
    name: str  # its place in the contract, as in `transformations[2]`
    kind: str
    phase: str
    action: Action


@dataclass(frozen=True)
class Plan:
    loaded: LoadedContract
    table: Table
    fields: Mapping[str, FieldDefinition]  # these three by lower-cased name
    types: Mapping[str, casts.Type | None]
    masks: Mapping[str, Masker]
    steps: Sequence[CompiledStep]
    rules: Sequence[tuple[str, CompiledRule]]  # each with its place
    dataset_rules: Sequence[tuple[str, DatasetRule]]
    dimension: Dimension | None

    @property
    def contract(self) -> Contract:
        return self.loaded.contract

    @property
    def strategy(self) -> str:
        return self.contract.materialization.strategy

    @property
    def key(self) -> Sequence[str]:
        """What tells one row of a merged table, or one member of a dimension, from another."""
        if self.dimension:
            return self.dimension.key
        keys = self.contract.primary_key or self.contract.natural_key
        return keys if self.strategy == "merge" else ()

    @property
    def asks_for_increments(self) -> bool:
        """An overwrite reads everything, or it would leave only the latest increment."""
        source = self.contract.source
        return bool(source and source.load_mode == "incremental") and self.strategy != "overwrite"

    @property
    def source_names(self) -> list[str]:
        return _source_names(self.loaded)

    @property
    def link_filters(self) -> list[exp.Expr]:
        return [parse(link.filter) for link in self.contract.links if link.filter]

    @property
    def needs_order(self) -> bool:
        """Whether any step may ask which of two rows was loaded first."""
        kinds = ("deduplicate", "deduplicate_by_latest", "pivot")
        return bool(self.key) or any(step.kind in kinds for step in self.steps)

    @property
    def fingerprint(self) -> str:
        text = self.contract.model_dump_json(include=RUN_KEYS, exclude_defaults=True)
        return hashlib.sha256(text.encode()).hexdigest()

    @cached_property
    def logic(self) -> str:
        """A fingerprint without the parts of the contract that only describe or judge its rows."""
        return fingerprint_build(self.loaded)


def table_of(loaded: LoadedContract) -> Table:
    return Table(loaded.domain or DEFAULT_SCHEMA, loaded.table)


def compile_contract(loaded: LoadedContract, options: RunOptions) -> Plan:
    """Raises Unsupported or BadInput for all that is wrong whatever the data may be."""
    contract = loaded.contract
    for field, value in support.unsupported(contract, reads_source=options.input is None):
        raise NotSupported.using(loaded, field, value)
    if loaded.domain and loaded.domain.lower() == DEFAULT_SCHEMA:
        reason = f"is in a domain called {DEFAULT_SCHEMA}, the schema of contracts with no domain"
        raise NotSupported(loaded, "info.domain", reason)
    fields, types, masks = {}, {}, {}
    for number, each in enumerate(contract.model.fields):
        with at(loaded, f"model.fields[{number}]"):
            name = each.name.lower()
            fields[name], types[name] = each, casts.declared_type(each.type or "any")
            if mask := Masker.of(each):
                masks[name] = mask
    with at(loaded, "materialization"):
        is_scd2 = contract.materialization.strategy == "scd2"
        dimension = Dimension.of(contract, types) if is_scd2 else None
    plan = Plan(
        loaded,
        table_of(loaded),
        fields,
        types,
        masks,
        list(_steps(loaded, options.engine)),
        list(_rules(loaded)),
        list(_dataset_rules(loaded)),
        dimension,
    )
    with at(loaded, "materialization"):
        _check_key(plan)
    return plan


def _steps(loaded: LoadedContract, engine: str) -> Iterator[CompiledStep]:
    for number, step in enumerate(loaded.contract.transformations):
        name = f"transformations[{number}]"
        with at(loaded, name):
            # Beside a known kind, an unknown key may be a label. Alone, it is a kind that we lack.
            unknown = [] if step.kinds else [f"`{key}`" for key in step.model_extra or {"": ""}]
            for what in (*unknown, *support.check_words(step)):
                raise Unsupported(what)
            for kind in step.kinds:
                settings = getattr(step, kind)
                if not isinstance(settings, str):
                    extra = (f"`{kind}.{key}`" for key in settings.model_extra or ())
                    for what in (*extra, *support.check_words(settings)):
                        raise Unsupported(what)
                is_derive = kind == "derive"
                action = (
                    column_steps.derive(settings, engine) if is_derive else _KINDS[kind](settings)
                )
                _check_reads(loaded, action.sql, action.links)
                yield CompiledStep(name, kind, step.phase, action)


def _rules(loaded: LoadedContract) -> Iterator[tuple[str, CompiledRule]]:
    contract = loaded.contract
    written = {f"quality.row_rules[{n}]": rule for n, rule in enumerate(contract.quality.row_rules)}
    for number, field in enumerate(contract.model.fields):
        place = f"model.fields[{number}]"
        written |= {f"{place}.rules[{n}]": rule for n, rule in enumerate(field.rules)}
        for rule in rules.constraints(field, enforce_required=contract.quality.enforce_required):
            yield place, rule
    for place, each in written.items():
        with at(loaded, place):
            for what in support.check_words(each):
                raise Unsupported(what)
            for rule in rules.row_rules(each):
                _check_reads(loaded, rule.sql, rule.links)
                yield place, rule
    if (fact := contract.materialization.fact) and fact.type == "accumulating_snapshot":
        yield from (("materialization.fact", rule) for rule in rules.in_order(fact.milestone_dates))


def _dataset_rules(loaded: LoadedContract) -> Iterator[tuple[str, DatasetRule]]:
    for number, written in enumerate(loaded.contract.quality.dataset_rules):
        place = f"quality.dataset_rules[{number}]"
        with at(loaded, place):
            rule = dataset_rule(written)
            _check_reads(loaded, rule.sql, ())
            yield place, rule


def _source_names(loaded: LoadedContract) -> list[str]:
    links = {link.name.lower() for link in loaded.contract.links}
    names = ("source", loaded.contract.dataset, loaded.table)
    return list(dict.fromkeys(n.lower() for n in names if n and n.lower() not in links))


def _check_reads(loaded: LoadedContract, trees: Sequence[exp.Expr], named: Sequence[str]) -> None:
    links = [link.name.lower() for link in loaded.contract.links]
    for tree in trees:
        queries.check_tables(tree, [*_source_names(loaded), *links])
    for name in named:
        if name.lower() not in links:
            raise BadInput(f"'{name}' is not the name of one of the contract's `links`")


def _check_key(plan: Plan) -> None:
    if plan.strategy == "merge" and not plan.key:
        raise BadInput("`strategy: merge` needs a `primary_key`")
    for name in plan.key:
        if (mask := plan.masks.get(name.lower())) and mask.strategy not in KEEP_EQUALITY:
            raise BadInput(
                f"the key {name} is masked by {mask.strategy}, after which its rows could not "
                "be told apart. Mask it by hash or tokenize"
            )
