version: 1.0.0
info: {title: Orders, table_name: orders, domain: shop, owner: Sales}
source: {type: table, path: "table:s_shop.raw_orders"}
model:
  fields:
    - {name: id, type: long}
    - {name: amount, type: double}
