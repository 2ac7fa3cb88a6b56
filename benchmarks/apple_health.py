"""The peak memory of `lineage ingest apple-health` on a large generated export.

    python -m benchmarks.apple_health [--megabytes 1000] [--again]

The size is that of export.xml, unpacked. Its records are as a watch writes them, half with a
child element, and a workout with a GPX route comes after every 50,000. The command runs as a
process of its own, and its row counts are checked against what was generated. `--again` then loads
the same export over the first, so that every row is found to be there already.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory, TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

LIMIT_MEGABYTES = 500
RECORDS_PER_WORKOUT = 50_000
POINTS_PER_ROUTE = 2_000
START = datetime(2016, 1, 1, tzinfo=UTC)
DEVICE = (
    "&lt;&lt;HKDevice: 0x{:09x}&gt;, name:Apple Watch, manufacturer:Apple Inc., model:Watch&gt;"
)
ENTRY = '  <MetadataEntry key="HKMetadataKeyHeartRateMotionContext" value="1"/>\n'


def dates(number: int) -> str:
    moment = f"{START + timedelta(seconds=number * 60):%Y-%m-%d %H:%M:%S} -0700"
    return f'creationDate="{moment}" startDate="{moment}" endDate="{moment}"'


def record(number: int, random: Random) -> str:
    opening = (
        ' <Record type="HKQuantityTypeIdentifierHeartRate" sourceName="Watch" sourceVersion="9.1" '
        f'device="{DEVICE.format(random.getrandbits(36))}" unit="count/min" {dates(number)} '
        f'value="{random.uniform(45, 180):.3f}"'
    )
    return f"{opening}>\n{ENTRY} </Record>\n" if number % 2 else f"{opening}/>\n"


def workout(number: int) -> str:
    return (
        f' <Workout workoutActivityType="HKWorkoutActivityTypeRunning" {dates(number)}>'
        f'<WorkoutRoute><FileReference path="/workout-routes/route_{number}.gpx"/></WorkoutRoute>'
        "</Workout>\n"
    )


def route(number: int, random: Random) -> str:
    points = "".join(
        f'<trkpt lon="{random.random():.6f}" lat="{random.random():.6f}"><ele>4.07</ele>'
        f"<time>{(START + timedelta(seconds=number * 60 + n)).isoformat()}</time>"
        "<extensions><speed>2.5</speed><course>206.2</course></extensions></trkpt>\n"
        for n in range(POINTS_PER_ROUTE)
    )
    return f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>"


def generate(path: Path, megabytes: int) -> Counter[str]:
    """Writes the zip, and returns the rows that each table should have."""
    random, size, records = Random(0), 0, 0
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("apple_health_export/export.xml", "w", force_zip64=True) as xml:
            xml.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_US">\n')
            while size < megabytes * 1e6:
                text = "".join(record(records + n, random) for n in range(1000))
                if records % RECORDS_PER_WORKOUT == 0:
                    text += workout(records)
                size += xml.write(text.encode())
                records += 1000
            xml.write(b"</HealthData>\n")
        workouts = range(0, records, RECORDS_PER_WORKOUT)
        for number in workouts:
            name = f"apple_health_export/workout-routes/route_{number}.gpx"
            archive.writestr(name, route(number, random))
    return Counter(
        records=records,
        records__metadata_entry=records // 2,
        workouts=len(workouts),
        workouts__workout_route=len(workouts),
        workouts__workout_route__file_reference=len(workouts),
        route_points=len(workouts) * POINTS_PER_ROUTE,
    )


def load(export: Path, home: Path, expected: Counter[str]) -> tuple[float, float, float]:
    """Returns the command's seconds, CPU seconds and peak megabytes."""
    arguments = ["ingest", "apple-health", str(export), "--home", str(home), "--json"]
    command = [sys.executable, "-c", f"from catalog.cli import main; main({arguments!r})"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NEO4J_", "LINEAGE_"))}
    with TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(command, env=environment, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"The load ended with {child.returncode}.")
        output.seek(0)
        tables = json.load(output)["tables"]
    found = {table["table"].partition(".")[2]: table["rowsInTable"] for table in tables}
    if found != expected:
        sys.exit(f"The tables hold {found}, not {dict(expected)}.")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return seconds, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--again", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        export = Path(folder, "export.zip")
        expected = generate(export, options.megabytes)
        print(
            "| Load | XML (MB) | Rows | Seconds | CPU seconds | Peak (MB) | Of limit | Target | |"
        )
        print("|---|--:|--:|--:|--:|--:|--:|---|---|")
        for name in ["first", "again"][: 1 + options.again]:
            seconds, cpu_seconds, peak = load(export, Path(folder, "home"), expected)
            print(
                f"| {name} | {options.megabytes:,} | {expected.total():,} | {seconds:.0f} "
                f"| {cpu_seconds:.0f} | {peak:.0f} | {peak / LIMIT_MEGABYTES:.2f}× "
                f"| under {LIMIT_MEGABYTES} MB | {'met' if peak < LIMIT_MEGABYTES else 'missed'} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
