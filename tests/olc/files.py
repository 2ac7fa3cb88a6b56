"""Small meshes, written for one test."""

from textwrap import dedent


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return root


def contract(table, body="", **info):
    """A contract whose `body` starts on line 4."""
    more = "".join(f", {key}: {value}" for key, value in info.items())
    return (
        "version: 1.0.0\n"
        f"info: {{title: T, table_name: {table}{more}}}\n"
        "model: {fields: [{name: id, type: integer}]}\n" + dedent(body).lstrip("\n")
    )


SHOP = {
    "sales/_domain.yaml": """\
        domain: sales
        ownership:
          team: Sales Data
          contacts:
            - {name: Lead, role: oncall, email: "${LEAD:-${FALLBACK}}"}
        slo:
          freshness:
            silver: {max_delay_minutes: 120, check_column: loaded_at}
          row_count: {min_rows: 1, max_rows: 900}
        compliance: {sensitivity: Internal, frameworks: {gdpr: {applicable: true}}}
        retention: {bronze: P7D, silver: P90D}
        lineage: {enabled: true, capture_domain: false}
        """,
    "sales/shop/_system.yaml": """\
        system: shop
        x-lake: &lake
          storage_root: "s3://{catalog}-lake"
        environments:
          dev: {catalog: "${DEV_CATALOG}", <<: *lake}
          prod: {catalog: main, <<: *lake}
        storage:
          domain_catalog: "`{catalog}`.{domain}"
          landing_root: "{storage_root}/{system}"
        slo:
          row_count:
            silver: {min_rows: 10}
        lineage: {capture_system: false}
        materialization:
          _all: {format: delta}
          silver: {strategy: merge}
        server:
          silver: {schema_policy: {evolution: strict, unknown_fields: drop}}
        external_sources:
          - {name: Shop API, type: api, consumed_by: orders}
        contracts:
          - {layer: bronze, entity: orders, path: "{bronze_layer}/orders.yaml"}
          - {layer: silver, entity: orders, path: silver/orders.yml, depends_on: orders}
        """,
    "sales/shop/bronze/orders.yaml": contract(
        '"{bronze_layer}_{system}_orders"',
        'source: {type: landing, path: "{landing_root}/orders", format: csv}',
    ),
    "sales/shop/silver/orders.yml": contract(
        "silver_orders",
        """
        source: {type: table, path: "table:{domain_catalog}.{bronze_layer}_shop_orders"}
        service_levels: {freshness: 1h, availability: 99.9}
        compliance: {frameworks: {gdpr: {legal_basis: contract}}}
        lineage: {capture_domain: true}
        """,
    ),
}
