version: 1.0.0

info:
  title: Subscribers, as exported
  table_name: bronze_subscribers
  version: 1.0.0
  target_layer: bronze
  description: One row each time that a subscription starts, changes or ends.
  classification: confidential

source:
  type: landing
  path: "{landing_root}/shop/subscribers"
  format: csv
  load_mode: incremental

upstream_sources:
  - type: landing
    name: Subscriber exports
    path: "{landing_root}/shop/subscribers"
    format: csv
    owner: Data Platform
    upstream_sources:
      - {type: database, name: Web shop, system: shop, catalog_path: webshop.public, owner: Web Team}

model:
  fields:
    - {name: subscriber_id, type: string}
    - {name: full_name, type: string, pii: true, classification: confidential}
    - {name: email, type: string, pii: true, classification: confidential}
    - {name: zone, type: string}
    - {name: sku, type: string}
    - {name: bags, type: string}
    - {name: status, type: string}
    - {name: updated_at, type: string}
