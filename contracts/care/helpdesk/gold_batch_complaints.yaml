version: 1.0.0

info:
  title: Complaints by batch
  table_name: gold_batch_complaints
  version: 1.0.0
  target_layer: gold
  description: For each roast batch, the orders that it filled and the complaints about its taste.

source:
  type: table
  path: "table:{catalog}.roastery.gold_order_trace"

links:
  - name: tickets
    type: table
    table: care.silver_tickets
    columns: [ticket_id, order_id, topic]

upstream: [roastery.roast_log.gold_order_trace]

primary_key: [batch_id]

model:
  fields:
    - {name: batch_id, type: string, required: true}
    - {name: coffee, type: string}
    - {name: drum, type: string}
    - {name: roasted_at, type: timestamp}
    - {name: orders, type: long}
    - {name: taste_complaints, type: long}

transformations:
  - phase: pre
    sql: |
      SELECT o.batch_id, o.coffee, o.drum, o.roasted_at,
             COUNT(DISTINCT o.order_id) AS orders,
             COUNT(t.ticket_id) AS taste_complaints
      FROM source o
      LEFT JOIN tickets t ON t.order_id = o.order_id AND t.topic = 'taste'
      GROUP BY o.batch_id, o.coffee, o.drum, o.roasted_at

downstream:
  - type: dashboard
    name: Roast quality wall
    platform: grafana
    url: https://grafana.example.com/d/roast-quality
    owner: Roastery
    description: The screen above the cupping table.
    refresh: daily
    columns_used: [batch_id, drum, orders, taste_complaints]
