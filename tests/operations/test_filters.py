"""A filter's unknown value is refused with the valid ones, and is never an all-clear."""

import pytest

from catalog import Filter
from catalog.api.execute import execute
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.errors import BadInput
from catalog.model.findings import Finding, Severity
from tests.graphs import claims, edge, table, tables

CONTRACT = """\
version: 1.0.0
info: {table_name: orders, domain: shop, target_layer: staging}
model: {fields: [{name: id, type: string}]}
"""


@pytest.fixture
def shop(sqlite_catalog, tmp_path):
    (tmp_path / "mesh").mkdir()
    (tmp_path / "mesh" / "orders.yaml").write_text(CONTRACT)
    sqlite_catalog.sync(tmp_path / "mesh")
    return sqlite_catalog


@pytest.mark.parametrize(
    ("call", "command", "query", "valid"),
    [
        (
            lambda it: it.findings(codes=["cycel"]),
            "findings --code cycel",
            'findings(codes: ["cycel"])',
            "unresolved-reference",
        ),
        (
            lambda it: it.findings(severities=["grave"]),
            "findings --severity grave",
            "findings(severities: [GRAVE])",
            "warning",
        ),
        (
            lambda it: it.search("orders", kinds=["table"]),
            "search orders --kind table",
            'search(text: "orders", kinds: [TABLE])',
            "consumer",
        ),
        (
            lambda it: it.unowned(["table"]),
            "unowned --kind table",
            "unowned(kinds: [TABLE])",
            "consumer",
        ),
        (
            lambda it: it.impact("orders", only=Filter(kinds=("table",))),
            "impact orders --kind table",
            'impact(ref: "orders", kinds: [TABLE])',
            "consumer",
        ),
        (
            lambda it: it.impact("orders", only=Filter(domains=("hr",))),
            "impact orders --domain hr",
            'impact(ref: "orders", domains: ["hr"])',
            "shop",
        ),
        (
            lambda it: it.origins("orders", only=Filter(layers=("mart",))),
            "origins orders --layer mart",
            'origins(ref: "orders", layers: ["mart"])',
            "staging",
        ),
    ],
)
def test_on_every_interface(shop, cli, call, command, query, valid):
    with pytest.raises(BadInput, match=valid):
        call(shop)
    typed = cli(*command.split())
    assert (typed.code, valid in typed.err.lower()) == (2, True)
    answer = execute(shop, f"{{ {query} {{ totalCount }} }}")
    assert (answer["data"], valid in answer["errors"][0]["message"].lower()) == (None, True)


def test_a_valid_code_with_no_finding_is_an_empty_answer_and_a_stored_one_is_valid(shop):
    assert shop.findings(codes="CYCLE", severities="error") == []
    own = Finding("of-a-plugin", Severity.INFO, "odd")
    shop.sync_claims(claims(Unit(findings=[own])), "plugin")
    assert [each.message for each in shop.findings(codes=["of_a_plugin"])] == ["odd"]
    assert shop.governance.check(shop.home.parent / "mesh", ignore=["of-a-plugin"]).findings


def test_a_code_that_no_sync_looks_for_is_not_answered_with_none(shop):
    with pytest.raises(BadInput, match="lineage check"):
        shop.findings(codes=["missing-owner"])


def test_an_unknown_code_to_ignore_is_refused(shop, cli, tmp_path):
    for command in (["check", "mesh"], ["diff", "mesh", "mesh"]):
        assert "Did you mean missing-owner?" in cli(*command, "--ignore", "missing-ownr").err
        assert cli(*command, "--ignore", "MISSING_OWNER,type-changed").code == 0
    (tmp_path / "lineage.yaml").write_text("check: {ignore: [cycel]}")
    assert "'cycel' is not a known code to ignore in lineage.yaml" in cli("check", "mesh").err


def test_lists_are_narrowed_by_name_and_by_owner(sqlite_catalog, cli):
    team, ann = ids.group("finance"), ids.user("ann@example.com")
    people = Unit(
        [NodeClaim(team, "Finance"), NodeClaim(ann), NodeClaim(table("note"), "Ann's Net Sales")],
        [
            edge(table("net_sales"), "OWNED_BY", team),
            edge(table("costs"), "OWNED_BY", ann),
            edge(ann, "MEMBER_OF", team),
            edge(table("raw"), "FEEDS", table("note")),
        ],
    )
    sqlite_catalog.sync_claims(tables("raw>net_sales raw>costs raw>gross_sales"))
    sqlite_catalog.sync_claims(claims(people), "people")

    def names(*arguments, key="hits"):
        return {each["name"] for each in cli(*arguments, "--json").json[key]}

    assert names("impact", "raw", "--matching", "SALES net") == {"net_sales", "Ann's Net Sales"}
    assert names("impact", "raw", "--matching", "ann\u2019s") == {"Ann's Net Sales"}
    assert names("impact", "raw", "--owner", "Finance") == {"net_sales"}
    assert names("impact", "raw", "--owner", "ann@example.com") == {"net_sales", "costs"}
    assert names("search", "sales", "--owner", "Finance") == {"net_sales"}
    assert names("unowned", "--matching", "gross", key="nodes") == {"gross_sales"}
    assert cli("owned", "ann@example.com", "--matching", "costs", "--json").json["total"] == 1
    assert "finance" in cli("impact", "raw", "--owner", "Finanse").err.lower()
