"""`catalog.pipeline`: plan, run and export a mesh's contracts."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from uuid import uuid4

from catalog.graph.view import View
from catalog.model.errors import BadInput, LineageError, MissingExtra, Unsupported
from catalog.model.secrets import is_secret_name, redact
from catalog.olc.mesh import LoadedContract, Mesh, load_mesh
from catalog.pipeline.declared import read_declared
from catalog.pipeline.execution import Watcher, execute
from catalog.pipeline.export import Export, Exporter, Scheduling, Target
from catalog.pipeline.plan import Absence, Plan, PlanStep
from catalog.pipeline.planner import make_plan, odcs_gaps, plan_of_outdated
from catalog.pipeline.report import RunReport, Status, StepResult
from catalog.pipeline.selection import Selection
from catalog.questions.freshness.outdated import outdated_by
from catalog.service.session import Session
from catalog.service.syncer import Source, Syncer
from catalog.service.warehouse import WarehouseService
from catalog.sources.mesh.reader import read_mesh
from catalog.store.sqlite import SqliteStore
from ingest_jobs.contracts.options import OUTDATED, EngineName, RunOptions
from ingest_jobs.contracts.runner import is_up_to_date, refusal, run_contract
from ingest_jobs.warehouse import Warehouse

StrPath = str | PathLike[str]
Selectors = str | Sequence[str]

DEFAULT_JOBS = 4


class Pipeline:
    """Plans, runs and exports contracts. They need not have been synced."""

    def __init__(self, catalog: Session, warehouse: WarehouseService) -> None:
        self._warehouse = warehouse
        self._catalog = catalog

    def plan(
        self,
        mesh: StrPath,
        *,
        select: Selectors = (),
        exclude: Selectors = (),
        outdated: bool = False,
        environment: str | None = None,
        variables: Mapping[str, str] | None = None,
        landing_root: StrPath | None = None,
    ) -> Plan:
        """The order in which contracts would run.

        Args:
            mesh: A mesh, a domain, a system or one contract.
            select: Selectors such as `+name` or `domain:sales`; by default, every enabled contract.
            exclude: Selectors of the contracts to leave out.
            outdated: Only what the warehouse or the catalog has as out of date, and its
                descendants.
            environment: The mesh's environment.
            variables: Values for its placeholders.
            landing_root: A local folder that stands for the mesh's landing zone.
        """
        files = self._files(mesh, environment, variables)
        options = RunOptions(landing_root=_path(landing_root))
        jobs = _Jobs(files, Warehouse(self._catalog.home), options)

        def behind(tables: Collection[str]) -> list[str]:
            # The catalog also knows of runs elsewhere that wrote a table's inputs.
            causes = self._catalog.read(lambda view: outdated_by(view, tables))
            return [each for each in tables if causes[each] or not jobs.is_current(each)]

        return files.plan(_selection(select, exclude), behind if outdated else None)

    def run(
        self,
        mesh: StrPath,
        *,
        select: Selectors = (),
        exclude: Selectors = (),
        outdated: bool = False,
        environment: str | None = None,
        variables: Mapping[str, str] | None = None,
        landing_root: StrPath | None = None,
        input: StrPath | None = None,
        engine: EngineName = "duckdb",
        jobs: int = DEFAULT_JOBS,
        force: bool = False,
        full_refresh: bool = False,
        pipeline_run_id: str | None = None,
        by: str | None = None,
        watcher: Watcher | None = None,
    ) -> RunReport:
        """Build the selected contracts that are not up to date.

        A contract that fails is in the report, and does not raise: look at `report.ok`. The
        arguments that are not listed here are those of `plan`.

        Args:
            input: A file to read in place of the source, where one contract is selected.
            engine: What runs the SQL: `duckdb` or `spark`.
            jobs: How many contracts may run at once.
            force: Also run those that are up to date.
            full_refresh: Read everything again, and replace each table.
            pipeline_run_id: The id that the runs share; by default a new one.
            by: Who is recorded as running them; by default, the current user.
            watcher: Receives progress callbacks.
        """
        if jobs < 1:
            raise BadInput("--jobs must be at least 1")
        run_id = pipeline_run_id or str(uuid4())
        options = RunOptions(
            engine=engine,
            input=_path(input),
            landing_root=_path(landing_root),
            full_refresh=full_refresh,
            pipeline_run_id=run_id,
            by=by,
        )
        files = self._files(mesh, environment, variables)
        work = _Jobs(files, Warehouse(self._catalog.home), options, force or full_refresh)
        plan = files.plan(_selection(select, exclude), work.behind if outdated else None)
        if input is not None and len(plan.steps) > 1:
            raise BadInput(f"--input is for one contract, not {len(plan.steps)}; use --select")
        with self._warehouse.writing() as warehouse:
            work = replace(work, warehouse=warehouse)
            return RunReport(run_id, plan, execute(plan, work.run, jobs, watcher or Watcher()))

    def export(
        self,
        target: Target,
        mesh: StrPath,
        scheduling: Scheduling | None = None,
        *,
        select: Selectors = (),
        exclude: Selectors = (),
        environment: str | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> Export:
        """Files for a scheduler, or a picture. Nothing is written until `Export.write`.

        The arguments that are not listed here are those of `plan`.

        Args:
            target: `airflow`, `composer`, `dagster`, `mermaid` or `dot`.
            scheduling: The scheduler's settings.
        """
        files = self._files(mesh, environment, variables)
        # A task starts in another folder and may not find lineage.yaml, so it gets the values.
        secrets = sorted(
            name
            for name, value in files.variables.items()
            if name not in (variables or {}) and (is_secret_name(name) or redact(value) != value)
        )
        arguments = ["--env", files.environment] if files.environment else []
        for name in sorted(files.variables.keys() - secrets):
            arguments += ["--set", f"{name}={files.variables[name]}"]
        exported = Exporter(
            plan=files.plan(_selection(select, exclude)),
            mesh=files.mesh,
            contracts=files.contracts,
            path=files.path,
            home=self._catalog.home,
            arguments=tuple(arguments),
            scheduling=scheduling or Scheduling(),
        ).export(target)
        left_out = (f"{name} in lineage.yaml is a credential, and was left out" for name in secrets)
        return replace(exported, warnings=[*exported.warnings, *left_out])

    def _files(
        self, mesh: StrPath, environment: str | None, variables: Mapping[str, str] | None
    ) -> "_MeshFiles":
        config = self._catalog.config
        given = {**config.set, **(variables or {})}
        return _MeshFiles(Path(mesh), environment or config.environment, given)


@dataclass(frozen=True)
class _Jobs:
    """Runs the contracts of one mesh, one step at a time."""

    files: "_MeshFiles"
    warehouse: Warehouse
    options: RunOptions
    force: bool = False

    def is_current(self, table: str) -> bool:
        contract = self.files.contracts[table]
        return is_up_to_date(self.warehouse, contract, mesh=self.files.mesh, options=self.options)

    def behind(self, tables: Collection[str]) -> list[str]:
        return [each for each in tables if not self.is_current(each)]

    def run(self, step: PlanStep) -> StepResult:
        started = monotonic()
        try:
            result = self._attempt(step)
        except MissingExtra:
            raise  # every other step would say the same
        except Unsupported as error:
            result = StepResult(step, Status.REFUSED, message=str(error))
        except LineageError as error:
            result = StepResult(step, Status.FAILED, message=str(error))
        except Exception as error:  # a fault of ours must not stop the other branches either
            cause = redact(f"{type(error).__name__}: {error}")
            result = StepResult(step, Status.FAILED, message=cause)
        return replace(result, seconds=monotonic() - started)

    def _attempt(self, step: PlanStep) -> StepResult:
        contract = self.files.contracts[step.id]
        if reason := refusal(contract, self.options):
            return StepResult(step, Status.REFUSED, message=f"{contract.file} {reason}")
        if not self.force and self.is_current(step.id):
            return StepResult(step, Status.UP_TO_DATE)
        run = run_contract(self.warehouse, contract, mesh=self.files.mesh, options=self.options)
        if run.skipped and run.outdated:
            return StepResult(step, Status.OUTDATED, message=OUTDATED)
        if run.skipped:
            return StepResult(step, Status.UP_TO_DATE, message=run.skipped)
        return StepResult(step, Status.BUILT, run=run)


@dataclass(frozen=True)
class _MeshFiles:
    path: Path
    environment: str | None
    variables: Mapping[str, str]

    @cached_property
    def mesh(self) -> Mesh:
        return load_mesh(self.path, environment=self.environment, variables=self.variables)

    @cached_property
    def contracts(self) -> dict[str, LoadedContract]:
        """By table. Where several write one, the enabled one."""
        ranked = sorted(self.mesh.contracts, key=lambda each: each.enabled)
        return {each.dataset_id: each for each in ranked}

    def plan(
        self, selection: Selection, behind: Callable[[Collection[str]], list[str]] | None = None
    ) -> Plan:
        def question(view: View) -> Plan:
            # Whoever names one contract's file means it to run, registered or not.
            declared = read_declared(view, unregistered=self._is_one_contract)
            if not declared.enabled:
                reasons = declared.switched_off.items()
                said = [f"{each} is {why}" for each, why in reasons if why is not Absence.ODCS]
                off = ", ".join([*said, *(gap.message for gap in odcs_gaps(declared))])
                raise BadInput(f"no contract is enabled{off and ': '}{off}", file=self.path)
            chosen = selection.tables(declared)
            if behind:
                return plan_of_outdated(view, declared, chosen, behind)
            return make_plan(view, declared, chosen)

        with self._linked() as scratch:
            return scratch.read(question)

    @property
    def _is_one_contract(self) -> bool:
        return self.path.is_file() and self.path.stem.lower() not in ("_system", "_domain")

    @contextmanager
    def _linked(self) -> Iterator[Session]:
        """A throwaway catalog of these files alone, so that names resolve as in any sync."""
        claims = read_mesh(self.path, environment=self.environment, variables=self.variables)
        with TemporaryDirectory(prefix="lineage-plan-") as folder:
            store = SqliteStore(Path(folder, "plan.sqlite"))
            with Session(folder, store=store) as scratch:
                source = Source(claims.kind, lambda _: claims, None, claims.location)
                Syncer(store, scratch.config.spellings).sync([source])
                yield scratch


def _selection(select: Selectors, exclude: Selectors) -> Selection:
    return Selection(*([each] if isinstance(each, str) else each for each in (select, exclude)))


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)
