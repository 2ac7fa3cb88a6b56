"""`lineage impact` beside a warm `dbt ls --select model+`, each as a whole process.

Both answer from the same generated project, and must agree. Syncing its manifest is timed too.
"""

import json
import os
import subprocess
from argparse import ArgumentParser
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.harness import LINEAGE, Report, deployment, duration, medians, note, seconds
from tests.sources.dbt.projects import DbtProject

TARGET = 40

_WIDTH = 50
_START = "m0"


def models(count: int) -> dict[str, str]:
    """Layers of 50 models, each joining two of the layer before."""
    random, files = Random(0), {}
    for number in range(count):
        layer = number - number % _WIDTH
        sql = "select 1 as id, 'a' as kind, 2 as amount"
        if layer:
            left, right = (
                number - _WIDTH,
                layer - _WIDTH + (number + random.randrange(1, _WIDTH)) % _WIDTH,
            )
            sql = (
                "select a.id, a.kind, a.amount + b.amount as amount "
                f"from {{{{ ref('m{left}') }}}} a join {{{{ ref('m{right}') }}}} b on a.id = b.id"
            )
        files[f"models/m{number}.sql"] = sql
    return files


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["LINEAGE_TEST_HEAVY"] = "1"
    with TemporaryDirectory() as folder, deployment("SQLite") as where:

        def lineage(*arguments: str) -> bytes:
            command = [*LINEAGE, *arguments]
            return subprocess.run(
                command, env=where.environment, capture_output=True, check=True
            ).stdout

        def impact() -> bytes:
            return lineage("impact", _START, "--json")

        project = DbtProject(Path(folder), models(options.models))
        note("Parsing the project, which warms dbt")
        selected = project.ls(f"{_START}+")
        syncing = seconds(lambda: lineage("sync", "--dbt", folder))
        names = [_START, *(hit["name"] for hit in json.loads(impact())["hits"])]
        assert {f"model.shop.{name}" for name in names} == selected, "the two answers differ"
        contenders = {"ours": lambda _: impact(), "dbt": lambda _: project.ls(f"{_START}+")}
        times = medians(contenders, range(options.rounds))

    report, faster = Report(), times["dbt"] / times["ours"]
    work = f"impact reaching {len(selected) - 1:,} of {options.models:,} models, against dbt ls"
    cells = (duration(times["ours"]), duration(times["dbt"]), f"{faster:.1f}× faster")
    report.row(work, "SQLite", *cells, f"≥ {TARGET}×", met=faster >= TARGET)
    cells = (duration(syncing), duration(times["dbt"]), f"{syncing / times['dbt']:.2f}×")
    report.row("first sync of the manifest, against dbt ls", "SQLite", *cells, "")
    report.print()


if __name__ == "__main__":
    main()
