view: with_id {
  extension: required
  dimension: id { primary_key: yes }
  dimension: amount { sql: ${TABLE}.overridden ;; }
}

view: orders {
  extends: [with_id]
  sql_table_name: @{SCHEMA}.orders ;;
  dimension: amount { type: number sql: ${TABLE}.cents / 100 ;; }
  dimension: customer_id {}
  dimension: shop {}
  dimension: test { sql: ${TABLE}."test" ;; }
  dimension: paid { type: yesno sql: status = 'paid' ;; }
  dimension: note {
    sql: {% if "@{SHOW_NOTES}" == "yes" %} ${TABLE}.note {% else %} '@{api_token}' {% endif %} ;;
  }
  dimension: size {
    case: {
      when: { sql: ${amount} > 10 ;; label: "large" }
      else: "small"
    }
  }
  dimension_group: created { type: time timeframes: [raw, week] sql: ${TABLE}.created_at ;; }
  dimension_group: to_ship {
    type: duration
    intervals: [day]
    sql_start: ${created_raw} ;;
    sql_end: ${TABLE}.shipped_at ;;
  }
  measure: count { type: count }
  measure: revenue { type: sum sql: ${amount} ;; filters: [paid: "yes"] }
  measure: per_order { type: number sql: ${revenue} / ${count} ;; }
}

view: order_facts {
  derived_table: {
    sql: SELECT o.id AS order_id, SUM(i.quantity) AS items, MAX(i.weight) AS heaviest
         FROM ${orders.SQL_TABLE_NAME} o JOIN items i ON i.order_id = o.id
         WHERE {% condition orders.created_week %} i.added_at {% endcondition %} GROUP BY 1 ;;
  }
  dimension: order_id {}
  dimension: items {}
}

view: spenders {
  derived_table: {
    explore_source: orders {
      column: customer_id {}
      column: spent { field: orders.revenue }
      derived_column: doubled { sql: spent * 2 ;; }
    }
  }
  dimension: customer_id { primary_key: yes }
  dimension: doubled {}
}
