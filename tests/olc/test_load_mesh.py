import pytest

from catalog.model.errors import BadInput
from catalog.olc.mesh import load_mesh
from catalog.olc.references import product_ref
from tests.olc.files import SHOP, contract, write


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "mesh", SHOP)


@pytest.mark.parametrize(
    ("part", "file"),
    [
        ("", "sales/shop/silver/orders.yml"),
        ("sales", "shop/silver/orders.yml"),
        ("sales/shop", "silver/orders.yml"),
        ("sales/shop/_system.yaml", "silver/orders.yml"),
        ("sales/shop/silver", "orders.yml"),
        ("sales/shop/silver/orders.yml", "orders.yml"),
    ],
)
def test_a_contract_inherits_whichever_part_of_the_mesh_is_loaded(shop, part, file):
    mesh = load_mesh(shop / part, environment="prod")
    silver = mesh.contracts[-1]
    read = silver.contract
    assert (silver.file, silver.dataset_id) == (file, "dataset:sales.silver_orders")
    assert (silver.system, silver.layer, silver.entity) == ("shop", "silver", "orders")
    assert read.source.path == "table:`main`.sales.bronze_shop_orders"
    assert (read.materialization.strategy, read.materialization.format) == ("merge", "delta")
    assert read.effective_schema_policy.unknown_fields == "drop"
    lineage = read.lineage
    assert (lineage.enabled, lineage.capture_domain, lineage.capture_system) == (True, True, False)
    assert silver.compliance["frameworks"]["gdpr"] == {
        "applicable": True,
        "legal_basis": "contract",
    }
    assert silver.retention == {"period": "P90D", "level": "domain"}
    assert mesh.findings == ()


def test_each_service_level_comes_from_the_nearest_level_that_sets_it(shop):
    bronze, silver = load_mesh(shop).contracts
    assert list(bronze.slo) == ["row_count"]
    assert silver.slo == {
        "freshness": {
            "max_delay_minutes": 60,
            "check_column": "loaded_at",
            "level": "contract",
            "levels": {"max_delay_minutes": "contract", "check_column": "domain"},
        },
        "row_count": {
            "min_rows": 10,
            "max_rows": 900,
            "level": "system",
            "levels": {"min_rows": "system", "max_rows": "domain"},
        },
        "availability": {
            "min_ratio": 0.999,
            "level": "contract",
            "levels": {"min_ratio": "contract"},
        },
    }


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ({}, "s3://${DEV_CATALOG}-lake/shop/orders"),
        ({"variables": {"DEV_CATALOG": "d"}}, "s3://d-lake/shop/orders"),
        ({"environment": "prod", "variables": {"catalog": "c"}}, "s3://c-lake/shop/orders"),
        ({"variables": {"landing_root": "in/{domain}", "domain": "x"}}, "in/sales/orders"),
    ],
)
def test_variables_come_from_the_caller_and_never_the_shell(shop, monkeypatch, options, path):
    monkeypatch.setenv("DEV_CATALOG", "from_the_shell")
    assert load_mesh(shop, **options).contracts[0].contract.source.path == path


def test_an_unknown_environment_is_a_finding(shop):
    (finding,) = load_mesh(shop, environment="prd").findings
    assert finding.code == "unknown-environment"
    assert "did you mean 'prod'" in finding.message


def test_a_layers_own_name_is_for_tables_and_not_for_the_registrys_paths(shop):
    write(shop, {"sales/_domain.yaml": "domain: sales\nbronze_layer: raw\n"})
    mesh = load_mesh(shop)
    bronze, silver = mesh.contracts
    assert (bronze.table, bronze.layer) == ("raw_shop_orders", "bronze")
    assert mesh.resolve(silver.ref(silver.contract.source.path)) == [bronze]
    assert mesh.resolve(silver.dependencies[0]) == [bronze]


def test_an_inherited_fault_is_reported_once_where_it_is_written(shop):
    write(shop, {"sales/_domain.yaml": "domain: sales\nlineage:\n  enabeld: true\n"})
    assert [(f.file, f.line) for f in load_mesh(shop).findings] == [("sales/_domain.yaml", 3)]
    write(shop, {"sales/_domain.yaml": "domain: sales\nlineage:\n  enabled: [1]\n"})
    with pytest.raises(BadInput, match=r"_domain\.yaml:3: lineage\.enabled"):
        load_mesh(shop)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Silver_Orders", ["sales.silver_orders"]),
        ("table:`main`.SALES.silver_orders", ["sales.silver_orders"]),
        ("other_catalog.sales.silver_orders", ["sales.silver_orders"]),
        ("sales.shop.silver_orders", ["sales.silver_orders"]),
        ("table:main.silver.silver_orders", ["sales.silver_orders"]),
        ("../silver/orders.yml", ["sales.silver_orders"]),
        ("s3://lake/fx/", ["money.rates"]),
        ("money.silver_orders", ["money.silver_orders"]),
        ("rates", ["money.rates", "travel.rates"]),
        ("payments.silver_orders", []),
        ("table:main.payments.silver_orders", []),
        ("payments.silver.silver_orders", []),
        ("payments.shop.silver_orders", []),
    ],
)
def test_what_a_reference_means(shop, text, meant):
    elsewhere = {
        "a.yaml": contract("silver_orders", domain="money"),
        "b.yaml": contract("rates", "materialization: {location: s3://lake/fx}", domain="money"),
        "c.yaml": contract("rates", domain="travel"),
    }
    mesh = load_mesh(write(shop, elsewhere), environment="prod")
    found = mesh.resolve(product_ref(text, mesh.systems[0].scope))
    assert [f"{each.domain}.{each.table}" for each in found] == meant


def test_other_files_in_the_tree_are_passed_over(shop):
    others = {
        "lineage.yaml": "sources: {}",
        "docker-compose.yml": "version: '3'\nservices: {}",
        ".github/ci.yaml": "[",
        "node_modules/x/y.yaml": "[",
        "api.yaml": "openapi: 3.1.0\ninfo: {title: API}",
        "chart.yaml": "apiVersion: v1\nmetadata: {{ broken",
        "dbt/schema.yml": "version: 2\nmodels: []",
    }
    (shop / "loop").symlink_to(shop)
    mesh = load_mesh(write(shop, others))
    assert len(mesh.contracts) == 2
    assert [(each.code, each.file) for each in mesh.findings] == [
        ("not-a-contract", name) for name in ("api.yaml", "chart.yaml", "dbt/schema.yml")
    ]


def test_a_folder_with_no_contract_is_an_error(tmp_path):
    with pytest.raises(BadInput, match="no such file or folder"):
        load_mesh(tmp_path / "gone")
    with pytest.raises(BadInput, match="there is no contract"):
        load_mesh(write(tmp_path, {"lineage.yaml": "sources: {}"}))
    with pytest.raises(BadInput, match="not a contract"):
        load_mesh(tmp_path / "lineage.yaml")
