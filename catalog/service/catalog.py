"""The one object behind the Python API, the command line and GraphQL."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from catalog.graph.paging import Page
from catalog.graph.refs import PRINCIPALS, find
from catalog.graph.view import Memo, View
from catalog.model.claims import Claims
from catalog.model.findings import Finding, Severity
from catalog.model.graph import Node
from catalog.model.kinds import Direction, NodeKind
from catalog.model.records import Mark, MarkEvent, SourceState
from catalog.questions import answers, listings, responsibility
from catalog.questions.answers import Answerable, Lineage, Profile
from catalog.questions.freshness.marks import open_marks
from catalog.questions.freshness.outdated import Outdated, all_outdated
from catalog.questions.impact import Filter, Reach
from catalog.questions.neighborhood import Neighborhood, neighborhood
from catalog.questions.owners import Ownership
from catalog.questions.paths import Paths, paths_between
from catalog.service.backup import RESTORING
from catalog.service.environment import config_file, current_user, default_home, open_store
from catalog.service.upgrading import ProgressBar, upgrade_when_outdated
from catalog.store.protocol import Reader, Store, Write

if TYPE_CHECKING:
    from catalog.service.config import Config
    from catalog.service.connectors import Connectors
    from catalog.service.exports import Exports
    from catalog.service.governance import Governance
    from catalog.service.history import History
    from catalog.service.monitoring import Monitoring
    from catalog.service.pipeline import Pipeline
    from catalog.service.syncer import Progress
    from catalog.service.tokens import Tokens
    from catalog.service.warehouse import WarehouseService
    from catalog.sync.plan import SyncReport

T = TypeVar("T")
StrPath = str | PathLike[str]


class Catalog:
    """A catalog and the folder that holds its local state.

    A `ref` is an id, a qualified name or any unambiguous bare name, in any letter case. Every
    answer comes from one revision. Writing and its heavy libraries are imported only when used,
    so that a question starts quickly.
    """

    def __init__(
        self,
        home: StrPath | None = None,
        *,
        config: StrPath | None = None,
        store: Store | None = None,
        upgrade_progress: ProgressBar | None = None,
    ) -> None:
        self.home = default_home() if home is None else Path(home)
        self.store = store or open_store(self.home)
        self._config_file = None if config is None else Path(config)
        self._memo = Memo()
        upgrade_when_outdated(self.store, upgrade_progress)
        if (self.home / RESTORING).exists():
            from catalog.service.backup.swap import finish_restore

            finish_restore(self.home, self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def read(self, question: Callable[[View], T], timeout: float | None = None) -> T:
        """Ask several things of one revision. The function may be called more than once."""

        def ask(reader: Reader) -> tuple[T, View]:
            view = View(reader, self._memo)
            return question(view), view

        answer, view = self.store.read(ask, timeout)
        view.share()
        return answer

    def write(self, plan: Callable[[View], tuple[Write, T]]) -> T:
        """Commit what `plan` returns, with no other writer in between."""
        return self.store.write(lambda reader: plan(View(reader, self._memo)))

    # Questions

    def impact(
        self,
        ref: str,
        *,
        column: str | None = None,
        only: Filter | None = None,
        data_only: bool = False,
        max_depth: int | None = None,
    ) -> Lineage:
        """Everything downstream of a node, or of one of its columns."""
        return self._lineage(Direction.DOWNSTREAM, ref, column, only, data_only, max_depth)

    def origins(
        self,
        ref: str,
        *,
        column: str | None = None,
        only: Filter | None = None,
        data_only: bool = False,
        max_depth: int | None = None,
    ) -> Lineage:
        """Everything upstream of a node, or of one of its columns."""
        return self._lineage(Direction.UPSTREAM, ref, column, only, data_only, max_depth)

    def paths(self, start: str, end: str, *, limit: int = 10, data_only: bool = False) -> Paths:
        """The shortest routes between two nodes, and whether there are more."""
        return self.read(
            lambda view: paths_between(
                view, find(view, start), find(view, end), limit, data_only=data_only
            )
        )

    def owners(self, ref: str, *, upstream: bool = False) -> list[Answerable]:
        """Who answers for a node and why; with `upstream`, for all that it comes from too."""
        return self.read(lambda view: answers.who_answers(view, find(view, ref), upstream=upstream))

    def responsibilities(self, principal: str) -> list[Ownership]:
        """All that a person or group owns, created or verified."""
        return self.read(
            lambda view: responsibility.responsibilities(
                view, find(view, principal, kinds=PRINCIPALS)
            )
        )

    def unowned(self, kinds: Collection[NodeKind] = responsibility.OWNABLE) -> list[Node]:
        return self.read(
            lambda view: list(view.nodes(responsibility.unowned(view, kinds)).values())
        )

    def node(self, ref: str, *, column: str | None = None) -> Node:
        return self.read(lambda view: find(view, ref, column))

    def nodes(self, kind: NodeKind) -> list[Node]:
        """Every node of one kind, by id."""
        return self.read(lambda view: list(view.nodes(sorted(view.reader.ids(kind))).values()))

    def show(self, ref: str, *, column: str | None = None) -> Profile:
        """One node in full."""
        return self.read(lambda view: answers.profile(view, find(view, ref, column)))

    def neighborhood(
        self,
        ref: str,
        *,
        column: str | None = None,
        upstream: int = 1,
        downstream: int = 1,
        fan_out: int = 25,
    ) -> Neighborhood:
        bounds = {"upstream": upstream, "downstream": downstream, "fan_out": fan_out}
        return self.read(lambda view: neighborhood(view, find(view, ref, column), **bounds))

    def search(
        self,
        text: str,
        *,
        kinds: Collection[NodeKind] = (),
        first: int = 50,
        after: str | None = None,
    ) -> Page[Node]:
        return self.read(lambda view: listings.search(view, text, kinds, first, after))

    def findings(
        self, *, codes: Collection[str] = (), severities: Collection[Severity] = ()
    ) -> list[Finding]:
        return self.read(lambda view: listings.findings(view, codes, severities))

    def sources(self) -> list[SourceState]:
        return self.read(listings.sources)

    @property
    def revision(self) -> int:
        return self.read(lambda view: view.revision)

    # Stale marks

    def marks(self) -> list[Mark]:
        """Every open mark, those whose node has left the catalog included."""
        return self.read(lambda view: [mark for each in open_marks(view).values() for mark in each])

    def outdated(self) -> dict[str, list[Outdated]]:
        """The id of every node built from content that has since changed, with the changes."""
        return self.read(all_outdated)

    def mark_stale(
        self, ref: str, reason: str, *, by: str | None = None, column: str | None = None
    ) -> Mark:
        """Mark a node, which flags everything downstream of it."""
        from catalog.operations.writes import MarkStale

        return self.store.write(MarkStale(ref, reason, by or current_user(), column))

    def resolve(
        self,
        ref: str,
        *,
        by: str | None = None,
        reason: str | None = None,
        column: str | None = None,
        mark: str | None = None,
    ) -> list[MarkEvent]:
        """Clear a node's marks, or one `mark`. With none, accept the changes that outdate it."""
        from catalog.operations.writes import Resolve

        return self.store.write(Resolve(ref, by or current_user(), reason, column, mark))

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
        """Sync claims that the caller has made, in place of all that the source `name` said."""
        from catalog.service.syncer import Source, Syncer

        source = Source(claims.kind, lambda _: claims, name, claims.location)
        return Syncer(self.store, self.config.spellings, force, dry_run).sync([source])[0]

    def sync_ledger(self) -> "SyncReport | None":
        """Bring the warehouse's runs into the graph. Jobs do this by themselves."""
        from catalog.service.syncer import Source, Syncer

        # With no lineage.yaml, a small load need not import what reads one.
        config = self.config if config_file(self._config_file) else None
        ledger = Source.ledger(self.home, config.ledger if config else None)
        syncer = Syncer(self.store, config.spellings if config else {})
        return syncer.sync([ledger])[0] if ledger else None

    def forget(self, name: str, *, dry_run: bool = False) -> "SyncReport":
        """Retire a source. What only it declared leaves the graph; marks and history stay."""
        from catalog.operations.writes import Forget

        return self.store.read(Forget(name))[1] if dry_run else self.store.write(Forget(name))

    # The other parts of the product

    @cached_property
    def config(self) -> "Config":
        from catalog.service.config import load_config

        return load_config(config_file(self._config_file))

    @cached_property
    def warehouse(self) -> "WarehouseService":
        """Load files and frames, trace rows, verify files, and query."""
        from catalog.service.warehouse import WarehouseService

        return WarehouseService(self)

    @cached_property
    def connectors(self) -> "Connectors":
        """Load from WFS, REST and Google Sheets."""
        from catalog.service.connectors import Connectors

        return Connectors(self)

    @cached_property
    def exports(self) -> "Exports":
        """Load the exports of Spotify, Apple Health, LinkedIn and Substack."""
        from catalog.service.exports import Exports

        return Exports(self)

    @cached_property
    def pipeline(self) -> "Pipeline":
        """Plan, run and export a mesh's contracts."""
        from catalog.service.pipeline import Pipeline

        return Pipeline(self)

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
    def history(self) -> "History":
        """What changed, and the catalog as it was."""
        from catalog.service.history import History

        return History(self)

    @cached_property
    def tokens(self) -> "Tokens":
        """Make, list and revoke the server's tokens."""
        from catalog.service.tokens import Tokens

        return Tokens(self.store)

    def _lineage(
        self,
        direction: Direction,
        ref: str,
        column: str | None,
        only: Filter | None,
        data_only: bool,
        max_depth: int | None,
    ) -> Lineage:
        def question(view: View) -> Lineage:
            reach = Reach.of(
                view, ref, column, direction, only, data_only=data_only, max_depth=max_depth
            )
            return answers.whole_lineage(reach)

        return self.read(question)
