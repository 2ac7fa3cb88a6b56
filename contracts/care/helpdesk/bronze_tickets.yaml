version: 1.0.0

info:
  title: Tickets, as fetched
  table_name: bronze_tickets
  version: 1.0.0
  target_layer: bronze
  description: Support tickets from the helpdesk, untouched.
  classification: confidential

source:
  type: landing
  path: "{landing_root}/helpdesk/tickets"
  format: json
  load_mode: incremental

upstream_sources:
  - type: landing
    name: Ticket exports
    path: "{landing_root}/helpdesk/tickets"
    format: json
    owner: Data Platform
    upstream_sources:
      - type: api
        name: Helpdesk API
        system: helpdesk
        catalog_path: https://helpdesk.example.com/api/tickets
        owner: Customer Care
        columns_used: [ticket_id, order_id, topic, requester_email, phone]

model:
  fields:
    - {name: ticket_id, type: string}
    - {name: order_id, type: string}
    - {name: opened_at, type: string}
    - {name: topic, type: string}
    - {name: subject, type: string}
    - {name: status, type: string}
    - {name: requester_email, type: string, pii: true, classification: confidential}
    - {name: phone, type: string, pii: true, classification: restricted}
