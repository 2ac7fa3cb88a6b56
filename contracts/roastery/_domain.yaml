domain: roastery

ownership:
  domain_owner: Roastery
  contacts:
    - {name: Tomas Lindqvist, role: steward, email: tomas@example.com}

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
  sensitivity: Internal
  purpose: Tracing every bag to its roast batch and green lot, for food safety.

retention: {bronze: P1Y, silver: P2Y, gold: P5Y}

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
