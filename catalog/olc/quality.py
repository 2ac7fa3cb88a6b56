"""A contract's `quality:` block: rules on each row, and rules on the table as a whole."""

from typing import Any, ClassVar

from catalog.olc.block import Block, Keyword, Many, spelled


class Labels(Block):
    """What any rule may say of itself. A shorthand's labels outweigh those of its rule."""

    name: str | None = None
    description: str | None = None
    category: str | None = None
    severity: Keyword | None = None  # `error` if neither the shorthand nor its rule gives one


class OnColumns(Labels):
    """`not_null`, which holds for each column, and `unique`, which holds for them together."""

    shorthand = "fields"

    fields: Many[str] = spelled("fields", "field", "columns", "column")


class AcceptedValues(Labels):
    field: str = spelled("field", "column")
    values: Many[Any]


class RegexMatch(Labels):
    field: str = spelled("field", "column")
    pattern: str


class Range(Labels):
    field: str = spelled("field", "column")
    min: Any = None  # a number, or a date as text
    max: Any = None
    inclusive: bool = True


class ReferentialIntegrity(Labels):
    field: str = spelled("field", "column")
    reference: str = spelled("reference", "contract")
    key: str


class LifecycleWindow(Labels):
    event_ts: str = spelled("event_ts", "timestamp_field")
    event_key: str = spelled("event_key", "field")
    reference: str = spelled("reference", "dim_table")
    reference_key: str = spelled("reference_key", "dim_key")
    start_field: str = "start_date"
    end_field: str = "end_date"
    end_default: str = "9999-12-31"


class NullRatio(Labels):
    field: str = spelled("field", "column")
    max: float = spelled("max", "threshold")


class RowCountBetween(Labels):
    min: int | None = None
    max: int | None = None


class QualityRule(Labels):
    """What row rules and dataset rules share. The bounds apply to a dataset rule's `sql`."""

    choices: ClassVar = {"phase": ("pre", "post")}

    sql: str | None = None
    phase: Keyword = "pre"
    must_be_between: Many[float] = ()
    must_be_less_than: float | None = None
    must_be_greater_than: float | None = None


class RowRule(QualityRule):
    not_null: Many[OnColumns] = ()
    accepted_values: AcceptedValues | None = None
    regex_match: RegexMatch | None = None
    range: Range | None = None
    referential_integrity: ReferentialIntegrity | None = None
    lifecycle_window: LifecycleWindow | None = None

    @property
    def kinds(self) -> list[str]:
        """Empty for a rule of a kind that we do not know, whose key is in `model_extra`."""
        return [kind for kind in ROW_RULE_KINDS if getattr(self, kind)]


class DatasetRule(QualityRule):
    unique: OnColumns | None = None
    null_ratio: NullRatio | None = None
    row_count_between: RowCountBetween | None = None

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in DATASET_RULE_KINDS if getattr(self, kind)]


class Quality(Block):
    enforce_required: bool = True
    fail_pipeline_on_dataset_error: bool = False
    row_rules: Many[RowRule] = ()
    dataset_rules: Many[DatasetRule] = ()


ROW_RULE_KINDS = (
    "sql",
    *(key for key in RowRule.model_fields if key not in QualityRule.model_fields),
)
DATASET_RULE_KINDS = ("sql", "unique", "null_ratio", "row_count_between")
