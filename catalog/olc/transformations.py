"""The 25 kinds of step in a contract's `transformations:` list."""

from collections.abc import Mapping
from typing import Any, ClassVar

from catalog.olc.block import Block, Keyword, Many, spelled


class StepSettings(Block):
    """The settings of one kind of step, and what that kind does to a table."""

    changes_rows: ClassVar[bool] = False
    """Whether it can remove, repeat or combine rows, and so bear on every column."""

    column_keys: ClassVar[tuple[str, ...]] = ()
    """In a step that changes rows, the settings that bear only on its `outputs`."""

    def outputs(self) -> dict[str, Any]:
        """Each column that it writes, with the settings, other than SQL, that say how."""
        return {}


class _RowStep(StepSettings):
    changes_rows = True


class _OneColumnStep(StepSettings):
    field: str

    def outputs(self) -> dict[str, Any]:
        how = self.model_dump(exclude={"field", "output", "sql", "sql_duckdb", "sql_spark"})
        return {getattr(self, "output", None) or self.field: how}


class Rename(StepSettings):
    from_: str | None = spelled("from", "from_name", default=None)
    to: str | None = spelled("to", "to_name", default=None)
    mappings: Mapping[str, str] = {}

    @property
    def pairs(self) -> dict[str, str]:
        """Each old name with its new one, in whichever form they were written."""
        single = {self.from_: self.to} if self.from_ and self.to else {}
        return {**single, **self.mappings}

    def outputs(self) -> dict[str, Any]:
        return dict.fromkeys(self.pairs.values())


class Derive(_OneColumnStep):
    sql: str
    sql_duckdb: str | None = None
    sql_spark: str | None = None


class Lookup(_OneColumnStep):
    reference: str
    on: str
    key: str
    value: str
    default_value: Any = None


class Filter(_RowStep):
    shorthand = "sql"

    sql: str


class Deduplicate(_RowStep):
    shorthand = "on"
    choices: ClassVar = {"order": ("asc", "desc")}

    on: Many[str] = spelled("on", "by", default=())
    sort_by: Many[str] = ()
    order: Keyword = "desc"


class DeduplicateByLatest(_RowStep):
    key_columns: Many[str] = ()
    timestamp_column: str | None = None


class Columns(StepSettings):
    """`select` and `drop`."""

    shorthand = "columns"

    columns: Many[str]


class Cast(StepSettings):
    columns: Mapping[str, str]

    def outputs(self) -> dict[str, Any]:
        return {name: type_.lower() for name, type_ in self.columns.items()}


class Fields(StepSettings):
    """`lower` and `upper`."""

    shorthand = "fields"

    fields: Many[str]

    def outputs(self) -> dict[str, Any]:
        return dict.fromkeys(self.fields, self.model_dump(exclude={"fields"}))


class Trim(Fields):
    choices: ClassVar = {"side": ("both", "left", "right")}

    side: Keyword = "both"


class Coalesce(_OneColumnStep):
    sources: Many[str] = ()
    default: Any = None
    output: str | None = None


class Split(_OneColumnStep):
    delimiter: str = ","
    output: str | None = None


class Explode(_RowStep):
    field: str
    output: str | None = None

    def outputs(self) -> dict[str, Any]:
        return {self.output or self.field: {}}


class MapValues(_OneColumnStep):
    mapping: Mapping[str, Any]
    default: Any = None
    output: str | None = None


class Rollup(_RowStep):
    column_keys = ("aggregations",)

    group_by: Many[str] = ()
    aggregations: Mapping[str, str] = {}
    keys: Many[str] = ()
    key_expr: str | None = None
    rollup_keys_column: str = "_lakelogic_rollup_keys"
    rollup_keys_count_column: str = "_lakelogic_rollup_keys_count"
    upstream_run_id_column: str = "_upstream_lakelogic_run_id"
    upstream_run_ids_column: str = "_upstream_lakelogic_run_ids"
    distinct: bool = True

    def outputs(self) -> dict[str, Any]:
        return dict.fromkeys(self.aggregations)


class Join(_RowStep):
    column_keys = ("fields", "prefix", "defaults")

    reference: str
    on: str
    key: str
    fields: Many[str]
    type: Keyword = "left"
    prefix: str | None = None
    defaults: Mapping[str, Any] = {}

    def outputs(self) -> dict[str, Any]:
        prefix = self.prefix or ""
        return {prefix + name: [self.reference, self.defaults.get(name)] for name in self.fields}


class Pivot(_RowStep):
    id_vars: Many[str] = ()
    pivot_col: str | None = None
    pivot_cols: Many[str] = ()
    value_col: str | None = None
    value_cols: Many[str] = ()
    values: Many[Any] = ()
    pivot_values: Many[Any] = ()
    agg: Keyword = "first"
    aggs: Mapping[str, str] = {}
    fill_value: Any = None
    separator: str = "_"
    name_template: str | None = None
    value_aliases: Mapping[str, str] = {}

    def column_name(self, measure: str, label: object) -> str:
        """The column that holds one measure for one value of the pivoted column."""
        template = self.name_template or f"{{value_col}}{self.separator}{{pivot_alias}}"
        return (
            template.replace("{value_col}", measure)
            .replace("{pivot_value}", str(label))
            .replace("{pivot_alias}", self.value_aliases.get(str(label), str(label)))
        )

    def outputs(self) -> dict[str, Any]:
        return {
            self.column_name(measure, label): [label, self.fill_value]
            for measure in self.value_cols or filter(None, [self.value_col])
            for label in self.values or self.pivot_values
        }


class Unpivot(_RowStep):
    id_vars: Many[str] = ()
    value_vars: Many[str] = ()
    value_cols: Many[str] = ()
    key_field: str = "key"
    value_field: str = "value"
    include_nulls: bool = False
    value_aliases: Mapping[str, str] = {}

    def outputs(self) -> dict[str, Any]:
        return {self.key_field: self.value_aliases, self.value_field: {}}


class JsonExtract(_OneColumnStep):
    source: str
    path: str
    cast: str | None = None


class DateRangeExplode(_RowStep):
    output: str
    start_col: str
    end_col: str | None = None
    interval: str = "1d"

    def outputs(self) -> dict[str, Any]:
        return {self.output: self.interval}


class Bin(Block):
    label: str
    lt: int | float | None = None
    lte: int | float | None = None
    gt: int | float | None = None
    gte: int | float | None = None
    eq: Any = None


class Bucket(_OneColumnStep):
    source: str
    bins: Many[Bin] = ()
    default: Any = None


class DateDiff(_OneColumnStep):
    from_col: str
    to_col: str
    unit: Keyword = "days"


class Transformation(Block):
    """One step. It should set exactly one kind; `kinds` says which it does set."""

    choices: ClassVar = {"phase": ("pre", "post")}

    phase: Keyword = "post"
    rename: Rename | None = None
    derive: Derive | None = None
    lookup: Lookup | None = None
    filter: Filter | None = None
    deduplicate: Deduplicate | None = None
    deduplicate_by_latest: DeduplicateByLatest | None = None
    select: Columns | None = None
    drop: Columns | None = None
    cast: Cast | None = None
    trim: Trim | None = None
    lower: Fields | None = None
    upper: Fields | None = None
    coalesce: Coalesce | None = None
    split: Split | None = None
    explode: Explode | None = None
    map_values: MapValues | None = None
    rollup: Rollup | None = None
    join: Join | None = None
    pivot: Pivot | None = None
    unpivot: Unpivot | None = None
    json_extract: JsonExtract | None = None
    date_range_explode: DateRangeExplode | None = None
    bucket: Bucket | None = None
    date_diff: DateDiff | None = None
    sql: str | None = None

    @property
    def kinds(self) -> list[str]:
        """Empty for a step of a kind that we do not know, whose key is in `model_extra`."""
        return [kind for kind in KINDS if getattr(self, kind) is not None]


KINDS = tuple(name for name in Transformation.model_fields if name != "phase")
