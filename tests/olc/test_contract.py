import json

import pytest

from catalog.model.errors import BadInput
from catalog.olc.contract import Contract
from catalog.olc.mesh import load_mesh
from catalog.olc.provenance import LineageConfig
from catalog.olc.transformations import KINDS
from tests.olc.files import contract, write
from tests.shared_data import shared


@pytest.fixture
def load(tmp_path):
    def loaded(body, **variables):
        write(tmp_path, {"t.yaml": contract("t", body)})
        return load_mesh(tmp_path / "t.yaml", variables=variables).contracts[0]

    return loaded


@pytest.fixture(scope="module")
def schema():
    return json.loads(shared("olc", "open-lakehouse-contract.schema.json").read_text())


def test_lineage_has_the_fields_and_defaults_of_the_published_schema(schema):
    published = schema["$defs"]["LineageConfig"]["properties"]
    defaults = {key: each.get("default") for key, each in published.items()}
    assert LineageConfig().model_dump() == defaults | {"preserve_upstream": ()}
    assert len(defaults) == 21


def test_every_published_block_and_kind_of_step_is_known(schema):
    assert set(schema["properties"]) <= set(Contract.model_fields)
    assert {*KINDS, "phase"} == set(schema["$defs"]["Transformation"]["properties"])
    assert len(KINDS) == 25


@pytest.mark.parametrize(("folder", "count"), [("conformance", 23), ("examples", 2), ("valid", 2)])
def test_the_formats_own_contracts_load_without_a_doubt(folder, count):
    mesh = load_mesh(shared("olc", folder))
    assert len(mesh.contracts) == count
    assert {each.code for each in mesh.findings} <= {"not-a-contract"}


@pytest.mark.parametrize(
    ("name", "code", "line"),
    [
        ("missing_model", "missing-key", 1),
        ("unknown_nested_key", "unknown-key", 8),
        ("unknown_root_key", "unknown-key", 9),
        ("unnamespaced_extension", "malformed-value", 10),
        ("version_not_semver", "malformed-value", 1),
    ],
)
def test_the_formats_invalid_contracts_that_can_be_read_have_a_finding(name, code, line):
    path = shared("olc", "invalid", f"{name}.yaml")
    comments = sum(each.startswith("#") for each in path.read_text().splitlines())
    (finding,) = load_mesh(path).findings
    assert (finding.code, finding.line) == (code, line + comments * (name != "missing_model"))


@pytest.mark.parametrize("name", ["fields_not_a_list", "info_wrong_type"])
def test_the_formats_other_invalid_contracts_are_refused(name):
    with pytest.raises(BadInput, match="should be keys and values, not text"):
        load_mesh(shared("olc", "invalid", f"{name}.yaml"))


@pytest.mark.parametrize(
    ("body", "code", "hint"),
    [
        ("tier: x\ndownstraem: []", "unknown-key", "did you mean 'downstream'?"),
        ("downstream:\n- {name: a, consumers: [{name: b, ownr: c}]}", "unknown-key", "'owner'"),
        ("transformations:\n- dedupicate: {by: id}", "unknown-key", "'deduplicate'"),
        ("schema_policy:\n  unknown_fields: dorp", "unknown-value", "'drop'"),
        ("service_levels:\n  freshness: 6", "unreadable-slo", "6h"),
        ("links:\n- name: fx", "missing-key", "no path or table"),
        ("primary_key:\n- idd", "undeclared-key-column", "'id'"),
    ],
)
def test_what_is_doubtful_is_a_finding_with_its_line(load, body, code, hint):
    (finding,) = load(body).findings
    assert (finding.code, finding.file, finding.line) == (code, "t.yaml", 5)
    assert hint in finding.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("lineage:\n  enabled: maybe", "5: lineage.enabled should be true or false, not text"),
        ("links:\n- nme: fx", "5: links[0] needs 'name'; is 'nme' a misspelling of it?"),
        ("downstream:\n- name: ' '", "5: downstream[0].name is blank"),
        ("upstream:\n-", "5: upstream[0] is blank"),
        ("source:\n  path: {landing_root}", "5: source.path should be text, not keys and values;"),
        ("transformations:\n- bucket: {field: a, source: b, bins: {label: c, lt: x}}", "lt should"),
    ],
)
def test_a_wrong_type_is_an_error_with_its_line(load, body, message):
    with pytest.raises(BadInput) as raised:
        load(body)
    assert message in str(raised.value)


def test_short_forms_read_as_long_ones(load):
    loaded = load("""
        primary_key: id
        upstream_contracts: orders
        downstream:
        transformations:
          - deduplicate: {by: id, order: ASC}
          - join: {reference: fx, on: no, key: 007, fields: 1.10}
          - rename: {from: a, to: b}
        quality:
          enforce_required: no
          row_rules: [{not_null: [a, {column: b, severity: warning}]}]
          dataset_rules: {unique: [a, b]}
        """)
    read = loaded.contract
    dedup, join, rename = (getattr(each, each.kinds[0]) for each in read.transformations)
    assert (read.primary_key, read.downstream) == (("id",), ())
    assert read.upstream_contracts[0].contract == "orders"
    assert (dedup.on, dedup.order, rename.pairs) == (("id",), "asc", {"a": "b"})
    assert (join.on, join.key, join.fields) == ("no", "007", ("1.10",))
    assert read.quality.enforce_required is False
    assert [each.fields for each in read.quality.row_rules[0].not_null] == [("a",), ("b",)]
    assert read.quality.dataset_rules[0].unique.fields == ("a", "b")
    assert loaded.findings == []


@pytest.mark.parametrize(
    ("written", "variables", "filled"),
    [
        ("${A}/{b}", {}, "${A}/{b}"),
        ("${A}/{A}", {"A": "x"}, "x/x"),
        ("${A:-${B}}", {"B": "b"}, "b"),
        ("${A:-${B}}", {"A": "a", "B": "b"}, "a"),
        ("${A:-${B}}", {"A": ""}, "${B}"),
        ("${A:-{b}/c}", {"b": "x"}, "x/c"),
        ("{a}", {"a": "{b}\\1", "b": "x"}, "x\\1"),
        ("^[a-z]{2,3}{{a}}", {"a": "x"}, "^[a-z]{2,3}{{a}}"),
        ("${PATH}", {}, "${PATH}"),
    ],
)
def test_placeholders(load, written, variables, filled):
    assert load(f"tier: '{written}'", **variables).contract.tier == filled


def test_variables_that_never_end_are_refused(load):
    with pytest.raises(BadInput, match="4: tier: the variables a → b → a"):
        load("tier: '{a}'", a="{b}", b="{a}")
    with pytest.raises(BadInput, match="expand past the limit"):
        load("tier: '{v0}'", **{f"v{n}": f"{{v{n + 1}}}" * 9 for n in range(15)})


def test_a_masking_format_keeps_its_own_domain_placeholder(tmp_path):
    text = """\
        info: {table_name: t, domain: sales, description: "of {domain}"}
        model: {fields: [{name: e, pii: true, masking_format: "{first1}@{domain}"}]}
        """
    read = load_mesh(write(tmp_path, {"t.yaml": text})).contracts[0].contract
    assert read.info.description == "of sales"
    assert read.model.fields[0].masking_format == "{first1}@{domain}"
