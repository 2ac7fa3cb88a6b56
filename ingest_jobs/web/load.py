"""A service's data into the warehouse. Each run replaces its tables with what is there now."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import httpx

from catalog.model.errors import BadInput, Refused
from ingest_jobs.causes import with_values
from ingest_jobs.entries import Counts, EndpointInput
from ingest_jobs.files import Format, ReadOptions, read_file
from ingest_jobs.files.extract import path_literal
from ingest_jobs.names import snake_case
from ingest_jobs.report import LoadReport
from ingest_jobs.run import WarehouseRun
from ingest_jobs.sql import Table, columns_of, literal, quote
from ingest_jobs.warehouse import Warehouse
from ingest_jobs.web import sheets
from ingest_jobs.web.client import Client
from ingest_jobs.web.envelope import Path as JsonPath
from ingest_jobs.web.envelope import parse_path
from ingest_jobs.web.flatten import FlatTable, Flattening, Survey
from ingest_jobs.web.rest import RestPages
from ingest_jobs.web.spool import SOURCE, PageSpool
from ingest_jobs.web.wfs import WfsPages
from ingest_jobs.workspace import workspace

_FEATURE_NAMES: dict[JsonPath, str] = {("id",): "feature_id", ("properties",): ""}


@dataclass(frozen=True)
class Target:
    """Where the rows go, and on whose behalf."""

    warehouse: Warehouse
    table: str | None = None
    replace: bool = False  # even a table that was loaded from something else
    by: str | None = None


def load_wfs(target: Target, client: Client, pages: WfsPages) -> LoadReport:
    layer = pages.layer_name.rpartition(":")[2]
    url = client.shown(client.url)
    endpoint = EndpointInput("wfs", f"{url.partition('://')[2]} {layer}", url, {"layer": layer})
    with _loading(target, endpoint, Table("s_wfs", snake_case(layer))) as load:
        load.pages(pages, keep_json=[("geometry",), ("bbox",)], renamed=_FEATURE_NAMES)
        load.run.details["wfs_version"] = pages.service.version
    return load.report()


def load_rest(
    target: Target, client: Client, pages: RestPages, keep_json: Sequence[str] = ()
) -> LoadReport:
    name = _address(client)
    endpoint = EndpointInput("rest", name, client.shown(client.url))
    resource = snake_case(name.rpartition("/")[2].removesuffix(".json"))
    with _loading(target, endpoint, Table("s_rest", resource)) as load:
        load.pages(pages, keep_json=[parse_path(path) for path in keep_json], renamed={})
    return load.report()


def load_sheet(target: Target, client: Client, tab: sheets.Tab, options: ReadOptions) -> LoadReport:
    name = f"{tab.sheet_id}_{tab.gid or 'first'}"
    endpoint = EndpointInput("sheet", name, client.shown(client.url))
    with _loading(target, endpoint, Table("s_sheets", snake_case(f"sheet_{name.lower()}"))) as load:
        reply = sheets.download(client)
        load.run.details["sha256"] = sha256(reply.body).hexdigest()
        if tab.gid is None:
            load.notes.append("The first tab was loaded. For another, pass its --gid.")
        csv = replace(options, format=Format.CSV, delimiter=",", encoding="utf-8")
        load.csv(reply.body, reply.source, csv)
    return load.report()


def _address(client: Client) -> str:
    """The URL without its query, which tends to differ from run to run."""
    bare = httpx.URL(client.url, query=None)
    return client.shown(bare).partition("://")[2].rstrip("/")


@contextmanager
def _loading(target: Target, endpoint: EndpointInput, default: Table) -> Iterator["_Load"]:
    table = Table.parse(target.table) if target.table else default
    if not table.schema.lower().startswith("s_"):
        raise BadInput(f"A raw table's schema starts with s_, as in s_{table}.")
    with (
        workspace(target.warehouse.home) as folder,
        target.warehouse.run(table, kind=endpoint.type, inputs=[endpoint], by=target.by) as run,
    ):
        load = _Load(target, endpoint, run, folder)
        yield load
        if load.notes:
            run.details["notes"] = [*map(str, load.notes)]


class _Load:
    def __init__(
        self, target: Target, endpoint: EndpointInput, run: WarehouseRun, folder: Path
    ) -> None:
        self.run = run
        self.notes: list[str] = []
        self._target = target
        self._endpoint = endpoint
        self._folder = folder
        self._stamp = run.stamp()

    def report(self) -> LoadReport:
        return LoadReport(self.run.entries, [*map(with_values, self.notes)])

    def pages(
        self,
        pages: RestPages | WfsPages,
        keep_json: Collection[JsonPath],
        renamed: Mapping[JsonPath, str],
    ) -> None:
        survey, spool = Survey(keep_json), PageSpool(self._folder)
        for page in pages:
            spool.add(page)
            for record in page.records:
                survey.add(record)
        self.notes += pages.notes
        self.run.details["pages"] = spool.pages
        flattening = Flattening(survey, self.run.table.name, pages.records_path, renamed)
        files = spool.flatten(flattening) if spool.records else {}
        if not files:
            self.notes.append("The service has no records.")

        earlier = self.run.ledger.latest(self.run.table)
        before = earlier.state.get("tables", []) if earlier else []
        names = list(dict.fromkeys([self.run.table.name, *(flat.name for flat in files), *before]))
        selects = {flat.name: self._select(flat, file) for flat, file in files.items()}
        for name in names:
            table = Table(self.run.table.schema, name)
            rows = self._replace(table, selects.get(name))
            self.run.wrote(
                table,
                Counts(read=rows, written=rows),
                mode="overwrite",
                stamp=self._stamp,
                flattening_log=_log_of(table, flattening) if files else [],
                state={"tables": names} if table == self.run.table else None,
            )

    def csv(self, body: bytes, source: str, options: ReadOptions) -> None:
        file = self._folder / "tab.csv"
        file.write_bytes(body)
        with read_file(self.run.db, file, options, name=source) as [extract]:
            for field in extract.fields:
                if field.name.lower() in self._stamp.names.values():
                    raise BadInput(f"The column {field.name} has a stamp's name.", file=source)
            stamps = self._stamp.sql(literal(source))
            rows = self._replace(self.run.table, f"SELECT *, {stamps} FROM ({extract.sql})")
        self.notes += extract.notes
        empty = extract.empty_rows
        by_rule = {"empty rows": empty} if empty else {}
        counts = Counts(read=rows + empty, written=rows, filtered=empty, by_rule=by_rule)
        self.run.wrote(self.run.table, counts, mode="overwrite", stamp=self._stamp)

    def _select(self, flat: FlatTable, file: Path) -> str:
        columns = (
            f"{quote(name)}::{type_} AS {quote(name)}" for name, type_ in flat.columns.items()
        )
        rows = f"read_parquet({path_literal(file)}, hive_partitioning = false)"
        return f"SELECT {', '.join(columns)}, {self._stamp.sql(SOURCE)} FROM {rows}"

    def _replace(self, table: Table, select: str | None) -> int:
        """With no rows to write, a table keeps its columns, on which others may depend."""
        if exists := bool(columns_of(self.run.db, table)):
            self._check_is_ours(table)
        if select is None:
            select = (
                f"FROM {table.sql} LIMIT 0" if exists else f"SELECT {self._stamp.sql()} LIMIT 0"
            )
        [(rows,)] = self.run.db.execute(
            f"CREATE OR REPLACE TABLE {table.sql} AS {select}"
        ).fetchall()
        return int(rows)

    def _check_is_ours(self, table: Table) -> None:
        """A table that the user named may follow its service to a new address."""
        earlier = self.run.ledger.latest(table)
        is_ours = earlier is not None and (
            earlier.kind == self._endpoint.type
            if self._target.table
            else self._endpoint.node in [each.node for each in earlier.inputs]
        )
        if not is_ours and not self._target.replace:
            raise Refused(
                f"{table} holds rows from somewhere else. "
                "Choose another table with --table, or pass --replace."
            )


def _log_of(table: Table, flattening: Flattening) -> list[dict[str, str]]:
    return [line | {"table": str(table)} for line in flattening.log if line["table"] == table.name]
