"""A module of Dagster definitions: an asset for each contract, and for each thing they read."""

from string import Template

from catalog.model import ids
from catalog.pipeline.names import distinct, plain
from catalog.pipeline.plan import Absence, Plan, PlanStep
from catalog.pipeline.schedulers.deployment import Deployment
from catalog.pipeline.schedulers.python_text import RUN_CONTRACT, Value, assignment, settings

_EXTERNAL = "external"
_NO_DOMAIN = "tables"

_MODULE = Template('''\
"""Dagster definitions with one asset for each contract.

Written by `lineage export`. When the contracts change, export it again.
"""

import os
import shlex
import subprocess

import dagster as dg

$settings

# What the contracts need, and this job does not build.
$inputs

$contracts


$run_contract


def described(key, entry):
    return {
        "key": dg.AssetKey(key.split("/")),
        "deps": [dg.AssetKey(parent.split("/")) for parent in entry["after"]],
        "group_name": key.split("/")[0],
        "description": entry["about"],
        "metadata": {"lineage_id": entry["id"]},
    }


def contract_asset(key, contract):
    @dg.asset(
        **described(key, contract),
        owners=contract["owners"],
        tags=contract["tags"],
        retry_policy=dg.RetryPolicy(max_retries=RETRIES, delay=RETRY_DELAY_SECONDS),
    )
    def build(context: dg.AssetExecutionContext) -> None:
        run_contract(contract["id"], context.run.run_id, context.log)

    return build


assets = [contract_asset(key, contract) for key, contract in CONTRACTS.items()]
inputs = [dg.AssetSpec(**described(key, entry)) for key, entry in INPUTS.items()]
job = dg.define_asset_job(f"{NAME}_job", selection=assets)
schedules = [dg.ScheduleDefinition(job=job, cron_schedule=SCHEDULE)] if SCHEDULE else []

defs = dg.Definitions(assets=[*inputs, *assets], jobs=[job], schedules=schedules)
''')


def definitions_file(plan: Plan, deployment: Deployment) -> str:
    keys = _asset_keys(plan)
    after: dict[str, list[str]] = {node: [] for node in keys}
    for edge in (*plan.edges, *plan.input_edges):
        after[edge.child].append(keys[edge.parent])
    inputs: dict[str, Value] = {
        keys[each.id]: {
            "id": each.id,
            "about": f"{each.name} ({each.absence})",
            "after": after[each.id],
        }
        for each in plan.inputs.values()
    }
    contracts: dict[str, Value] = {
        keys[step.id]: {
            "id": step.id,
            "about": step.description,
            "owners": [
                each if ids.is_email(each) else f"team:{plain(each)}" for each in step.owners
            ],
            "tags": _tags(step),
            "after": after[step.id],
        }
        for step in plan.steps.values()
    }
    return _MODULE.substitute(
        settings=settings(deployment),
        inputs=assignment("INPUTS", inputs),
        contracts=assignment("CONTRACTS", contracts),
        run_contract=RUN_CONTRACT,
    )


def _asset_keys(plan: Plan) -> dict[str, str]:
    """A table is `domain/table` whether built or only read, so that code locations join up."""
    parts = {each: _key_of_table(each) for each in (*plan.inputs, *plan.steps)}
    for each in plan.inputs.values():
        if each.absence is Absence.EXTERNAL:
            place = ids.key_of(each.id).split("/")[1:-1]
            parts[each.id] = [_EXTERNAL, *(p for p in place if p != ids.MISSING), each.name]
    # Dagster names an asset's step by joining its key with "__", so no part may blur that joint.
    return distinct({each: "/".join(map(_key_part, key)) for each, key in parts.items()})


def _key_part(text: str) -> str:
    return "_".join(filter(None, plain(text).split("_"))) or "x"


def _key_of_table(table_id: str) -> list[str]:
    domain, _, table = ids.key_of(table_id).rpartition(".")
    return [domain if domain.strip(ids.MISSING) else _NO_DOMAIN, table]


def _tags(step: PlanStep) -> dict[str, str]:
    longest = 63
    known = {"layer": step.layer, "system": step.system}
    return {key: plain(value)[:longest] for key, value in known.items() if value}
