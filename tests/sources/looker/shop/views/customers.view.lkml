view: customers {
  dimension: id { primary_key: yes }
  dimension: city {}
  dimension: email {}
  dimension: name { sql: ${TABLE}.name ;; }
  dimension: reach {
    sql: {% if _user_attributes['staff'] == 'yes' %} ${TABLE}.phone {% else %} ${city} {% endif %} ;;
  }
  set: contact { fields: [name, email] }
}

view: cities {
  dimension: country {}
}
