"""Generates landing files for the RideFlow mesh from its contracts. All values are fictional.

Each feed has `ROWS` good rows. Row `n` of every feed is about the same rider, driver and trip, so
the joins of the gold layer find something.
"""

import csv
import json
from datetime import datetime, timedelta

ROWS = 12
CITIES = ("LON", "NYC", "BER")
_START = datetime.fromisoformat("2026-03-01T08:00:00")
_LANDING = "{landing_root}/"

_CHOICES = {
    "city_code": CITIES,
    "vehicle_type": ("economy", "premium"),
    "trip_type": ("ride", "eats_delivery"),
    "cancelled_by": ("rider", "driver"),
    "platform": ("ios", "android"),
    "device_category": ("mobile", "desktop"),
    "currency": ("GBP", "USD"),
    "priority": ("low", "urgent"),
    "subject": ("Refund please", "Lost item"),
    "status": ("active", "succeeded", "failed"),
    "tip_amount": (0, 1.5, 2),
    "surge_multiplier": (1.0, 1.5),
}
_NUMBERS = ("amount", "cost", "spend", "conversion_value", "fare_amount", "page_views")


def write_landing(mesh, root, *, faults=False):
    """Writes `root/<domain>/<system>/<feed>/…`, and returns the files by their contract's table.

    With `faults`, the completed trips also hold one repeated row and one negative fare.
    """
    written = {}
    for loaded in mesh.contracts:
        source = loaded.contract.source
        path = loaded.document.value_at(("source", "path"))
        if not path.startswith(_LANDING) or source.format not in ("csv", "json"):
            continue
        folder = root / loaded.domain / loaded.system / path.removeprefix(_LANDING)
        if source.partition:
            folder /= _START.strftime(source.partition.format)
        types = _types(mesh, loaded)
        fields = [each for each in loaded.contract.model.fields if each.name[0] != "_"]
        rows = [{f.name: _value(f, types[f.name], n) for f in fields} for n in range(ROWS)]
        if faults and loaded.table == "bronze_rideflow_trip_completed":
            rows += [rows[0], rows[1] | {"trip_id": "trip_refused", "fare_amount": -5}]
        written[loaded.table] = _write(folder / f"part-0.{source.format}", rows)
    return written


def _types(mesh, loaded):
    """Bronze is all text, so each column's type is that in the contracts that read it."""
    types = {field.name: field.type for field in loaded.contract.model.fields}
    for other in mesh.contracts:
        if loaded in mesh.resolve(other.ref(other.contract.source.path)):
            types |= {f.name: f.type for f in other.contract.model.fields if f.type != "string"}
    return types


def _value(field, type_, n):
    name, moment = field.name, _START + timedelta(days=n % 2, minutes=n)
    if choices := _CHOICES.get(name) or field.accepted_values:
        return choices[n % len(choices)]
    if type_ == "timestamp" or name.endswith("_at"):
        return moment.isoformat()
    if type_ == "date" or name == "date":
        return moment.date().isoformat()
    if type_ == "boolean":
        return ("true", "false")[n % 2]
    if type_ in ("int", "integer", "long"):
        return 100 + n if name == "impressions" else 1 + n
    if type_ == "float" or name in _NUMBERS:
        return 4.5 if "rating" in name else 10.5 + n
    if "email" in name:
        return f"person{n}@example.com"
    if name.endswith("_json"):
        return json.dumps({"n": n})
    return f"{name.removesuffix('_id')}_{n}"


def _write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
        return path
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
