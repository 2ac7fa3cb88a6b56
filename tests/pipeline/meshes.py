"""Small meshes that run, and what the example and the real mesh should give."""

import re

import yaml

from tests.shared_data import ROOT

EXAMPLE = ROOT / "contracts"

# Read off the example's contracts and registries: table → the tables for which it waits.
EXAMPLE_PARENTS = {
    "care.bronze_tickets": [],
    "care.silver_tickets": ["care.bronze_tickets"],
    "care.gold_batch_complaints": ["care.silver_tickets", "roastery.gold_order_trace"],
    "care.gold_callback_list": ["care.gold_batch_complaints", "care.silver_tickets"],
    "roastery.bronze_batches": [],
    "roastery.silver_batches": ["roastery.bronze_batches"],
    "roastery.gold_order_trace": ["roastery.silver_batches", "sales.silver_orders"],
    "sales.bronze_orders": [],
    "sales.bronze_subscribers": [],
    "sales.silver_orders": ["sales.bronze_orders"],
    "sales.silver_subscriber_changes": ["sales.bronze_subscribers"],
    "sales.gold_daily_revenue": ["sales.silver_orders"],
    "sales.gold_delivery_times": ["sales.silver_orders"],
    "sales.gold_monthly_churn": ["sales.silver_orders", "sales.silver_subscriber_changes"],
    "sales.gold_subscribers": ["sales.silver_subscriber_changes"],
}
EXAMPLE_EDGES = {(parent, table) for table, each in EXAMPLE_PARENTS.items() for parent in each}

AWKWARD = [
    "end",
    'say "hi" [x] (y) {z}',
    "a]] --> b[[c",
    "<script>alert(1)</script> &amp; #35; `tick`",
    "{{ 7 * 7 }} {% raw %} $(date) '; \\N \\",
    "direction TB",
    "%%{init: {}}%% **bold** _it_ fa:fa-car $$x$$",
    "1. Größe 数据 🙂",
    '""" import os',
]


def key(table_id):
    return table_id.removeprefix("dataset:")


def edges_of(plan):
    return {(key(edge["from"]), key(edge["to"])) for edge in plan["edges"]}


def write_system(root, tables, domain="d", **system):
    """One system. A table's settings are `reads`, `after`, `enabled`, and any contract's keys.

    A table that reads none has a landing file of three rows.
    """
    folder = root / domain / "s"
    folder.mkdir(parents=True, exist_ok=True)
    entries = []
    for number, (name, given) in enumerate(tables.items()):
        settings, file = dict(given), f"t{number}.yaml"
        reads = settings.pop("reads", [])
        entry = {"entity": name, "path": file, "layer": "silver" if reads else "bronze"}
        entry |= {"depends_on": settings.pop("after", []), "enabled": settings.pop("enabled", True)}
        if settings.pop("registered", True):
            entries.append(entry)
        if reads:
            source = {"type": "table", "path": f"table:{reads[0]}"}
        else:
            landing = folder / f"t{number}.csv"
            landing.write_text("id\n1\n2\n3\n")
            source = {"type": "landing", "path": str(landing), "format": "csv"}
        contract = {
            "version": "1.0.0",
            "info": {"title": name, "table_name": name},
            "source": source,
            "links": [{"name": f"l{n}", "table": each} for n, each in enumerate(reads[1:])],
            "model": {"fields": [{"name": "id", "type": "integer"}]},
            "materialization": {"strategy": "overwrite"},
        }
        (folder / file).write_text(yaml.safe_dump(contract | settings))
    registry = {"domain": domain, "system": "s", "contracts": entries, **system}
    (folder / "_system.yaml").write_text(yaml.safe_dump(registry))
    return root


def write_awkward(root):
    """Every name of AWKWARD as an external source, a description and an owner, and odd tables."""
    tables = {
        "end": {},
        "a b": {"after": ["end"]},
        "a_b": {"after": ["a b"]},
        "x+y,{{ 7 * 7 }}'\"$(id)": {"after": ["a_b"]},
    }
    for name, settings in tables.items():
        about = {"description": "\n".join(AWKWARD), "owner": AWKWARD[1]}
        settings["info"] = {"title": "T", "table_name": name, **about}
    sources = [{"name": name, "type": "api", "consumed_by": ["end"]} for name in AWKWARD]
    return write_system(root, tables, external_sources=sources)


def rideflow_reads(mesh):
    """Enabled table → (the tables it reads, its entity, its `depends_on`), by PyYAML alone."""
    found = {}
    for file in mesh.glob("*/*/_system.yaml"):
        registry = yaml.safe_load(file.read_text())
        words = {f"{layer}_layer": layer for layer in ("bronze", "silver", "gold")}
        words |= {"domain": file.parts[-3], "system": registry["system"]}

        def filled(text, words=words):
            text = text.replace("{domain_catalog}", "{domain}")
            return re.sub(r"\{(\w+)\}", lambda match: words.get(match[1], "_"), text)

        for entry in registry["contracts"]:
            if entry.get("enabled", True):
                contract = yaml.safe_load((file.parent / filled(entry["path"])).read_text())
                places = [contract["source"], *contract.get("links", [])]
                paths = [filled(each["path"]) for each in places]
                reads = {
                    ".".join(path.removeprefix("table:").split(".")[-2:])
                    for path in paths
                    if path.startswith("table:")
                }
                table = f"{words['domain']}.{filled(contract['info']['table_name'])}"
                found[table] = (reads, entry["entity"], entry.get("depends_on") or [])
    return found
