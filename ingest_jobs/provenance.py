"""The provenance columns of a run: which there are, what they hold, and their SQL."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from catalog.model import time
from catalog.model.errors import BadInput
from catalog.model.secrets import redact
from ingest_jobs.entries import StampColumns
from ingest_jobs.sql import literal, quote
from ingest_jobs.user import current_user

if TYPE_CHECKING:
    from sqlglot import exp

    from catalog.olc.provenance import LineageConfig

# Kept apart from LineageConfig, whose import would cost a plain file load more than its stamps do.
DEFAULT_NAMES = {
    "source": "_lakelogic_source",
    "timestamp": "_lakelogic_processed_at",
    "run_id": "_lakelogic_run_id",
    "contract_name": "_lakelogic_contract_name",
    "domain": "_lakelogic_domain",
    "system": "_lakelogic_system",
    "created_at": "_lakelogic_created_at",
    "created_by": "_lakelogic_created_by",
    "masked": "_lakelogic_masked",
}
_KEPT_ON_MERGE = ("created_at", "created_by")


@dataclass(frozen=True)
class Stamp:
    """The columns that one run puts on its rows. All hold text; only the source varies.

    A stamped row has its own columns first, then those preserved from upstream, then these.
    """

    names: Mapping[str, str]  # a role, as in DEFAULT_NAMES → its column
    constants: Mapping[str, str]  # a role → its value
    preserve: Mapping[str, str]  # a column of `preserve_upstream` → the name it is carried on under

    @classmethod
    def of(
        cls,
        config: "LineageConfig | None" = None,
        *,
        run_id: str | None = None,
        pipeline_run_id: str | None = None,
        at: str | None = None,
        by: str | None = None,
        contract_name: str | None = None,
        domain: str | None = None,
        system: str | None = None,
        masked: Mapping[str, str] | None = None,
    ) -> Self:
        """With no `config`, every column under its default name; one with no value is left out.

        `masked` maps each masked column to its strategy.
        """
        if config and not config.enabled:
            return cls({}, {}, {})
        shared_id = (
            pipeline_run_id if config and config.run_id_source == "pipeline_run_id" else None
        )
        moment = time.parse(at or time.now()).isoformat(timespec="seconds")
        values = {
            "timestamp": moment,
            "run_id": shared_id or run_id or str(uuid.uuid4()),
            "contract_name": contract_name,
            "domain": domain,
            "system": system,
            "created_at": moment,
            "created_by": (config and config.created_by_override) or by or current_user(),
            "masked": json.dumps(dict(sorted(masked.items()))) if masked else None,
        }
        chosen = _chosen_names(config) if config else DEFAULT_NAMES
        constants = {role: value for role, value in values.items() if value and role in chosen}
        names = {role: name for role, name in chosen.items() if role in (*constants, "source")}
        listed = config.preserve_upstream if config else []
        preserve = {name: config.preserved_name(name) for name in listed} if config else {}
        _refuse_repeats([*names.values(), *preserve.values()])
        return cls(names, constants, preserve)

    @property
    def kept_on_merge(self) -> list[str]:
        """The columns that an update must leave as the row's first run wrote them."""
        return [self.names[role] for role in _KEPT_ON_MERGE if role in self.names]

    def values(self, source: str | None = None) -> dict[str, str | None]:
        """Each column with its value, for rows from one file or one page."""
        by_role = {**self.constants, "source": source and redact(source)}
        return {name: by_role[role] for role, name in self.names.items()}

    def needed(self, columns: Iterable[str]) -> list[str]:
        """The columns of an input that must reach the stamp, whatever the schema policy says."""
        wanted = {name.lower() for pair in self.preserve.items() for name in pair}
        return [column for column in columns if column.lower() in wanted]

    def carried(self, columns: Iterable[str]) -> dict[str, str]:
        """What becomes of an input's columns: each name after stamping → its name before.

        An earlier stamp under one of this stamp's names is dropped unless it is preserved, and a
        column that an earlier step has already preserved stays, so the earliest hop wins.
        """
        columns = list(columns)
        spelled = {column.lower(): column for column in columns}
        upstream = {
            new: found
            for old, new in self.preserve.items()
            if (found := spelled.get(new.lower()) or spelled.get(old.lower()))
        }
        replaced = {name.lower() for name in self.names.values()}
        own = (name for name in columns if name.lower() not in replaced)
        return {name: name for name in own if name not in upstream.values()} | upstream

    def sql(self, source_sql: str = "NULL") -> str:
        """The stamp's own columns as a DuckDB select list. `source_sql` is an expression."""
        values = {role: literal(value) for role, value in self.constants.items()}
        values["source"] = f"CAST({source_sql} AS VARCHAR)"
        return ", ".join(f"{values[role]} AS {quote(name)}" for role, name in self.names.items())

    def expressions(
        self, columns: Iterable[str], source: "exp.Expr | str | None" = None
    ) -> "list[exp.Expr]":
        """The whole select list that stamps rows with these `columns`, for any SQL dialect."""
        from sqlglot import exp

        values: dict[str, exp.Expr] = {
            new: exp.column(old, quoted=True) for new, old in self.carried(columns).items()
        }
        for name, value in self.values(source if isinstance(source, str) else None).items():
            values[name] = exp.Literal.string(value) if value else exp.cast(exp.null(), "text")
        if isinstance(source, exp.Expr) and "source" in self.names:
            values[self.names["source"]] = exp.cast(source, "text")
        return [exp.alias_(value, name, quoted=True) for name, value in values.items()]

    def columns_in(self, columns: Iterable[str]) -> StampColumns:
        """What the ledger keeps of this stamp, for a table with these columns."""
        spelled = {column.lower(): column for column in columns}
        return StampColumns(
            {role: spelled[n.lower()] for role, n in self.names.items() if n.lower() in spelled},
            {spelled[n.lower()]: old for old, n in self.preserve.items() if n.lower() in spelled},
            self.constants.get("run_id"),
        )


def _chosen_names(config: "LineageConfig") -> dict[str, str]:
    return config.stamp_names | {"masked": DEFAULT_NAMES["masked"]}


def _refuse_repeats(names: list[str]) -> None:
    folded = [name.lower() for name in names]
    for name in names:
        if not name.strip():
            raise BadInput("`lineage:` gives a provenance column an empty name.")
        if folded.count(name.lower()) > 1:
            raise BadInput(f"`lineage:` gives two provenance columns the name '{name}'.")
