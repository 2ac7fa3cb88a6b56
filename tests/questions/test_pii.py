import csv

import pytest

from catalog.graph.refs import find
from catalog.model import ids
from catalog.model.claims import NodeClaim, Unit
from catalog.model.coverage import AllColumns
from catalog.model.kinds import SourceKind
from catalog.questions.pii.report import pii_findings, pii_report, qualified
from tests.graphs import claims, edge, table, table_claim
from tests.olc.columns.meshes import contract, write_mesh
from tests.shared_data import shared
from tests.sources.app.databases import AppDatabase, cell

BOARD = "downstream: [{name: board, type: dashboard, columns_used: [email], owner: bi@example.com}]"


@pytest.fixture
def mesh(sqlite_catalog, tmp_path):
    def sync(**contracts):
        sqlite_catalog.sync(write_mesh(tmp_path / "mesh", **contracts))
        return sqlite_catalog

    return sync


def report(catalog, ref=None):
    return catalog.read(lambda view: pii_report(view, ref and find(view, ref)))


def seen(catalog, ref=None):
    """`field>node`, then `:strategy` if masked, and `?` if only possible."""
    return {
        f"{qualified(each.field)}>{qualified(each.node)}"
        + (f":{each.masking}" if each.masking else "")
        + "?" * (not each.certain)
        for each in report(catalog, ref).sightings
        if each.route
    }


def findings(catalog):
    return catalog.read(lambda view: list(pii_findings(view)))


def test_only_the_column_with_the_value_inherits_and_untagging_clears_it(catalog, tmp_path):
    b = contract("id contact", "a", "transformations: [rename: {from: email, to: contact}]")
    catalog.sync(write_mesh(tmp_path / "mesh", a=contract("id email+pii"), b=b))
    assert seen(catalog) == seen(catalog, "b") == {"a.email>b.contact"}
    assert seen(catalog, "b.id") == set()
    (lost,) = findings(catalog)
    assert (lost.code, lost.node, lost.file) == ("pii-flag-lost", "column:d.b#contact", "b.yaml")

    catalog.sync(write_mesh(tmp_path / "mesh", a=contract("id email")))
    assert seen(catalog) == set()
    assert findings(catalog) == []


@pytest.mark.parametrize("contract_first", [True, False])
def test_a_flag_from_any_source_counts_in_either_order(sqlite_catalog, tmp_path, contract_first):
    email = ids.column(table("a"), "email")
    tagged = NodeClaim(email, "email", {"dataset": table("a"), "tags": ["core"], "pii": False})
    folder = write_mesh(tmp_path / "mesh", a=contract("email+pii"), b=contract("email", "a"))
    syncs = [
        lambda: sqlite_catalog.sync(folder),
        lambda: sqlite_catalog.sync_claims(claims(Unit([tagged]), kind=SourceKind.DBT)),
    ]
    for sync in syncs if contract_first else reversed(syncs):
        sync()
    assert sqlite_catalog.node(email).props["tags"] == ["core"]
    assert seen(sqlite_catalog) == {"a.email>b.email"}


def test_what_carries_a_value_and_what_does_not(mesh):
    sql = """transformations:
      - sql: >
          SELECT MAX(email) top, COUNT(DISTINCT email) n, SHA2(MIN(email), 256) digest,
                 MAX(CASE WHEN email LIKE '%.gov' THEN 1 END) official, SUM(v) total
          FROM source WHERE email <> '' GROUP BY LOWER(email)
    """
    catalog = mesh(a=contract("email+pii v"), b=contract("top n digest official total", "a", sql))
    assert seen(catalog) == {"a.email>b.top", "a.email>b.digest:hash", "a.email>b.official?"}


def test_a_value_stays_masked_and_its_route_is_known(mesh):
    catalog = mesh(
        a=contract("email+pii"),
        b=contract("email+pii+redact", "a"),
        c=contract("email+pii", "b", BOARD),
    )
    (board,) = report(catalog, "board").sightings
    assert (board.field.id, board.masking) == ("column:d.a#email", "redact")
    assert board.masked_at == "column:d.b#email"
    assert [each.end for each in board.route] == [
        "column:d.b#email",
        "column:d.c#email",
        board.node.id,
    ]
    assert report(catalog).exposures == findings(catalog) == []


def test_a_strategy_without_the_flag_masks_nothing(mesh):
    catalog = mesh(a=contract("email+pii"), b=contract("email+hash", "a"))
    assert seen(catalog) == {"a.email>b.email"}


def test_one_unmasked_route_is_enough(mesh):
    union = """
    links: [{name: raw, table: d.a}]
    transformations: [sql: SELECT email FROM source UNION ALL SELECT email FROM raw]
    """
    catalog = mesh(
        a=contract("email+pii"),
        b=contract("email+pii+hash", "a"),
        c=contract("email+pii", "b", union + BOARD),
    )
    assert [each.node.name for each in report(catalog, "a.email").exposures] == ["board"]
    assert report(catalog, "b.email").exposures == []
    (finding,) = findings(catalog)
    assert (finding.code, finding.file) == ("pii-unmasked", "c.yaml")


def test_a_flagged_column_that_mixes_in_a_new_value_is_an_origin_too(mesh):
    step = "transformations: [coalesce: {field: email, sources: [email, backup]}]"
    catalog = mesh(
        a=contract("email+pii+hash backup"), b=contract("email+pii", "a", f"{step}\n{BOARD}")
    )
    assert seen(catalog, "board") == {"a.email>board:hash", "b.email>board"}


def test_opaque_logic_may_pass_pii_on_and_ordering_never_does(mesh):
    catalog = mesh(
        a=contract("email+pii"),
        b=contract("email", "a", f"external_logic: {{path: x.py}}\n{BOARD}"),
        later=contract("email"),
    )
    catalog.sync_claims(claims(Unit(edges=[edge(table("a"), "PRECEDES", table("later"))])), "order")
    assert seen(catalog) == {"a.email>b?", "a.email>board?"}
    assert seen(catalog, "b.email") == {"a.email>b.email?", "a.email>board?"}
    assert [each.code for each in findings(catalog)] == ["pii-unmasked"]


def test_flagged_columns_on_a_cycle_still_have_an_origin(mesh):
    catalog = mesh(a=contract("email+pii", "b"), b=contract("email+pii", "a", BOARD))
    assert seen(catalog, "board") == {"a.email>board"}


def test_a_table_flagged_as_a_whole_reaches_insights(catalog):
    analysis, insight = ids.analysis("1"), ids.insight("2")
    unit = Unit(
        [table_claim("people", pii=True), NodeClaim(analysis, "look"), NodeClaim(insight, "found")],
        [
            edge(table("people"), "ANALYZED_IN", analysis, coverage=AllColumns()),
            edge(analysis, "PRODUCED", insight),
        ],
    )
    catalog.sync_claims(claims(unit, kind=SourceKind.APP))
    assert seen(catalog) == seen(catalog, "people") == {"people>look", "people>found"}
    assert seen(catalog, "found") == {"people>found"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM d.a", {"a.email>look"}),
        ("SELECT email, md5(email) FROM d.a WHERE email > 'a'", {"a.email>look"}),
        ("SELECT md5(email) FROM d.a", {"a.email>look:hash"}),
        ("SELECT * EXCLUDE (email) FROM d.a", set()),
        ("SELECT id FROM d.a WHERE email > 'a'", set()),
        ("SELECT count(email) FROM d.a", set()),
        ("PIVOT d.a ON email", {"a.email>look"}),
    ],
)
def test_an_analysis_sees_what_its_sql_shows(mesh, tmp_path, sql, expected):
    catalog = mesh(a=contract("id email+pii"))
    app = AppDatabase(tmp_path / "app.duckdb").add("analyses", id="look", title="look")
    catalog.sync(app_db=cell(app, "look", 1, sql).save())
    assert seen(catalog) == expected
    assert [hit.node.name for hit in catalog.impact("a.email").hits] == ["look"]


@pytest.mark.slow
def test_the_real_mesh_loses_three_flags(sqlite_catalog):
    sqlite_catalog.sync(shared("rideflow-mesh"))
    lost = [each for each in findings(sqlite_catalog) if each.code == "pii-flag-lost"]
    assert {each.message.split()[0] for each in lost} == {
        "silver_rideflow_trips.notes",
        "gold_rideflow_dim_driver.licence_plate",
        "silver_zendesk_support_tickets.ticket_description",
    }
    for each in lost:
        line = shared("rideflow-mesh", each.file).read_text().splitlines()[each.line - 1]
        assert ids.default_name(each.node) in line


@pytest.fixture
def audited(mesh):
    policy = "{info: {owner: crm@example.com}, compliance: {frameworks: [GDPR], retention: 2y}}"
    a = contract("email+pii", more=policy)
    a["model"]["fields"][0]["classification"] = "=restricted"
    return mesh(a=a, b=contract("email", "a", BOARD))


def test_the_audit_as_csv(audited, cli):
    result = cli("pii", "a", "--column", "EMAIL", "--csv")
    rows = list(csv.DictReader(result.out.splitlines()))
    assert [(row["name"], row["exposed"]) for row in rows] == [
        *(("a.email", "false"), ("b.email", "false"), ("board", "true"))
    ]
    board = rows[-1]
    assert (board["contacts"], board["field_contacts"]) == ("bi@example.com", "crm@example.com")
    assert board["classification"] == "'=restricted"
    assert "2y" in board["retention"]
    assert "GDPR" in board["compliance"]
    assert board["route"] == "column:d.a#email > column:d.b#email > consumer:-/dashboard/board"


def test_the_command_as_json_and_text(audited, cli):
    answer = cli("pii", "--json").json
    assert (answer["total"], answer["exposedCount"]) == (3, 1)
    assert answer["sightings"][-1]["node"]["owners"][0]["contacts"] == ["bi@example.com"]
    shown = cli("pii").out
    assert "unmasked, not flagged" in shown
    assert "1 PII field, seen unmasked by 1 declared reader" in shown


@pytest.mark.parametrize("arguments", [["--csv", "--json"], ["--column", "email"], ["nothing"]])
def test_bad_usage(audited, cli, arguments):
    assert cli("pii", *arguments).code == 2


@pytest.mark.parametrize(
    ("field", "codes"),
    [
        ({"pii": True, "masking": "none"}, []),
        ({"pii": True, "masking": "hsah"}, ["unknown-value"]),
        ({"classification": "PII", "masking": "hash"}, ["malformed-value"]),
        ({"tags": ["core", "pii"]}, []),
    ],
)
def test_only_a_strategy_that_applies_masks(mesh, field, codes):
    model = {"model": {"fields": [{"name": "email", **field}]}}
    catalog = mesh(a=contract("email", more=BOARD) | model)
    assert seen(catalog) == {"a.email>board"}
    assert [each.code for each in catalog.findings()] == codes


@pytest.mark.parametrize("name", ["emial", "a.email", "lower(email)", "id, email"])
def test_a_consumer_that_lists_an_unknown_column_may_see_any(mesh, name):
    board = f"downstream: [{{name: board, columns_used: [id, '{name}']}}]"
    catalog = mesh(a=contract("id email+pii", more=board))
    assert seen(catalog, "a.email") == {"a.email>board?"}
    assert {hit.node.name: hit.certain for hit in catalog.impact("a.id").hits} == {"board": True}


def test_an_undeclared_upstream_may_hold_pii(mesh):
    catalog = mesh(b=contract("email", "unknown", BOARD))
    for ref in (None, "board"):
        gaps = {gap.code: gap.nodes for gap in report(catalog, ref).gaps}
        assert gaps["PLACEHOLDER"] == ("dataset:d.unknown",)


RAW_AND_TWO_COPIES = {
    "raw": contract("id email"),
    "staged": contract("id email+pii+hash", "raw"),
    "mailing": contract("email", "raw", BOARD),
}


def test_a_flag_is_followed_up_its_copies_and_down_their_other_branches(catalog, tmp_path):
    catalog.sync(write_mesh(tmp_path / "mesh", **RAW_AND_TWO_COPIES))
    everywhere = {"staged.email>raw.email", "staged.email>mailing.email", "staged.email>board"}
    assert seen(catalog) == seen(catalog, "staged.email") == seen(catalog, "raw") == everywhere
    assert seen(catalog, "mailing") == everywhere - {"staged.email>raw.email"}
    assert seen(catalog, "raw.id") == set()

    (board,) = report(catalog).exposures
    assert [(each.start, each.end) for each in board.route][:2] == [
        ("column:d.raw#email", "column:d.staged#email"),
        ("column:d.raw#email", "column:d.mailing#email"),
    ]
    assert str(board.trail).startswith("column:d.staged#email < column:d.raw#email > ")
    assert {each.node for each in findings(catalog) if each.code == "pii-flag-missing"} == {
        *("column:d.raw#email", "column:d.mailing#email")
    }


def test_two_flagged_copies_do_not_list_each_other(mesh):
    copy = contract("email+pii", "raw")
    catalog = mesh(raw=contract("email"), one=copy, two=copy)
    assert seen(catalog) == {"one.email>raw.email", "two.email>raw.email"}
    catalog = mesh(raw=contract("email", more=BOARD))
    assert [each.code for each in findings(catalog)] == ["pii-unmasked", "pii-flag-missing"]


def test_upstream_of_a_calculation_is_possible_or_a_gap(mesh):
    sql = "transformations: [sql: 'SELECT LOWER(email) AS email, CONCAT(f, l) AS name FROM source']"
    catalog = mesh(raw=contract("email f l"), b=contract("email+pii name+pii", "raw", sql))
    assert seen(catalog) == {"b.email>raw.email?"}
    gaps = {gap.code: gap.nodes for gap in report(catalog).gaps}
    assert gaps["PII_INPUT"] == ("column:d.raw#f", "column:d.raw#l")


def test_a_flag_below_opaque_logic_names_the_tables_that_may_hold_the_value(mesh):
    coded = contract("email+pii", "raw", "external_logic: {path: x.py}")
    gaps = {gap.code: gap.nodes for gap in report(mesh(raw=contract("x"), b=coded)).gaps}
    assert gaps["PII_INPUT"] == (table("raw"),)


def test_an_undeclared_column_keeps_its_name_both_ways(mesh):
    catalog = mesh(
        raw=contract("id email zip"),
        thin=contract("id", "raw", unknown_fields="allow"),
        staged=contract("email+pii", "thin"),
        other=contract("email zip", "thin"),
    )
    assert seen(catalog) == {f"staged.email>{n}?" for n in ("thin", "raw.email", "other.email")}


def test_a_copy_of_a_masked_value_is_not_taken_for_a_plain_one(mesh):
    catalog = mesh(
        a=contract("email+pii+hash"), b=contract("email", "a"), c=contract("email+pii", "b")
    )
    assert seen(catalog) == {"a.email>b.email:hash", "a.email>c.email:hash"}


OWNERS = {"a": contract("email+pii id"), "b": contract("email", "a", BOARD)}
LISTED = "downstream: [{name: board, type: dashboard, columns_used: [id]}]"


@pytest.mark.slow
@pytest.mark.parametrize("rival", ["aaa", "zzz"])
@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        (OWNERS, {"a": contract("email+pii+redact")}),
        (OWNERS, {"a": contract("email")}),
        (OWNERS, {"b": contract("email+pii+redact", "a")}),
        (OWNERS, {"a": contract("email", "z"), "z": contract("email+pii+redact")}),
        (
            {"a": contract("email+pii id", more="downstream: [{name: board, type: dashboard}]")},
            {"a": contract("email id", more=LISTED)},
        ),
        (
            OWNERS | {"k": contract("id", "a", "downstream: [{name: all}]", "allow")},
            {"k": contract("id", "a", "transformations: [filter: id > 0]")},
        ),
    ],
)
def test_no_source_clears_the_exposures_of_another(sqlite_catalog, tmp_path, rival, own, theirs):
    def exposures():
        return {(each.field.id, each.node.id) for each in report(sqlite_catalog).exposures}

    sqlite_catalog.sync(write_mesh(tmp_path / "own", **own), name="own")
    before = exposures()
    sqlite_catalog.sync(write_mesh(tmp_path / "theirs", **theirs), name=rival)
    assert before
    assert exposures() >= before


@pytest.mark.parametrize(("one", "two"), [("partial", "nullify"), ("nullify", "partial")])
def test_the_weaker_of_two_masks_counts(sqlite_catalog, tmp_path, one, two):
    for name, mask in (("one", one), ("two", two)):
        folder = write_mesh(tmp_path / name, a=contract(f"email+pii+{mask}", more=BOARD))
        sqlite_catalog.sync(folder, name=name)
    assert seen(sqlite_catalog) == {"a.email>board:partial"}


def test_a_flag_on_one_column_does_not_narrow_another_sources_flag_on_the_table(mesh):
    catalog = mesh(a=contract("id+pii+hash email", more=BOARD))
    catalog.sync_claims(claims(Unit([table_claim("a", pii=True)]), kind=SourceKind.APP))
    assert "a>board" in seen(catalog)


@pytest.mark.slow
def test_an_untraced_origin_does_not_put_a_field_in_its_own_tables_other_columns(cli):
    cli("demo", "--no-serve")
    answer = cli("pii", "gold_callback_list").out
    assert "callback_number" in answer
    assert not {"subject", "ticket_id", "opened_at"} & set(answer.replace(".", " ").split())
