"""Runs one contract."""

from contextlib import closing, nullcontext, suppress

from catalog.model.errors import BadInput, LineageError, MissingExtra, RunFailed
from catalog.olc.contract import NO_MASK
from catalog.olc.mesh import LoadedContract, Mesh
from ingest_jobs.causes import BadContent, cause_of, with_values
from ingest_jobs.contracts import folders
from ingest_jobs.contracts.batch import Skipped
from ingest_jobs.contracts.dependence import is_volatile
from ingest_jobs.contracts.duckdb_engine import DuckDBEngine
from ingest_jobs.contracts.execution import Execution
from ingest_jobs.contracts.memory import Memory
from ingest_jobs.contracts.options import RunOptions, RunResult
from ingest_jobs.contracts.places import NotSupported
from ingest_jobs.contracts.plan import compile_contract, table_of
from ingest_jobs.contracts.protection import refuse_to_skip
from ingest_jobs.contracts.sources import find_sources
from ingest_jobs.contracts.writes import WritingEngine
from ingest_jobs.entries import Counts
from ingest_jobs.ledger import Ledger
from ingest_jobs.run import WarehouseRun
from ingest_jobs.scratch import Scratch
from ingest_jobs.warehouse import Warehouse

__all__ = ["is_up_to_date", "refusal", "run_contract", "table_of"]

_DEFAULTS = RunOptions()


def run_contract(
    warehouse: Warehouse, contract: LoadedContract, *, mesh: Mesh, options: RunOptions = _DEFAULTS
) -> RunResult:
    """Builds a contract's table. Threads may run several at once.

    Raises Unsupported for a contract that is refused. Any other failure is recorded in the ledger,
    and leaves the table as it was.
    """
    with suppress(BadInput):  # a faulty contract is a failed run, which the ledger is to record
        compile_contract(contract, options)
    run = warehouse.run(
        table_of(contract), kind="contract", by=options.by, pipeline_run_id=options.pipeline_run_id
    )
    run.details |= {"engine": options.engine, "contract": contract.file}
    run.keeps_copies = all(each.masking in NO_MASK for each in contract.contract.model.fields)
    spill = nullcontext() if run.keeps_copies else Scratch(secret=True)
    with spill, closing(_engine(options, warehouse, run)) as engine, run:
        plan = compile_contract(contract, options)
        execution = Execution(plan, options, run, engine)
        try:
            execution.execute(find_sources(plan, mesh, options))
        except BadContent as error:
            raise error if run.keeps_copies else error.without_values() from None
        except Skipped as reason:
            if plan.masks:
                with engine.reading() as db:
                    refuse_to_skip(plan, Ledger(db).latest(plan.table), str(reason))
            return RunResult(
                table=run.table,
                run_id=run.id,
                counts=Counts(0, 0),
                skipped=str(reason),
                outdated=execution.outdated,
            )
        except RecursionError:
            advice = "its SQL is nested past Python's recursion limit. Split it into several steps"
            raise BadInput(advice, file=contract.file) from None
        except Exception as error:
            if run.keeps_copies or isinstance(error, LineageError):
                raise
            raise RunFailed(f"{run.table} was not written: {cause_of(error)}") from None
    for entry in run.entries:
        before = next(
            (each for each in execution.replaced if each.table.id == entry.table.id), None
        )
        folders.tidy(warehouse.home, before, entry)
    entry, *others = run.entries
    assert entry.counts is not None
    shown = with_values if run.keeps_copies else str
    return RunResult(
        table=run.table,
        run_id=run.id,
        counts=entry.counts,
        entry=entry,
        quarantine=others[0].table if entry.counts.quarantined else None,
        failed_dataset_rules=tuple(each.name for each in execution.outcomes if not each.passed),
        outdated=execution.outdated,
        warnings=(*map(shown, execution.notes), *execution.warnings),
    )


def refusal(contract: LoadedContract, options: RunOptions = _DEFAULTS) -> str | None:
    """Why a contract cannot be run at all, as in "uses `extraction`, which is not supported"."""
    try:
        compile_contract(contract, options)
    except NotSupported as error:
        return error.reason
    except BadInput:
        return None  # its run will fail, and say where
    return None


def is_up_to_date(
    warehouse: Warehouse, contract: LoadedContract, *, mesh: Mesh, options: RunOptions = _DEFAULTS
) -> bool:
    """Whether the table was last built from this contract, and from its inputs as they are now.

    Never, if the contract reads the clock or draws random numbers.
    """
    if not warehouse.exists():
        return False
    try:
        plan = compile_contract(contract, options)
        if is_volatile(plan):
            return False
        sources = find_sources(plan, mesh, options)
        with warehouse.read() as db:
            memory = Memory(Ledger(db), plan.table)
            return memory.is_current(plan, sources, options) and not memory.is_outdated(plan)
    except (BadInput, NotSupported):
        return False


def _engine(options: RunOptions, warehouse: Warehouse, run: WarehouseRun) -> WritingEngine:
    if options.engine == "duckdb":
        return DuckDBEngine(run)
    if options.engine != "spark":
        raise BadInput(f"There is no engine '{options.engine}'. Use duckdb or spark.")
    try:
        from ingest_jobs.contracts.spark_engine import SparkEngine
    except ImportError as error:
        raise MissingExtra("spark", "Running on Spark") from error
    return SparkEngine(warehouse, run)
