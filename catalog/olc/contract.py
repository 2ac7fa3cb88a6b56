"""A contract, as the Open Lakehouse Contract format defines it."""

from collections.abc import Mapping
from typing import Any

from catalog.model.masks import Mask
from catalog.olc.block import Block, Keyword, Many, Name, defaults_of
from catalog.olc.output import (
    Environment,
    Materialization,
    PostIngestion,
    Quarantine,
    SchemaPolicy,
    Server,
)
from catalog.olc.ownership import Contact, Ownership
from catalog.olc.provenance import LineageConfig
from catalog.olc.quality import Quality, RowRule
from catalog.olc.slo import ServiceLevels
from catalog.olc.transformations import Transformation

NO_MASK = (None, "", "none")

_PII_LABELS = frozenset({"pii", "phi"})


class Info(Block):
    title: str | None = None
    table_name: str | None = None
    version: str = "1.0.0"
    description: str | None = None
    owner: Many[Contact] = ()
    contact: Many[Contact] = ()
    target_layer: str | None = None
    status: str | None = None
    classification: str | None = None
    domain: str | None = None
    system: str | None = None
    tags: Many[str] = ()


class ForeignKey(Block):
    contract: str
    column: str
    severity: Keyword = "error"


class FieldDefinition(Block):
    name: Name
    type: str | None = None
    description: str | None = None
    tags: Many[str] = ()

    required: bool = False
    nullable: bool | None = None
    accepted_values: Many[Any] | None = None
    min: int | float | None = None
    max: int | float | None = None
    max_length: int | None = None
    foreign_key: ForeignKey | None = None
    rules: Many[RowRule] = ()

    pii: bool = False
    phi: bool = False
    sensitive: bool = False
    classification: str | None = None
    masking: Keyword | None = None
    masking_format: str | None = None
    pii_vault: str | None = None
    security_groups: Many[str] = ()

    milestone: bool = False
    generated: bool = False
    extraction_task: str | None = None
    extraction_examples: Many[str] = ()

    @property
    def protected(self) -> bool:
        """Whether any of the three flags that make `masking` apply is set."""
        return self.pii or self.phi or self.sensitive

    @property
    def is_pii(self) -> bool:
        """A tag or a classification says so too, though only a flag makes `masking` apply."""
        labels = [each.strip().lower() for each in (*self.tags, self.classification) if each]
        return self.protected or not _PII_LABELS.isdisjoint(labels)

    @property
    def mask(self) -> Mask | None:
        """`masking`, if it is a strategy and applies."""
        return Mask.named(self.masking) if self.protected else None


class Model(Block):
    fields: Many[FieldDefinition] = ()
    grain: str | None = None
    grain_key: Many[str] = ()


class Partition(Block):
    format: str
    lookback_days: int | None = None
    start_date: str | None = None
    end_date: str | None = None
    file_pattern: str | None = None


class DltEndpoint(Block):
    name: str
    path: str
    params: Mapping[str, Any] = {}
    paginator: Any = None


class DltSource(Block):
    source: str | None = None
    resource: str | None = None
    base_url: str | None = None
    endpoints: Many[DltEndpoint] = ()
    credentials: Mapping[str, Any] = {}
    write_disposition: Keyword = "replace"
    max_table_nesting: int = 1


class Source(Block):
    shorthand = "path"

    type: Keyword | None = None
    path: str | None = None
    query: str | None = None
    format: Keyword | None = None
    options: Mapping[str, Any] = {}
    pattern: str | None = None
    dlt: DltSource | None = None
    flatten_nested: bool | Many[str] = False
    empty_behavior: Keyword | None = None
    post_ingestion: PostIngestion | None = None

    load_mode: Keyword = "full"
    partition: Partition | None = None
    partition_filters: Mapping[str, Any] = {}
    watermark_field: str | None = None
    watermark_strategy: Keyword = "max_target"
    watermark_date_parts: Any = None
    target_path: str | None = None
    lookback: str | None = None
    from_date: str | None = None
    to_date: str | None = None
    pipeline_log_table: str | None = None
    pipeline_name: str | None = None
    manifest_path: str | None = None
    cdc_op_field: str | None = None
    cdc_delete_values: Many[str] = ()
    cdc_timestamp_field: str | None = None


class Link(Block):
    name: Name  # what the contract's SQL calls it
    path: str | None = None
    table: str | None = None
    type: Keyword = "parquet"
    broadcast: bool = False
    columns: Many[str] = ()
    filter: str | None = None
    query: str | None = None


class UpstreamContract(Block):
    shorthand = "contract"

    contract: Name
    layer: str | None = None
    domain: str | None = None
    system: str | None = None
    note: str | None = None


class UpstreamSource(Block):
    """An origin that has no contract, and the origins behind it."""

    shorthand = "name"

    name: Name
    type: Keyword | None = None
    system: str | None = None
    catalog_path: str | None = None
    path: str | None = None
    format: Keyword | None = None
    owner: Many[Contact] = ()
    description: str | None = None
    note: str | None = None
    columns_used: Many[str] = ()
    upstream_sources: Many["UpstreamSource"] = ()


class Consumer(Block):
    """Something that reads the table, and whatever reads that in turn."""

    shorthand = "name"

    name: Name
    type: Keyword | None = None
    platform: str | None = None
    url: str | None = None
    owner: Many[Contact] = ()
    description: str | None = None
    refresh: str | None = None
    columns_used: Many[str] = ()
    sla: str | None = None
    managed: bool | None = None
    consumers: Many["Consumer"] = ()


class ExternalLogic(Block):
    type: Keyword | None = None
    path: str | None = None
    engine: Keyword | None = None
    entrypoint: str = "run"
    args: Mapping[str, Any] = {}
    output_path: str | None = None
    output_format: Keyword | None = None
    handles_output: bool | None = None
    kernel_name: str | None = None


class Extraction(Block):
    """Fields that a language model or a parser takes from unstructured input."""

    provider: str | None = None
    model: str = "auto"
    temperature: float = 0.1
    max_tokens: int = 1000
    response_format: str = "json"
    prompt_template: str | None = None
    system_prompt: str | None = None
    text_column: str | None = None
    context_columns: Many[str] = ()
    output_schema: Many[FieldDefinition] = ()
    patterns: Mapping[str, str] = {}
    preprocessing: Mapping[str, Any] = {}
    retry: Mapping[str, Any] = {}
    confidence: Mapping[str, Any] = {}
    batch_size: int = 50
    concurrency: int = 5
    max_cost_per_run: float | None = None
    max_rows_per_run: int | None = None
    fallback_model: str | None = None
    fallback_provider: str | None = None
    redact_pii_before_llm: bool = False
    pii_fields: Many[str] = ()


class Contract(Block):
    """A block that is left out reads as its defaults, unless its absence has a meaning."""

    version: str | None = None
    info: Info = defaults_of(Info)
    dataset: str | None = None
    tier: str | None = None
    tags: Many[str] = ()
    schedule: str | None = None
    contract_file_name: str | None = None
    ownership: Ownership | None = None  # only the contract's own; the graph holds the inherited

    model: Model = defaults_of(Model)
    primary_key: Many[str] = ()
    natural_key: Many[str] = ()

    source: Source | None = None
    links: Many[Link] = ()
    upstream: Many[Name] = ()
    upstream_contracts: Many[UpstreamContract] = ()
    upstream_sources: Many[UpstreamSource] = ()
    downstream: Many[Consumer] = ()

    transformations: Many[Transformation] = ()
    logic: str | None = None
    external_logic: ExternalLogic | None = None
    extraction: Extraction | None = None
    quality: Quality = defaults_of(Quality)
    quarantine: Quarantine = defaults_of(Quarantine)
    lineage: LineageConfig = defaults_of(LineageConfig)
    materialization: Materialization = defaults_of(Materialization)
    server: Server = defaults_of(Server)
    schema_policy: SchemaPolicy | None = None
    environments: Mapping[str, Environment] = {}

    service_levels: ServiceLevels | None = None
    compliance: Mapping[str, Any] = {}
    metadata: Mapping[str, Any] = {}
    observatory: Mapping[str, Any] = {}
    extensions: Mapping[str, Any] = {}

    @property
    def effective_schema_policy(self) -> SchemaPolicy:
        """`schema_policy`, with `server.schema_policy` filling the keys that it leaves out."""
        policies = filter(None, (self.server.schema_policy, self.schema_policy))
        written = [policy.model_dump(exclude_unset=True) for policy in policies]
        return SchemaPolicy(**{key: value for each in written for key, value in each.items()})
