version: 1.0.0

info:
  title: Roast plan
  table_name: gold_roast_plan
  version: 1.0.0
  target_layer: gold
  description: How many orders each green lot has filled, to plan buying. Not yet in use.
  status: draft

source:
  type: table
  path: "table:{domain_catalog}.gold_order_trace"

model:
  fields:
    - {name: green_lot, type: string}
    - {name: orders, type: long}

transformations:
  - phase: pre
    sql: SELECT green_lot, COUNT(order_id) AS orders FROM source GROUP BY green_lot
