version: 1.0.0
info: {title: Customers, table_name: customers, domain: shop, owner: Sales}
source: {type: table, path: "table:s_shop.raw_customers"}
lineage: {enabled: true}
materialization: {strategy: overwrite}
compliance: {gdpr: true}
model:
  fields:
    - {name: id, type: long}
    - {name: email, type: string, pii: true, masking: hash}
    - {name: phone, type: string, pii: true, masking: redact}
    - {name: city, type: string}
