"""Run by Dagster's Python: materializes a module's assets, and writes what it saw as JSON."""

import json
import runpy
import sys
from pathlib import Path

import dagster as dg

file, out = sys.argv[1:]
module = runpy.run_path(file)
defs = module["defs"]
dg.Definitions.validate_loadable(defs)
result = dg.materialize(defs.assets, raise_on_error=False)
graph = defs.resolve_asset_graph()
assets = {
    node.key.to_user_string(): {
        "after": sorted(key.to_user_string() for key in node.parent_keys),
        "group": node.group_name,
        "owners": list(node.owners),
        "description": node.description,
        "external": node.is_external,
    }
    for node in graph.asset_nodes
}
seen = {
    "assets": assets,
    "run": result.run_id,
    "built": [e.asset_key.to_user_string() for e in result.get_asset_materialization_events()],
    "failed": sorted(event.step_key for event in result.get_step_failure_events()),
    "retried": [event.step_key for event in result.all_events if event.is_step_up_for_retry],
    "schedules": [each.cron_schedule for each in defs.schedules],
}
Path(out).write_text(json.dumps(seen))
