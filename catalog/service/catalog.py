"""`Catalog`: the Python API, through which the command line and the server also work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Self, cast

from catalog.model.claims import Claims
from catalog.operations import browse, lineage, neighborhood, ownership, paths, staleness
from catalog.operations.registry import find_operation
from catalog.service.environment import config_file
from catalog.service.session import Session, StrPath

if TYPE_CHECKING:
    from catalog.notify.sender import NotifyReport
    from catalog.questions.history.moments import When
    from catalog.service.connectors import Connectors
    from catalog.service.exports import Exports
    from catalog.service.governance import Governance
    from catalog.service.history import History
    from catalog.service.monitoring import Monitoring
    from catalog.service.pipeline import Pipeline
    from catalog.service.prune.steps import Pruned
    from catalog.service.syncer import Progress
    from catalog.service.tokens import Tokens
    from catalog.service.warehouse import WarehouseService
    from catalog.sync.plan import SyncReport


class Catalog(Session):
    """A catalog and the folder that holds its local state.

    A `ref` is an id, a qualified name or any unambiguous bare name, in any letter case. Every
    answer comes from one revision. Writing and its heavy libraries are imported only when used,
    so that a question starts quickly.
    """

    # Questions and writes. Any other in `catalog.operations` is a method too, by its name.

    impact = lineage.impact
    origins = lineage.origins
    paths = paths.paths
    neighborhood = neighborhood.neighborhood
    owners = ownership.owners
    responsibilities = ownership.responsibilities
    unowned = ownership.unowned
    node = browse.node
    nodes = browse.nodes
    show = browse.show
    search = browse.search
    edges = browse.edges
    columns = browse.columns
    filter_values = browse.filter_values
    runs = browse.runs
    findings = browse.findings
    sources = browse.sources
    marks = staleness.marks
    outdated = staleness.outdated
    mark_stale = staleness.mark_stale
    resolve = staleness.resolve

    if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

        def __getattr__(self, name):
            if not name.startswith("_") and (operation := find_operation(name)):
                return operation.__get__(self)
            return object.__getattribute__(self, name)

    @property
    def revision(self) -> int:
        """The current revision's number, which is 0 before the first sync."""
        return self.read(lambda view: view.revision)

    # Syncing

    def sync(
        self,
        mesh: StrPath | None = None,
        *,
        name: str | None = None,
        environment: str | None = None,
        variables: Mapping[str, str] | None = None,
        force: bool = False,
        dry_run: bool = False,
        progress: "Progress | None" = None,
        **settings: object,
    ) -> list["SyncReport"]:
        """Sync what is given, or else what lineage.yaml names, and then the run ledger.

        Args:
            mesh: A mesh, a folder of contracts, or one contract.
            name: The source's name; alone, the one entry of lineage.yaml to sync.
            environment: The environment that the sources describe.
            variables: Values for the placeholders in them.
            force: Allow removing most of a source's nodes.
            dry_run: Report what would change, and write nothing.
            progress: Called with a source's name, the units read so far, and their number.
            settings: Other sources, by their keys in lineage.yaml: `app_db`, `dbt` and so on.
        """
        from catalog.service.sources import SourceFinder, sync_all
        from catalog.service.syncer import Source, Syncer

        given = {key: each for key, each in {"mesh": mesh, **settings}.items() if each is not None}
        with self._subscribed(dry_run):
            return sync_all(
                SourceFinder(self.config, self.config.context(environment, variables)),
                Syncer(self.store, self.config.spellings, force, dry_run, progress),
                Source.ledger(self.home, self.config.ledger),
                given,
                name,
            )

    def sync_claims(
        self, claims: Claims, name: str | None = None, *, force: bool = False, dry_run: bool = False
    ) -> "SyncReport":
        """Sync claims that the caller has made, in place of all that their source said before.

        Args:
            claims: Everything that the source says now.
            name: The source's name; by default, its kind.
            force: Allow removing most of the source's nodes.
            dry_run: Report what would change, and write nothing.
        """
        from catalog.service.syncer import Source, Syncer

        source = Source(claims.kind, lambda _: claims, name, claims.location)
        with self._subscribed(dry_run):
            return Syncer(self.store, self.config.spellings, force, dry_run).sync([source])[0]

    def sync_ledger(self) -> "SyncReport | None":
        """Bring the warehouse's runs into the graph. Jobs do this by themselves."""
        from catalog.service.syncer import Source, Syncer

        # With no lineage.yaml, a small load need not import what reads one.
        config = self.config if config_file(self._config_file) else None
        ledger = Source.ledger(self.home, config.ledger if config else None)
        syncer = Syncer(self.store, config.spellings if config else {})
        self.subscribe()
        return syncer.sync([ledger])[0] if ledger else None

    def forget(self, name: str, *, dry_run: bool = False) -> "SyncReport":
        """Retire a source. What only it declared leaves the graph; marks and history stay.

        Args:
            name: The source's name, as `sources` lists it.
            dry_run: Report what would change, and write nothing.
        """
        from catalog.operations.forget import forget

        if dry_run:
            return self.read(lambda view: cast("SyncReport", forget.ask(view, {"source": name})[1]))
        return self.perform(forget, {"source": name})

    def prune(self, before: "When", *, dry_run: bool = False) -> "Pruned":
        """Remove old runs, revisions and staged files that today's answers do not rest on.

        Args:
            before: A time, such as `90d`, or a revision. A day means its start.
            dry_run: Report what would be removed, and write nothing.
        """
        from catalog.service.prune.steps import prune
        from catalog.store.upkeep import upkeep

        upkeep(self.store)  # No token may prune: only whoever holds the store itself.
        if not dry_run:
            self.sync_ledger()
        return prune(self, before, dry_run=dry_run)

    def notify(self, *, dry_run: bool = False) -> "NotifyReport":
        """Send what is queued by the routes of lineage.yaml, and look for breaches.

        Args:
            dry_run: Report who would get what, and neither send nor write.
        """
        from catalog.notify.sender import NotifyReport
        from catalog.service.notifying import sender_of

        if (sender := sender_of(self)) is None:
            return NotifyReport()
        return sender.preview() if dry_run else sender.send()

    @contextmanager
    def _subscribed(self, dry_run: bool) -> Iterator[None]:
        """Before a sync, for its events; after it, so that a new source's breaches are not news."""
        if not dry_run:
            self.subscribe()
        yield
        if not dry_run:
            self.subscribe(after_sync=True)

    # The other parts of the product

    @cached_property
    def warehouse(self) -> "WarehouseService":
        """Load files and frames, trace rows, verify files, and query."""
        from catalog.service.warehouse import WarehouseService

        return WarehouseService(self, self.sync_ledger)

    @cached_property
    def connectors(self) -> "Connectors":
        """Load from WFS, REST and Google Sheets."""
        from catalog.service.connectors import Connectors

        return Connectors(self.warehouse)

    @cached_property
    def exports(self) -> "Exports":
        """Load the exports of Spotify, Apple Health, LinkedIn and Substack."""
        from catalog.service.exports import Exports

        return Exports(self.warehouse)

    @cached_property
    def pipeline(self) -> "Pipeline":
        """Plan, run and export a mesh's contracts."""
        from catalog.service.pipeline import Pipeline

        return Pipeline(self, self.warehouse)

    @cached_property
    def governance(self) -> "Governance":
        """Check a mesh, and learn what a change to it would break."""
        from catalog.service.governance import Governance

        return Governance(self)

    @cached_property
    def monitoring(self) -> "Monitoring":
        """Service levels, why a number may be wrong, and who can see PII."""
        from catalog.service.monitoring import Monitoring

        return Monitoring(self)

    @cached_property
    def history(self) -> "History[Self]":
        """What changed, and the catalog as it was."""
        from catalog.service.history import History

        return History(self)

    @cached_property
    def tokens(self) -> "Tokens":
        """Make, list and revoke the server's tokens."""
        from catalog.service.tokens import Tokens

        return Tokens(self.store)
