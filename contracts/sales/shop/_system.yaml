domain: sales
system: shop

environments:
  dev: {catalog: larkspur_dev}
  prod: {catalog: larkspur}

storage:
  domain_catalog: "{catalog}.{domain}"
  landing_root: landing

external_sources:
  - name: Web shop
    type: database
    source_domain: E-commerce
    catalog_path: webshop.public
    consumed_by: [orders, subscribers]

contracts:
  - {layer: bronze, entity: orders, path: bronze_orders.yaml}
  - {layer: bronze, entity: subscribers, path: bronze_subscribers.yaml}
  - layer: silver
    entity: silver_orders
    path: silver_orders.yaml
    depends_on: [orders]
  - layer: silver
    entity: silver_subscriber_changes
    path: silver_subscriber_changes.yaml
    depends_on: [subscribers]
  - layer: gold
    entity: gold_subscribers
    path: gold_subscribers.yaml
    depends_on: [silver_subscriber_changes]
  - layer: gold
    entity: gold_monthly_churn
    path: gold_monthly_churn.yaml
    depends_on: [silver_orders, silver_subscriber_changes]
  - layer: gold
    entity: gold_daily_revenue
    path: gold_daily_revenue.yaml
    depends_on: [silver_orders]
  - layer: gold
    entity: gold_delivery_times
    path: gold_delivery_times.yaml
    depends_on: [silver_orders]
