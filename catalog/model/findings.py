"""Findings: things that are wrong or doubtful, but do not stop a sync."""

from enum import StrEnum
from typing import Annotated

from msgspec import Struct


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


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


# The codes that answers consult to say what they cannot know. Sources define their others.
UNRESOLVED_REFERENCE = "unresolved-reference"
AMBIGUOUS_REFERENCE = "ambiguous-reference"
DANGLING_CONSUMED_BY = "dangling-consumed-by"
UNKNOWN_COLUMN = "unknown-column"
ANALYSIS_WITHOUT_TABLE = "analysis-without-table"
UNREADABLE_SQL = "unreadable-sql"
UNDECLARED_READS = "undeclared-reads"  # `node` is code that may read tables beyond its edges
UNORDERED_TABLES = "unordered-tables"
CONFLICT = "conflict"
CYCLE = "cycle"
DENIED_EDGE = "denied-edge"
RENAMED_REFERENCE = "renamed-reference"
