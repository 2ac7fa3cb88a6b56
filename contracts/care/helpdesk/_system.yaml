domain: care
system: helpdesk

environments:
  dev: {catalog: larkspur_dev}
  prod: {catalog: larkspur}

storage:
  domain_catalog: "{catalog}.{domain}"
  landing_root: landing

external_sources:
  - name: Helpdesk API
    type: api
    source_domain: Customer support
    catalog_path: https://helpdesk.example.com/api/tickets
    consumed_by: [tickets]

contracts:
  - {layer: bronze, entity: tickets, path: bronze_tickets.yaml}
  - layer: silver
    entity: silver_tickets
    path: silver_tickets.yaml
    depends_on: [tickets]
  - layer: gold
    entity: gold_batch_complaints
    path: gold_batch_complaints.yaml
    depends_on: [gold_order_trace, silver_tickets]
  - layer: gold
    entity: gold_callback_list
    path: gold_callback_list.yaml
    # It does not read the complaints. It waits for them, so that callers see the same day's figures.
    depends_on: [silver_tickets, gold_batch_complaints]
