version: 1.0.0

info:
  title: Roast batches, as logged
  table_name: bronze_batches
  version: 1.0.0
  target_layer: bronze
  description: What the two roasting drums report at the end of each batch.

source:
  type: landing
  path: "{landing_root}/roast_log/batches"
  format: json
  load_mode: incremental

upstream_sources:
  - type: landing
    name: Roast logs
    path: "{landing_root}/roast_log/batches"
    format: json
    owner: Data Platform
    upstream_sources:
      - type: stream
        name: Roaster telemetry
        system: roast_log
        catalog_path: roasters.batch_finished
        owner: Roastery
        note: Temperatures come from each drum's own probe, and weights from one shared scale.

model:
  fields:
    - {name: batch_id, type: string}
    - {name: drum, type: string}
    - {name: sku, type: string}
    - {name: green_lot, type: string}
    - {name: roasted_at, type: string}
    - {name: green_kg, type: string}
    - {name: roasted_kg, type: string}
    - {name: drop_temp_c, type: string}
