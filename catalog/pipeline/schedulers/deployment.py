"""How a scheduler is to run a plan: its schedule, its retries and its command."""

import re
import shlex
from dataclasses import dataclass

from catalog.model.errors import BadInput
from catalog.model.secrets import redact

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,99}")
_PRESETS = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_CRON_VALUES = (
    range(60),
    range(24),
    (*range(1, 32), "l"),
    (*range(1, 13), *_MONTHS),
    (*range(8), *_DAYS),
)
_CRON_ITEM = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/[1-9]\d?|#[1-5])?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Deployment:
    name: str  # of the DAG or the job
    command: str  # stands for `lineage`
    arguments: tuple[str, ...]  # what follows `run`, but for the one table and the run's id
    schedule: str | None  # a cron expression, in UTC
    retries: int
    retry_delay_seconds: int

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise BadInput(f"the name '{self.name}' must be a letter, then letters, digits or _")
        if min(self.retries, self.retry_delay_seconds) < 0:
            raise BadInput("neither the retries nor their delay can be negative")
        if any(redact(each) != each for each in (self.command, *self.arguments)):
            raise BadInput(
                "a credential would be written into the exported file; "
                "give it to the workers in their environment or in their lineage.yaml"
            )
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise BadInput(f"the command cannot be read: {str(error).lower()}") from None
        if not words:
            raise BadInput("the command is empty")


def cron(schedule: str) -> str:
    """A schedule in the five fields that both Airflow and Dagster read.

    >>> cron("@daily"), cron("*/15  6-18 * * MON-FRI")
    ('0 0 * * *', '*/15 6-18 * * mon-fri')
    """
    text = schedule.strip().lower()
    fields = _PRESETS.get(text.removeprefix("@"), text).split()
    if len(fields) != len(_CRON_VALUES):
        presets = ", ".join(f"@{each}" for each in _PRESETS)
        raise BadInput(
            f"the schedule '{schedule}' is neither five cron fields nor one of {presets}"
        )
    for field, allowed in zip(fields, _CRON_VALUES, strict=True):
        for item in field.split(","):
            match = _CRON_ITEM.fullmatch(item)
            values = [int(v) if v.isdigit() else v for v in match.groups() if v] if match else []
            if not match or any(value not in allowed for value in values):
                raise BadInput(f"'{item}' cannot stand there in the schedule '{schedule}'")
    return " ".join(fields)
