version: 1.0.0

info:
  title: Monthly churn
  table_name: gold_monthly_churn
  version: 1.0.0
  target_layer: gold
  description: Of the subscribers who ordered in a month, how many cancelled in it.

source:
  type: table
  path: "table:{domain_catalog}.silver_orders"

links:
  - name: changes
    type: table
    table: sales.silver_subscriber_changes
    columns: [subscriber_id, status, updated_at]

primary_key: [month]

model:
  fields:
    - {name: month, type: date, required: true}
    - {name: subscribers, type: long}
    - {name: cancellations, type: long}
    - {name: churn_pct, type: double}

transformations:
  - phase: pre
    sql: |
      WITH ordering AS (
        SELECT CAST(DATE_TRUNC('MONTH', ordered_on) AS DATE) AS month,
               COUNT(DISTINCT subscriber_id) AS subscribers
        FROM source
        GROUP BY 1
      ), leaving AS (
        SELECT CAST(DATE_TRUNC('MONTH', updated_at) AS DATE) AS month,
               COUNT(subscriber_id) AS cancellations
        FROM changes
        WHERE status = 'cancelled'
        GROUP BY 1
      )
      SELECT o.month,
             o.subscribers,
             COALESCE(l.cancellations, 0) AS cancellations,
             ROUND(100 * COALESCE(l.cancellations, 0) / o.subscribers, 1) AS churn_pct
      FROM ordering o
      LEFT JOIN leaving l ON l.month = o.month

downstream:
  - type: report
    name: Monthly board pack
    platform: powerbi
    owner: Finance
    columns_used: [month, churn_pct]
