"""The rows of the `app` schema. These fields are the only columns that are ever selected.

A field with a default may be null, or missing from an older schema.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from msgspec import Struct
from msgspec.structs import replace

from catalog.model.claims import Evidence
from catalog.model.coverage import AllColumns, ColumnCoverage
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.props import Props


class Row(Struct, frozen=True, kw_only=True):
    table: ClassVar[str]
    former_table: ClassVar[str | None] = None

    @property
    def key(self) -> str:
        raise NotImplementedError

    @property
    def unit_name(self) -> str:
        return f"app.{self.table}/{self.key}"

    def place(self, column: str | None = None) -> str:
        return f"app.{self.table}.{column}" if column else f"app.{self.table}"

    def evidence(self, column: str | None = None, **more: Any) -> Evidence:
        return Evidence(self.place(column), row=self.key, **more)

    def finding(
        self,
        code: str,
        node: str | None,
        fault: str,
        severity: Severity = Severity.WARNING,
        candidates: Sequence[str] = (),
    ) -> Finding:
        message = f"{self.place()} row {self.key}: {fault}"
        return Finding(code, severity, message, node, candidates=tuple(candidates))

    def dangling(self, node: str | None, column: str, value: str, target: str) -> Finding:
        return self.finding(
            FindingCode.DANGLING_ID, node, f"{column} is {value!r}, which is not in {target}"
        )


class Entity(Row, frozen=True, kw_only=True):
    id: str

    @property
    def key(self) -> str:
        return self.id


class Owned(Entity, frozen=True, kw_only=True):
    owner: str | None = None
    owner_id: str | None = None
    owner_type: str | None = None
    created_by: str | None = None
    created_at: str | None = None
    updated_at: str | None = None


class User(Entity, frozen=True, kw_only=True):
    table = "users"

    email: str | None = None
    name: str | None = None
    role: str | None = None
    status: str | None = None


class Group(Entity, frozen=True, kw_only=True):
    table = "user_groups"

    name: str | None = None
    description: str | None = None
    owner_id: str | None = None
    created_by: str | None = None


class Membership(Row, frozen=True, kw_only=True):
    table = "user_group_members"

    user_id: str
    group_id: str
    role_in_group: str | None = None

    @property
    def key(self) -> str:
        return f"{self.user_id},{self.group_id}"


class DataSource(Owned, frozen=True, kw_only=True):
    table = "data_sources"
    former_table = "uploaded_files"

    table_name: str | None = None
    schema_name: str = "main"
    filename: str | None = None
    original_filename: str | None = None
    description: str | None = None
    status: str = "completed"
    source_type: str = "file"
    source_url: str | None = None
    file_hash: str | None = None
    size_bytes: int | None = None
    row_count: int | None = None
    has_pii: bool | None = None


class Analysis(Owned, frozen=True, kw_only=True):
    table = "analyses"
    former_table = "missions"

    title: str | None = None
    description: str | None = None
    status: str | None = None
    analysis_metadata: str | None = None


class Log(Entity, frozen=True, kw_only=True):
    """One line of an analysis's notebook. `content` is selected only where it is code."""

    table = "analysis_logs"
    former_table = "execution_logs"

    analysis_id: str
    log_type: str | None = None
    tool_name: str | None = None
    content: str | None = None
    timestamp: str | None = None
    reports_error: bool = False  # worked out by the database, if we may read `data`


class Insight(Owned, frozen=True, kw_only=True):
    table = "insights"

    analysis_id: str | None = None
    content: str | None = None
    assumptions: str | None = None
    limitations: str | None = None
    is_verified: bool | None = None
    is_published: bool | None = None
    reviewed_by: str | None = None


class InsightLink(Row, frozen=True, kw_only=True):
    table = "insight_links"

    parent_id: str
    child_id: str

    @property
    def key(self) -> str:
        return f"{self.parent_id},{self.child_id}"


class Page(Owned, frozen=True, kw_only=True):
    table = "knowledge_pages"

    title: str | None = None
    source: str | None = None
    source_id: str | None = None
    reviewed_by: str | None = None


@dataclass(frozen=True)
class Snapshot:
    """Every table at one moment, by row key and in key order. An absent table is empty."""

    tables: frozenset[str]  # those that this schema has, by their present names
    users: Mapping[str, User]
    groups: Mapping[str, Group]
    memberships: Mapping[str, Membership]
    data_sources: Mapping[str, DataSource]
    analyses: Mapping[str, Analysis]
    logs: Mapping[str, Log]
    insights: Mapping[str, Insight]
    links: Mapping[str, InsightLink]
    pages: Mapping[str, Page]


def known(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, {})}


def known_props(**values: Any) -> Props:
    return cast(Props, known(**values))


def covered(evidence: Evidence, coverage: ColumnCoverage) -> Evidence:
    """The evidence of an ANALYZED_IN edge with its coverage, which its details also show."""
    details = evidence.details | {"columns": coverage.__struct_config__.tag}
    if isinstance(coverage, AllColumns) and coverage.without:
        details["except"] = list(coverage.without)
    return replace(evidence, coverage=coverage, details=details)
