"""ODCS contracts, in the same folder as OLC ones."""

import gzip
import subprocess
import sys

import pytest
import yaml

from catalog.model.address import Address
from catalog.model.claims import Claims, NodeClaim, Unit
from catalog.model.errors import BadInput
from catalog.model.kinds import Precedence
from tests.olc.files import contract, write
from tests.review.meshes import edit
from tests.shared_data import shared

SHOP = """\
apiVersion: v3.1.0
kind: DataContract
id: shop-orders
version: 1.2.0
status: active
domain: sales
servers:
  - {server: main, type: postgresql, host: db, port: 5432, database: shop, schema: public}
schema:
  - name: Orders
    physicalName: orders
    properties:
      - {name: id, logicalType: integer, physicalType: bigint, primaryKey: true}
      - {name: Email, physicalName: email, logicalType: string, classification: PII}
      - {name: price, logicalType: number, required: true}
      - {name: placed, logicalType: date}
  - name: daily
    properties:
      - name: revenue
        transformSourceObjects: [orders]
        transformLogic: SUM(price) * 1.2
      - name: contact
        transformSourceObjects: [Orders.Email]
team:
  name: Sales Data
  members:
    - {username: ada@example.com, role: Owner}
    - {username: gone@example.com, role: Owner, dateOut: 2020-01-31}
support:
  - {channel: "#sales-data", tool: slack}
slaProperties:
  - {property: latency, value: 4, unit: h, element: Orders.placed}
  - {property: retention, value: 3, unit: y}
  - {property: availability, value: 99.9, unit: percent, element: daily}
"""
HEAD = "apiVersion: v3.0.2\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\n"


def line_of(text):
    return next(n for n, line in enumerate(SHOP.splitlines(), 1) if text in line)


def one_table(*columns, **keys):
    return HEAD + yaml.safe_dump({"schema": [{"name": "t", "properties": list(columns)}], **keys})


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "contracts", {"shop.yaml": SHOP})


@pytest.fixture
def synced(sqlite_catalog, tmp_path):
    def sync(text, **settings):
        sqlite_catalog.sync(write(tmp_path / "one", {"c.yaml": text}), **settings)
        return sqlite_catalog

    return sync


def origins(catalog, table, column):
    hits = catalog.origins(table, column=column).hits
    named = ((catalog.node(h.node.props["dataset"]), h) for h in hits if "dataset" in h.node.props)
    return {f"{table.name}.{hit.node.name}": hit.certain for table, hit in named}


def test_tables_columns_and_their_places(sqlite_catalog, folder):
    sqlite_catalog.sync(folder)
    shown = sqlite_catalog.show("sales.orders")
    keys = ("type", "pii", "primary_key", "required", "line")
    assert {c.name: tuple(map(c.props.get, keys)) for c in shown.columns} == {
        "id": ("bigint", None, True, None, line_of("name: id")),
        "email": ("string", True, None, None, line_of("name: Email")),
        "price": ("number", None, None, True, line_of("name: price")),
        "placed": ("date", None, None, None, line_of("name: placed")),
    }
    table = sqlite_catalog.node("orders").props
    assert (table["file"], table["line"]) == ("shop.yaml", line_of("name: Orders"))
    assert table["addresses"] == ["postgres://db/shop.public.orders"]
    assert sqlite_catalog.findings() == []


def test_service_levels_apply_to_their_element(sqlite_catalog, folder):
    sqlite_catalog.sync(folder)
    orders, daily = (sqlite_catalog.node(each).props for each in ("orders", "daily"))
    freshness = orders["slo"]["freshness"]
    assert (freshness["max_delay_minutes"], freshness["check_column"]) == (240, "placed")
    assert (set(orders["slo"]), set(daily["slo"])) == ({"freshness"}, {"availability"})
    assert daily["slo"]["availability"]["min_ratio"] == 0.999
    assert orders["retention"]["period"] == daily["retention"]["period"] == "3y"


def test_it_inherits_from_its_domain(sqlite_catalog, folder):
    write(folder, {"_domain.yaml": "domain: sales\ncompliance: {sensitivity: high}"})
    sqlite_catalog.sync(folder)
    props = sqlite_catalog.node("orders").props
    assert props["compliance"] == {"sensitivity": "high", "retention": "3y"}
    assert "details" not in props


def test_the_team_owns_it_but_for_those_who_left(sqlite_catalog, folder):
    sqlite_catalog.sync(folder)
    edges = [each for each in sqlite_catalog.edges("orders") if each.kind == "OWNED_BY"]
    assert {each.end: (each.evidence[0].field, each.evidence[0].line) for each in edges} == {
        "group:sales data": ("team.name", line_of("Sales Data")),
        "user:ada@example.com": ("team.members[0]", line_of("ada@")),
    }
    assert sqlite_catalog.node("Sales Data").props["details"] == {"slack": "#sales-data"}


def test_source_objects_are_column_lineage(sqlite_catalog, folder):
    write(folder, {"report.yaml": contract("report", "source: {type: table, path: 'table:daily'}")})
    sqlite_catalog.sync(folder)
    assert origins(sqlite_catalog, "daily", "revenue") == {"orders.price": True}
    assert origins(sqlite_catalog, "daily", "contact") == {"orders.email": True}
    assert {hit.node.name for hit in sqlite_catalog.impact("orders").hits} == {"daily", "report"}
    feeds = [e for e in sqlite_catalog.edges("orders") if e.kind == "FEEDS"]
    assert feeds[0].evidence[0].field == "schema[1].properties[0].transformSourceObjects"
    assert feeds[0].evidence[0].line == line_of("[orders]")


@pytest.mark.parametrize(
    ("objects", "logic", "expected"),
    [
        ("[public.orders.price]", "in euros, with tax", {"orders.price": True}),
        ("[shop.public.orders.price]", None, {"orders.price": True}),
        ("[public.orders]", "SELECT max(o.price) FROM orders o", {"orders.price": True}),
        ("[]", "SELECT price FROM orders", {"orders.price": True}),
        ("[orders]", "the takings", dict.fromkeys(["id", "email", "price", "placed"], False)),
    ],
)
def test_ways_to_write_a_source(synced, objects, logic, expected):
    text = SHOP.replace("[orders]", objects).replace("SUM(price) * 1.2", logic or "")
    found = origins(synced(text), "daily", "revenue")
    assert found == {f"orders.{k.rpartition('.')[2]}": v for k, v in expected.items()}


@pytest.mark.parametrize(
    ("column", "is_pii"),
    [
        ({"tags": ["pii:true"]}, True),
        ({"classification": "Sensitive"}, True),
        ({"customProperties": [{"property": "pii", "value": True}]}, True),
        ({"items": {"properties": [{"name": "phone", "tags": ["PII"]}]}}, True),
        ({"customProperties": [{"property": "pii", "value": False}]}, False),
        ({"classification": "non-PII"}, False),
        ({"tags": ["graphics"], "classification": "public"}, False),
    ],
)
def test_what_counts_as_pii(synced, column, is_pii):
    node = synced(one_table({"name": "c", **column})).node("t", column="c")
    assert node.props.get("pii", False) is is_pii


@pytest.mark.parametrize(
    ("server", "address"),
    [
        ("type: snowflake, account: acme, database: DW, schema: S", "snowflake://acme/DW.S.t"),
        ("type: bigquery, project: p, dataset: d", "bigquery/p.d.t"),
        ("type: mysql, host: m, port: 3307, database: shop", "mysql://m:3307/shop.t"),
        ("type: databricks, catalog: main, schema: s", "databricks/main.s.t"),
        ("type: duckdb, database: /data/w.duckdb, schema: s", "duckdb:///data/w.duckdb/w.s.t"),
        ("type: kafka, host: 'broker:9092'", "kafka://broker/t"),
        ("type: s3, location: 's3://lake/{model}/*.parquet'", "s3://lake/t"),
        ("type: postgres, host: '${HOST}', database: d, schema: s", "postgres/d.s.t"),
    ],
)
def test_a_server_is_an_address(synced, server, address):
    catalog = synced(one_table() + f"servers: [{{server: x, {server}}}]")
    assert catalog.node("t").props["addresses"] == [address]


@pytest.mark.parametrize(("environment", "host"), [("prod", "live"), ("dev", "toy"), ("x", "live")])
def test_only_one_environments_table_is_the_contracts(synced, environment, host):
    place = {"type": "postgres", "database": "d", "schema": "s"}
    servers = [
        {"server": "development", "host": "toy", **place},
        {"server": "a", "environment": "production", "host": "live", **place},
    ]
    catalog = synced(one_table(servers=servers), environment=environment)
    tables = [NodeClaim.at(Address.of("postgres", each, "d", "s", "t")) for each in ("toy", "live")]
    catalog.sync_claims(Claims("db", {"all": Unit(tables)}, precedence=Precedence.DATABASE))
    assert len(catalog.nodes("Dataset")) == 2
    assert catalog.node(f"postgres://{host}/d.s.t").sources == ["db", "mesh"]
    assert ["--env" in each.message for each in catalog.findings()] == [True]


def test_namesakes_on_two_servers_stay_two_tables(sqlite_catalog, folder):
    write(folder, {"eu.yaml": SHOP.replace("host: db", "host: eu").replace("shop-orders", "eu")})
    sqlite_catalog.sync(folder)
    hits = sqlite_catalog.impact("postgres://eu/shop.public.orders").hits
    assert [hit.node.props["file"] for hit in hits] == ["eu.yaml"]
    assert len(sqlite_catalog.nodes("Dataset")) == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("required: true", "required: often", r"properties\[2\].required should be true or false"),
        ("role: Owner}", "role: [a]}", r"team.members\[0\].role should be text"),
        ("kind: DataContract", "kind:", "needs 'kind: DataContract'"),
        ("kind: DataContract", "kind: datacontract", "needs 'kind: DataContract'"),
        ("apiVersion: v3.1.0", "apiVersion: 3.1.0", "should be an ODCS v3"),
        ("- name: daily", "- businessName: daily", r"schema\[1\] needs 'name'"),
    ],
)
def test_a_fault_is_refused_at_its_line(sqlite_catalog, folder, old, new, message):
    sqlite_catalog.sync(folder)
    edit(folder / "shop.yaml", old, new)
    with pytest.raises(BadInput, match=message) as refused:
        sqlite_catalog.sync(folder)
    assert refused.value.line == line_of(old)
    assert len(sqlite_catalog.nodes("Dataset")) == 2


def test_check_finds_a_misspelt_key_and_lost_pii(cli, folder):
    edit(folder / "shop.yaml", "required: true", "requird: true")
    found = {each["code"]: each for each in cli("check", folder, "--json").json["findings"]}
    assert {code: each["line"] for code, each in found.items()} == {
        "unknown-key": line_of("required: true"),
        "pii-flag-lost": line_of("name: contact"),
    }
    assert "did you mean 'required'" in found["unknown-key"]["message"]


def test_strict_validates_by_the_standards_schema(cli, folder):
    edit(folder / "shop.yaml", "logicalType: date", "logicalType: day")
    findings = cli("check", folder, "--strict", "--json").json["findings"]
    lines = {each["line"] for each in findings if each["code"] == "schema-violation"}
    assert lines == {line_of("logicalType: date")}


@pytest.mark.parametrize(
    ("old", "new", "code", "affected"),
    [
        ("name: price,", "name: cost,", "column-renamed", {"revenue"}),
        ("physicalType: bigint", "physicalType: text", "type-changed", set()),
        (", classification: PII", "", "pii-flag-removed", {"contact"}),
        ("* 1.2", "* 1.3", "logic-changed", set()),
        ("value: 4,", "value: 8,", "slo-loosened", {"daily"}),
        ("host: db", "host: other", "address-changed", {"daily"}),
    ],
)
@pytest.mark.slow
def test_diff(cli, folder, tmp_path, old, new, code, affected):
    after = write(tmp_path / "after", {"shop.yaml": SHOP.replace(old, new)})
    changes = cli("diff", folder, after, "--json").json["changes"]
    found = [each for each in changes if each["code"] == code]
    assert {hit["name"] for each in found for hit in each["affected"]} == affected
    assert abs(found[0]["line"] - line_of(old)) <= 2


def test_they_do_not_run(cli, folder):
    refused = cli("run", folder)
    assert refused.code != 0
    assert "ODCS contracts describe tables and do not run" in refused.err
    write(folder, {"report.yaml": contract("report", "source: {type: table, path: 'table:daily'}")})
    planned = cli("plan", folder)
    assert "1 contract in 1 wave" in planned.out
    assert "do not run, so these are not built: daily, orders" in planned.out


def test_another_kind_of_resource_is_passed_over(sqlite_catalog, folder):
    write(folder, {"product.yaml": "apiVersion: v1.0.0\nkind: DataProduct\n"})
    sqlite_catalog.sync(folder)
    assert [each.code for each in sqlite_catalog.findings()] == ["not-a-contract"]


@pytest.mark.slow
def test_the_standards_package_is_imported_only_for_its_files(tmp_path):
    write(tmp_path, {"a.yaml": contract("a")})
    code = (
        "import sys; from catalog import Catalog; Catalog('.home').sync('.');"
        "assert 'open_data_contract_standard' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_every_column_of_the_published_examples_is_read(sqlite_catalog, tmp_path):
    files = sorted(shared("odcs").rglob("*.odcs.yaml*"))
    assert files
    for file in files:
        text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        sqlite_catalog.sync(write(tmp_path / "example", {"c.yaml": text}), force=True)
        for table in yaml.safe_load(text).get("schema", []):
            shown = sqlite_catalog.show(table.get("physicalName", table["name"]))
            assert [(c.name, c.props.get("type")) for c in shown.columns] == [
                (c.get("physicalName", c["name"]), c.get("physicalType", c.get("logicalType")))
                for c in table.get("properties", [])
            ]
