version: 1.0.0

info:
  title: Callback list
  table_name: gold_callback_list
  version: 1.0.0
  target_layer: gold
  description: Open complaints whose writers are waiting for a call.
  owner: priya@example.com

source:
  type: table
  path: "table:{domain_catalog}.silver_tickets"

primary_key: [ticket_id]

model:
  fields:
    - {name: ticket_id, type: string, required: true}
    - {name: opened_at, type: timestamp}
    - {name: subject, type: string}
    - {name: requester_email, type: string, pii: true, classification: confidential, masking: partial}
    # Nothing masks this on its way to an outside firm: the catalog reports it.
    - {name: callback_number, type: string, pii: true, classification: restricted}

transformations:
  - phase: pre
    sql: |
      SELECT ticket_id, opened_at, subject, requester_email, phone AS callback_number
      FROM source
      WHERE status = 'open'

downstream:
  - type: export
    name: Call centre feed
    platform: sftp
    owner: Customer Care
    description: A file that Ringback Call Centre collects each morning.
    refresh: daily
    columns_used: [ticket_id, subject, callback_number]
