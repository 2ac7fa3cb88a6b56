"""A slowly changing dimension: each change of a tracked column opens a new version of its key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sqlglot import exp

from catalog.model.errors import BadInput, Unsupported
from catalog.olc.contract import Contract
from catalog.olc.output import Scd2, UnknownMember
from ingest_jobs.contracts import casts
from ingest_jobs.contracts.column_steps import constant, readable
from ingest_jobs.contracts.engine import Schema
from ingest_jobs.contracts.expressions import (
    all_of,
    any_of,
    column,
    first_true,
    select,
    sql,
    table,
    union_all,
    window,
)
from ingest_jobs.contracts.flow import Check, Flow
from ingest_jobs.contracts.frames import HIDDEN, Frame
from ingest_jobs.contracts.writes import same_value

OUT_OF_ORDER = "scd2_out_of_order"
ALREADY_RECORDED = "scd2_already_recorded"
_AT, _OLD, _OPENS, _ISLAND, _LAST, _OLDER, _FITS = (
    f"{HIDDEN}{name}" for name in ("at", "old", "opens", "island", "last", "older", "fits")
)


@dataclass(frozen=True)
class Dimension:
    """An SCD2 table. An optional column is written if `scd2` names it or it is declared."""

    config: Scd2
    key: Sequence[str]
    declared: Mapping[str, casts.Type | None]  # by lower-cased name
    unknown: UnknownMember | None

    @classmethod
    def of(cls, contract: Contract, declared: Mapping[str, casts.Type | None]) -> Self:
        config = contract.materialization.scd2 or Scd2()
        unknown = config.unknown_member or contract.materialization.unknown_member
        own = (config.effective_from_field.lower(), config.surrogate_key.lower())
        keys = (contract.primary_key, contract.natural_key)
        key = next(filter(None, ([n for n in each if n.lower() not in own] for each in keys)), [])
        if not key:
            raise BadInput("`strategy: scd2` needs a `primary_key` or a `natural_key`")
        if not (config.effective_from_field and config.effective_to_field):
            raise BadInput("`strategy: scd2` needs names for both of its effective dates")
        if config.surrogate_key_strategy not in ("hash", "uuid"):
            raise Unsupported(f"`surrogate_key_strategy: {config.surrogate_key_strategy}`")
        return cls(config, key, declared, unknown if unknown and unknown.enabled else None)

    @property
    def start(self) -> str:
        return self.config.effective_from_field

    @property
    def end(self) -> str:
        return self.config.effective_to_field

    @property
    def surrogate(self) -> str | None:
        return (
            self._optional("surrogate_key") or (self.unknown and self.config.surrogate_key) or None
        )

    @cached_property
    def columns(self) -> Schema:
        """The columns that it adds."""
        usual = {
            self.surrogate: casts.TEXT,
            self.start: casts.TIMESTAMP,
            self.end: casts.TIMESTAMP,
            self.config.current_flag_field: casts.BOOLEAN,
            self._optional("version_column"): casts.INTEGER,
            self._optional("change_reason_column"): casts.TEXT,
        }
        return {name: self.declared.get(name.lower()) or t for name, t in usual.items() if name}

    def tracked(self, business: Sequence[str]) -> list[str]:
        others = {name.lower() for name in (*self.key, *self.columns, self._clock or "")}
        return list(self.config.track_columns) or [n for n in business if n.lower() not in others]

    def date_rows(self, flow: Flow, now: str) -> None:
        """Adds its columns, with the start set to when each row's values came into effect."""
        if self.unknown:  # whose key is NULL
            keyed = any_of(sql(":x IS NOT NULL", x=flow.rows[name]) for name in self.key)
            flow.screen([Check(f"{self.key[0]}_required", keyed, "it has no key", "completeness")])
        clock = self._clock or flow.rows.find(self.start)
        type_ = self.columns[self.start]
        start = constant(now[:10] if type_ == casts.DATE else now, type_)
        if clock:
            readable(flow, [clock], casts.TIMESTAMP)
            given = (
                sql("NULLIF(:x, '')", x=flow.rows.text(clock))
                if type_ == casts.TEXT
                else flow.rows.as_type(clock, type_)
            )
            start = sql("COALESCE(:given, :now)", given=given, now=start)
        flow.set({name: casts.null(t) for name, t in self.columns.items()} | {self.start: start})

    def reaches_back(self, rows: Frame, old: Frame, *, in_order: bool) -> bool:
        """Whether a new row is dated at or before the latest stored change of its key."""
        clock = self._clock if self._clock and old.find(self._clock) else None
        if not clock and in_order and not self._is_dated(rows):
            return False
        keys = [same_value(rows, old, name) for name in self.key]
        new_at, old_at = _moment(rows, self.start, "new"), _moment(old, clock or self.start, "old")
        known = [sql(":new <= :old", new=new_at, old=old_at)] if clock else []
        own = [n for n in rows.visible if n not in self.columns and old.find(n)]
        equal = _exists(old, *(same_value(rows, old, name) for name in own))
        late = exp.and_(_exists(old, *keys, *known), exp.not_(equal))
        return bool(rows.then(select({"late": exp.true()}, rows.name, "new").where(late)).count())

    def can_replace(self, rows: Frame, old: Frame) -> bool:
        """Whether these rows include those that opened, and that last changed, each version."""
        if not self._is_dated(rows):
            return False
        start = _moment(old, self.start, "old")
        type_ = self.columns[self.start]
        first = constant(self.config.effective_from_default, type_)
        keys = [same_value(rows, old, name) for name in self.key]

        def has_row(moment: exp.Expr) -> exp.Expr:
            at = sql(":a = :b", a=_moment(rows, self.start, "new"), b=moment)
            return _exists(rows, *keys, at, alias="new")

        is_first = sql(":a <=> :b", a=start, b=casts.converted(first, type_, casts.TIMESTAMP))
        last = _exists(rows, *keys, alias="new")
        if self._clock and old.find(self._clock):
            moment = _moment(old, self._clock, "old")
            day = exp.cast(exp.cast(moment, casts.DATE), casts.TIMESTAMP)
            last = has_row(day if type_ == casts.DATE else moment)
        found = exp.and_(exp.or_(is_first, has_row(start)), last)
        members = any_of(sql(":x IS NOT NULL", x=column(old.spelled(n), "old")) for n in self.key)
        lost = exp.and_(members if self.unknown else exp.true(), exp.not_(found))
        return not old.then(select({"lost": exp.true()}, old.name, "old").where(lost)).count()

    def screen(
        self, flow: Flow, old: Frame, tracked: Sequence[str], masked: Mapping[str, str]
    ) -> None:
        """Removes the rows that are older than the latest stored change of their key.

        One that agrees with the version of its time is in the table already. One that does not
        would rewrite history, and is quarantined.
        """
        rows = flow.rows
        at = _moment(rows, self.start, "new")
        start, end = (_moment(old, name, "old") for name in (self.start, self.end))
        older = sql(":at < :start", at=at, start=start)
        if self._clock and old.find(self._clock):
            new_clock, old_clock = (
                _moment(f, self._clock, a) for f, a in ((rows, "new"), (old, "old"))
            )
            older = sql(":older OR :new < :old", older=older, new=new_clock, old=old_clock)

        def exists(*conditions: exp.Expr) -> exp.Expr:
            same_key = [same_value(rows, old, name) for name in self.key]
            return _exists(old, *same_key, *conditions)

        during = sql(":start <= :at AND :at < :end", start=start, at=at, end=end)
        agrees = exists(
            during, *(same_value(rows, old, name) for name in tracked if old.find(name))
        )
        is_new = exp.not_(exists(sql(":older OR :at = :start", older=older, at=at, start=start)))
        flags = {_OLDER: exists(older), _FITS: exp.or_(is_new, agrees)}
        flow.rows = rows.then(select(rows.columns() | flags, rows.name, "new"))
        text = "the table has other values for that time"
        flow.screen([Check(OUT_OF_ORDER, column(_FITS), text, "consistency")], masked)
        news = flow.rows.select(rows.columns()).where(exp.not_(column(_OLDER)))
        flow.become(flow.rows.then(news), "deduplicated", ALREADY_RECORDED)

    def versions(self, old: Frame | None, new: Frame, tracked: Sequence[str]) -> Frame:
        """The new rows and the current ones that they follow, each as it is to be stored."""
        timeline = self._timeline(old, new)
        key = [timeline.spelled(name) for name in self.key]
        order = [(_AT, False), (_OLD, True)]

        def before(name: str) -> exp.Expr:
            return window(exp.Lag(this=timeline[name]), key, order)

        changed = {
            name: sql("NOT (:a <=> :b)", a=timeline[name], b=before(name)) for name in tracked
        }
        reasons = exp.func(
            "CONCAT_WS",
            exp.convert(","),
            *(first_true([(c, n)]) for n, c in changed.items()),
            exp.null(),
            dialect="spark",
        )
        opens = first_true(
            [(before(_OLD).is_(exp.null()), "initial_load"), (any_of(changed.values()), reasons)]
        )
        marked = timeline.then(timeline.select(timeline.replacing({_OPENS: opens})))

        # An island is a run of rows with the same tracked values. It takes its dates from its
        # first row, and its other values from its last.
        island = window(sql("COUNT(:x)", x=column(_OPENS)), key, order)
        islands = marked.then(marked.select(marked.replacing({_ISLAND: island})))
        within = [*key, _ISLAND]
        firsts = {
            name: window(exp.FirstValue(this=islands[name]), within, order)
            for name in (*self.columns, _OLD, _OPENS)
        }
        firsts[_LAST] = window(exp.RowNumber(), within, [(_AT, True), (_OLD, False)])
        ranked = islands.then(islands.select(islands.replacing(firsts)))
        merged = ranked.then(ranked.select().where(sql(":x = 1", x=column(_LAST))))
        return self._with_surrogate(self._dated(merged, key).only(new.schema))

    def with_unknown_member(self, versions: Frame, stamps: Mapping[str, str | None]) -> Frame:
        """Adds the row to which facts point when their key is not in the dimension."""
        if not self.unknown:
            return versions
        given = {
            **stamps,
            self.surrogate or "": self.unknown.surrogate_key_value,
            self.start: self.config.effective_from_default,
            self.end: self.config.effective_to_default,
            self.config.current_flag_field: True,
            self.config.version_column: 0,
            self.config.change_reason_column: "unknown_member",
            **self.unknown.default_values,
        }
        values = {name.lower(): value for name, value in given.items()}
        row = [
            exp.alias_(constant(values.get(name.lower()), casts.portable(type_)), name, quoted=True)
            for name, type_ in versions.schema.items()
        ]
        return versions.then(union_all([versions.select(), exp.Select(expressions=row)]))

    def _timeline(self, old: Frame | None, new: Frame) -> Frame:
        def branch(rows: Frame, is_old: bool) -> exp.Select:
            values = {name: column(name, "old") for name in new.schema}
            extra = {_AT: _moment(rows, self.start, "old"), _OLD: exp.convert(is_old)}
            return select(values | extra, rows.name, "old")

        if old is None:
            return new.then(branch(new, False))
        ranked = window(exp.RowNumber(), map(old.spelled, self.key), [(_AT, True)])
        followed = branch(old, True).join(
            table(new.name, "new"),
            on=all_of(same_value(new, old, n) for n in self.key),
            join_type="semi",
        )
        history = old.then(followed)
        history = history.then(history.select(history.replacing({_LAST: ranked})))
        current = history.select(history.columns([*new.schema, _AT, _OLD])).where(
            sql(":x = 1", x=column(_LAST))
        )
        return new.then(union_all([current, branch(new, False)]), keep=True)

    def _dated(self, rows: Frame, key: Sequence[str]) -> Frame:
        config, order = self.config, [(_ISLAND, False)]
        is_first = sql(":island = 1 AND NOT :old", island=column(_ISLAND), old=column(_OLD))
        following = window(exp.Lead(this=rows[self.start]), key, order)
        types = self.columns
        values = {
            self.start: first_true(
                [(is_first, constant(config.effective_from_default, types[self.start]))],
                rows[self.start],
            ),
            self.end: sql(
                "COALESCE(:next, :open)",
                next=casts.converted(following, types[self.start], types[self.end]),
                open=constant(config.effective_to_default, types[self.end]),
            ),
        }
        if flag := config.current_flag_field:
            values[flag] = exp.cast(exp.paren(following.is_(exp.null())), types[flag])
        if version := self._optional("version_column"):
            base = window(exp.FirstValue(this=rows.as_type(version, casts.INTEGER)), key, order)
            number = sql("COALESCE(:base, 1) + :island - 1", base=base, island=column(_ISLAND))
            values[version] = exp.cast(number, types[version])
        if reason := self._optional("change_reason_column"):
            values[reason] = first_true([(column(_OLD), rows[reason])], column(_OPENS))
        return rows.then(rows.select(rows.replacing(values)))

    def _with_surrogate(self, rows: Frame) -> Frame:
        if not (name := self.surrogate):
            return rows
        parts = [sql("COALESCE(:x, '')", x=rows.text(each)) for each in (*self.key, self.start)]
        seed: exp.Expr = exp.func("CONCAT_WS", exp.convert("|"), *parts, dialect="spark")
        if self.config.surrogate_key_strategy == "uuid":
            seed = sql("CAST(UUID() AS STRING)")
        number = "CAST(LINEAGE_FROM_HEX(LEFT(SHA2(:x, 256), 15)) AS BIGINT)"
        made = sql(
            number if casts.is_number(self.columns[name]) else "LEFT(SHA2(:x, 256), 16)", x=seed
        )
        value = sql(
            "COALESCE(:had, :made)", had=rows[name], made=exp.cast(made, self.columns[name])
        )
        return rows.then(rows.select(rows.replacing({name: value})), keep=True)

    def _is_dated(self, rows: Frame) -> bool:
        """Whether the source says when its rows came into effect. Otherwise the run does."""
        return bool(self._clock or rows.inputs_of(self.start))

    @property
    def _clock(self) -> str | None:
        return self.config.timestamp_field or self.config.change_date_field

    def _optional(self, setting: str) -> str | None:
        name: str = getattr(self.config, setting)
        wanted = setting in self.config.model_fields_set or name.lower() in self.declared
        return name if wanted and name else None


def _exists(rows: Frame, *conditions: exp.Expr, alias: str = "old") -> exp.Expr:
    return exp.Exists(
        this=select({"found": exp.true()}, rows.name, alias).where(all_of(conditions))
    )


def _moment(rows: Frame, name: str, alias: str) -> exp.Expr:
    return casts.converted(column(rows.spelled(name), alias), rows.type_of(name), casts.TIMESTAMP)
