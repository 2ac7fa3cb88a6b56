import shutil
import subprocess

import msgspec
import pytest

from catalog.model.claims import DeferredUnit
from catalog.model.errors import BadInput
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.sources.mesh.reader import read_mesh
from tests.graphs import depths, whole_graph
from tests.olc.files import SHOP, contract, write

SYSTEM, DOMAIN = "sales/shop/_system.yaml", "sales/_domain.yaml"
BRONZE, SILVER = "sales/shop/bronze/orders.yaml", "sales/shop/silver/orders.yml"


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "mesh", SHOP)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def places(catalog, kind):
    _, edges, _ = whole_graph(catalog)
    return {
        (link.start, link.end): [(each.field, each.file, each.line) for each in edge.evidence]
        for link, edge in edges.items()
        if link.kind is kind
    }


def test_every_edge_says_where_it_was_declared(sqlite_catalog, shop):
    sqlite_catalog.sync(shop)
    bronze, silver = "dataset:sales.bronze_shop_orders", "dataset:sales.silver_orders"
    assert places(sqlite_catalog, EdgeKind.FEEDS) == {
        ("source:api/sales/shop/shop api", bronze): [
            ("external_sources[0].consumed_by[0]", SYSTEM, 20)
        ],
        ("source:landing/sales/shop/orders", bronze): [("source.path", BRONZE, 4)],
        (bronze, silver): [("source.path", SILVER, 4)],
    }
    assert places(sqlite_catalog, EdgeKind.PRECEDES) == {
        (bronze, silver): [("contracts[1].depends_on[0]", SYSTEM, 23)]
    }


def test_nested_origins_and_consumers_are_chains(sqlite_catalog, tmp_path):
    body = """
        source: {type: landing, path: in/orders}
        upstream_sources:
          - type: landing
            name: Drop zone
            path: in/orders/
            upstream_sources: {type: source_system, name: ERP, owner: erp@example.com}
        downstream:
          - type: semantic_model
            name: Model
            columns_used: id
            consumers: [{type: report, name: Board pack, owner: Finance}]
          - {type: table, name: Mart, owner: Finance}
          - {type: table, name: elsewhere}
        """
    files = {"a.yaml": contract("orders", body), "b.yaml": contract("mart")}
    sqlite_catalog.sync(write(tmp_path / "plain", files))
    assert depths(sqlite_catalog.origins("orders")) == {"Drop zone": 1, "ERP": 2}
    impact = sqlite_catalog.impact("orders")
    assert depths(impact) == {"Model": 1, "mart": 1, "elsewhere": 1, "Board pack": 2}
    assert len(sqlite_catalog.nodes(NodeKind.CONSUMER)) == 3
    assert set(places(sqlite_catalog, EdgeKind.OWNED_BY)) == {
        ("source:source_system/-/-/erp", "user:erp@example.com"),
        ("consumer:-/report/board pack", "group:finance"),
    }
    assert sqlite_catalog.findings() == []


def test_an_external_source_is_a_table_of_the_mesh_only_if_it_can_be(sqlite_catalog, shop):
    externals = """external_sources:
  - {name: fx, catalog_path: "{catalog}.money.rates", consumed_by: silver_orders}
  - {name: erp, type: database, catalog_path: erp.money.rates, consumed_by: bronze_shop_orders}"""
    edit(shop / SYSTEM, "external_sources:", externals)
    sqlite_catalog.sync(shop, name="sales")
    assert depths(sqlite_catalog.origins("silver_orders"))["fx"] == 1
    money = write(shop.parent / "money", {"r.yaml": contract("rates", domain="money")})
    sqlite_catalog.sync(money, name="money")
    assert depths(sqlite_catalog.impact("money.rates")) == {"silver_orders": 1}
    sources = {each.name for each in sqlite_catalog.nodes(NodeKind.SOURCE)}
    assert sources == {"erp", "Shop API", "orders"}


def test_a_contact_is_a_finding_until_it_is_set(sqlite_catalog, shop):
    sqlite_catalog.sync(shop)
    assert sqlite_catalog.nodes(NodeKind.USER) == []
    assert [(f.code, f.line) for f in sqlite_catalog.findings()] == [("unset-contact", 5)]
    sqlite_catalog.sync(shop, variables={"FALLBACK": "Lead@Example.com"})
    ties = sqlite_catalog.owners("silver_orders")[0].ties
    assert {(tie.principal.id, tie.role) for tie in ties} == {
        ("user:lead@example.com", "oncall"),
        ("group:sales data", "team"),
    }
    assert sqlite_catalog.findings() == []


def test_one_file_may_be_the_template_of_several_systems(sqlite_catalog, tmp_path):
    registry = "domain: d\ncontracts: [{layer: bronze, entity: e, path: ../t.yaml}]"
    files = {"t.yaml": contract('"{system}_e"'), "a/_system.yaml": registry}
    sqlite_catalog.sync(write(tmp_path / "mesh", files | {"b/_system.yaml": registry}))
    assert [each.name for each in sqlite_catalog.nodes(NodeKind.DATASET)] == ["a_e", "b_e"]


def test_no_secret_reaches_the_claims(shop):
    edit(shop / SYSTEM, "storage:", "storage:\n  api_key: hunter1\n  dsn: '${DB_PASS}'")
    body = """
        source: {type: database, path: "pg://u:hunter2@db/{api_key}/{dsn}/${TOKEN:-hunter3}"}
        links: [{name: a, table: "host=h password=hunter4.x"}, {name: b, path: "${PII_KEY}/x"}]
        upstream: ["https://u:hunter5@example.com/t"]
        materialization: {location: "s3://b/t?sig=hunter6"}
        compliance: {password: hunter7}
        tags: ["password=hunter7", "${PEPPER}"]
        downstream: [{name: d, url: "https://example.com/?token=hunter8", owner: "${SECRET}"}]
        """
    write(shop, {SILVER: contract("t", body, description='"{api_key} ${URL}"')})
    variables = dict.fromkeys(["DB_PASS", "PII_KEY", "SECRET", "PEPPER"], "hunter9@example.com")
    claims = read_mesh(shop, variables=variables | {"URL": "pg://u:hunter0@db"})
    units = [u.build() if isinstance(u, DeferredUnit) else u for u in claims.units.values()]
    stored = msgspec.json.encode(units).decode()
    assert "pg://u:***@db/***/***/***" in stored
    assert "hunter" not in stored


@pytest.mark.parametrize(
    "body",
    [
        """source: {path: "table:a.b", query: "SELECT id, md5('hunter' || x) AS made FROM a.b"}""",
        """transformations: [{sql: "SELECT id, aes_encrypt(x, 'hunter') FROM source"}]""",
        """transformations: [{sql: "SELECT id FROM delta.`s3://u:hunter@lake/t`"}]""",
        """transformations: [{derive: {field: id, sql: "aes_encrypt(x 'a' 'hunter'"}}]""",
        """transformations: [{derive: {field: api_key, sql: "'hunter'"}}]""",
        """transformations: [{rollup: {group_by: ["md5('hunter' || id)"]}}]""",
        """quality: {row_rules: [{sql: "aes_decrypt(id, 'hunter') IS NOT NULL"}]}""",
    ],
)
def test_no_key_in_sql_reaches_the_claims(tmp_path, body):
    mesh = write(tmp_path, {"t.yaml": contract("t", f"upstream: [u]\n{body}")})
    stored = msgspec.json.encode(read_mesh(mesh).units["t.yaml"].build()).decode()
    assert "***" in stored
    assert "hunter" not in stored


@pytest.mark.parametrize(
    "written",
    ["Ada <a@example.com>, b@example.com", "a@example.com; b@example.com;"],
)
def test_several_addresses_in_one_text_are_several_owners(sqlite_catalog, tmp_path, written):
    sqlite_catalog.sync(write(tmp_path / "mesh", {"t.yaml": contract("t", owner=f'"{written}"')}))
    users = [each.id for each in sqlite_catalog.nodes(NodeKind.USER)]
    assert users == ["user:a@example.com", "user:b@example.com"]


@pytest.mark.parametrize(
    ("written", "inferred"),
    [("hr.silver.people", False), ("silver.people", False), ("payments.silver.people", True)],
)
def test_a_match_that_ignores_part_of_a_name_is_inferred(
    sqlite_catalog, tmp_path, written, inferred
):
    files = {
        "people.yaml": contract("people", domain="hr", target_layer="silver"),
        "t.yaml": contract("t", f"source: 'table:{written}'", domain="sales"),
    }
    sqlite_catalog.sync(write(tmp_path / "mesh", files))
    [hit] = sqlite_catalog.origins("t").hits
    assert (hit.id, hit.via.inferred) == ("dataset:hr.people", inferred)


def fingerprints(root):
    units = read_mesh(root).units
    return {name: getattr(unit, "fingerprint", unit) for name, unit in units.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "rebuilt"),
    [
        (SILVER, "1h", "2h", {SILVER}),
        (SYSTEM, "system: shop", "# moves every line\nsystem: shop", {SYSTEM}),
        (SYSTEM, "depends_on: orders", "depends_on: other", {SYSTEM}),
        (SYSTEM, "depends_on: orders", "enabled: false", {SYSTEM, SILVER}),
        (SYSTEM, "strategy: merge", "strategy: overwrite", {SYSTEM, SILVER}),
        (SYSTEM, "-lake", "-pond", {SYSTEM, BRONZE, SILVER}),
        (DOMAIN, "Sales Data", "Others", {DOMAIN}),
        (DOMAIN, "P7D", "P8D", {DOMAIN, BRONZE}),
        (DOMAIN, "max_rows: 900", "max_rows: 9", {BRONZE, SILVER}),
        (DOMAIN, "Internal", "1.10", {DOMAIN, BRONZE, SILVER}),
    ],
)
def test_an_edit_rebuilds_exactly_what_it_touches(sqlite_catalog, shop, file, old, new, rebuilt):
    sqlite_catalog.sync(shop)
    before = fingerprints(shop)
    edit(shop / file, old, new)
    assert {name for name, now in fingerprints(shop).items() if now != before[name]} == rebuilt
    sqlite_catalog.sync(shop)
    resynced = whole_graph(sqlite_catalog)
    sqlite_catalog.forget("mesh")
    sqlite_catalog.sync(shop)
    assert whole_graph(sqlite_catalog) == resynced


def test_an_unregistered_contract_follows_the_settings_of_its_own_layer(sqlite_catalog, shop):
    write(shop, {"sales/shop/x.yaml": contract("x", target_layer="Bronze")})
    sqlite_catalog.sync(shop)
    edit(shop / DOMAIN, "P7D", "P8D")
    sqlite_catalog.sync(shop)
    props = sqlite_catalog.node("sales.x").props
    assert (props["retention"]["period"], props["registered"]) == ("P8D", False)


def test_the_commit_is_recorded_only_in_a_checkout(shop):
    assert read_mesh(shop).git_commit is None
    git = ["git", "-C", shop, "-c", "user.name=T", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "x"], check=True)
    head = subprocess.check_output([*git, "log", "--format=%H"], text=True).strip()
    assert read_mesh(shop / "sales").git_commit == head


EXTRA = "sales/shop/extra.yaml"
DAMAGE = {
    "broken": (lambda m: write(m, {SILVER: "info: [\n"}), "orders.yml:2: broken YAML"),
    "duplicate": (lambda m: write(m, {EXTRA: "info: {}\ninfo: {}"}), "extra.yaml:2: duplicate"),
    "wrong type": (lambda m: edit(m / SYSTEM, "depends_on", "enabled"), "_system.yaml:23: "),
    "gone": (lambda m: (m / SILVER).unlink(), "_system.yaml:23: the registered contract"),
    "emptied": (lambda m: write(m, {EXTRA: ""}), "extra.yaml:1: the file is empty"),
    "cut short": (lambda m: write(m, {EXTRA: "version: 1.0.0\n"}), "names no table"),
    "garbled": (lambda m: write(m, {EXTRA: "Not Found"}), "found plain text"),
    "empty domain": (lambda m: write(m, {DOMAIN: ""}), "_domain.yaml:1: the file is empty"),
    "dead link": (lambda m: (m / "payments").symlink_to("unmounted"), "leads nowhere"),
    "empty folder": (lambda m: shutil.rmtree(m / "sales"), "there is no contract"),
    "no folder": (shutil.rmtree, "no such file or folder"),
}


def test_bad_input_leaves_the_graph_as_it_was(catalog, shop):
    files = SHOP | {EXTRA: contract("extra")}
    catalog.sync(write(shop, files))
    before = whole_graph(catalog)
    for damage, message in DAMAGE.values():
        shutil.rmtree(shop, ignore_errors=True)
        write(shop, files | {BRONZE: contract("a_good_edit_that_must_not_land")})
        damage(shop)
        with pytest.raises(BadInput, match=message):
            catalog.sync(shop)
        assert whole_graph(catalog) == before
        assert catalog.sources()[0].error


STORED = "materialization: {target_path: s3://lake/out}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "external", "inferred"),
    [
        ("source: {type: landing, path: s3://lake/out/}", "", False),
        ("source: {type: file, path: s3://lake/out/**/*.parquet}", "", True),
        ("source: {type: landing, path: s3://lake/out/day=1/a.csv}", "", True),
        ("links: [{name: a, path: s3://lake/out/part-0.parquet}]", "", True),
        ("upstream_sources: [{type: file, name: Drop, path: s3://lake/out}]", "", False),
        ("", "path: s3://lake/out", False),
        ("source: {type: delta, path: money.out}", "", True),
        ("links: [{name: a, type: delta, path: money.out}]", "", True),
        ("source: {type: database, path: money.out}", "", None),
        ("upstream_sources: [{type: table, name: out, system: erp}]", "", True),
        ("", "catalog_path: s3://lake/out", False),
        ("source: {type: landing, path: s3://lake/out/other}", "", None),
        ("source: {type: landing, path: s3://lake/out*}", "", None),
    ],
)
def test_one_teams_output_folder_is_anothers_input(
    sqlite_catalog, tmp_path, body, external, inferred
):
    system = "contracts: [{entity: reader, path: a.yaml}]\n"
    if external:
        system += f"external_sources: [{{name: Lake, consumed_by: reader, {external}}}]"
    files = {"_system.yaml": system, "a.yaml": contract("reader", body, domain="sales")}
    sqlite_catalog.sync(write(tmp_path / "sales", files), name="sales")
    files = {"b.yaml": contract("out", STORED, domain="money")}
    sqlite_catalog.sync(write(tmp_path / "money", files), name="money")
    found = [
        each.inferred
        for link, edge in whole_graph(sqlite_catalog)[1].items()
        if (link.start, link.end) == ("dataset:money.out", "dataset:sales.reader")
        for each in edge.evidence
    ]
    assert found == ([] if inferred is None else [inferred])


def test_a_table_over_its_own_landing_folder_does_not_feed_itself(sqlite_catalog, tmp_path):
    system = """
        contracts: [{entity: out, path: a.yaml}]
        external_sources: [{name: Lake, consumed_by: out, path: s3://lake/out}]
        """
    body = "source: {type: landing, path: s3://lake/out/*.csv}\n"
    for stored in ("", STORED):
        files = {"_system.yaml": system, "a.yaml": contract("out", body + stored)}
        sqlite_catalog.sync(write(tmp_path / "mesh", files))
        assert depths(sqlite_catalog.origins("out")) == {"Lake": 1, "s3://lake/out/*.csv": 1}
        assert sqlite_catalog.findings() == []


def test_an_external_table_is_sought_in_its_source_domain(sqlite_catalog, tmp_path):
    system = """
        domain: sales
        contracts: [{entity: reader, path: a.yaml}, b.yaml]
        external_sources: [{name: orders, type: table, source_domain: money, consumed_by: reader}]
        """
    files = {
        "shop/_system.yaml": system,
        "shop/a.yaml": contract("reader"),
        "shop/b.yaml": contract("orders"),
        "c.yaml": contract("orders", domain="money"),
    }
    sqlite_catalog.sync(write(tmp_path / "mesh", files))
    assert [hit.id for hit in sqlite_catalog.origins("reader").hits] == ["dataset:money.orders"]
