"""Strict validation agrees with the format's real JSON Schema, as `jsonschema` applies it."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from catalog.olc.strict import strict_findings
from catalog.olc.yaml_file import Document, TextFile, parse
from tests.olc.files import contract
from tests.shared_data import shared

SCHEMA = json.loads(shared("olc", "open-lakehouse-contract.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
FILE = TextFile(Path("c.yaml"), "c.yaml", "c.yaml", "")
VALUES = [None, True, 2, 2.0, 2.5, "", "x", [], ["x"], [2], [{}], {}, {"k": "x"}, {"k": 2}]


def document(text):
    return parse(TextFile(FILE.path, FILE.name, FILE.shown, text))


def passes(data):
    return not strict_findings(Document(FILE, data))


def mutants(schema, trail=()):
    """A valid value, and then others that differ from it in one place, at every depth."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if trail.count(name) < 2:
            yield from mutants(SCHEMA["$defs"][name], (*trail, name))
        return
    if "properties" in schema:
        least = {k: next(mutants(schema["properties"][k])) for k in schema.get("required", ())}
        yield least
        yield from ({k: v for k, v in least.items() if k != left_out} for left_out in least)
        yield from (least | {key: ["x"]} for key in ("tags", "ownership", "from_", "mode", "x-a"))
        for key, inner in schema["properties"].items():
            yield from (least | {key: each} for each in (*mutants(inner, trail), *VALUES))
    for branch in schema.get("anyOf", ()):
        yield from mutants(branch, trail)
    if "items" in schema:
        yield from ([each] for each in (*mutants(schema["items"], trail), *VALUES))
    if isinstance(values := schema.get("additionalProperties"), dict):
        yield from ({"k": each} for each in mutants(values, trail))
    if "pattern" in schema:
        yield from ("1.0.0", "1.0", "01.0.0", "1.0.0-rc.1+b5", "1.0.0-01", "1.0.0+")
    if "propertyNames" in schema:
        yield from ({key: 1} for key in ("a.b", "a_b", "a..b", ".a"))
    if "enum" in schema:
        yield from (*schema["enum"], schema["enum"][0].upper(), "all")
    yield {"string": "x", "array": []}.get(schema.get("type"), {})


@pytest.mark.slow
def test_every_key_of_the_schema_is_judged_alike_with_every_type_of_value():
    verdicts = [(VALIDATOR.is_valid(each), passes(each), each) for each in mutants(SCHEMA)]
    assert [each for theirs, ours, each in verdicts if theirs != ours] == []
    assert 1000 < sum(theirs for theirs, _, _ in verdicts) < len(verdicts) - 1000


def test_real_contracts_are_judged_alike():
    files = [*shared("rideflow-mesh").rglob("[!_]*.yaml"), *shared("olc").rglob("*.olc.yaml")]
    assert len(files) > 66
    for file in files:
        data = document(file.read_text(encoding="utf-8")).data
        assert passes(data) == VALIDATOR.is_valid(data), file


@pytest.mark.parametrize(("folder", "count", "code"), [("valid", 2, 0), ("invalid", 7, 1)])
def test_the_formats_own_fixtures(cli, folder, count, code):
    results = [cli("check", "--strict", "--json", file) for file in shared("olc", folder).iterdir()]
    assert [result.code for result in results] == [code] * count
    for result in results:
        assert ("schema-violation" in {f["code"] for f in result.json["findings"]}) == bool(code)


def test_upstream_sources_are_allowed_and_checked():
    nested = "upstream_sources:\n- name: a\n  upstream_sources:\n  - {name: b, %s: api}"
    assert strict_findings(document(contract("t", nested % "type"))) == []
    (finding,) = strict_findings(document(contract("t", nested % "tpye")))
    assert (finding.line, finding.message) == (
        7,
        "the format has no key 'tpye' in upstream_sources[0].upstream_sources[0]; "
        "did you mean 'type'?",
    )
