"""Seeded meshes of any size, as YAML files."""

from pathlib import Path
from random import Random

_PER_SYSTEM = 50
_SYSTEMS_PER_DOMAIN = 4
_TYPES = ("string", "float", "integer", "timestamp", "boolean")


def write_mesh(root: Path, contracts: int) -> list[Path]:
    """Contracts of 12 columns. In each system, 15 bronze feed 15 silver, which feed 20 gold.

    Every gold contract has SQL of its own that joins two silver tables, and a dashboard.
    """
    random, files = Random(1), []
    for number in range(contracts // _PER_SYSTEM):
        domain, system = f"domain{number // _SYSTEMS_PER_DOMAIN}", f"system{number}"
        folder = root / domain / system
        folder.mkdir(parents=True)
        (folder.parent / "_domain.yaml").write_text(
            f"domain: {domain}\nownership:\n  team: {domain}_team\n"
            f"  contacts: [{{name: Lead, role: oncall, email: {domain}@example.com}}]\n"
            "slo: {freshness: {silver: {max_delay_minutes: 120}}}\n"
        )
        bodies = {}
        for i in range(15):
            bodies[f"bronze_{system}_{i}"] = _bronze(system, i)
            bodies[f"silver_{system}_{i}"] = _silver(domain, system, i)
        for i in range(20):
            bodies[f"gold_{system}_{i}"] = _gold(domain, system, i, *random.sample(range(15), 2))
        registry = f"domain: {domain}\nsystem: {system}\ncontracts:\n"
        for table, body in bodies.items():
            layer = table.partition("_")[0]
            registry += f"  - {{layer: {layer}, entity: {table}, path: {table}.yaml}}\n"
            files.append(folder / f"{table}.yaml")
            files[-1].write_text(
                f"version: 1.0.0\ninfo:\n  title: {table.replace('_', ' ').title()}\n"
                f"  table_name: {table}\n  description: One row for each event.\n{body}"
            )
        (folder / "_system.yaml").write_text(registry)
    return files


def _model(names: list[str]) -> str:
    fields = (
        f"    - name: {name}\n      type: {_TYPES[place % len(_TYPES)]}\n"
        f"      description: The {name.replace('_', ' ')} of the event.\n"
        for place, name in enumerate(names)
    )
    return "primary_key: [id]\nmodel:\n  fields:\n" + "".join(fields)


def _columns(table: int) -> list[str]:
    return ["id", *(f"field_{table}_{number}" for number in range(11))]


def _bronze(system: str, i: int) -> str:
    source = f"source:\n  type: landing\n  path: /landing/{system}/{i}\n  format: csv\n"
    return source + _model(_columns(i))


def _silver(domain: str, system: str, i: int) -> str:
    return (
        f"source:\n  type: table\n  path: table:{domain}.bronze_{system}_{i}\n{_model(_columns(i))}"
        f"quality:\n  row_rules:\n    - {{name: positive, sql: field_{i}_0 >= 0}}\n"
        "transformations:\n  - deduplicate: {by: [id]}\n"
    )


def _gold(domain: str, system: str, i: int, left: int, right: int) -> str:
    measures = [f"measure_{number}" for number in range(11)]
    inputs = [*(f"a.{c}" for c in _columns(left)[1:7]), *(f"b.{c}" for c in _columns(right)[1:6])]
    sums = ", ".join(f"SUM({each}) AS {name}" for each, name in zip(inputs, measures, strict=True))
    return (
        f"source:\n  type: table\n  path: table:{domain}.silver_{system}_{left}\n"
        f"links:\n  - {{name: other, path: 'table:{domain}.silver_{system}_{right}'}}\n"
        f"{_model(['id', *measures])}transformations:\n  - phase: pre\n    sql: |\n"
        f"      SELECT a.id, {sums}\n      FROM source a JOIN other b ON a.id = b.id\n"
        f"      WHERE a.id <> '{system}-{i}' GROUP BY a.id\n"
        f"downstream:\n  - {{type: dashboard, name: {system} board {i}, owner: bi@example.com,\n"
        "     columns_used: [measure_0, measure_1]}\n"
    )
