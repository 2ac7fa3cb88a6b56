- dashboard: common
  extension: required
  elements:
  - {name: revenue, explore: orders, fields: [orders.created_week, orders.per_order]}

- dashboard: weekly
  title: Weekly
  extends: common
  filters:
  - {name: Mail, type: field_filter, model: shop, explore: customers, field: customers.email}
  elements:
  - {name: hello, type: text}
  - name: countries
    model: shop
    explore: orders
    fields: [orders.count]
    pivots: [cities.country]
    filters: {orders.days_to_ship: PRIVATE-tile}
  - name: buyers
    explore: orders
    fields: [buyer.name, mine]
    dynamic_fields: [{measure: mine, based_on: order_facts.items, value_format: !!null ''}]
  - name: merged
    merged_queries:
    - {model: shop, explore: customers, fields: [customers.reach]}
    - {model: shop, explore: orders, fields: [spenders.doubled]}
    listen: [{Mail: customers.email}, null]
