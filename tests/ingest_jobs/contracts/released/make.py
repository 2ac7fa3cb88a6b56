"""Writes home.zip: a warehouse of format 1. Give it the `lineage` command of that release."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_LZMA, ZipFile

from tests.ingest_jobs.contracts.homes import arrive, contract, table

ARCHIVE = Path(__file__).with_name("home.zip")
ANN = "id,email\n1,ann@example.com\n"


def rename(mesh, name, mask):
    step = {"phase": "pre", "rename": {"from": "mail", "to": name}}
    contract(mesh, "renamed", ["id", (name, mask)], transformations=[step])


def write_mesh(mesh):
    contract(mesh, "people", ["id", ("email", "hash")])
    contract(mesh, "copy", ["id", "email"], source=table("people"))
    contract(mesh, "open", ["id"])
    arrive(mesh, "people/1.csv", ANN)
    rename(mesh, "contact", "redact")
    arrive(mesh, "renamed/1.csv", "id,mail\n1,cy@example.com\n")
    arrive(mesh, "open/1.csv", "id\n1\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, ZipFile(ARCHIVE, "w", ZIP_LZMA) as archive:
        home = Path(folder, "home")
        write_mesh(Path(folder, "mesh"))
        unsalted = {"PATH": os.environ["PATH"], "LINEAGE_USER": "tester"}
        command = [sys.argv[1], "run", "mesh", "--home", "home"]
        for name, mask in (("email", None), ("contact", "redact")):
            rename(Path(folder, "mesh"), name, mask)
            subprocess.run(command, cwd=folder, env=unsalted, check=True)
        for path in (home / "warehouse.duckdb", *home.glob("staged/?" + "?" * 63)):
            archive.write(path, path.relative_to(home))
