connection: "warehouse"
include: "/views/*.view"
include: "refinements.lkml"
include: "*.dashboard"

explore: orders_base {
  extension: required
  view_name: orders
  sql_always_where: NOT ${test} ;;
  join: buyer {
    from: customers
    sql_on: ${orders.customer_id} = ${buyer.id} ;;
    fields: [contact*, -email]
  }
}

explore: orders {
  extends: [orders_base]
  always_filter: { filters: [orders.shop: "PRIVATE-filter"] }
  join: cities { sql_on: cities.name = ${buyer.city} ;; }
  join: order_facts { sql_on: ${order_facts.order_id} = ${orders.id} ;; }
  join: spenders { foreign_key: orders.customer_id }
}

explore: customers {}
