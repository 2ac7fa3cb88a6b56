"""Writes a plan in another program's terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from uuid import uuid4

from catalog.model.errors import BadInput
from catalog.olc.mesh import LoadedContract, Mesh
from catalog.pipeline.names import plain
from catalog.pipeline.pictures import Picture
from catalog.pipeline.plan import Plan
from catalog.pipeline.schedulers import airflow, composer, dagster
from catalog.pipeline.schedulers.deployment import Deployment, cron
from ingest_jobs.contracts.options import EngineName
from ingest_jobs.contracts.runner import refusal

Target = Literal["airflow", "composer", "dagster", "mermaid", "dot"]

_DEFAULT_COMMAND = "lineage"


@dataclass(frozen=True, kw_only=True)
class Scheduling:
    """A scheduler's settings. Paths are as the scheduled command will see them."""

    name: str | None = None  # of the DAG or job; from the mesh's folder if not given
    schedule: str | None = None  # cron or @daily; else the one that the contracts declare
    retries: int = 2
    retry_delay_seconds: int = 300
    command: str = _DEFAULT_COMMAND
    mesh_path: str | None = None
    home: Path | None = None  # else the catalog's; on Composer, the workers' LINEAGE_HOME
    landing_root: Path | None = None
    engine: EngineName = "duckdb"
    force: bool = False  # tasks run even if their tables are up to date


@dataclass(frozen=True)
class Export:
    """Generated files: `files` maps relative paths to contents. Only Composer has several."""

    files: dict[str, bytes]
    warnings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The picture, the DAG or the definitions."""
        return next(iter(self.files.values())).decode()

    def write(self, out: Path) -> list[Path]:
        """Into the folder `out` or, if there is one file and `out` has a suffix, as that file."""
        is_file = len(self.files) == 1 and out.suffix and not out.is_dir()
        contents = {out if is_file else out / name: data for name, data in self.files.items()}
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            # A scheduler may be watching the folder, and must not load half a file.
            draft = path.with_name(f".{uuid4().hex}.draft")
            try:
                draft.write_bytes(data)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return list(contents)


@dataclass(frozen=True)
class Exporter:
    plan: Plan
    mesh: Mesh
    contracts: Mapping[str, LoadedContract]  # by table
    path: Path  # the folder or file from which the mesh was loaded
    home: Path
    arguments: tuple[str, ...]  # options of `lineage run` that make it read the mesh as we did
    scheduling: Scheduling

    def export(self, target: Target) -> Export:
        export = self._picture(target) if target in ("mermaid", "dot") else self._scheduled(target)
        return replace(export, warnings=[*(g.message for g in self.plan.gaps), *export.warnings])

    @property
    def _name(self) -> str:
        return self.scheduling.name or f"lineage_{plain(self.path.resolve().stem).strip('_')[:80]}"

    def _picture(self, target: Target) -> Export:
        picture, name = Picture.of_plan(self.plan), plain(self._name)
        if target == "dot":
            return Export({f"{name}.dot": picture.dot().encode()})
        return Export({f"{name}.mmd": picture.mermaid().encode()}, picture.mermaid_warnings())

    def _scheduled(self, target: Target) -> Export:
        if target == "composer":
            return self._composer()
        writers = {"airflow": airflow.dag_file, "dagster": dagster.definitions_file}
        if target not in writers:
            raise BadInput(
                f"cannot export '{target}'; use airflow, composer, dagster, mermaid or dot"
            )
        module = writers[target](self.plan, self._deployment(str(self.path.resolve()), self.home))
        return Export({f"{self._name}.py": module.encode()}, list(self._refusals()))

    def _composer(self) -> Export:
        name, given = self._name, self.scheduling
        deployment = self._deployment(composer.mesh_on_workers(name, self.mesh, self.path), None)
        on_workers = given.command == _DEFAULT_COMMAND
        files = {
            f"dags/{name}.py": airflow.dag_file(self.plan, deployment).encode(),
            "requirements.txt": composer.requirements(on_workers, given.engine).encode(),
            **composer.mesh_files(name, self.mesh),
        }
        return Export(
            files, [*self._refusals(), *([composer.NO_SHARED_FILE] if on_workers else [])]
        )

    def _deployment(self, usual_mesh_path: str, usual_home: Path | None) -> Deployment:
        given = self.scheduling
        arguments = [given.mesh_path or usual_mesh_path, *self.arguments]
        if home := given.home or usual_home:
            arguments += ["--home", str(home.absolute())]
        if given.landing_root:
            arguments += ["--landing-root", str(given.landing_root.absolute())]
        if given.engine != "duckdb":
            arguments += ["--engine", given.engine]
        if given.force:
            arguments.append("--force")
        return Deployment(
            name=self._name,
            command=given.command,
            arguments=tuple(arguments),
            schedule=self._schedule(),
            retries=given.retries,
            retry_delay_seconds=given.retry_delay_seconds,
        )

    def _schedule(self) -> str | None:
        if (given := self.scheduling.schedule) is not None:
            return None if given.strip().lower() == "none" else cron(given)
        declared = {}
        for each in self._contracts():
            if written := each.contract.schedule:
                try:
                    declared[cron(written)] = each.file
                except BadInput as error:
                    raise each.document.error("schedule", f"{error}; pass --schedule") from None
        if len(declared) > 1:
            listed = ", ".join(f"'{schedule}' in {file}" for schedule, file in declared.items())
            raise BadInput(
                f"the contracts' schedules differ ({listed}); pass --schedule or --select"
            )
        return next(iter(declared), None)

    def _refusals(self) -> Iterator[str]:
        for each in self._contracts():
            if reason := refusal(each):
                yield f"{each.table} {reason}, so its task will fail; leave it out with --exclude"

    def _contracts(self) -> Iterator[LoadedContract]:
        return (self.contracts[step] for step in self.plan.steps)
