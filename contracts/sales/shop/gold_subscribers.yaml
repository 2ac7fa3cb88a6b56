version: 1.0.0

info:
  title: Subscribers
  table_name: gold_subscribers
  version: 1.0.0
  target_layer: gold
  description: Each subscriber's history, one row for each version.

source:
  type: table
  path: "table:{domain_catalog}.silver_subscriber_changes"

upstream: [silver_subscriber_changes]

primary_key: [subscriber_id]

model:
  fields:
    - {name: subscriber_id, type: string, required: true}
    - {name: email, type: string, pii: true, classification: confidential, masking: hash}
    - {name: zone, type: string}
    - {name: sku, type: string}
    - {name: bags, type: integer}
    - {name: status, type: string}
    - {name: updated_at, type: timestamp}
    - {name: effective_from, type: timestamp}
    - {name: effective_to, type: timestamp}
    - {name: is_current, type: boolean}

materialization:
  strategy: scd2
  scd2:
    timestamp_field: updated_at
    effective_from_field: effective_from
    effective_to_field: effective_to
    current_flag_field: is_current
    track_columns: [zone, sku, bags, status]

downstream:
  - type: export
    name: Newsletter audience
    platform: sftp
    owner: Marketing
    description: Hashed addresses of current subscribers, for matching.
    refresh: weekly
    columns_used: [email, status, is_current]
