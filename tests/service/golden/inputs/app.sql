-- The people in it are fictional.
CREATE SCHEMA app;
CREATE TABLE app.users AS FROM (VALUES
  ('00000000-0000-4000-8000-000000000001'::UUID, 'Ada', 'ada@example.com'),
  ('00000000-0000-4000-8000-000000000002'::UUID, 'Ben', 'ben@example.com')
) AS t (id, name, email);
CREATE TABLE app.analyses AS SELECT
  '00000000-0000-4000-8000-000000000011'::UUID AS id, 'Spend by city' AS title,
  TIMESTAMP '2026-03-02 10:00' AS created_at,
  '00000000-0000-4000-8000-000000000002'::UUID AS created_by;
CREATE TABLE app.analysis_logs AS SELECT
  id::UUID AS id, '00000000-0000-4000-8000-000000000011'::UUID AS analysis_id,
  'user_query' AS log_type, 'sql' AS tool_name, content, moment::TIMESTAMP AS "timestamp"
FROM (VALUES
  ('00000000-0000-4000-8000-000000000021', 'SELECT city, total FROM shop.totals', '2026-03-02 10:01'),
  ('00000000-0000-4000-8000-000000000022', 'SELECT * FROM shop.customers', '2026-03-02 10:02')
) AS t (id, content, moment);
CREATE TABLE app.insights AS SELECT
  id::UUID AS id, '00000000-0000-4000-8000-000000000011'::UUID AS analysis_id, content,
  is_verified, reviewed_by::UUID AS reviewed_by, TIMESTAMP '2026-03-02 11:00' AS created_at
FROM (VALUES
  ('00000000-0000-4000-8000-000000000031', 'Leeds spends most', false, NULL),
  ('00000000-0000-4000-8000-000000000032', 'Open a shop in Leeds', true, '00000000-0000-4000-8000-000000000001')
) AS t (id, content, is_verified, reviewed_by);
CREATE TABLE app.insight_links AS SELECT
  '00000000-0000-4000-8000-000000000031'::UUID AS parent_id,
  '00000000-0000-4000-8000-000000000032'::UUID AS child_id;
