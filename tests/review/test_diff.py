import shutil

import pytest
from markdown_it import MarkdownIt

from catalog.cli import comment
from catalog.model.claims import NodeClaim, Unit
from catalog.model.kinds import SourceKind
from tests.graphs import claims, edge
from tests.olc.files import contract, write
from tests.review.meshes import DAILY, ORDERS, SYSTEM, affected, codes, edit, sales
from tests.shared_data import shared

DOMAIN = "_domain.yaml"
TRIPS = "marketplace/rideflow/contracts/silver/silver_rideflow_trips_v1.0.yaml"
TO_TEXT = (ORDERS, "quantity, type: integer", "quantity, type: text")
BOTH = {"Units", "Takings"}


def with_step(step):
    return ORDERS, "quality:", f"transformations: [{{{step}}}]\nquality:"


@pytest.fixture
def diff(cli, tmp_path):
    def run(*edits, options=("--json",)):
        return cli("diff", sales(tmp_path / "old"), sales(tmp_path / "new", *edits), *options)

    return run


@pytest.fixture
def real(tmp_path):
    return shutil.copytree(shared("rideflow-mesh"), tmp_path / "new", copy_function=shutil.copyfile)


@pytest.mark.slow
def test_dropping_fare_amount_names_the_dashboard_and_its_owner(cli, real):
    edit(real / TRIPS, "  - name: fare_amount\n    type: float\n", "")
    for format_ in ("text", "markdown", "json"):
        result = cli("diff", shared("rideflow-mesh"), real, "--format", format_)
        assert result.code == 1
        lines = [
            each for each in result.out.splitlines() if "Executive Daily KPI Dashboard" in each
        ]
        assert "finance@rideflow.com" in lines[0]
    (change,) = result.json["changes"]
    hit = affected(change)
    assert (hit["total_revenue"], hit["Executive Daily KPI Dashboard"]) == (True, False)
    assert "total_distance_km" not in hit
    assert "NO_DECLARED_CONSUMER" in codes(result, "gaps")


@pytest.mark.slow
def test_a_changed_description_on_the_real_mesh_is_harmless(cli, real):
    edit(real / TRIPS, "Cleaned, typed", "Tidied, typed")
    result = cli("diff", shared("rideflow-mesh"), real, "--json")
    assert (result.code, codes(result)) == (0, ["description-changed"])


def test_integer_to_text_names_the_column_and_its_consumers(diff):
    result = diff(TO_TEXT)
    assert result.code == 1
    (finding,) = result.json["findings"]
    assert finding | {"candidates": 0, "source": 0} == {
        "code": "type-changed",
        "severity": "error",
        "node": "column:sales.orders#quantity",
        "message": "orders.quantity: type was integer, is text; affects Units (ops@example.com)",
        "file": "new/shop/orders.yaml",
        "line": 8,
        "candidates": 0,
        "source": 0,
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "code", "severity", "readers"),
    [
        (ORDERS, "    - {name: note, type: string}\n", "", "column-removed", "error", set()),
        (ORDERS, "name: quantity", "name: amount", "column-renamed", "error", {"Units"}),
        (DAILY, "table_name: daily", "table_name: days", "dataset-renamed", "error", BOTH),
        (SYSTEM, "enabled: true", "enabled: false", "dataset-disabled", "error", BOTH),
        (ORDERS, "(9,2)", "(9,3)", "type-changed", "error", BOTH),
        (ORDERS, ", required: true", "", "nullability-loosened", "error", BOTH),
        (ORDERS, ", masking: hash", "", "masking-loosened", "error", set()),
        (ORDERS, "hash", "partial", "masking-loosened", "error", set()),
        (ORDERS, "hash", "hash, security_groups: [all]", "masking-loosened", "error", set()),
        (DOMAIN, "minutes: 60", "minutes: 90", "slo-loosened", "error", BOTH),
        (DOMAIN, "minutes: 60", "minutes: 60, warn_only: true", "slo-loosened", "error", BOTH),
        (DOMAIN, "gold: {max", "bronze: {max", "slo-loosened", "error", BOTH),
        (DAILY, "model:", "service_levels: {freshness: 2h}\nmodel:", "slo-loosened", "error", BOTH),
        (DAILY, "SUM(price)", "AVG(price)", "logic-changed", "error", {"Takings"}),
        (DAILY, "id > 0", "id > 9", "filter-changed", "error", BOTH),
        (DAILY, "GROUP BY day", "GROUP BY day LIMIT 5", "filter-changed", "error", BOTH),
        (*with_step("filter: id > 1"), "filter-changed", "error", BOTH),
        (*with_step("upper: note"), "logic-changed", "warning", set()),
        (ORDERS, "landing/orders", "landing/returns", "input-changed", "error", BOTH),
        (SYSTEM, "overwrite", "append", "grain-changed", "error", BOTH),
        (ORDERS, "(9,2)", "(12,2)", "type-widened", "warning", {"Takings"}),
        (ORDERS, "note,", "note, required: true,", "nullability-tightened", "warning", BOTH),
        (ORDERS, "hash", "redact", "masking-tightened", "warning", set()),
        (ORDERS, "price > 0", "price > 1", "rule-changed", "warning", BOTH),
        (DOMAIN, "P90D", "P9D", "compliance-changed", "warning", BOTH),
        (DAILY, "model:", "schedule: daily\nmodel:", "setting-changed", "warning", BOTH),
        (SYSTEM, ", depends_on: [orders]", "", "declaration-removed", "warning", set()),
        (ORDERS, "quality:", "    - {name: more}\nquality:", "column-added", "info", set()),
        (ORDERS, "note, type", "note, pii: true, type", "pii-flag-added", "info", set()),
        (DOMAIN, "minutes: 60", "minutes: 30", "slo-tightened", "info", set()),
        (DOMAIN, "Data}", "Data, support: Desk}", "owner-changed", "info", set()),
        (DOMAIN, "centre: 1", "centre: 2", "description-changed", "info", set()),
        (ORDERS, "id, type: integer", "id, type: INT", "description-changed", "info", set()),
        (ORDERS, "No gifts", "Nothing free", "description-changed", "info", set()),
        (DAILY, "Units,", "Units, url: x,", "description-changed", "info", set()),
    ],
)  # fmt: skip
def test_each_kind_of_change(diff, file, old, new, code, severity, readers):
    result = diff((file, old, new))
    (change,) = result.json["changes"]
    assert (change["code"], change["severity"]) == (code, severity)
    assert {each["name"] for each in change["affected"] if each["kind"] == "Consumer"} == readers
    assert change["file"] == f"new/{file}"
    assert result.code == (severity == "error")


@pytest.mark.parametrize(
    "change",
    [
        (DAILY, "version", "# A comment\n\nversion"),
        (DAILY, "SELECT day, SUM(quantity)", "select day, /* each */ sum( QUANTITY )"),
        (DAILY, "table:orders", "table:sales.ORDERS"),
        (ORDERS, "price > 0", "price>0"),
    ],
)
def test_another_way_of_writing_the_same_is_no_change(diff, change):
    result = diff(change, options=())
    assert (result.code, result.out.splitlines()[0]) == (0, "No changes")


def test_a_lost_flag_also_ends_the_masking(diff):
    assert codes(diff((ORDERS, "pii: true, ", ""))) == [
        "malformed-value",
        "masking-loosened",
        "pii-flag-removed",
    ]


def test_a_new_required_column_may_cost_rows(diff):
    result = diff((ORDERS, "quality:", "    - {name: more, required: true}\nquality:"))
    tightened, added = result.json["changes"]
    assert (result.code, added["code"]) == (0, "column-added")
    assert affected(tightened) == {"daily": False, "Units": False, "Takings": False}


def test_a_table_that_moves_breaks_its_readers(cli, tmp_path):
    old, new = (
        sales(
            tmp_path / side,
            (SYSTEM, "contracts:", f"storage: {{domain_catalog: {side}.s}}\ncontracts:"),
        )
        for side in ("old", "new")
    )
    changes = cli("diff", old, new, "--json").json["changes"]
    assert [(c["code"], c["file"], c["line"]) for c in changes] == [
        ("address-changed", f"new/{SYSTEM}", 4)
    ] * 2


@pytest.mark.slow
def test_a_new_measure_breaks_nothing(diff):
    field = (DAILY, "transformations:", "    - {name: n, type: long}\ntransformations:")
    assert codes(diff(field, (DAILY, "AS revenue", "AS revenue, COUNT(id) AS n"))) == [
        "column-added"
    ]


def test_an_inherited_change_is_placed_where_it_was_made(diff):
    (change,) = diff((DOMAIN, "minutes: 60", "minutes: 90")).json["changes"]
    assert (change["line"], change["message"]) == (
        5,
        "daily: freshness.max_delay_minutes was 60, is 90 (inherited from its domain)",
    )


LONG = " + ".join(f"id * {n}" for n in range(2, 30))
DERIVE = f"{{derive: {{field: t, sql: '{LONG} + %s'}}}}"
CTE = f"WITH c AS (SELECT {LONG} + %s AS t FROM source)"


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        (f"[{DERIVE}, {{derive: {{field: id, sql: t * 2}}}}]", "logic-changed"),
        (f"[{{sql: '{CTE} SELECT t * 2 AS id FROM c'}}]", "logic-changed"),
        (f"[{DERIVE}, {{filter: t > 0}}]", "filter-changed"),
        ("[{sql: 'this is not SQL %s ('}]", "filter-changed"),
        ("[{future_step: {n: %s}}]", "filter-changed"),
    ],
)  # fmt: skip
def test_a_change_that_lineage_does_not_show_is_not_missed(cli, tmp_path, steps, code):
    body = "source: {type: landing, path: a/b}\nschema_policy: {unknown_fields: drop}\n"
    for side in "12":
        write(tmp_path / side, {"t.yaml": contract("t", f"{body}transformations: {steps % side}")})
    assert code in codes(cli("diff", "1", "2", "--json"))


def test_a_new_cycle_fails_the_diff(diff):
    result = diff((SYSTEM, "enabled: true", "depends_on: [daily]"))
    assert (result.code, codes(result, "changes")) == (1, ["declaration-added"])
    assert "cycle" in codes(result)


def test_insights_are_reached(diff, sqlite_catalog):
    edges = [
        edge("dataset:sales.daily", "ANALYZED_IN", "analysis:a"),
        edge("analysis:a", "PRODUCED", "insight:i"),
        edge("analysis:a", "CREATED_BY", "user:ana@example.com"),
    ]
    nodes = [NodeClaim("analysis:a"), NodeClaim("insight:i", "Buy more")]
    sqlite_catalog.sync_claims(claims(Unit(nodes, edges), kind=SourceKind.APP))
    assert "possibly Buy more  insight; ana@example.com" in diff(TO_TEXT, options=()).out


def test_ignoring_and_thresholds(diff):
    ignored = diff(TO_TEXT, options=("--ignore", "type-changed"))
    assert (ignored.code, "Ignored: 1 type-changed." in ignored.out) == (0, True)
    assert diff((ORDERS, "(9,2)", "(12,2)"), options=("--fail-on", "warning")).code == 1


def test_no_credential_is_shown(diff):
    url = "postgresql://me:hunter2@db.example.com/x"
    change = (ORDERS, "path: landing/orders", f"path: '{url}', options: {{password: hunter2}}")
    result = diff(change, (DAILY, "model:", f"server: {{path: '{url}'}}\nmodel:"))
    assert "input-changed" in codes(result)
    assert "hunter2" not in result.out


def test_users_text_stays_text_in_markdown(cli, tmp_path):
    name = r'"@all ![x](http://example.com) <b>`` | **b** #1\n# www.example.com"'
    named = (DAILY, "name: Units, owner: ops@example.com, columns_used: [units]", f"name: {name}")
    old = sales(tmp_path / "old", named)
    new = sales(
        tmp_path / "new", named, (ORDERS, "quantity, type: integer", f"quantity, type: {name}")
    )
    blocks = MarkdownIt().parse(cli("diff", old, new, "--format", "markdown").out)
    parts = [part for block in blocks for part in block.children or ()]
    assert {part.type for part in parts} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(set(part.content) & set("@#<") for part in parts if part.type == "text")
    assert sum("@all ![x]" in part.content for part in parts) == 3


def test_a_comment_that_is_too_long_says_what_it_leaves_out(diff, monkeypatch):
    monkeypatch.setattr(comment, "MAX_CHARACTERS", 300)
    assert "more lines do not fit" in diff(TO_TEXT, options=("--format", "markdown")).out


@pytest.mark.parametrize(("weak", "strong"), [("tokenize", "encrypt"), ("redact", "nullify")])
def test_a_mask_that_a_run_calls_weaker_fails_the_diff(cli, tmp_path, weak, strong):
    weaker, stronger = (sales(tmp_path / each, (ORDERS, "hash", each)) for each in (weak, strong))
    result = cli("diff", stronger, weaker, "--json")
    assert (result.code, result.json["changes"][0]["code"]) == (1, "masking-loosened")
    result = cli("diff", weaker, stronger, "--json")
    assert (result.code, result.json["changes"][0]["code"]) == (0, "masking-tightened")
