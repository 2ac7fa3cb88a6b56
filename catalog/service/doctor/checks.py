"""The checks of `lineage doctor`. Only a rebuild changes the catalog."""

import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import duckdb
from msgspec import Struct

from catalog.model.errors import BadInput, IncompatibleFormat, LineageError
from catalog.model.kinds import SourceKind
from catalog.model.records import Health
from catalog.model.secrets import redact
from catalog.model.wording import first_few
from catalog.notify.health import notification_health
from catalog.service.backup.home import spark_tables
from catalog.service.backup.restore import UNFINISHED, is_half_restored
from catalog.service.catalog import Catalog
from catalog.service.doctor.masking import exposures
from catalog.service.doctor.notifications import troubles
from catalog.service.environment import is_remote
from catalog.service.notifying import sender_of
from catalog.store.collections import STATES
from catalog.store.upkeep import upkeep
from catalog.sync.rebuild import differences
from catalog.sync.rebuild import rebuild as rebuild_graph
from catalog.sync.upgrade import Progress
from ingest_jobs.database import WarehouseBusy
from ingest_jobs.ledger import Ledger
from ingest_jobs.sql import first_line
from ingest_jobs.warehouse import FILE_NAME, Warehouse

_MEGABYTE = 1_000_000
_NEEDED_BYTES = 20 * _MEGABYTE
_COMFORTABLE_BYTES = 1_000 * _MEGABYTE
_LOCK_WAIT_SECONDS = 0.4
_EXAMPLES = 5
_EXTRAS = {"dlt": "dlt", "polars": "polars", "snowflake": "snowflake", "spark": "pyspark"}
_FROM_BACKUP = "move it aside and run `lineage restore --force` with the last backup"


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"
    SKIPPED = "skipped"


class Check(Struct, frozen=True):
    name: str
    status: Status
    message: str
    remedy: str | None = None


def examine(
    catalog: Catalog, *, deep: bool = False, rebuild: bool = False, progress: Progress | None = None
) -> list[Check]:
    """Checks the store, the sources, the warehouse and the settings.

    Args:
        catalog: The catalog to check.
        deep: Also compare the graph with a fresh linking, which takes as long as a first sync.
        rebuild: Build the graph again from the stored claims, repairing whatever differs.
        progress: Called as a rebuild advances.
    """
    store = _attempt(
        "store",
        lambda: _store(catalog, deep),
        f"Check LINEAGE_URL, NEO4J_URI or --home. If the file is damaged, {_FROM_BACKUP}.",
    )
    readable = all(check.status is not Status.FAULT for check in store if check.name == "store")

    def from_store(name: str, checks: Callable[[Catalog], Iterator[Check]]) -> list[Check]:
        if not readable:
            return [Check(name, Status.SKIPPED, "not checked, as the store cannot be read")]
        return _attempt(name, lambda: checks(catalog), "Mend that, and check again.")

    graph = partial(_rebuild, progress=progress) if rebuild else _graph
    return [
        *store,
        *from_store("sources", _sources),
        *(from_store("notify", _notifications) if readable else []),
        *(from_store("graph", graph) if deep or rebuild else []),
        *_attempt(
            "warehouse",
            lambda: _warehouse(catalog, readable),
            f"If {FILE_NAME} is damaged, {_FROM_BACKUP}.",
        ),
        *_attempt("disk", lambda: _disk(catalog.home), "Check --home and LINEAGE_HOME."),
        *_attempt("config", lambda: _config(catalog), "Correct the file."),
        _extras(),
    ]


def _attempt(name: str, checks: Callable[[], Iterator[Check]], remedy: str) -> list[Check]:
    try:
        return list(checks())
    except IncompatibleFormat as error:
        return [Check(name, Status.FAULT, str(error), "Upgrade lineage-catalog.")]
    except (LineageError, OSError, duckdb.Error) as error:
        return [Check(name, Status.FAULT, first_line(error), remedy)]


def _store(catalog: Catalog, deep: bool) -> Iterator[Check]:
    if is_remote(catalog.store):
        yield Check("store", Status.OK, f"the server answers, at revision {catalog.revision}")
        yield Check("indexes", Status.SKIPPED, "not checked through a server")
        return
    found = upkeep(catalog.store).condition(deep=deep)
    about = f"{found.product} {found.version} at {found.where}"
    if _numbers(found.version) < _numbers(found.oldest_supported):
        remedy = f"Upgrade it to {found.oldest_supported} or later."
        yield Check("store", Status.FAULT, f"{about} is too old", remedy)
    elif found.damage:
        message = f"{about} is damaged: {'; '.join(found.damage)}"
        yield Check("store", Status.FAULT, message, f"To recover, {_FROM_BACKUP}.")
    else:
        message = f"{about}, format {found.format}, revision {catalog.revision}"
        yield Check("store", Status.OK, message)
    if found.missing_indexes:
        remedy = (
            "On Neo4j, run the statements in cypher/schema/. On SQLite, back up and restore into "
            "a new home."
        )
        yield Check("indexes", Status.FAULT, f"missing: {', '.join(found.missing_indexes)}", remedy)
    else:
        yield Check("indexes", Status.OK, "all are there")
    if is_half_restored(catalog):
        yield Check("restore", Status.FAULT, UNFINISHED, "Run the same `lineage restore` again.")


def _sources(catalog: Catalog) -> Iterator[Check]:
    known = catalog.sources()
    for source in known:
        last = f"last synced {source.last_success}" if source.last_success else "never synced"
        retire = f"or retire it with `lineage forget {source.name}`."
        if source.health is Health.FAILING:
            message = f"'{source.name}' ({last}) is failing: {source.error}"
            yield Check("sources", Status.FAULT, message, f"Mend that and sync it, {retire}")
        elif source.health is Health.OVERDUE:
            message = f"'{source.name}' is overdue: {last}"
            yield Check("sources", Status.FAULT, message, f"See why its job stopped, {retire}")
    if not known:
        yield Check("sources", Status.WARNING, "none has been synced", "Run `lineage sync FOLDER`.")
    elif all(source.health is Health.OK for source in known):
        yield Check("sources", Status.OK, f"{len(known)} in good health")


def _notifications(catalog: Catalog) -> Iterator[Check]:
    health = catalog.store.read(notification_health)
    found = list(troubles(health))
    for is_fault, message, remedy in found:
        yield Check("notify", Status.FAULT if is_fault else Status.WARNING, message, remedy)
    if health.enabled and not found:
        waiting = health.queued_events + health.queued_messages
        yield Check("notify", Status.OK, f"events and messages queued: {waiting:,}")


def _graph(catalog: Catalog) -> Iterator[Check]:
    try:
        found = upkeep(catalog.store).read_once(differences)
    except (ValueError, zlib.error) as error:
        found = [f"something stored cannot be decoded ({error})"]
    if not found:
        yield Check("graph", Status.OK, "equal to a fresh linking of its sources' claims")
        return
    remedy = (
        "Something else has written to the store. Run `lineage doctor --rebuild`; if the stored "
        "claims themselves are damaged, restore the last backup."
    )
    yield Check("graph", Status.FAULT, _examples(found), remedy)


def _rebuild(catalog: Catalog, progress: Progress | None) -> Iterator[Check]:
    if is_half_restored(catalog):
        yield Check("graph", Status.SKIPPED, "not rebuilt, as a restore must be finished first")
        return
    try:
        found = rebuild_graph(upkeep(catalog.store), progress and partial(progress, "claims"))
    except (ValueError, zlib.error) as error:
        message = f"the stored claims cannot be decoded ({error})"
        yield Check("graph", Status.FAULT, message, "Restore the last backup.")
        return
    outcome = f"repaired: {_examples(found)}" if found else "nothing differed"
    yield Check("graph", Status.OK, f"rebuilt from its sources' claims; {outcome}")


def _examples(faults: list[str]) -> str:
    return first_few(faults, _EXAMPLES, "; ")


def _warehouse(catalog: Catalog, store_is_readable: bool) -> Iterator[Check]:
    warehouse = Warehouse(catalog.home, lock_timeout=_LOCK_WAIT_SECONDS)
    if not warehouse.exists():
        yield Check("warehouse", Status.OK, f"there is none in {catalog.home}")
        return
    try:
        with warehouse.read() as db:
            ledger = Ledger(db)
            identity, last = ledger.warehouse_id(), ledger.last_sequence()
            kept = [file.staged for file in ledger.files() if file.staged]
            kept += [folder for folders in spark_tables(db).values() for folder in folders]
            for message, remedy in exposures(warehouse.home, ledger):
                yield Check("masking", Status.WARNING, message, remedy)
            if store_is_readable:  # While no run can commit, so that the two can be compared.
                yield _ledger(catalog, identity, last)
    except WarehouseBusy:
        message = f"another process holds {warehouse.path}, so it and its ledger were not checked"
        remedy = "A job is running, or a DuckDB shell was left open: other jobs wait for it."
        yield Check("warehouse", Status.WARNING, message, remedy)
        return
    if lost := [name for name in kept if not (warehouse.home / name).exists()]:
        message = f"{len(lost):,} of the files that it keeps are gone, such as {lost[0]}"
        remedy = "Load those files again, or restore the last backup."
        yield Check("warehouse", Status.FAULT, message, remedy)
    else:
        yield Check("warehouse", Status.OK, f"{warehouse.path} opens, and has all its files")


def _ledger(catalog: Catalog, identity: str, last: int) -> Check:
    ledgers = [source.name for source in catalog.sources() if source.kind == SourceKind.LEDGER]
    states = catalog.store.read(lambda reader: STATES.get(reader, ledgers)).values()
    synced = max((each["sequence"] for each in states if each["warehouse"] == identity), default=0)
    if synced == last:
        return Check("ledger", Status.OK, "the graph has every run")
    message = f"the ledger is at entry {last:,}, and the graph at entry {synced:,}"
    return Check("ledger", Status.FAULT, message, "Run `lineage sync`.")


def _disk(home: Path) -> Iterator[Check]:
    folder = next(each for each in (home.absolute(), *home.absolute().parents) if each.exists())
    free = shutil.disk_usage(folder).free
    message = f"{free // _MEGABYTE:,} MB free at {folder}"
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        remedy = "Questions may still work. To sync or load, choose another --home or user."
        yield Check("disk", Status.FAULT, f"{folder} is not a folder that can be written", remedy)
    elif free < _COMFORTABLE_BYTES:
        status = Status.FAULT if free < _NEEDED_BYTES else Status.WARNING
        yield Check("disk", status, message, "Make room, or restore a backup on a larger disk.")
    else:
        yield Check("disk", Status.OK, message)


def _config(catalog: Catalog) -> Iterator[Check]:
    config, faults = catalog.config, []
    for name, entry in config.entries.items():
        for variable in entry.variables.values():
            if not os.environ.get(variable):
                message = f"the source '{name}' needs the variable {variable}"
                faults.append(Check("config", Status.WARNING, message, "Set it where syncs run."))
        for place in entry.settings.values():
            if isinstance(place, Path) and not place.exists():
                message = f"the source '{name}' is at {redact(str(place))}, which does not exist"
                faults.append(Check("config", Status.FAULT, message, "Correct it in lineage.yaml."))
    if config.notify and not is_remote(catalog.store):
        try:
            sender_of(catalog)
        except BadInput as error:
            faults.append(Check("config", Status.WARNING, str(error), "Mend it where senders run."))
    named = f"sources named in lineage.yaml: {len(config.entries)}"
    yield from faults or [Check("config", Status.OK, named)]


def _extras() -> Check:
    installed = [extra for extra, module in _EXTRAS.items() if find_spec(module)]
    message = f"installed: {', '.join(installed) or 'none'}"
    if "spark" in installed and not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        return Check(
            "extras", Status.WARNING, f"{message}; Spark finds no Java", "Install Java 17."
        )
    if absent := [extra for extra in _EXTRAS if extra not in installed]:
        return Check("extras", Status.OK, message, f"For more: pip install '.[{','.join(absent)}]'")
    return Check("extras", Status.OK, message)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
