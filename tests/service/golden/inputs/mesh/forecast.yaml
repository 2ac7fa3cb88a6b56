version: 1.0.0
info: {title: Forecast, table_name: forecast, domain: shop, owner: Planning}
source: {type: table, path: "table:shop.totals"}
links: [{name: calendar, table: reference.calendar}]
depends_on: [orders]
model:
  fields:
    - {name: total, type: double}
