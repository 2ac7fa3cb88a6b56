version: 1.0.0
info: {title: Totals, table_name: totals, domain: shop}
source: {type: table, path: "table:shop.orders"}
links: [{name: customers, table: shop.customers}]
materialization: {strategy: overwrite}
model:
  fields:
    - {name: city, type: string}
    - {name: total, type: double}
transformations:
  - phase: pre
    sql: >
      SELECT c.city, SUM(o.amount) AS total
      FROM source o JOIN customers c ON c.id = o.customer_id GROUP BY c.city
downstream:
  - {type: dashboard, name: Revenue, owner: ada@example.com, columns_used: [total]}
