include: "/views/customers.view.lkml"

view: +customers {
  dimension: name { label: "Full name" sql: ${TABLE}.first || ${TABLE}.last ;; }
}
