version: 1.0.0

info:
  title: Roast batches
  table_name: silver_batches
  version: 1.0.0
  target_layer: silver
  description: One row for each finished batch.

source:
  type: table
  path: "table:{domain_catalog}.bronze_batches"

primary_key: [batch_id]

model:
  fields:
    - {name: batch_id, type: string, required: true}
    - {name: drum, type: string, accepted_values: [drum_1, drum_2]}
    - {name: sku, type: string}
    - {name: green_lot, type: string, description: The shipment of raw beans.}
    - {name: roasted_at, type: timestamp, required: true}
    - {name: green_kg, type: double}
    - {name: roasted_kg, type: double}
    - {name: drop_temp_c, type: double, description: The probe's reading as the beans left the drum.}
    - {name: weight_loss_pct, type: double, description: How far the roast went. The aim is 14 to 15.}

transformations:
  - phase: post
    derive: {field: weight_loss_pct, sql: "ROUND(100 * (green_kg - roasted_kg) / green_kg, 1)"}

quality:
  row_rules:
    - {name: roast_was_finished, sql: roasted_kg > 0}

lineage:
  preserve_upstream: [_lakelogic_source]
