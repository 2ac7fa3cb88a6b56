version: 1.0.0

info:
  title: Orders
  table_name: silver_orders
  version: 1.0.0
  target_layer: silver
  description: One row for each real order, typed and priced.
  owner: leo@example.com

source:
  type: table
  path: "table:{domain_catalog}.bronze_orders"

links:
  - name: coffees
    type: csv
    path: "{landing_root}/shop/coffees.csv"
    broadcast: true
    columns: [sku, coffee, unit_price]

primary_key: [order_id]

model:
  fields:
    - {name: order_id, type: string, required: true}
    - {name: subscriber_id, type: string, required: true}
    - {name: sku, type: string, required: true}
    - {name: coffee, type: string}
    - {name: bags, type: integer, required: true}
    - {name: unit_price, type: double, description: Pounds for one bag.}
    - {name: amount, type: double, description: Pounds for the whole order.}
    - {name: batch_id, type: string, description: The roast batch scanned at packing.}
    - {name: zone, type: string}
    - {name: ordered_on, type: date, required: true}
    - {name: delivered_on, type: date}
    - {name: updated_at, type: timestamp}

transformations:
  - phase: pre
    deduplicate: {by: [order_id], sort_by: [updated_at], order: desc}
  - phase: pre
    filter: {sql: "is_test = 'false'"}
  - phase: pre
    join: {reference: coffees, "on": sku, key: sku, fields: [coffee, unit_price], type: left}
  - phase: post
    derive: {field: amount, sql: bags * unit_price}

quality:
  row_rules:
    - {name: at_least_one_bag, sql: bags > 0}
    - {name: batch_was_scanned, sql: batch_id IS NOT NULL}
  dataset_rules:
    - unique: order_id

lineage:
  preserve_upstream: [_lakelogic_source, _lakelogic_run_id]

service_levels:
  freshness: 24h
  availability: 99.5
  row_count: {min_rows: 100}
