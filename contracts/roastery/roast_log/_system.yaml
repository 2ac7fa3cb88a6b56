domain: roastery
system: roast_log

environments:
  dev: {catalog: larkspur_dev}
  prod: {catalog: larkspur}

storage:
  domain_catalog: "{catalog}.{domain}"
  landing_root: landing

ownership:
  technical_owner: Data Platform

external_sources:
  - name: Roaster telemetry
    type: stream
    source_domain: Roastery floor
    catalog_path: roasters.batch_finished
    consumed_by: [batches]

contracts:
  - {layer: bronze, entity: batches, path: bronze_batches.yaml}
  - layer: silver
    entity: silver_batches
    path: silver_batches.yaml
    depends_on: [batches]
  - layer: gold
    entity: gold_order_trace
    path: gold_order_trace.yaml
    depends_on: [silver_orders, silver_batches]
  - layer: gold
    entity: gold_roast_plan
    path: gold_roast_plan.yaml
    depends_on: [gold_order_trace]
    enabled: false  # a draft
