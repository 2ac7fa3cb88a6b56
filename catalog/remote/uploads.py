"""A sync as a message: every unit's fingerprint, and the units that the catalog lacks."""

from functools import partial
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from catalog.model import ids, time
from catalog.model.claims import Claims, DeferredUnit, Unit
from catalog.model.errors import BadInput, LineageError
from catalog.model.kinds import Precedence
from catalog.model.runs import Run
from catalog.model.secrets import redact
from catalog.model.usage import Usage
from catalog.store.protocol import FORMAT
from catalog.sync.plan import SyncRequest
from catalog.sync.units import MAX_ID_BYTES, Units

_Line = Annotated[str, Meta(max_length=MAX_ID_BYTES)]
_A_CENTURY = 100 * 365 * 86_400


class SourceMoved(LineageError):
    """Another sync of the same source came first, so an upload lacks units that it now needs."""

    code = "SOURCE_MOVED"


class Upload(Struct):
    format: int
    source: str
    kind: _Line
    fingerprints: dict[_Line, Annotated[str, Meta(max_length=64)]]
    units: dict[str, Unit]
    runs: list[Run] = []
    named: bool = True
    force: bool = False
    overdue_after_seconds: Annotated[float, Meta(gt=0, le=_A_CENTURY)] | None = None
    location: _Line | None = None  # only shown and compared; never opened
    environment: _Line | None = None
    git_commit: _Line | None = None
    state: Any = None
    precedence: Precedence | None = None
    usage: Usage | None = None

    @classmethod
    def of(cls, request: SyncRequest, manifest: dict[str, str]) -> Self:
        claims = request.claims
        return cls(
            FORMAT,
            request.name,
            claims.kind,
            request.units.fingerprints,
            request.units.changed_since(manifest),
            list(claims.runs),
            request.named,
            request.force,
            request.overdue_after_seconds,
            claims.location,
            claims.environment,
            claims.git_commit,
            claims.state,
            claims.precedence,
            claims.usage,
        )

    def request(self, *, by_steward: bool) -> SyncRequest:
        """The sync that this asks for. Its units pass the same checks as a local sync's."""
        if self.format != FORMAT:
            raise BadInput(
                f"these claims have format {self.format}, and the server's have {FORMAT}. "
                "Use the same release of lineage-catalog as the server."
            )
        for run in self.runs:
            _check_run(run)
        claims = Claims(
            self.kind,
            {
                name: DeferredUnit(fingerprint, partial(self._unit, name))
                for name, fingerprint in self.fingerprints.items()
            },
            self.location and redact(self.location),
            self.environment,
            self.git_commit,
            self.runs,
            self.state,
            self.precedence or Precedence.of_kind(self.kind),
            usage=self.usage,
        )
        units = Units(claims)
        units.fingerprints = self.fingerprints  # The client must find its own in the manifest.
        # Checked now, while other writers can still work.
        units.changed_since({n: f for n, f in self.fingerprints.items() if n not in self.units})
        return SyncRequest(
            self.source,
            claims,
            units,
            self.named,
            self.force,
            self.overdue_after_seconds,
            by_steward,
        )

    def _unit(self, name: str) -> Unit:
        if name not in self.units:
            raise SourceMoved(f"Another sync of '{self.source}' came first. Sync again.")
        return self.units[name]


def _check_run(run: Run) -> None:
    """A run's table, finish and id make up its key, and answers parse its times."""
    try:
        time.parse(run.started_at), time.parse(run.finished_at)
    except (ValueError, OverflowError):
        raise BadInput(f"the run {run.id[:80]!r} has a time that is not ISO 8601") from None
    for node_id in (run.dataset, *(each.node for each in run.inputs)):
        if not ids.is_id(node_id):
            raise BadInput(f"{node_id[:200]!r} is not a node's id")
    for part in (run.dataset, run.id, run.finished_at):
        if not part or min(part) < " " or len(part.encode()) > MAX_ID_BYTES:
            raise BadInput(f"{part[:200]!r} cannot name a run, its table or its time")
