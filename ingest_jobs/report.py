"""What a load from a service or an export did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ingest_jobs.entries import Entry


@dataclass(frozen=True)
class LoadReport:
    entries: Sequence[Entry]  # one for each table written
    notes: Sequence[str] = ()
    not_loaded: Mapping[str, str] = field(default_factory=dict)  # a file of an export → why

    @property
    def flattening_log(self) -> list[dict[str, str]]:
        return [line for entry in self.entries for line in entry.flattening_log]
