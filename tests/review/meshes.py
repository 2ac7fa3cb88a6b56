"""Two teams' meshes: sales, and finance, which reads a table of sales."""

from tests.olc.files import write

ORDERS, DAILY, SYSTEM = "shop/orders.yaml", "shop/daily.yaml", "shop/_system.yaml"

SALES = {
    "_domain.yaml": """\
        domain: sales
        ownership: {team: Sales Data}
        slo:
          freshness:
            gold: {max_delay_minutes: 60}
        retention: {gold: P90D}
        cost: {centre: 1}
        """,
    SYSTEM: """\
        system: shop
        server: {_all: {schema_policy: {unknown_fields: drop}}}
        materialization: {gold: {strategy: overwrite}}
        contracts:
          - {layer: silver, entity: orders, path: orders.yaml, enabled: true}
          - {layer: gold, entity: daily, path: daily.yaml, depends_on: [orders]}
        """,
    ORDERS: """\
        version: 1.0.0
        info: {title: Orders, table_name: orders, description: All orders}
        source: {type: landing, path: landing/orders}
        model:
          fields:
            - {name: id, type: integer, required: true}
            - {name: day, type: date}
            - {name: quantity, type: integer}
            - {name: price, type: "decimal(9,2)"}
            - {name: email, type: string, pii: true, masking: hash}
            - {name: note, type: string}
        quality:
          row_rules:
            - {name: priced, sql: price > 0, description: No gifts}
        """,
    DAILY: """\
        version: 1.0.0
        info: {title: Daily, table_name: daily}
        source: {type: table, path: "table:orders"}
        model:
          fields:
            - {name: day, type: date}
            - {name: units, type: integer}
            - {name: revenue, type: float}
        transformations:
          - phase: pre
            sql: |
              SELECT day, SUM(quantity) AS units, SUM(price) AS revenue
              FROM source WHERE id > 0 GROUP BY day
        downstream:
          - {type: dashboard, name: Units, owner: ops@example.com, columns_used: [units]}
          - {type: report, name: Takings, owner: cfo@example.com, columns_used: [revenue]}
        """,
}
FINANCE = {
    "ledger.yaml": """\
        version: 1.0.0
        info: {title: Ledger, table_name: ledger, domain: finance, owner: books@example.com}
        source: {type: table, path: "table:sales.daily"}
        model: {fields: [{name: revenue, type: float}]}
        downstream:
          - {type: report, name: Accounts, owner: audit@example.com, columns_used: [revenue]}
        """
}


def sales(folder, *edits):
    """Each edit is a file, a text in it, and what replaces that."""
    write(folder, SALES)
    for file, old, new in edits:
        edit(folder / file, old, new)
    return folder


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


def without_daily(folder):
    entry = "  - {layer: gold, entity: daily, path: daily.yaml, depends_on: [orders]}\n"
    (sales(folder, (SYSTEM, entry, "")) / DAILY).unlink()
    return folder


def codes(result, key="findings"):
    return sorted(each["code"] for each in result.json[key])


def affected(change):
    return {each["name"]: each["certain"] for each in change["affected"]}
