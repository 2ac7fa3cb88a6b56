version: 1.0.0

info:
  title: Delivery times
  table_name: gold_delivery_times
  version: 1.0.0
  target_layer: gold
  description: Deliveries for each month and zone, and how many took more than two days.

source:
  type: table
  path: "table:{domain_catalog}.silver_orders"

primary_key: [month, zone]

model:
  fields:
    - {name: month, type: date, required: true}
    - {name: zone, type: string, required: true}
    - {name: deliveries, type: long}
    - {name: late_deliveries, type: long}

transformations:
  - phase: pre
    sql: |
      SELECT CAST(DATE_TRUNC('MONTH', ordered_on) AS DATE) AS month,
             zone,
             COUNT(order_id) AS deliveries,
             SUM(CASE WHEN DATEDIFF(delivered_on, ordered_on) > 2 THEN 1 ELSE 0 END) AS late_deliveries
      FROM source
      WHERE delivered_on IS NOT NULL
      GROUP BY 1, 2

downstream:
  - type: api
    name: Delivery estimate at checkout
    platform: webshop
    url: https://shop.example.com/api/delivery-estimate
    owner: Web Team
    refresh: daily
    columns_used: [zone, deliveries, late_deliveries]
