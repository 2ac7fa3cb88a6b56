"""The manual's examples run, its links lead somewhere, and its references are current.

`sh`, `python` and `graphql` blocks run in their page's order, in a folder where the demo has been
built. `console` and `py` blocks need a server or files of the reader's own, and do not run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from catalog import Catalog
from catalog.api.execute import execute
from catalog.service.demo import build_demo
from scripts.write_references import references
from tests.shared_data import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
EXAMPLE = re.compile(r"^```(sh|python|graphql)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)")

# These commands exit 1 when they find what they look for, which an example may well show.
SHELL = """set -eo pipefail
lineage() { command lineage "$@" || { [ $? = 1 ] && [[ $1 =~ ^(check|diff|slos|drift)$ ]]; }; }
"""


def name_of(page):
    return page.name


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    with Catalog(tmp_path_factory.mktemp("demo")) as catalog:
        build_demo(catalog)
    return catalog.home


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=name_of)
def test_the_examples_run(page, demo_home, tmp_path):
    shutil.copytree(demo_home, tmp_path / ".lineage")
    shutil.copytree(ROOT / "contracts", tmp_path / "contracts")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, example in EXAMPLE.findall(page.read_text()):
        if language == "graphql":
            with Catalog(tmp_path / ".lineage") as catalog:
                assert execute(catalog, example).get("errors") is None, example
            continue
        command = (
            ["bash", "-c", SHELL + example] if language == "sh" else [sys.executable, "-c", example]
        )
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{example}\n{done.stdout[-2000:]}\n{done.stderr}"
        assert "Traceback" not in done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_the_references_are_current():
    for file, text in references().items():
        assert file.read_text() == text, "run `make references`, and check that nothing was removed"
