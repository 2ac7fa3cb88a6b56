version: 1.0.0

info:
  title: Order trace
  table_name: gold_order_trace
  version: 1.0.0
  target_layer: gold
  description: Each order with the batch, drum and green lot that filled it.
  owner: tomas@example.com

source:
  type: table
  path: "table:{catalog}.sales.silver_orders"

links:
  - name: batches
    type: table
    path: "table:{domain_catalog}.silver_batches"
    broadcast: true

upstream_contracts:
  - {contract: silver_orders, layer: silver, domain: sales, system: shop}
  - {contract: silver_batches, layer: silver, domain: roastery, system: roast_log}

primary_key: [order_id]

model:
  fields:
    - {name: order_id, type: string, required: true}
    - {name: subscriber_id, type: string}
    - {name: coffee, type: string}
    - {name: amount, type: double}
    - {name: batch_id, type: string, required: true}
    - {name: drum, type: string}
    - {name: green_lot, type: string}
    - {name: roasted_at, type: timestamp}
    - {name: drop_temp_c, type: double}
    - {name: weight_loss_pct, type: double}

transformations:
  - phase: pre
    sql: |
      SELECT o.order_id, o.subscriber_id, o.coffee, o.amount, o.batch_id,
             b.drum, b.green_lot, b.roasted_at, b.drop_temp_c, b.weight_loss_pct
      FROM source o
      LEFT JOIN batches b ON b.batch_id = o.batch_id

materialization:
  strategy: merge

# Every row still names the order export that it came from.
lineage:
  preserve_upstream: [_lakelogic_source]
  upstream_prefix: _upstream

downstream:
  - type: api
    name: Trace your bag
    platform: webshop
    url: https://shop.example.com/trace
    owner: Web Team
    description: The page behind the QR code on every bag.
    refresh: daily
    columns_used: [batch_id, coffee, green_lot, roasted_at]
