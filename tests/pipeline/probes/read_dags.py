"""Run by Airflow's Python: writes what a DagBag makes of a folder, as JSON."""

import json
import sys
from pathlib import Path

try:
    from airflow.dag_processing.dagbag import DagBag
except ImportError:  # Airflow 2
    from airflow.models import DagBag

folder, out = sys.argv[1:]
bag = DagBag(folder)
dags = {
    name: {
        "schedule": getattr(dag.timetable, "expression", None) or dag.timetable.summary,
        "tasks": {
            task.task_id: {
                "after": sorted(task.upstream_task_ids),
                "owner": task.owner,
                "doc": task.doc,
                "retries": [task.retries, task.retry_delay.total_seconds()],
            }
            for task in dag.tasks
        },
    }
    for name, dag in bag.dags.items()
}
Path(out).write_text(json.dumps({"errors": bag.import_errors, "dags": dags}))
