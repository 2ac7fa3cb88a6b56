"""Our tracer against DataHub's parser and sqllineage: CPU time, and how many statements are right.

    LINEAGE_TEST_HEAVY=1 python -m benchmarks.tracer [STATEMENTS]

All three get the same seeded random statements and the columns of every table. DuckDB gives the
right answers: an input belongs to an output if changing its values changes that output. Keys only
join and filter, which the others do not report, so they are left out of the comparison.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import duckdb

from benchmarks.harness import Report, note
from tests.services.environments import environment
from tests.sql.random_scripts import INPUTS, SINGLE, Script, definitions, observed

WORKER = Path(__file__).with_name("tracer_worker.py")
RIVALS = {"datahub": "acryl-datahub[sql-parser]", "sqllineage": "sqllineage"}


def cases(count: int) -> tuple[list[dict], list[set[tuple[str, str]]]]:
    """Each statement with its tables, and its true pairs of input and output column."""
    questions, answers = [], []
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(";".join(definitions()))
        for seed in range(count):
            script = Script(random.Random(seed)).add(SINGLE)
            known = script.tables if len(script.statements) > 1 else INPUTS
            tables = {name: ["k", *columns] for name, columns in known.items()}
            questions.append({"sql": script.statements[-1], "tables": tables})
            changes = observed(database, script, keys=False, rounds=3).items()
            answers.append({(".".join(a), b[1]) for a, changed in changes for b in changed})
    return questions, answers


def run(name: str, python: str | Path, questions: list[dict]) -> dict:
    quiet = os.environ | {"DATAHUB_TELEMETRY_ENABLED": "false"}
    done = subprocess.run(
        [python, WORKER, name],
        input=json.dumps(questions),
        stdout=subprocess.PIPE,
        text=True,
        env=quiet,
        check=True,
    )
    return json.loads(done.stdout)


def is_right(pairs: list[list[str]], truth: set[tuple[str, str]]) -> bool:
    inputs = {f"{table}.{name}" for table, names in INPUTS.items() for name in names}
    return {(start, end) for start, end in pairs if start in inputs} == truth


def main() -> None:
    questions, answers = cases(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
    pythons = {name: environment(name, it) / "bin" / "python" for name, it in RIVALS.items()}
    seconds, right = {}, {}
    for name, python in {"ours": sys.executable, **pythons}.items():
        result = run(name, python, questions)
        seconds[name], right[name] = result["seconds"], sum(map(is_right, result["pairs"], answers))
        note(f"{name} {result['version']}")
    report = Report()
    for name in RIVALS:
        report.ratio(f"CPU time, against {name}", "", seconds["ours"], seconds[name], at_most=1)
        cells = (f"{right['ours']} of {len(answers)}", str(right[name]), "", "more")
        report.row(f"Right, against {name}", "", *cells, met=right["ours"] > right[name])
    report.print()


if __name__ == "__main__":
    main()
