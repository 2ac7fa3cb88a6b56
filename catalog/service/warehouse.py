"""`catalog.warehouse`: load, query, trace and verify, with the graph following by itself."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from catalog.graph.refs import find
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.errors import AmbiguousRef, BadInput, LineageError, UnknownRef
from catalog.model.graph import Node
from catalog.model.kinds import DATA_FLOW, Direction, NodeKind
from catalog.service.session import Session
from ingest_jobs.entries import UPLOADS, Entry, FileInput, Mode, Verification
from ingest_jobs.erasure import plain_copies
from ingest_jobs.ledger import Ledger
from ingest_jobs.loading import load
from ingest_jobs.openlineage.emitter import emitting
from ingest_jobs.purge import purge
from ingest_jobs.query import Result, query
from ingest_jobs.salts import SALT_VARIABLE, HashedColumn, hashed_columns, id_of
from ingest_jobs.sql import Table
from ingest_jobs.trace.answer import Trace
from ingest_jobs.trace.walk import trace
from ingest_jobs.verify import Copy, verify
from ingest_jobs.warehouse import Warehouse

if TYPE_CHECKING:
    from catalog.olc.provenance import LineageConfig
    from ingest_jobs.files import Ingestion, LoadMode, ReadOptions

StrPath = str | PathLike[str]

_SHORTEST_HASH = 7


class WarehouseService:
    """Loads, queries and traces the home folder's warehouse. Each run is synced to the graph."""

    def __init__(self, catalog: Session, sync_ledger: Callable[[], object]) -> None:
        self._sync_ledger = sync_ledger
        self._catalog = catalog
        self._warehouse = Warehouse(catalog.home)

    @contextmanager
    def writing(self) -> Iterator[Warehouse]:
        """The warehouse, for runs that reach the graph when the block ends, failed ones too."""
        # A catalog that is its own receiver has to know the warehouse, to ignore its events.
        with emitting(self._warehouse, before_first=self._sync) as warehouse:
            try:
                yield warehouse
            except Exception:  # but not Ctrl-C, after which nobody wants to wait
                self._sync()
                raise
            self._sync()

    def ingest(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        table: str | None = None,
        options: "ReadOptions | None" = None,
        mode: "LoadMode | str" = "update",
        by: str | None = None,
    ) -> "Ingestion":
        """Load files in one transaction.

        Args:
            paths: Files, folders and glob patterns.
            table: One table for all; by default each file goes to `s_files.<its name>`.
            options: How to read the files. What is left unset is detected.
            mode: `update` replaces the rows of a changed file, and `reload` those of an unchanged
                one too. `append` removes nothing, and `replace` replaces the whole table.
            by: Who is recorded as running the load; by default, the current user.
        """
        from ingest_jobs.files import ingest_files

        with self.writing() as warehouse:
            return ingest_files(warehouse, paths, table=table, options=options, mode=mode, by=by)

    def load(
        self,
        frame: Any,
        table: str,
        *,
        mode: Mode = "append",
        key: str | Sequence[str] = (),
        files: Iterable[StrPath] = (),
        upstream: Iterable[str] = (),
        config: "LineageConfig | Mapping[str, Any] | None" = None,
        source: str | None = None,
        source_column: str | None = None,
        masked: Mapping[str, str] | None = None,
        by: str | None = None,
    ) -> Entry:
        """Stamp a frame with provenance columns, and write it.

        Args:
            frame: A DuckDB relation, a polars or PySpark frame, or an Arrow table.
            table: The target, as `SCHEMA.TABLE`.
            mode: `append`, `overwrite` or `merge`.
            key: The columns on which a merge matches rows.
            files: The files that the frame was read from. They are staged.
            upstream: The warehouse tables that it was made from.
            config: A contract's `lineage:` block, which chooses and names the provenance columns.
            source: Where all the rows came from.
            source_column: The column that holds each row's path, needed with several files.
            masked: The strategy of each column that the caller has masked.
            by: Who is recorded as running the load; by default, the current user.
        """
        with self.writing() as warehouse:
            return load(
                warehouse,
                frame,
                table,
                mode=mode,
                key=key,
                files=files,
                upstream=upstream,
                config=config,
                source=source,
                source_column=source_column,
                masked=masked,
                by=by,
            )

    def sql(self, text: str) -> Result:
        """Run a read-only query.

        Args:
            text: One statement, in DuckDB's SQL.
        """
        return query(self._warehouse, text)

    def trace(self, table: str, where: str | None = None) -> Trace:
        """Trace rows back through each run to their files.

        Args:
            table: The warehouse table that has the rows.
            where: A SQL condition that selects them; by default, all.
        """
        with self._warehouse.sandbox() as db:
            return trace(db, self._table(table, Ledger(db).tables()), where)

    def verify(
        self, ref: str | None = None, *, uploads: StrPath | None = None
    ) -> list[Verification]:
        """Hash kept files again, to check that they are unchanged.

        Args:
            ref: One file, or a node whose upstream files to check; by default, all files.
            uploads: The folder in which the app keeps its files; by default `LINEAGE_UPLOADS`, or
                else `uploads` in the home folder.
        """
        folder = self._uploads_folder(uploads or os.environ.get("LINEAGE_UPLOADS"))
        staged = self._staged_files()
        try:
            nodes = self._catalog.read(lambda view: _file_nodes(view, ref))
            hashes = {node.props["sha256"] for node in nodes}
            staged = [file for file in staged if ref is None or file.sha256 in hashes]
        except UnknownRef:
            # A file leaves the graph with its last row, but its copy stays.
            nodes, staged = [], [file for file in staged if ref and _answers_to(file, ref)]
            if not staged:
                raise
        copies = [Copy.of(file, self._warehouse.home) for file in staged]
        copies += [copy for node in nodes for copy in _uploaded(node, folder)]
        with self.writing() as warehouse:
            return verify(warehouse, sorted(copies, key=lambda copy: (copy.name, copy.path)))

    def salts(self, *, adopt: bool = False) -> list[HashedColumn]:
        """Each hashed column, with the id of its salt.

        Args:
            adopt: First record that the hashes whose salt was not recorded were made with the one
                in `LAKELOGIC_PII_SALT`, or with none if that is unset.
        """
        if adopt and self._warehouse.exists():
            with self._warehouse.write() as db:
                Ledger(db.begin()).adopt_salt(id_of(os.environ.get(SALT_VARIABLE, "")))
                db.commit()
        with self._warehouse.read() as db:
            return hashed_columns(Ledger(db))

    def purge(self, *, dry_run: bool = False) -> list[FileInput]:
        """Remove the kept copies of files that only masking contracts read, and return them.

        So are the first release's messages about those contracts' runs. The warehouse's file is
        rewritten too, without what deleted rows have left in it.

        Args:
            dry_run: Only list the copies.
        """
        with self._warehouse.read() as db:
            if dry_run:
                return plain_copies(Ledger(db))
        with self.writing() as warehouse:
            files, entries = purge(warehouse)
        if entries:
            self._purge_graph(entries)
        return files

    def _purge_graph(self, entries: list[Entry]) -> None:
        from catalog.service.environment import is_remote
        from catalog.sources.ledger.purging import plan_purge
        from catalog.store.sqlite import SqliteStore

        store = self._catalog.store
        if is_remote(store):
            self._warehouse.notify("The server's history of runs keeps its old messages.")
            return
        store.write(lambda reader: (plan_purge(reader, entries), None))
        if isinstance(store, SqliteStore):
            store.vacuum()

    def _uploads_folder(self, named: StrPath | None) -> Path | None:
        folder = Path(named or self._warehouse.home / UPLOADS)
        if named and not folder.is_dir():
            raise BadInput("there is no such folder of uploads", file=folder)
        return folder if folder.is_dir() else None

    def _staged_files(self) -> list[FileInput]:
        if not self._warehouse.exists():
            return []
        with self._warehouse.read() as db:
            return Ledger(db).files()

    def _table(self, ref: str, tables: Mapping[str, Table]) -> Table:
        """The warehouse is asked first, so that a trace works before any sync."""
        name = ref.strip().removeprefix(NodeKind.DATASET.prefix)
        parts = ids.split_name(name)
        if (table_id := ids.dataset(*parts)) in tables:
            return tables[table_id]
        bare = ids.dataset(None, *parts)
        named = [each for each, table in tables.items() if ids.dataset(None, table.name) == bare]
        if len(named) > 1:
            raise AmbiguousRef(ref, named)
        try:
            table_id = named[0] if named else self._catalog.read(lambda view: find(view, ref)).id
        except UnknownRef:
            names = {
                str(t).lower() if len(parts) > 1 else t.name.lower(): t for t in tables.values()
            }
            close = get_close_matches(name.lower(), names)
            raise UnknownRef(ref, [str(names[each]) for each in close]) from None
        if table_id not in tables:
            raise BadInput(f"{table_id} is in the catalog, but is no table of this warehouse.")
        return tables[table_id]

    def _sync(self) -> None:
        """The rows are safe by now, so a graph that cannot be reached does not fail the run."""
        if not self._warehouse.exists():
            return
        try:
            # In turns, or one job could write an older ledger over the newer one of another.
            with self._warehouse.read(), FileLock(self._warehouse.home / "ledger.lock"):
                self._sync_ledger()
        except LineageError as error:
            self._warehouse.notify(
                f"The graph was not updated: {error}\nRun `lineage sync` to bring it up to date."
            )


def _file_nodes(view: View, ref: str | None) -> list[Node]:
    if ref is None:
        reached = view.reader.ids(NodeKind.SOURCE)
    else:
        node = find(view, ref)
        starts = {node.id, node.props.get("dataset", node.id)}
        walks = view.reader.walk(starts, DATA_FLOW, Direction.UPSTREAM)
        reached = [node.id, *(each for walk in walks.values() for each in walk)]
    sources = view.nodes(each for each in reached if each.startswith(NodeKind.SOURCE.prefix))
    return [node for node in sources.values() if "sha256" in node.props]


def _answers_to(file: FileInput, ref: str) -> bool:
    text = ids.fold(ref.strip()).removeprefix("source:").removeprefix("file/")
    by_hash = len(text) >= _SHORTEST_HASH and file.sha256.startswith(text)
    return by_hash or text == ids.fold(file.name)


def _uploaded(node: Node, folder: Path | None) -> Iterator[Copy]:
    """Only the last part of a path is used: it comes from a database that others write to."""
    for path in sorted({claim.props.get("path", "") for claim in node.claims}):
        if path.startswith(UPLOADS):
            location = folder and folder / PurePosixPath(path).name
            yield Copy(node.props["sha256"], node.name, path, location)
