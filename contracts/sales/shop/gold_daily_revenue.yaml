version: 1.0.0

info:
  title: Daily revenue
  table_name: gold_daily_revenue
  version: 1.0.0
  target_layer: gold
  description: Orders, bags and revenue for each day and coffee.
  owner: Finance
  contact: finance@example.com

source:
  type: table
  path: "table:{domain_catalog}.silver_orders"

upstream_contracts:
  - {contract: silver_orders, layer: silver, domain: sales, system: shop}

primary_key: [ordered_on, coffee]

model:
  fields:
    - {name: ordered_on, type: date, required: true}
    - {name: coffee, type: string, required: true}
    - {name: orders, type: long}
    - {name: bags_sold, type: long}
    - {name: revenue, type: double, description: "Pounds, before refunds."}

transformations:
  - phase: pre
    sql: |
      SELECT ordered_on,
             coffee,
             COUNT(order_id) AS orders,
             SUM(bags) AS bags_sold,
             SUM(amount) AS revenue
      FROM source
      GROUP BY ordered_on, coffee

service_levels:
  freshness: {threshold: 24h, description: Yesterday's sales are in by breakfast.}
  availability: 99.5
  row_count: {min_rows: 20}

downstream:
  - type: semantic_model
    name: Sales model
    platform: powerbi
    owner: Sales Analytics
    refresh: daily
    columns_used: [ordered_on, coffee, bags_sold, revenue]
    consumers:
      - type: dashboard
        name: Revenue dashboard
        platform: powerbi
        url: https://bi.example.com/revenue
        owner: Finance
        description: The first thing that the founders open each morning.
        refresh: daily
        sla: 24h
        columns_used: [ordered_on, coffee, revenue]
      - type: report
        name: Monthly board pack
        platform: powerbi
        url: https://bi.example.com/board-pack
        owner: Finance
        refresh: monthly
        columns_used: [ordered_on, revenue]
