"""The rules of a sync, including the faults that other lineage tools have had."""

from itertools import permutations

import pytest

from catalog.model import ids, time
from catalog.model.claims import Claims, ColumnRef, DeferredUnit, NodeClaim, Ref, Unit
from catalog.model.errors import BadInput, LimitExceeded, Refused, UnknownRef
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import NodeKind, SourceKind
from tests.graphs import (
    bare_ref,
    claims,
    depths,
    edge,
    gap_codes,
    table,
    table_claim,
    tables,
    whole_graph,
)


def codes(catalog):
    return [finding.code for finding in catalog.findings()]


def test_one_source_never_overwrites_anothers_lineage(catalog):
    catalog.sync_claims(tables("a>c"), "one")
    catalog.sync_claims(tables("b>c"), "two")
    assert depths(catalog.origins("c")) == {"a": 1, "b": 1}
    catalog.sync_claims(tables(""), "two")
    assert depths(catalog.origins("c")) == {"a": 1}


def test_an_edge_keeps_the_evidence_of_everyone_who_declares_it(catalog):
    for source in ("one", "two"):
        catalog.sync_claims(tables("a>b"), source)
    (hit,) = catalog.impact("a").hits
    assert [(each.source, each.file) for each in hit.via.evidence] == [
        ("one", "b.yaml"),
        ("two", "b.yaml"),
    ]


def test_claims_merge_by_rule_in_any_order(catalog):
    said = {
        SourceKind.MESH: {"description": "contract", "tags": ["pii"], "pii": False},
        SourceKind.DBT: {"description": "dbt", "title": "dbt", "tags": ["core"]},
        SourceKind.LEDGER: {"title": "ledger", "pii": True},
    }
    for order in permutations(said):
        for kind in order:
            catalog.sync_claims(claims(Unit([table_claim("a", **said[kind])]), kind=kind))
        merged = {"description": "contract", "title": "dbt", "tags": ["core", "pii"], "pii": True}
        assert catalog.node("a").props == merged
        assert codes(catalog) == []
        for kind in order:
            catalog.forget(kind.value)


def test_an_equal_source_that_says_nothing_of_a_mask_leaves_a_column_unmasked(sqlite_catalog):
    column = ids.column(table("a"), "email")
    for source, props in (("alpha", {"pii": True, "masking": "hash"}), ("zeta", {})):
        sqlite_catalog.sync_claims(claims(Unit([NodeClaim(column, "email", props)])), source)
    assert sqlite_catalog.node(column).props == {"pii": True}


def test_a_finding_that_several_units_make_is_raised_and_cleared_once(sqlite_catalog):
    finding = Finding(FindingCode.UNREADABLE_FACET, Severity.WARNING, "odd", source="mesh")
    counts, reports = [0, 1, 2, 1, 3, 0], []
    for step, count in enumerate(counts):
        units = [Unit(findings=[finding])] * count
        synced = claims(Unit([table_claim("a", title=f"{step}")]), *units)
        reports.append(sqlite_catalog.sync_claims(synced))
    assert [each.new_findings for each in reports] == [[], [finding], [], [], [], []]
    assert [each.cleared_findings for each in reports] == [0, 0, 0, 0, 0, 1]
    past = (sqlite_catalog.history.at(f"r{each.revision}") for each in reports)
    assert [list(each.findings()) for each in past] == [[finding] * bool(n) for n in counts]


def test_a_finding_on_a_further_line_is_new_and_one_that_moves_is_not(sqlite_catalog):
    steps, reports = [[3], [3, 7], [4, 8], [5, 9, 12], [2], [6, 1], []], []
    for step, lines in enumerate(steps):
        found = [Finding("odd", Severity.WARNING, "odd", None, "a.sql", each) for each in lines]
        unit = Unit([table_claim("a", title=f"{step}")], findings=found)
        reports.append(sqlite_catalog.sync_claims(claims(unit)))
    assert [len(each.new_findings) for each in reports] == [1, 1, 0, 1, 0, 1, 0]
    assert [each.cleared_findings for each in reports] == [0, 0, 0, 0, 2, 0, 2]
    past = (sqlite_catalog.history.at(f"r{each.revision}") for each in reports)
    assert [len(each.findings()) for each in past] == list(map(len, steps))


def test_equals_who_disagree_are_a_finding_and_the_first_name_wins(catalog):
    for source in ("zeta", "alpha"):
        catalog.sync_claims(claims(Unit([table_claim("a", title=source)])), source)
    assert (catalog.node("a").props["title"], codes(catalog)) == ("alpha", ["conflict"])
    catalog.forget("alpha")
    assert (catalog.node("a").props["title"], codes(catalog)) == ("zeta", [])


def test_two_contracts_for_one_table_are_an_error_that_names_both(catalog):
    units = [Unit([NodeClaim("contract:d.a", "a", {"file": f})]) for f in ("x.yaml", "y.yaml")]
    (finding,) = catalog.sync_claims(claims(*units)).new_findings
    assert (finding.code, finding.severity) == ("conflict", "error")
    assert "x.yaml" in finding.message
    assert "y.yaml" in finding.message


def test_letter_case_never_makes_a_second_node(catalog):
    amount = NodeClaim(
        ids.column(table("Orders"), "Amount"), "Amount", {"dataset": table("Orders")}
    )
    report = NodeClaim("consumer:-/report/r")
    uses = [
        edge(bare_ref("orders"), "SERVES", report.id),
        edge(ColumnRef(bare_ref("ORDERS"), "amount"), "USED_BY", report.id),
    ]
    catalog.sync_claims(claims(Unit([table_claim("Orders"), amount]), Unit([report], uses)))
    assert [node.name for node in catalog.nodes(NodeKind.DATASET)] == ["Orders"]
    assert [node.name for node in catalog.nodes(NodeKind.COLUMN)] == ["Amount"]
    assert codes(catalog) == []


def test_a_misspelt_column_is_a_finding_with_the_spelling(catalog):
    amount = NodeClaim(ids.column(table("a"), "amount"), "amount", {"dataset": table("a")})
    uses = [edge(ColumnRef(table("a"), "amuont"), "USED_BY", "consumer:-/report/r")]
    report = catalog.sync_claims(claims(Unit([table_claim("a"), amount], uses)))
    assert [(f.code, f.candidates) for f in report.new_findings] == [
        ("unknown-column", (amount.id,))
    ]


def test_an_ambiguous_reference_is_not_guessed(catalog):
    catalog.sync_claims(
        claims(Unit([table_claim("b")], [edge(bare_ref("a"), "FEEDS", table("b"))]))
    )
    assert codes(catalog) == ["unresolved-reference"]
    for domain in ("x", "y"):
        twin = NodeClaim(ids.dataset(domain, "a"), "a", aliases=("dataset:-.a",))
        catalog.sync_claims(claims(Unit([twin])), domain)
    (finding,) = catalog.findings()
    assert (finding.code, finding.candidates) == (
        "ambiguous-reference",
        ("dataset:x.a", "dataset:y.a"),
    )
    assert [hit.id for hit in catalog.origins("b").hits] == ["dataset:-.a"]
    catalog.forget("y")
    assert [hit.id for hit in catalog.origins("b").hits] == ["dataset:x.a"]


def test_a_consumer_that_turns_out_to_be_a_table_becomes_that_table(catalog):
    funnel = Ref("funnel", ("dataset:-.funnel",), NodeClaim("consumer:-/table/funnel", "funnel"))
    catalog.sync_claims(claims(Unit([table_claim("a")], [edge(table("a"), "SERVES", funnel)])))
    assert [(h.id, h.via.kind) for h in catalog.impact("a").hits] == [
        (funnel.otherwise.id, "SERVES")
    ]
    catalog.sync_claims(tables("funnel"), "marketing")
    assert [(h.id, h.via.kind) for h in catalog.impact("a").hits] == [(table("funnel"), "FEEDS")]
    assert catalog.nodes(NodeKind.CONSUMER) == codes(catalog) == []


def test_neither_an_unchanged_input_nor_a_moved_line_makes_a_revision(catalog):
    def at(line):
        edges = [edge(bare_ref("lost"), "FEEDS", table("a"), line=line)]
        return catalog.sync_claims(claims(Unit([table_claim("a", line=line)], edges)))

    assert [(r.changed, r.revision) for r in (at(1), at(1), at(9))] == [
        (True, 1),
        (False, 1),
        (False, 1),
    ]
    assert catalog.origins("a").hits[0].via.evidence[0].line == catalog.findings()[0].line == 9


def test_only_changed_units_are_built(sqlite_catalog):
    built = []

    def deferred(name, fingerprint):
        return DeferredUnit(fingerprint, lambda: built.append(name) or Unit([table_claim(name)]))

    for b_version in ("1", "1", "2"):
        units = {"a": deferred("a", "1"), "b": deferred("b", b_version)}
        sqlite_catalog.sync_claims(Claims(SourceKind.MESH, units))
    assert built == ["a", "b", "b"]


def test_a_dry_run_reports_and_writes_nothing(catalog):
    report = catalog.sync_claims(tables("a>b"), dry_run=True)
    assert (report.nodes.added, report.edges.added) == (2, 1)
    assert (catalog.sources(), whole_graph(catalog)) == ([], ({}, {}, []))


@pytest.mark.parametrize(
    ("had", "kept", "refused"), [(41, 20, True), (42, 21, False), (20, 0, False)]
)
def test_removing_most_of_a_source_needs_force(sqlite_catalog, had, kept, refused):
    def sync(count, **options):
        sqlite_catalog.sync_claims(tables(" ".join(f"t{i}" for i in range(count))), **options)

    sync(had)
    if refused:
        with pytest.raises(Refused, match=r"21 of the 41 nodes.*--force"):
            sync(kept)
        assert len(sqlite_catalog.nodes(NodeKind.DATASET)) == had
    sync(kept, force=refused)
    assert (
        len(sqlite_catalog.nodes(NodeKind.DATASET))
        == sqlite_catalog.sources()[0].node_count
        == kept
    )


def test_an_unnamed_source_is_refused_from_elsewhere_until_named(catalog):
    catalog.sync_claims(tables("a", location="/here"))
    with pytest.raises(Refused, match="was read from /here"):
        catalog.sync_claims(tables("b", location="/there"))
    assert [source.health for source in catalog.sources()] == ["ok"]
    catalog.sync_claims(tables("b", location="/there"), "mesh")
    assert [node.name for node in catalog.nodes(NodeKind.DATASET)] == ["b"]


def test_a_catalog_holds_one_environment_and_a_source_one_kind(catalog):
    catalog.sync_claims(tables("a", environment="prod"), "one")
    with pytest.raises(Refused, match="holds the environment 'prod'"):
        catalog.sync_claims(tables("b", environment="dev"), "two")
    with pytest.raises(Refused, match="is of kind mesh"):
        catalog.sync_claims(claims(kind=SourceKind.APP), "one")


def test_a_failing_source_keeps_its_claims_and_shows_in_every_answer(catalog):
    def unreadable():
        raise BadInput("broken YAML", file="a.yaml", line=3)

    catalog.sync_claims(tables("a>b", git_commit="abc"), "sales")
    with pytest.raises(BadInput):
        catalog.sync_claims(Claims(SourceKind.MESH, {"a": DeferredUnit("x", unreadable)}), "sales")
    (source,) = catalog.sources()
    assert (source.health, source.error, source.git_commit) == (
        "failing",
        "a.yaml:3: broken YAML",
        "abc",
    )
    assert source.last_success < source.last_attempt
    assert depths(catalog.impact("a")) == {"b": 1}
    assert "SOURCE_FAILING" in gap_codes(catalog.impact("a"))
    catalog.sync_claims(tables("a>b"), "sales")
    assert "SOURCE_FAILING" not in gap_codes(catalog.impact("a"))


def test_a_dead_cron_job_does_not_pass_for_a_current_catalog(catalog, monkeypatch):
    catalog.sync_claims(tables("a"))
    assert "SOURCE_OVERDUE" not in gap_codes(catalog.impact("a"))
    monkeypatch.setattr(time, "now", lambda: "2999-01-01T00:00:00.000000Z")
    assert "SOURCE_OVERDUE" in gap_codes(catalog.impact("a"))


def test_what_no_store_could_hold_is_refused_before_any_write(catalog):
    with pytest.raises(LimitExceeded):
        catalog.sync_claims(tables("x" * 9000))
    with pytest.raises(BadInput, match="not a node's id"):
        catalog.sync_claims(claims(Unit([NodeClaim("orders")])))
    with pytest.raises(BadInput, match="one line"):
        catalog.sync_claims(tables("a"), "two\tparts")
    with pytest.raises(UnknownRef):
        catalog.forget("nothing")
    assert catalog.revision == 0


def test_a_table_that_could_be_either_of_two_contracts_joins_neither_and_says_so(sqlite_catalog):
    twins = [NodeClaim(f"dataset:{domain}.a", aliases=("dataset:db.s.a",)) for domain in "xy"]
    model = NodeClaim("dataset:dbt/a", same_as=("dataset:db.s.a",))
    sqlite_catalog.sync_claims(claims(Unit(twins)))
    sqlite_catalog.sync_claims(claims(Unit([model]), kind=SourceKind.DBT))
    assert len(sqlite_catalog.nodes(NodeKind.DATASET)) == 3
    assert "UNCERTAIN_REFERENCE" in gap_codes(sqlite_catalog.impact("x.a"))


def test_a_named_source_is_not_synced_a_second_time_without_its_name(sqlite_catalog):
    sqlite_catalog.sync_claims(tables("a", location="/here"), "sales")
    with pytest.raises(Refused, match="--name sales"):
        sqlite_catalog.sync_claims(tables("a", location="/here"))
    assert [source.name for source in sqlite_catalog.sources()] == ["sales"]
