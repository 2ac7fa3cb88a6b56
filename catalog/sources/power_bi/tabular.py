"""A semantic model as model.bim holds it: the parts that bear on lineage.

Credentials, role members and annotations have no field here, and so go no further.
"""

from typing import Any

from msgspec import Struct, field

MODEL = "semantic_model"  # the type of its node

Lines = str | list[str]


def joined(lines: Lines) -> str:
    return lines if isinstance(lines, str) else "\n".join(lines)


class Part(Struct, rename="camel", kw_only=True):
    name: str = ""
    description: Lines = ""
    expression: Lines = ""
    is_hidden: bool = False
    file: str = ""
    line: int | None = None

    @property
    def code(self) -> str:
        return joined(self.expression).strip()


class Hierarchy(Part):
    class Level(Part):
        column: str = ""

    levels: list[Level] = []


class Variation(Part):
    """The hidden date table that Power BI makes for a date column."""

    relationship: str = ""


class RelatedColumns(Part):
    group_by_columns: list[dict[str, Any]] = []


class Column(Part):
    data_type: str = ""
    source_column: str = ""
    sort_by_column: str = ""
    variations: list[Variation] = []
    related_column_details: RelatedColumns | None = None


class Kpi(Part):
    target_expression: Lines = ""
    status_expression: Lines = ""
    trend_expression: Lines = ""


class Measure(Part):
    kpi: Kpi | None = None
    format_string_definition: Part | None = None
    detail_rows_definition: Part | None = None


class CalculationGroup(Part):
    calculation_items: list[Measure] = []


class PartitionSource(Part):
    type: str = ""
    query: Lines = ""
    data_source: str = ""
    entity_name: str = ""
    schema_name: str = ""
    expression_source: str = ""


class Partition(Part):
    source: PartitionSource = field(default_factory=PartitionSource)


class RefreshPolicy(Part):
    source_expression: Lines = ""


class Table(Part):
    columns: list[Column] = []
    measures: list[Measure] = []
    hierarchies: list[Hierarchy] = []
    partitions: list[Partition] = []
    calculation_group: CalculationGroup | None = None
    refresh_policy: RefreshPolicy | None = None


class Relationship(Part):
    from_table: str = ""
    from_column: str = ""
    to_table: str = ""
    to_column: str = ""
    is_active: bool = True
    cross_filtering_behavior: str = ""


class Role(Part):
    class TablePermission(Part):
        filter_expression: Lines = ""

    table_permissions: list[TablePermission] = []


class DataSource(Part):
    class Details(Part):
        protocol: str = ""
        address: dict[str, Any] = {}

    connection_details: Details | None = None
    connection_string: str = ""
    provider: str = ""


class Model(Part):
    tables: list[Table] = []
    relationships: list[Relationship] = []
    expressions: list[Part] = []
    functions: list[Part] = []
    roles: list[Role] = []
    data_sources: list[DataSource] = []
