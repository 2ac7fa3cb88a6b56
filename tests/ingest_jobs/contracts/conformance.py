"""Runs a conformance case of the Open Lakehouse Contract, as its own harness does."""

import json
import math

import yaml

from catalog.olc.mesh import load_mesh
from ingest_jobs.contracts.options import RunOptions
from ingest_jobs.contracts.runner import run_contract
from tests.ingest_jobs.contracts.workbench import rows_of
from tests.shared_data import shared

CASES = [
    "dataset-unique",
    "dataset-unique-after-transform",
    "dedup-by-latest",
    "execution-order-pre",
    "filter-post",
    "merge-idempotent",
    "merge-insert-update",
    "quality-row-positive",
    "quarantine-attribution",
    "regex-match",
    "scd2-dimension",
    "transform-bucket",
    "transform-cast",
    "transform-coalesce",
    "transform-date-range-explode",
    "transform-drop",
    "transform-explode",
    "transform-join",
    "transform-json-extract",
    "transform-lower",
    "transform-map-values",
    "transform-select",
    "transform-trim",
]


def check_case(name, warehouse, engine):
    """Asserts all that the case does, and returns the table's rows with all their columns."""
    folder = shared("olc/conformance") / name
    case = yaml.safe_load((folder / "case.yaml").read_text())
    mesh = load_mesh(folder / "contract.olc.yaml")
    [contract] = mesh.contracts
    fields = [field.name for field in contract.contract.model.fields]

    def run(file):
        options = RunOptions(engine=engine, input=folder / file)
        return run_contract(warehouse, contract, mesh=mesh, options=options)

    materialization = case.get("materialization", {})
    if "seed" in materialization:
        run(materialization["seed"])
    result = run(case["input"])

    tables = {"accepted": result.table, "target": result.table, "quarantined": result.quarantine}
    for kind, file in case["expected"].items():
        expected = [json.loads(line) for line in (folder / file).read_text().splitlines()]
        found = [{name: row[name] for name in fields} for row in rows_of(warehouse, tables[kind])]
        assert _normal(found) == _normal(expected)

    counts = result.counts
    facts = {
        "rows_input": counts.read,
        "rows_accepted": counts.written,
        "rows_quarantined": counts.quarantined,
        "failed_rules": counts.by_rule,
        "dataset_rules_failed": list(result.failed_dataset_rules),
    }
    for fact, expected in case.get("assertions", {}).items():
        assert facts[fact] == expected, fact

    rows = rows_of(warehouse, result.table)
    if materialization.get("idempotent"):
        assert not run(case["input"]).changed
        assert rows_of(warehouse, result.table) == rows
    return rows


def _normal(rows):
    def rounded(value):
        return round(value, 6) if isinstance(value, float) and math.isfinite(value) else value

    return sorted(
        json.dumps({k: rounded(v) for k, v in row.items()}, sort_keys=True) for row in rows
    )
