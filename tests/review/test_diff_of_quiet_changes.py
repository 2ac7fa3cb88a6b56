"""Breaking changes that leave every declared column and its formula as they were."""

import pytest

from tests.olc.files import write
from tests.review.meshes import DAILY, FINANCE, ORDERS, SALES, SYSTEM, affected, edit, sales

BOTH = {"Units", "Takings"}
READS_DISCOUNT = [
    (SYSTEM, "unknown_fields: drop", "unknown_fields: allow"),
    (DAILY, "SUM(price) AS", "SUM(price - discount) AS"),
]
RATES = [
    (DAILY, "model:", "links: [{name: a, path: eur.csv}, {name: b, path: usd.csv}]\nmodel:"),
    (DAILY, "FROM source", "FROM source JOIN a ON a.d = day JOIN b ON b.e = day"),
]
RETURNS = (SYSTEM, "contracts:\n", "contracts:\n  - {layer: silver, path: returns.yaml}\n")
LOWER, DEDUPLICATE = "{lower: [note]}", "{deduplicate: note}"
RANK, POSITIVE = "{derive: {field: quantity, sql: 'COUNT(*) OVER ()'}}", "{filter: id > 0}"


def steps(*written):
    return ORDERS, "quality:", f"transformations: [{', '.join(written)}]\nquality:"


@pytest.fixture
def breaks(cli, tmp_path):
    """Gives each breaking change's code, with the reports that it reaches."""

    def run(common, *edits, files=None):
        for side, own in (("old", ()), ("new", edits)):
            write(sales(tmp_path / side, *common, *own), files or {})
        result = cli("diff", tmp_path / "old", tmp_path / "new", "--json")
        found = [each for each in result.json["changes"] if each["breaking"]]
        return [(each["code"], BOTH & affected(each).keys()) for each in found]

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            ["{phase: pre, derive: {field: price, sql: abs(price)}}"],
            ["{derive: {field: price, sql: abs(price)}}"],
            [("logic-changed", BOTH)],
        ),
        ([], ["{phase: pre, derive: {field: price, sql: price - 5}}"], [("logic-changed", BOTH)]),
        ([LOWER, DEDUPLICATE], [DEDUPLICATE, LOWER], [("filter-changed", BOTH)]),
        ([RANK, POSITIVE], [POSITIVE, RANK], [("logic-changed", {"Units"})]),
        ([LOWER, POSITIVE], [POSITIVE, LOWER], []),
        (["{sql: SELECT * FROM source}"], ["{sql: 'SELECT *, 1 AS one FROM source'}"], []),
    ],
)
def test_the_place_of_a_step_counts(breaks, before, after, expected):
    assert breaks([steps(*before)], (ORDERS, steps(*before)[2], steps(*after)[2])) == expected


def test_a_merge_key_made_otherwise_reaches_every_reader(breaks):
    merged = ORDERS, "model:", "primary_key: [note]\nmaterialization: {strategy: merge}\nmodel:"
    assert breaks([merged], steps(LOWER)) == [("logic-changed", BOTH)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "reached"),
    [
        (steps("{drop: [discount]}"), {"Takings"}),
        (steps("{rename: {from: discount, to: rebate}}"), {"Takings"}),
        (steps("{derive: {field: discount, sql: discount * 100}}"), {"Takings"}),
        (steps("{select: [id, day, quantity, price, email, note]}"), BOTH),
        (steps("{sql: 'SELECT id, day, quantity, price, email, note FROM source'}"), BOTH),
        ((SYSTEM, "unknown_fields: allow", "unknown_fields: drop"), BOTH),
        (steps("{derive: {field: spare, sql: id + 1}}"), None),
        (steps("{derive: {field: spare, sql: id + 1}}", "{drop: [spare]}"), None),
    ],
)
def test_a_column_that_is_kept_and_not_declared(breaks, change, reached):
    assert breaks(READS_DISCOUNT, change) == ([("logic-changed", reached)] if reached else [])


@pytest.mark.parametrize("label", [", tags: [pii]", ", classification: PII"])
def test_losing_the_label_that_made_a_column_pii(breaks, label):
    labelled = ORDERS, "note, type: string", "note, type: string" + label
    assert breaks([labelled], (ORDERS, label, "")) == [("pii-flag-removed", set())]


def test_another_spelling_of_a_mask_is_no_looser(breaks):
    assert breaks([], (ORDERS, "masking: hash", "masking: sha256")) == []


@pytest.mark.parametrize(
    ("links", "count"),
    [
        ("{name: a, path: usd.csv}, {name: b, path: eur.csv}", 2),
        ("{name: b, path: eur.csv}, {name: a, path: usd.csv}", 2),
        ("{name: a, path: usd.csv}, {name: b, path: usd.csv}", 1),
        ("{name: b, path: usd.csv}, {name: a, path: eur.csv}", 0),
    ],
)
@pytest.mark.slow
def test_a_link_is_known_by_its_name(breaks, links, count):
    change = DAILY, "{name: a, path: eur.csv}, {name: b, path: usd.csv}", links
    assert breaks(RATES, change) == [("input-changed", BOTH)] * count


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("lake.silver.orders", "lake.silver.returns", [("input-changed", BOTH)]),
        ("prod.sales.orders", "dev.sales.orders", [("input-changed", BOTH)]),
        ("orders", "sales.orders", []),
    ],
)
def test_a_source_written_otherwise(breaks, before, after, expected):
    common = [RETURNS, (DAILY, "table:orders", f"table:{before}")]
    files = {"shop/returns.yaml": SALES[ORDERS].replace("orders", "returns")}
    assert breaks(common, (DAILY, f"table:{before}", f"table:{after}"), files=files) == expected


def test_switching_to_another_contract_for_the_same_table(breaks):
    files = {
        "shop/v2.yaml": SALES[ORDERS].replace("quantity, type: integer", "quantity, type: text")
    }
    switch = SYSTEM, "path: orders.yaml", "path: v2.yaml"
    assert breaks([], switch, files=files) == [("type-changed", {"Units"})]


def test_a_renamed_entity_cuts_off_another_team(sqlite_catalog, tmp_path):
    old = sales(tmp_path / "old", (SYSTEM, "entity: daily", "entity: kpis"))
    edit(write(tmp_path / "finance", FINANCE) / "ledger.yaml", "sales.daily", "sales.shop.kpis")
    sqlite_catalog.sync(old, name="sales")
    sqlite_catalog.sync(tmp_path / "finance", name="finance")

    report = sqlite_catalog.governance.diff(old, sales(tmp_path / "new"), name="sales")
    assert report.fails()
    told = {contact for each in report.notify.owners for contact in each.contacts}
    assert told == {"books@example.com", "audit@example.com"}


def test_a_new_table_takes_the_name_of_one_that_sql_reads(sqlite_catalog, tmp_path):
    reads = DAILY, "id > 0", "id IN (SELECT revenue FROM ledger)"
    old, new = sales(tmp_path / "old", reads), sales(tmp_path / "new", reads, RETURNS)
    write(new, {"shop/returns.yaml": SALES[ORDERS].replace("orders", "ledger")})
    edit(write(tmp_path / "finance", FINANCE) / "ledger.yaml", "sales.daily", "sales.orders")
    sqlite_catalog.sync(old, name="sales")
    sqlite_catalog.sync(tmp_path / "finance", name="finance")

    report = sqlite_catalog.governance.diff(old, new, name="sales")
    (change,) = (each for each in report.changes if each.breaking)
    assert change.finding.code == "input-changed"
    assert {each.node.name for each in change.affected} >= {"daily", *BOTH}


def test_upstream_stands_for_a_missing_source(breaks):
    common = [RETURNS, (DAILY, 'source: {type: table, path: "table:orders"}', "upstream: [orders]")]
    files = {"shop/returns.yaml": SALES[ORDERS].replace("orders", "returns")}
    change = DAILY, "[orders]", "[returns]"
    assert breaks(common, change, files=files) == [("input-changed", BOTH)]


def test_int8_may_be_eight_bytes(breaks):
    wide = ORDERS, "quantity, type: integer", "quantity, type: int8"
    assert breaks([wide], (ORDERS, "int8", "smallint")) == [("type-changed", BOTH)]


@pytest.mark.parametrize("change", [("prod: {}", "prod: {floor: 9}"), ("floor: 2", "floor: 9")])
def test_a_change_that_only_another_environment_sees(cli, tmp_path, change):
    settings = "storage: {floor: 2}\nenvironments: {dev: {floor: 1}, prod: {}}\ncontracts:"
    common = (SYSTEM, "contracts:", settings), (DAILY, "id > 0", "id > {floor}")
    sides = sales(tmp_path / "old", *common), sales(tmp_path / "new", *common, (SYSTEM, *change))

    (finding,) = cli("diff", *sides, "--json").json["findings"]
    assert (finding["severity"], "--env prod" in finding["message"]) == ("warning", True)
    in_prod = cli("diff", *sides, "--env", "prod", "--json")
    assert [each["code"] for each in in_prod.json["findings"]] == ["filter-changed"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "now",
    [
        "enabled: false",
        "enabled: true, capture_source_path: no",
        "enabled: true, source_column_name: f",
    ],
)
def test_a_stamp_that_a_child_reads_is_lost(breaks, now):
    stamped = ORDERS, "model:", "lineage: {enabled: true}\nmodel:"
    reads = DAILY, "SUM(quantity)", "COUNT(DISTINCT _lakelogic_source)"
    change = ORDERS, "enabled: true", now
    assert breaks([stamped, reads], change) == [("column-removed", BOTH)]
    assert breaks([reads], stamped) == []


def test_renaming_a_system_leaves_its_landing_folders_as_they_were(breaks):
    renamed = SYSTEM, "system: shop", "system: store"
    assert breaks([], renamed) == []
    moved = ORDERS, "landing/orders", "landing/other"
    assert breaks([], renamed, moved) == [("input-changed", BOTH)]


@pytest.mark.parametrize(
    ("was", "code"), [("erp.dbo.old", "input-changed"), ("money.rates", "input-changed")]
)
def test_an_external_source_is_read_from_elsewhere(cli, tmp_path, was, code):
    rates = "version: 1.0.0\ninfo: {title: Rates, table_name: money.rates}\nmodel: {fields: []}"
    for side, path in (("old", was), ("new", "erp.dbo.new")):
        external = f"external_sources: [{{name: ERP, catalog_path: {path}, consumed_by: orders}}]"
        folder = sales(tmp_path / side, (SYSTEM, "contracts:", f"{external}\ncontracts:"))
        write(folder, {"rates.yaml": rates})
    changes = cli("diff", tmp_path / "old", tmp_path / "new", "--json").json["changes"]
    assert [each["code"] for each in changes if affected(each).keys() >= BOTH] == [code]


DLT = "{type: dlt, dlt: {base_url: 'https://a.example', endpoints: [{name: o, path: /v1/o}]}}"
FROM_LANDING = "{type: landing, path: landing/orders}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("common", "change"),
    [
        (
            [
                (SYSTEM, "contracts:", "storage: {landing_root: /mnt/a}\ncontracts:"),
                (ORDERS, "landing/orders", "'{landing_root}/orders'"),
            ],
            (SYSTEM, "/mnt/a", "/mnt/b"),
        ),
        ([], (ORDERS, "type: landing,", "type: landing, load_mode: incremental,")),
        ([], (ORDERS, "type: landing,", "type: landing, options: {delimiter: ';'},")),
        ([], (DAILY, "type: table,", "type: table, watermark_field: day,")),
        ([(ORDERS, FROM_LANDING, DLT)], (ORDERS, "/v1/o", "/v2/o")),
        ([(ORDERS, FROM_LANDING, DLT)], (ORDERS, "a.example", "b.example")),
        (RATES, (DAILY, "path: usd.csv", "path: usd.csv, columns: [e]")),
    ],
)
def test_reading_from_elsewhere_or_in_another_way_is_a_change_of_input(breaks, common, change):
    found = breaks(common, change)
    assert found
    assert all(each == ("input-changed", BOTH) for each in found)


def test_a_new_credential_breaks_nothing(breaks):
    with_key = ORDERS, FROM_LANDING, DLT.replace("dlt: {", "dlt: {credentials: {key: a}, ")
    assert breaks([with_key], (ORDERS, "key: a", "key: b")) == []


def test_an_edit_to_the_script_of_external_logic_is_a_change_of_logic(cli, tmp_path):
    external = ORDERS, "quality:", "external_logic: {type: python, path: clean.py}\nquality:"
    for side, fee in (("old", 1), ("new", 100), ("same", 1)):
        write(sales(tmp_path / side, external), {"shop/clean.py": f"FEE = {fee}"})
    (change,) = cli("diff", "old", "new", "--json").json["changes"]
    assert (change["code"], affected(change).keys() >= BOTH) == ("logic-changed", True)
    assert cli("diff", "old", "same", "--json").json["changes"] == []
