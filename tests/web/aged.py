"""The demo after a month of use."""

import json
import shutil

from catalog.service.demo import MESH_SOURCE, build_demo
from tests.shared_data import ROOT

DAILY_FILES = 28


def age(catalog):
    """Daily loads, an empty row, a failed run, a changed rule, and two people's marks."""
    build_demo(catalog)
    mesh = shutil.copytree(ROOT / "contracts", catalog.home / "mesh")
    landing = mesh / "landing"

    def run(*tables):
        return catalog.pipeline.run(mesh, select=tables, environment="dev")

    batches = landing / "roast_log/batches"
    batch = json.loads((batches / "batches_2026-03.jsonl").read_text().splitlines()[0])
    for day in range(1, DAILY_FILES + 1):
        row = json.dumps(batch | {"batch_id": f"B9{day:02}"})
        (batches / f"batches_2026-04-{day:02}.jsonl").write_text(f"{row}\n")
    header, order, *_ = (landing / "shop/orders/orders_2026-03.csv").read_text().splitlines()
    empty = "," * header.count(",")
    (landing / "shop/orders/orders_2026-04.csv").write_text(f"{header}\n{empty}\n{order}\n")
    assert run("bronze_batches", "bronze_orders").ok

    (batches / "batches_2026-05-01.jsonl").write_text('{"batch_id": "B999", "drum"\n')
    assert not run("bronze_batches").ok

    contract = mesh / "roastery/roast_log/silver_batches.yaml"
    rule = "{name: roast_was_finished, sql: roasted_kg > 0}"
    contract.write_text(contract.read_text().replace(rule, rule.replace("> 0", "> 1")))
    catalog.sync(mesh, name=MESH_SOURCE, environment="dev")

    catalog.mark_stale("silver_batches", "The probe reads high", by="ines@example.com")
    catalog.mark_stale("silver_batches", "A scale was swapped", by="tomas@example.com")
    catalog.mark_stale("silver_orders.amount", "Refunds count twice", by="ruth@example.com")
    catalog.warehouse.verify()
