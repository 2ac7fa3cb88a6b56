version: 1.0.0
info: {title: Orders, table_name: orders, domain: shop, owner: Sales}
source: {type: landing, path: landing/orders/, load_mode: incremental}
lineage: {enabled: true}
primary_key: [id]
materialization: {strategy: merge}
model:
  fields:
    - {name: id, type: long}
    - {name: customer_id, type: long}
    - {name: amount, type: double}
quality:
  row_rules:
    - {name: positive, sql: amount > 0}
downstream:
  - {type: export, name: Order feed}
