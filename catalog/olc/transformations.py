"""The 25 kinds of step in a contract's `transformations:` list."""

from collections.abc import Mapping
from typing import Any, ClassVar

from catalog.olc.block import Block, Keyword, Many, spelled


class Rename(Block):
    from_: str | None = spelled("from", "from_name", default=None)
    to: str | None = spelled("to", "to_name", default=None)
    mappings: Mapping[str, str] = {}

    @property
    def pairs(self) -> dict[str, str]:
        """Each old name with its new one, in whichever form they were written."""
        single = {self.from_: self.to} if self.from_ and self.to else {}
        return {**single, **self.mappings}


class Derive(Block):
    field: str
    sql: str
    sql_duckdb: str | None = None
    sql_spark: str | None = None


class Lookup(Block):
    field: str
    reference: str
    on: str
    key: str
    value: str
    default_value: Any = None


class Filter(Block):
    shorthand = "sql"

    sql: str


class Deduplicate(Block):
    shorthand = "on"
    choices: ClassVar = {"order": ("asc", "desc")}

    on: Many[str] = spelled("on", "by", default=())
    sort_by: Many[str] = ()
    order: Keyword = "desc"


class DeduplicateByLatest(Block):
    key_columns: Many[str] = ()
    timestamp_column: str | None = None


class Columns(Block):
    """`select` and `drop`."""

    shorthand = "columns"

    columns: Many[str]


class Cast(Block):
    columns: Mapping[str, str]


class Fields(Block):
    """`lower` and `upper`."""

    shorthand = "fields"

    fields: Many[str]


class Trim(Fields):
    choices: ClassVar = {"side": ("both", "left", "right")}

    side: Keyword = "both"


class Coalesce(Block):
    field: str
    sources: Many[str] = ()
    default: Any = None
    output: str | None = None


class Split(Block):
    field: str
    delimiter: str = ","
    output: str | None = None


class Explode(Block):
    field: str
    output: str | None = None


class MapValues(Block):
    field: str
    mapping: Mapping[str, Any]
    default: Any = None
    output: str | None = None


class Rollup(Block):
    group_by: Many[str] = ()
    aggregations: Mapping[str, str] = {}
    keys: Many[str] = ()
    key_expr: str | None = None
    rollup_keys_column: str = "_lakelogic_rollup_keys"
    rollup_keys_count_column: str = "_lakelogic_rollup_keys_count"
    upstream_run_id_column: str = "_upstream_lakelogic_run_id"
    upstream_run_ids_column: str = "_upstream_lakelogic_run_ids"
    distinct: bool = True


class Join(Block):
    reference: str
    on: str
    key: str
    fields: Many[str]
    type: Keyword = "left"
    prefix: str | None = None
    defaults: Mapping[str, Any] = {}


class Pivot(Block):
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


class Unpivot(Block):
    id_vars: Many[str] = ()
    value_vars: Many[str] = ()
    value_cols: Many[str] = ()
    key_field: str = "key"
    value_field: str = "value"
    include_nulls: bool = False
    value_aliases: Mapping[str, str] = {}


class JsonExtract(Block):
    field: str
    source: str
    path: str
    cast: str | None = None


class DateRangeExplode(Block):
    output: str
    start_col: str
    end_col: str | None = None
    interval: str = "1d"


class Bin(Block):
    label: str
    lt: int | float | None = None
    lte: int | float | None = None
    gt: int | float | None = None
    gte: int | float | None = None
    eq: Any = None


class Bucket(Block):
    field: str
    source: str
    bins: Many[Bin] = ()
    default: Any = None


class DateDiff(Block):
    field: str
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
