"""A catalog whose clock the test sets, and runs written in a line."""

from itertools import count

import pytest

from catalog.model import time
from catalog.model.claims import Claims
from catalog.model.kinds import SourceKind
from catalog.model.runs import Outcome, Run
from tests.graphs import table

_numbers = count()


def moment(text):
    return time.stamp(time.parse(text))


@pytest.fixture
def clock(monkeypatch):
    """`clock("2026-03-31 12:00")` stops the time there. 31 March 2026 is a Tuesday."""

    def set_to(text):
        monkeypatch.setattr(time, "now", lambda: moment(text))

    set_to("2026-03-31 12:00")
    return set_to


def run(name, at, failed=False, **more):
    outcome = Outcome.FAILED if failed else Outcome.SUCCEEDED
    return Run(f"run:{next(_numbers)}", table(name), outcome, moment(at), moment(at), **more)


def record(catalog, *runs):
    catalog.sync_claims(Claims(SourceKind.OPENLINEAGE, {}, runs=runs), "runs")
