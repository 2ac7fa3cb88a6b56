version: 1.0.0
info: {title: Totals, table_name: totals, domain: shop}
source: {type: table, path: "table:shop.orders"}
depends_on: [calendar]
model:
  fields:
    - {name: total, type: double}
transformations:
  - {phase: pre, sql: SELECT SUM(amount) AS total FROM source}
downstream:
  - {type: dashboard, name: Revenue, owner: ada@example.com, columns_used: [total]}
