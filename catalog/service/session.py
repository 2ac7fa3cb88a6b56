"""An open store with its home folder and configuration: all that a `Catalog`'s parts need of it."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from catalog.graph.view import ResultCache, View
from catalog.operations.registry import Arguments, Operation
from catalog.service.backup import RESTORING
from catalog.service.environment import config_file, default_home, is_remote, open_store
from catalog.service.upgrading import ProgressBar, upgrade_when_outdated
from catalog.store.protocol import Reader, Store, Write

if TYPE_CHECKING:
    from catalog.model.access import Token
    from catalog.service.config import Config

T = TypeVar("T")
StrPath = str | PathLike[str]


class Session:
    def __init__(
        self,
        home: StrPath | None = None,
        *,
        config: StrPath | None = None,
        store: Store | None = None,
        upgrade_progress: ProgressBar | None = None,
    ) -> None:
        """Opens the catalog.

        Args:
            home: The folder for local state: by default `LINEAGE_HOME`, or ./.lineage.
            config: The configuration file: by default `LINEAGE_CONFIG`, or ./lineage.yaml.
            store: By default the one that `LINEAGE_URL` or `NEO4J_URI` names, or that in `home`.
            upgrade_progress: Shows the migration of a catalog that an older release wrote.
        """
        self.home = default_home() if home is None else Path(home)
        self.store = store or open_store(self.home)
        self._config_file = None if config is None else Path(config)
        self._cache = ResultCache()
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
        """Ask several questions of one revision.

        Args:
            question: A function of that revision. It may be retried, so must have no side effects.
            timeout: Seconds after which TimedOut is raised; by default there is no limit.
        """

        def ask(reader: Reader) -> tuple[T, View]:
            view = View(reader, self._cache)
            return question(view), view

        answer, view = self.store.read(ask, timeout)
        view.share()
        return answer

    def write(self, plan: Callable[[View], tuple[Write, T]]) -> T:
        """Commit what `plan` returns, with no other writer in between."""
        self.subscribe()
        return self.store.write(lambda reader: plan(View(reader, self._cache)))

    def perform(
        self, operation: Operation[..., T], arguments: Arguments, timeout: float | None = None
    ) -> T:
        """Run an operation, here or on the server. All interfaces but GraphQL queries use this.

        Args:
            operation: A question or a write from `catalog.operations`.
            arguments: Its arguments, by their Python names.
            timeout: As for `read`. A write has none.
        """
        if operation.runs_on_server and is_remote(self.store):
            return cast(T, cast(Any, self.store).perform(operation, arguments))
        if operation.uses_token:
            arguments = operation.authorized(self.remote_token(), arguments)
        if operation.previews and arguments.get("dry_run"):
            return self.read(lambda view: cast(T, operation.ask(view, arguments)[1]))
        if operation.writes:
            return self.write(lambda view: cast(tuple[Write, T], operation.ask(view, arguments)))
        return self.read(lambda view: operation.answer(view, arguments), timeout)

    def remote_token(self) -> "Token | None":
        """With `LINEAGE_URL`, who the server takes us for."""
        return cast(Any, self.store).token() if is_remote(self.store) else None

    def subscribe(self, *, after_sync: bool = False) -> None:
        """Have the store queue events from now on, if lineage.yaml has routes for them."""
        file = config_file(self._config_file)
        # Parsing the file would cost a short command more than all its work.
        may_have = file and file.is_file() and b"notify" in file.read_bytes().replace(b"\0", b"")
        if may_have and not is_remote(self.store) and self.config.notify:
            from catalog.notify.subscription import subscribe

            subscribe(self.store, after_sync=after_sync)

    @cached_property
    def config(self) -> "Config":
        from catalog.service.config import load_config

        return load_config(config_file(self._config_file))
