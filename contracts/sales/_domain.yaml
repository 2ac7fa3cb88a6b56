domain: sales

ownership:
  domain_owner: Sales Analytics
  contacts:
    - {name: Maya Okafor, role: steward, email: maya@example.com}

slo:
  freshness:
    bronze: {max_delay_minutes: 1440, check_column: _lakelogic_processed_at}
    silver: {max_delay_minutes: 1440, check_column: _lakelogic_processed_at}
    gold: {max_delay_minutes: 1440, check_column: _lakelogic_processed_at}
  row_count:
    bronze: {min_rows: 1}
  quality:
    max_quarantine_ratio: 0.05

compliance:
  sensitivity: Confidential
  purpose: Running coffee subscriptions and reporting on them.
  data_residency: UK
  frameworks:
    gdpr: {applicable: true, legal_basis: contract}

retention: {bronze: P90D, silver: P2Y, gold: P7Y}

lineage:
  enabled: true
  run_id_source: pipeline_run_id

quarantine:
  enabled: true
  include_error_reason: true

materialization:
  bronze: {strategy: append}
  silver: {strategy: merge}
  gold: {strategy: overwrite}

server:
  bronze:
    cast_to_string: true
    schema_policy: {evolution: append, unknown_fields: allow}
  silver:
    schema_policy: {evolution: strict, unknown_fields: drop}
  gold:
    schema_policy: {evolution: strict, unknown_fields: drop}
