version: 1.0.0

info:
  title: Orders, as exported
  table_name: bronze_orders
  version: 1.0.0
  target_layer: bronze
  description: The shop's monthly order exports, untouched. One export may overlap the last.

source:
  type: landing
  path: "{landing_root}/shop/orders"
  format: csv
  load_mode: incremental

upstream_sources:
  - type: landing
    name: Order exports
    path: "{landing_root}/shop/orders"
    format: csv
    owner: Data Platform
    description: One CSV file a month, added to every night.
    upstream_sources:
      - type: database
        name: Web shop
        system: shop
        catalog_path: webshop.public
        owner: Web Team
        note: Staff place test orders in production, marked with is_test.
        columns_used: [order_id, subscriber_id, sku, bags, batch_id]

model:
  fields:
    - {name: order_id, type: string}
    - {name: subscriber_id, type: string}
    - {name: sku, type: string}
    - {name: bags, type: string}
    - {name: batch_id, type: string}
    - {name: zone, type: string}
    - {name: ordered_on, type: string}
    - {name: delivered_on, type: string}
    - {name: is_test, type: string}
    - {name: updated_at, type: string}
