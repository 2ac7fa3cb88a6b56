"""A contract's `lineage:` block, which chooses and names the columns stamped on every row."""

from catalog.olc.block import Block, Many


class LineageConfig(Block):
    """Row provenance. The defaults are the format's own, so stamping is off until enabled."""

    enabled: bool = False

    capture_source_path: bool = True
    source_column_name: str = "_lakelogic_source"
    capture_timestamp: bool = True
    timestamp_column_name: str = "_lakelogic_processed_at"
    capture_run_id: bool = True
    run_id_column_name: str = "_lakelogic_run_id"
    capture_contract_name: bool = True
    contract_name_column_name: str = "_lakelogic_contract_name"
    capture_domain: bool = True
    domain_column_name: str = "_lakelogic_domain"
    capture_system: bool = True
    system_column_name: str = "_lakelogic_system"
    capture_created_at: bool = True
    created_at_column_name: str = "_lakelogic_created_at"
    capture_created_by: bool = True
    created_by_column_name: str = "_lakelogic_created_by"

    created_by_override: str | None = None
    preserve_upstream: Many[str] = ()
    upstream_prefix: str = "_upstream"
    run_id_source: str = "run_id"  # or `pipeline_run_id`, for one id across a whole pipeline run

    @property
    def added_columns(self) -> set[str]:
        """The columns that a run adds to those of the model."""
        if not self.enabled:
            return set()
        return {*self.stamp_names.values(), *map(self.preserved_name, self.preserve_upstream)}

    @property
    def stamp_names(self) -> dict[str, str]:
        """The column of each stamp that is switched on, by its role."""
        choices = {
            "source": (self.capture_source_path, self.source_column_name),
            "timestamp": (self.capture_timestamp, self.timestamp_column_name),
            "run_id": (self.capture_run_id, self.run_id_column_name),
            "contract_name": (self.capture_contract_name, self.contract_name_column_name),
            "domain": (self.capture_domain, self.domain_column_name),
            "system": (self.capture_system, self.system_column_name),
            "created_at": (self.capture_created_at, self.created_at_column_name),
            "created_by": (self.capture_created_by, self.created_by_column_name),
        }
        return {role: name for role, (captured, name) in choices.items() if captured}

    def preserved_name(self, column: str) -> str:
        """The name under which a column of `preserve_upstream` is carried on.

        >>> LineageConfig().preserved_name("_lakelogic_run_id")
        '_upstream_lakelogic_run_id'
        >>> LineageConfig(upstream_prefix="src_").preserved_name("_ingested_at")
        'src__ingested_at'
        """
        if column.startswith("_lakelogic_"):
            return self.upstream_prefix + column
        return f"{self.upstream_prefix}_{column.lstrip('_')}"
