"""The kinds of change, and the severity of each."""

from enum import Enum, StrEnum

from msgspec import Struct

from catalog.model.findings import Severity


class Weight(Enum):
    BREAKS = "breaks"  # a promise, so it counts even if no reader is known
    ALTERS = "alters"  # values or rows, so it breaks whatever is downstream, if anything is
    MAY_MATTER = "may matter"
    HARMLESS = "harmless"

    def severity(self, *, reaches_something: bool) -> Severity:
        if self is Weight.BREAKS or (self is Weight.ALTERS and reaches_something):
            return Severity.ERROR
        return Severity.INFO if self is Weight.HARMLESS else Severity.WARNING


class ChangeCode(StrEnum):
    """docs/diff.md says what each means."""

    weight: Weight

    def __new__(cls, code: str, weight: Weight = Weight.HARMLESS) -> "ChangeCode":
        member = str.__new__(cls, code)
        member._value_, member.weight = code, weight
        return member

    DATASET_REMOVED = "dataset-removed", Weight.BREAKS
    DATASET_RENAMED = "dataset-renamed", Weight.BREAKS
    DATASET_DISABLED = "dataset-disabled", Weight.BREAKS
    ADDRESS_CHANGED = "address-changed", Weight.BREAKS
    COLUMN_REMOVED = "column-removed", Weight.BREAKS
    COLUMN_RENAMED = "column-renamed", Weight.BREAKS
    TYPE_CHANGED = "type-changed", Weight.BREAKS
    NULLABILITY_LOOSENED = "nullability-loosened", Weight.BREAKS
    MASKING_LOOSENED = "masking-loosened", Weight.BREAKS
    PII_FLAG_REMOVED = "pii-flag-removed", Weight.BREAKS
    SLO_LOOSENED = "slo-loosened", Weight.BREAKS

    LOGIC_CHANGED = "logic-changed", Weight.ALTERS
    FILTER_CHANGED = "filter-changed", Weight.ALTERS
    INPUT_CHANGED = "input-changed", Weight.ALTERS
    GRAIN_CHANGED = "grain-changed", Weight.ALTERS

    TYPE_WIDENED = "type-widened", Weight.MAY_MATTER
    NULLABILITY_TIGHTENED = "nullability-tightened", Weight.MAY_MATTER
    MASKING_TIGHTENED = "masking-tightened", Weight.MAY_MATTER
    RULE_CHANGED = "rule-changed", Weight.MAY_MATTER
    COMPLIANCE_CHANGED = "compliance-changed", Weight.MAY_MATTER
    SLO_CHANGED = "slo-changed", Weight.MAY_MATTER
    SETTING_CHANGED = "setting-changed", Weight.MAY_MATTER
    DECLARATION_REMOVED = "declaration-removed", Weight.MAY_MATTER

    DATASET_ADDED = "dataset-added"
    DATASET_ENABLED = "dataset-enabled"
    COLUMN_ADDED = "column-added"
    PII_FLAG_ADDED = "pii-flag-added"
    SLO_TIGHTENED = "slo-tightened"
    DECLARATION_ADDED = "declaration-added"
    OWNER_CHANGED = "owner-changed"
    DESCRIPTION_CHANGED = "description-changed"


class Change(Struct, frozen=True):
    """One difference. Whatever it breaks lies downstream of `node`."""

    code: ChangeCode
    node: str
    message: str
    file: str | None
    line: int | None
    table: str | None = None  # of a column
    doubt: str | None = None  # why it may make no difference
    rejects_rows: bool = False  # a column's change that may cost its table rows
    if_named: bool = False  # it counts only if something named the column before
    unasked: bool = False  # `node` did not change, so is itself among the affected
