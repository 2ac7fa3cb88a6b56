"""The columns that dbt adds to a snapshot's query, and what decides its rows."""

from typing import Any

from catalog.sources.dbt.manifest import Config, Resource
from catalog.sql.relation import Column, Derivation, Relation, Reveals, Untraceable, computed
from catalog.sql.trace import trace_expression

_TIMES = ("dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


def with_history(selected: Relation, snapshot: Resource, dialect: str | None) -> Relation:
    config = snapshot.config or Config()

    def columns(written: Any) -> list[Column]:
        """A setting is a SQL expression, or a list of them."""
        texts = written if isinstance(written, list) else [written] if written else []
        try:
            return [trace_expression(str(each), dialect, {"": selected}) for each in texts]
        except Untraceable:
            return selected.everything()

    keys, changed = columns(config.unique_key), columns(config.updated_at)
    checked = selected.everything() if config.check_cols == "all" else columns(config.check_cols)
    added = [
        computed(
            "dbt_scd_id", "a hash of the key and the time", keys + changed, reveals=Reveals.HASH
        ),
        *(computed(name, "when a version starts or ends", changed) for name in _TIMES),
    ]
    if config.hard_deletes == "new_record":
        added.append(Column("dbt_is_deleted", (), "whether the row has left the source"))
    names = config.snapshot_meta_column_names or {}
    deciding = [*keys, *changed, *checked]
    used = (
        each for c in deciding for each in c.used(Derivation.GROUPS, "a new version on a change")
    )
    added = [
        each._replace(name=names.get(each.name) or each.name, definitions=()) for each in added
    ]
    return selected.with_columns(added).where(used).decided_by(deciding)
