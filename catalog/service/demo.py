"""Builds the bundled example, from landing files to charts and decisions."""

import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb

from catalog import bundled
from catalog.model.errors import Refused, RunFailed
from catalog.model.kinds import SourceKind
from catalog.service.catalog import Catalog
from ingest_jobs.warehouse import Warehouse

MESH_SOURCE = "larkspur"
APP_SOURCE = "larkspur-app"
VIEWS_SOURCE = "larkspur-reporting"
BI_SOURCE = "larkspur-power-bi"

_ENVIRONMENT = "dev"
# As app.sql records them.
_UPLOAD = "cupping_scores.csv"
_UPLOAD_TABLE = "s_manual.cupping_scores_c0ff"
_UPLOAD_STAGED_AS = "uploads/c0ffee00-0000-4000-8000-000000000001.csv"


def build_demo(catalog: Catalog, announce: Callable[[str], None] = lambda step: None) -> None:
    """Idempotent: building again repairs what is missing, and otherwise changes nothing."""
    mesh = bundled.folder("contracts")
    _refuse_a_real_catalog(catalog)

    # First, so that a build that is cut short is still known to be the demo's.
    announce("Reading the contracts")
    catalog.sync(mesh, name=MESH_SOURCE, environment=_ENVIRONMENT)

    announce("Loading an uploaded file")
    _upload(catalog, mesh / "uploads" / _UPLOAD)

    announce("Running the contracts, bronze to gold")
    _run(catalog, mesh)

    announce("Reading the reporting views and the Power BI project")
    views = catalog.home / "reporting.duckdb"
    if not views.exists():
        warehouse = str(Warehouse(catalog.home).path).replace("'", "''")
        attach = f"ATTACH '{warehouse}' AS larkspur_dev (READ_ONLY);"
        _seed(views, mesh / "reporting" / "views.sql", attach)
    catalog.sync(database=views, name=VIEWS_SOURCE)
    catalog.sync(power_bi=mesh / "reporting", name=BI_SOURCE)

    announce("Reading the app's analyses and insights")
    app_db = catalog.home / f"{APP_SOURCE}.duckdb"
    # Insights are dated when they are seeded, and must not be older than their tables.
    if not app_db.exists() or catalog.outdated():
        _seed(app_db, mesh / "app.sql")
    catalog.sync(app_db=app_db, name=APP_SOURCE)


def _refuse_a_real_catalog(catalog: Catalog) -> None:
    sources = catalog.sources()
    is_demo = any(source.name == MESH_SOURCE for source in sources)
    others = [
        f"the source '{source.name}'"
        for source in sources
        if source.name not in (MESH_SOURCE, APP_SOURCE, VIEWS_SOURCE, BI_SOURCE)
        and not (is_demo and source.kind == SourceKind.LEDGER)
    ]
    if not is_demo and Warehouse(catalog.home).exists():
        others.append(f"a warehouse in {catalog.home}")
    if others:
        raise Refused(
            f"This catalog already has {' and '.join(others)}, so the example was not added. "
            "Give the demo a folder of its own with --home, and unset NEO4J_URI and LINEAGE_URL."
        )


def _upload(catalog: Catalog, file: Path) -> None:
    catalog.warehouse.ingest(file, table=_UPLOAD_TABLE)
    staged = catalog.home / _UPLOAD_STAGED_AS
    staged.parent.mkdir(exist_ok=True)
    shutil.copyfile(file, staged)


def _run(catalog: Catalog, mesh: Path) -> None:
    report = catalog.pipeline.run(mesh, environment=_ENVIRONMENT)
    if not report.ok:
        raise RunFailed(str(report))


def _seed(database: Path, script: Path, preamble: str = "") -> None:
    draft = database.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with duckdb.connect(draft) as db:
        db.execute(preamble + script.read_text(encoding="utf-8"))
    draft.replace(database)
