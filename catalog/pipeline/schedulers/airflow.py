"""A DAG file that Airflow 2.10 and Airflow 3 both load."""

from string import Template

from catalog.pipeline.names import distinct, plain, shown
from catalog.pipeline.plan import Plan
from catalog.pipeline.schedulers.deployment import Deployment
from catalog.pipeline.schedulers.python_text import RUN_CONTRACT, Value, assignment, settings

_MODULE = Template('''\
"""An Airflow DAG with one task for each contract.

Written by `lineage export`. When the contracts change, export it again.
"""

import logging
import os
import shlex
import subprocess
import uuid
from datetime import datetime, timedelta, timezone

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

$settings

$contracts


$run_contract


def contract_task(task_id, contract):
    # The table is not passed as an argument, which Airflow would render as a template.
    @task(task_id=task_id, owner=", ".join(contract["owners"]) or "airflow", doc=contract["about"])
    def build(run_id=None):
        pipeline_run_id = uuid.uuid5(uuid.NAMESPACE_URL, f"airflow:{NAME}/{run_id}")
        run_contract(contract["table"], str(pipeline_run_id), logging.getLogger("airflow.task"))

    return build()


with DAG(
    dag_id=NAME,
    schedule=SCHEDULE,
    start_date=datetime(2024, 1, 1, tzinfo=timezone.utc),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": RETRIES, "retry_delay": timedelta(seconds=RETRY_DELAY_SECONDS)},
    tags=["lineage"],
) as dag:
    tasks = {task_id: contract_task(task_id, contract) for task_id, contract in CONTRACTS.items()}
    for task_id, contract in CONTRACTS.items():
        for parent in contract["after"]:
            tasks[parent] >> tasks[task_id]
''')


def dag_file(plan: Plan, deployment: Deployment) -> str:
    task_ids = distinct({step: plain(shown(step), also=".-") for step in plan.steps})
    parents = plan.parents()
    contracts: dict[str, Value] = {
        task_ids[step.id]: {
            "table": step.id,
            "about": step.description,
            "owners": step.owners,
            "after": [task_ids[parent] for parent in parents[step.id]],
        }
        for step in plan.steps.values()
    }
    return _MODULE.substitute(
        settings=settings(deployment),
        contracts=assignment("CONTRACTS", contracts),
        run_contract=RUN_CONTRACT,
    )
