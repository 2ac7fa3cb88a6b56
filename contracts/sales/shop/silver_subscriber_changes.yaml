version: 1.0.0

info:
  title: Subscriber changes
  table_name: silver_subscriber_changes
  version: 1.0.0
  target_layer: silver
  description: Every state that a subscription has been in, with names and addresses masked.

source:
  type: table
  path: "table:{domain_catalog}.bronze_subscribers"

primary_key: [subscriber_id, updated_at]

model:
  fields:
    - {name: subscriber_id, type: string, required: true}
    - {name: full_name, type: string, pii: true, classification: confidential, masking: redact}
    - {name: email, type: string, pii: true, classification: confidential, masking: hash}
    - {name: zone, type: string}
    - {name: sku, type: string}
    - {name: bags, type: integer, description: Bags in each fortnightly delivery.}
    - {name: status, type: string, accepted_values: [active, cancelled]}
    - {name: updated_at, type: timestamp, required: true}

transformations:
  - phase: pre
    lower: {fields: [email]}

lineage:
  preserve_upstream: [_lakelogic_source]
