version: 1.0.0

info:
  title: Tickets
  table_name: silver_tickets
  version: 1.0.0
  target_layer: silver
  description: One row for each ticket that is not spam.

source:
  type: table
  path: "table:{domain_catalog}.bronze_tickets"

primary_key: [ticket_id]

model:
  fields:
    - {name: ticket_id, type: string, required: true}
    - {name: order_id, type: string}
    - {name: opened_at, type: timestamp, required: true}
    - {name: topic, type: string, accepted_values: [taste, delivery, billing, other]}
    - {name: subject, type: string}
    - {name: status, type: string}
    - {name: requester_email, type: string, pii: true, classification: confidential, masking: partial}
    - {name: phone, type: string, pii: true, classification: restricted}

transformations:
  - phase: pre
    lower: {fields: [topic]}
  - phase: pre
    filter: {sql: "status <> 'spam'"}

lineage:
  preserve_upstream: [_lakelogic_source]
