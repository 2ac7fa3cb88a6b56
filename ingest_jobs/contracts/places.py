"""Adds the contract's file, line and field to errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from catalog.model.errors import BadInput, Refused, RunFailed, Unsupported
from catalog.olc.mesh import LoadedContract
from ingest_jobs.contracts.engine import EngineError


class NotSupported(Unsupported):
    """A contract that is refused. `reason` completes a sentence that starts with its name."""

    def __init__(self, loaded: LoadedContract, field: str, reason: str) -> None:
        self.reason = reason
        super().__init__(f"{loaded.file}:{loaded.line_of(field)}: {loaded.table} {reason}.")

    @classmethod
    def using(cls, loaded: LoadedContract, field: str, what: str | None = None) -> "NotSupported":
        named = f"{what} in `{field}`" if what else f"`{field}`"
        return cls(loaded, field, f"uses {named}, which is not supported")


class StepFailed(RunFailed):
    """An engine's failure, at the place in the contract that was being worked on."""


@contextmanager
def at(loaded: LoadedContract, field: str) -> Iterator[None]:
    """Gives the file, line and field to any fault that does not have a place yet."""
    try:
        yield
    except BadInput as error:
        if error.file:
            raise
        raise loaded.document.error(field, f"{field}: {error.cause}") from error
    except NotSupported:
        raise
    except Unsupported as error:
        raise NotSupported.using(loaded, field, str(error)) from error
    except Refused as error:
        raise Refused(f"{loaded.table} was not written: {error}.") from error
    except EngineError as error:
        place = f"{loaded.file}:{loaded.line_of(field)}"
        raise StepFailed(f"{place}: {field} failed: {error}") from None
