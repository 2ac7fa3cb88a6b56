"""The tables of codes in the docs are complete, and list nothing else."""

import ast
import re

from catalog.model.findings import CheckCode, FindingCode
from catalog.review.diff.changes import ChangeCode, Weight
from tests.shared_data import ROOT

CODE = re.compile(r"[a-z]+(?:-[a-z]+)*")
_NO_CODE = ("_", "DEFAULT_", "ONLY ")


def documented(page):
    """Each code in the first column of a table, with the cell beside it."""
    rows = re.findall(
        r"^\| `([a-z][a-z-]*)` \| (.*?) \|", (ROOT / "docs" / page).read_text("utf-8"), re.M
    )
    return dict(rows)


def codes_in(source):
    """A code is a public constant of a module that deals in findings, or is given to `Finding`."""
    tree = ast.parse(source)
    values = [
        each.value
        for each in tree.body
        if isinstance(each, ast.Assign) and not ast.unparse(each).startswith(_NO_CODE)
    ]
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "Finding":
            values += call.args[:1]
    texts = (each.value for each in values if isinstance(each, ast.Constant))
    return {text for text in texts if isinstance(text, str) and CODE.fullmatch(text)}


def test_every_finding_code_is_documented():
    sources = (file.read_text("utf-8") for file in (ROOT / "catalog").rglob("*.py"))
    dealing = (each for each in sources if re.search(r"\bFinding\b|model.findings|finding\(", each))
    assert set().union(*map(codes_in, dealing)) <= {*FindingCode, *CheckCode}
    assert {*FindingCode, *CheckCode} == documented("checks.md").keys()


def test_every_kind_of_change_is_documented_with_its_severity():
    severities = {
        Weight.BREAKS: "error",
        Weight.ALTERS: "error or warning",
        Weight.MAY_MATTER: "warning",
        Weight.HARMLESS: "info",
    }
    assert documented("diff.md") == {code.value: severities[code.weight] for code in ChangeCode}
