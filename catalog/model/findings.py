"""Findings: things that are wrong or doubtful, but do not stop a sync."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class FindingCode(StrEnum):
    """What a sync can find. docs/checks.md says what each means. A plugin may store others."""

    ALTERED_FILE = "altered-file"
    AMBIGUOUS_CONSUMED_BY = "ambiguous-consumed-by"
    AMBIGUOUS_FILENAME = "ambiguous-filename"
    AMBIGUOUS_REFERENCE = "ambiguous-reference"
    AMBIGUOUS_TABLE = "ambiguous-table"
    ANALYSIS_WITHOUT_TABLE = "analysis-without-table"
    CONFLICT = "conflict"
    CYCLE = "cycle"
    DANGLING_CONSUMED_BY = "dangling-consumed-by"
    DANGLING_ID = "dangling-id"
    DBT_COLUMN_NOT_SELECTED = "dbt-column-not-selected"
    DBT_DISABLED = "dbt-disabled"
    DBT_LEFT_OUT = "dbt-left-out"
    DBT_OPAQUE_MODEL = "dbt-opaque-model"
    DENIED_EDGE = "denied-edge"
    DEPRECATED = "deprecated"
    DUPLICATE_COLUMN = "duplicate-column"
    DUPLICATE_PRINCIPAL = "duplicate-principal"
    DUPLICATE_SYSTEM = "duplicate-system"
    INCOMPLETE_HISTORY = "incomplete-history"
    LIKELY_RENAME = "likely-rename"
    MALFORMED_VALUE = "malformed-value"
    MISPLACED = "misplaced"
    MISSING_KEY = "missing-key"
    MISSING_REVIEWER = "missing-reviewer"
    NEEDLESS_CORRECTION = "needless-correction"
    NOT_A_CONTRACT = "not-a-contract"
    NOT_VISIBLE = "not-visible"
    ORPHANED_CORRECTION = "orphaned-correction"
    OWNER_DISAGREEMENT = "owner-disagreement"
    POSSIBLE_EDGE = "possible-edge"
    RENAMED_DECLARATION = "renamed-declaration"
    RENAMED_REFERENCE = "renamed-reference"
    UNDECLARED_KEY_COLUMN = "undeclared-key-column"
    UNDECLARED_READS = "undeclared-reads"
    UNKNOWN_COLUMN = "unknown-column"
    UNKNOWN_ENVIRONMENT = "unknown-environment"
    UNKNOWN_KEY = "unknown-key"
    UNKNOWN_VALUE = "unknown-value"
    UNLISTED_TABLE = "unlisted-table"
    UNLOADED_DATA_SOURCE = "unloaded-data-source"
    UNMATCHED_CORRECTION = "unmatched-correction"
    UNORDERED_TABLES = "unordered-tables"
    UNQUALIFIED_REVIEWER = "unqualified-reviewer"
    UNREADABLE_FACET = "unreadable-facet"
    UNREADABLE_METADATA = "unreadable-metadata"
    UNREADABLE_SLO = "unreadable-slo"
    UNREADABLE_SQL = "unreadable-sql"
    UNREGISTERED_CONTRACT = "unregistered-contract"
    UNRESOLVED_REFERENCE = "unresolved-reference"
    UNSET_CONTACT = "unset-contact"
    UNUSABLE_CONTACT = "unusable-contact"


class CheckCode(StrEnum):
    """What only `check` looks for, and so no catalog stores."""

    DEPRECATED_INPUT = "deprecated-input"
    MISSING_OWNER = "missing-owner"
    PII_FLAG_LOST = "pii-flag-lost"
    PII_FLAG_MISSING = "pii-flag-missing"
    PII_UNMASKED = "pii-unmasked"
    SCHEMA_VIOLATION = "schema-violation"
    SLA_TIGHTER_THAN_SLO = "sla-tighter-than-slo"
    UNDECLARED_DEPENDENCY = "undeclared-dependency"
    UNREAD_DEPENDENCY = "unread-dependency"
    UNREADABLE_SLA = "unreadable-sla"


def code_of(text: str) -> str:
    """Accepts the spelling of a gap's code too, since people mix the two."""
    return text.strip().lower().replace("_", "-")


class Finding(Struct, frozen=True, omit_defaults=True):
    """One fault, with a stable kebab-case `code` and the place where it was written."""

    code: Annotated[str, "Stable, such as `unresolved-reference`."]
    severity: Annotated[Severity, "How much it matters."]
    message: Annotated[str, "What is wrong."]
    node: Annotated[str | None, "The node that it concerns."] = None
    file: Annotated[str | None, "The file, from the folder that was synced."] = None
    line: Annotated[int | None, "The line of that file."] = None
    candidates: Annotated[tuple[str, ...], "What may have been meant; a cycle's nodes."] = ()
    source: Annotated[str | None, "The name of the source."] = None


def reading_order(finding: Finding) -> tuple[int, str, int, str, str]:
    """A sort key: the worst first, then by place."""
    severity = list(Severity).index(finding.severity)
    return severity, finding.file or "", finding.line or 0, finding.code, finding.message


def without(findings: Iterable[Finding], others: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each of `others` takes out one finding: itself, or else its like on another line."""
    kept, moved = dict.fromkeys(findings), Counter[Finding]()
    for each in others:
        if each in kept:
            del kept[each]
        else:
            moved[replace(each, line=None)] += 1
    for each in list(kept) if moved else ():
        if moved[anywhere := replace(each, line=None)]:
            moved[anywhere] -= 1
            del kept[each]
    return tuple(kept)
