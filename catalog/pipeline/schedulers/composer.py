"""What to upload to Cloud Composer: the folders of its bucket, and the packages to install."""

import os
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from catalog.olc.mesh import Mesh

DATA_FOLDER = PurePosixPath("/home/airflow/gcs/data")  # where workers see the bucket's data/

NO_SHARED_FILE = (
    "Composer's workers share no disk on which DuckDB can lock a file, so tasks that run "
    "`lineage` there will not find one another's tables. Give --command a way to reach one "
    "machine that keeps the warehouse."
)


def mesh_on_workers(name: str, mesh: Mesh, path: Path) -> str:
    return str(DATA_FOLDER / name / path.resolve().relative_to(_top(mesh)).as_posix())


def mesh_files(name: str, mesh: Mesh) -> dict[str, bytes]:
    """The contracts and their registries, as they are on disk. Landing data is not copied."""
    top = _top(mesh)
    return {
        f"data/{name}/{path.relative_to(top).as_posix()}": path.read_bytes()
        for path in _paths(mesh)
    }


def requirements(runs_on_workers: bool, engine: str) -> str:
    if not runs_on_workers:
        return "# The DAG imports only Airflow and the standard library.\n"
    extra = "[spark]" if engine == "spark" else ""
    return f"lineage-catalog{extra}=={version('lineage-catalog')}\n"


def _paths(mesh: Mesh) -> list[Path]:
    groups = (mesh.domains, mesh.systems, mesh.contracts)
    return sorted({each.document.file.path for group in groups for each in group})


def _top(mesh: Mesh) -> Path:
    """Above the mesh's own folder, if that is a system which inherits from a domain."""
    return Path(os.path.commonpath([mesh.root, *(path.parent for path in _paths(mesh))]))
