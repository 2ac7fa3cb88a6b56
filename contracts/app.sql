-- The analytics app of Larkspur Coffee, a fictional roaster. Every person here is invented.
-- It loads into DuckDB and into PostgreSQL. Insights are dated at load time: load it after
-- the mesh has run, or they will be older than the tables that they were drawn from.

CREATE SCHEMA app;

CREATE TABLE app.users (
    id uuid PRIMARY KEY, name varchar(255) NOT NULL, email varchar(255) NOT NULL UNIQUE,
    hashed_password varchar(255), role varchar(50) NOT NULL, status varchar(50) NOT NULL,
    created_by uuid, updated_by uuid,
    created_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);
CREATE TABLE app.user_groups (
    id uuid PRIMARY KEY, name varchar(255) NOT NULL, description text, owner_id uuid,
    created_by uuid, updated_by uuid,
    created_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);
CREATE TABLE app.user_group_members (
    user_id uuid, group_id uuid, role_in_group varchar(50), updated_by uuid,
    joined_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    PRIMARY KEY (user_id, group_id)
);
CREATE TABLE app.data_sources (
    id uuid PRIMARY KEY, filename varchar(255) NOT NULL, original_filename varchar(255) NOT NULL,
    schema_name varchar(100) NOT NULL, table_name varchar(255) NOT NULL,
    content_type varchar(100) NOT NULL, size_bytes integer NOT NULL, row_count integer,
    description text, error_message text, source_url text, file_hash varchar(64),
    status varchar(50) NOT NULL, source_type varchar(50) NOT NULL, has_pii boolean NOT NULL,
    owner uuid, owner_id uuid, owner_type varchar(50), created_by uuid, updated_by uuid,
    created_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);
CREATE TABLE app.analyses (
    id uuid PRIMARY KEY, title varchar(255) NOT NULL, description text, result text,
    status varchar(50) NOT NULL, analysis_metadata json, notebook json,
    owner uuid, owner_id uuid, owner_type varchar(50), created_by uuid, updated_by uuid,
    created_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);
CREATE TABLE app.analysis_logs (
    id uuid PRIMARY KEY, analysis_id uuid NOT NULL, log_type varchar(50) NOT NULL,
    content text NOT NULL, tool_name varchar(255), data json,
    "timestamp" timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);
CREATE TABLE app.insights (
    id uuid PRIMARY KEY, analysis_id uuid NOT NULL, content text NOT NULL,
    source_label varchar(255), assumptions text, limitations text, insight_metadata json,
    is_verified boolean NOT NULL, is_published boolean NOT NULL, reviewed_by uuid,
    owner uuid, owner_id uuid, owner_type varchar(50), created_by uuid, updated_by uuid,
    created_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);
CREATE TABLE app.insight_links (parent_id uuid, child_id uuid, PRIMARY KEY (parent_id, child_id));
CREATE TABLE app.knowledge_pages (
    id uuid PRIMARY KEY, title varchar(255) NOT NULL, properties json NOT NULL,
    content json, icon json, cover json,
    source varchar(50) NOT NULL, source_id varchar(255), parent_id uuid,
    owner uuid, owner_id varchar(255), owner_type varchar(50) NOT NULL,
    ownership_type varchar(50) NOT NULL, reviewed_by uuid, created_by uuid, updated_by uuid,
    created_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC'),
    updated_at timestamp NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')
);

INSERT INTO app.users (id, name, email, role, status) VALUES
    ('aaaa0000-0000-4000-8000-000000000001', 'Maya Okafor', 'maya@example.com', 'Steward', 'active'),
    ('aaaa0000-0000-4000-8000-000000000002', 'Tomas Lindqvist', 'tomas@example.com', 'Steward', 'active'),
    ('aaaa0000-0000-4000-8000-000000000003', 'Priya Nair', 'priya@example.com', 'Steward', 'active'),
    ('aaaa0000-0000-4000-8000-000000000004', 'Leo Martins', 'leo@example.com', 'Contributor', 'active'),
    ('aaaa0000-0000-4000-8000-000000000005', 'Ines Duarte', 'ines@example.com', 'Contributor', 'active'),
    ('aaaa0000-0000-4000-8000-000000000006', 'Sam Whitlock', 'sam@example.com', 'Admin', 'active'),
    ('aaaa0000-0000-4000-8000-000000000007', 'Ruth Adler', 'ruth@example.com', 'Viewer', 'active');

INSERT INTO app.user_groups (id, name, owner_id) VALUES
    ('bbbb0000-0000-4000-8000-000000000001', 'Sales Analytics', 'aaaa0000-0000-4000-8000-000000000001'),
    ('bbbb0000-0000-4000-8000-000000000002', 'Roastery', 'aaaa0000-0000-4000-8000-000000000002'),
    ('bbbb0000-0000-4000-8000-000000000003', 'Customer Care', 'aaaa0000-0000-4000-8000-000000000003'),
    ('bbbb0000-0000-4000-8000-000000000004', 'Data Platform', 'aaaa0000-0000-4000-8000-000000000006'),
    ('bbbb0000-0000-4000-8000-000000000005', 'Finance', 'aaaa0000-0000-4000-8000-000000000007'),
    ('bbbb0000-0000-4000-8000-000000000006', 'Web Team', 'aaaa0000-0000-4000-8000-000000000006'),
    ('bbbb0000-0000-4000-8000-000000000007', 'Marketing', 'aaaa0000-0000-4000-8000-000000000001');

INSERT INTO app.user_group_members (user_id, group_id, role_in_group) VALUES
    ('aaaa0000-0000-4000-8000-000000000001', 'bbbb0000-0000-4000-8000-000000000001', 'Lead'),
    ('aaaa0000-0000-4000-8000-000000000004', 'bbbb0000-0000-4000-8000-000000000001', 'Member'),
    ('aaaa0000-0000-4000-8000-000000000002', 'bbbb0000-0000-4000-8000-000000000002', 'Lead'),
    ('aaaa0000-0000-4000-8000-000000000005', 'bbbb0000-0000-4000-8000-000000000002', 'Member'),
    ('aaaa0000-0000-4000-8000-000000000003', 'bbbb0000-0000-4000-8000-000000000003', 'Lead'),
    ('aaaa0000-0000-4000-8000-000000000006', 'bbbb0000-0000-4000-8000-000000000004', 'Lead'),
    ('aaaa0000-0000-4000-8000-000000000004', 'bbbb0000-0000-4000-8000-000000000004', 'Member'),
    ('aaaa0000-0000-4000-8000-000000000007', 'bbbb0000-0000-4000-8000-000000000005', 'Lead'),
    ('aaaa0000-0000-4000-8000-000000000006', 'bbbb0000-0000-4000-8000-000000000006', 'Lead'),
    ('aaaa0000-0000-4000-8000-000000000001', 'bbbb0000-0000-4000-8000-000000000007', 'Lead');

INSERT INTO app.data_sources (
    id, filename, original_filename, schema_name, table_name, content_type, size_bytes, row_count,
    source_type, status, has_pii, file_hash, source_url, description, owner, created_by
) VALUES
    ('c0ffee00-0000-4000-8000-000000000001', 'c0ffee00-0000-4000-8000-000000000001.csv',
     'cupping_scores.csv', 's_manual', 'cupping_scores_c0ff', 'text/csv', 1528, 40,
     'file', 'completed', false,
     '658f3f723c5794f361e7493d50ad516d5c745e11229e7a8468083ad192cf274b', NULL,
     'Blind tasting scores for each batch, out of 100.',
     'bbbb0000-0000-4000-8000-000000000002', 'aaaa0000-0000-4000-8000-000000000005'),
    ('f0ad0000-0000-4000-8000-000000000002', 'road_closures',
     'city:road_closures', 's_highways', 'road_closures', 'application/json', 0, 2,
     'wfs', 'completed', false, NULL, 'https://maps.example.com/highways',
     'The city council''s layer of planned road closures.',
     'bbbb0000-0000-4000-8000-000000000001', 'aaaa0000-0000-4000-8000-000000000004');

-- The app fetched this layer itself, so the warehouse's ledger has no run for it.
CREATE SCHEMA s_highways;
CREATE TABLE s_highways.road_closures (road text, zone text, closed_from date, closed_until date);
INSERT INTO s_highways.road_closures VALUES
    ('Mill Bridge', 'Riverside', '2026-03-02', '2026-05-29'),
    ('Market Lane', 'Old Town', '2026-01-12', '2026-01-16');

INSERT INTO app.analyses (id, title, status, analysis_metadata, owner, created_by) VALUES
    ('a7a10000-0000-4000-8000-000000000001', 'Why did cancellations jump in March?', 'completed',
     '{"is_approved": true}',
     'bbbb0000-0000-4000-8000-000000000001', 'aaaa0000-0000-4000-8000-000000000004'),
    ('a7a10000-0000-4000-8000-000000000002', 'Taste complaints by roast batch', 'completed',
     '{"is_approved": true}',
     'bbbb0000-0000-4000-8000-000000000003', 'aaaa0000-0000-4000-8000-000000000003'),
    ('a7a10000-0000-4000-8000-000000000003', 'Cupping scores against the roast log', 'completed',
     '{"is_approved": true,
       "data_sources": ["c0ffee00-0000-4000-8000-000000000001"],
       "knowledge_pages": ["d0c00000-0000-4000-8000-000000000001"]}',
     'bbbb0000-0000-4000-8000-000000000002', 'aaaa0000-0000-4000-8000-000000000005'),
    ('a7a10000-0000-4000-8000-000000000004', 'Winning back the affected subscribers', 'completed',
     '{"is_approved": true}',
     'bbbb0000-0000-4000-8000-000000000003', 'aaaa0000-0000-4000-8000-000000000004'),
    ('a7a10000-0000-4000-8000-000000000005', 'Late deliveries in Riverside', 'completed',
     '{"is_approved": true,
       "data_sources": ["f0ad0000-0000-4000-8000-000000000002"]}',
     'bbbb0000-0000-4000-8000-000000000001', 'aaaa0000-0000-4000-8000-000000000004');

INSERT INTO app.analysis_logs (id, analysis_id, log_type, tool_name, content) VALUES
    ('10900000-0000-4000-8000-000000000011', 'a7a10000-0000-4000-8000-000000000001',
     'user_query', 'sql',
$$SELECT month, subscribers, cancellations, churn_pct
FROM sales.gold_monthly_churn ORDER BY month$$),
    ('10900000-0000-4000-8000-000000000012', 'a7a10000-0000-4000-8000-000000000001',
     'user_query', 'sql',
$$SELECT sum(revenue) AS revenue FROM sales.gold_daily_revenue
GROUP BY month(ordered_on) ORDER BY month(ordered_on)$$),
    ('10900000-0000-4000-8000-000000000021', 'a7a10000-0000-4000-8000-000000000002',
     'user_query', 'sql',
$$SELECT drum = 'drum_2' AND roasted_at >= '2026-03-02' AS suspect,
       sum(orders) AS orders, sum(taste_complaints) AS complaints
FROM care.gold_batch_complaints GROUP BY suspect$$),
    ('10900000-0000-4000-8000-000000000022', 'a7a10000-0000-4000-8000-000000000002',
     'user_query', 'sql',
$$SELECT count(*) AS cancelled,
       count(*) FILTER (subscriber_id IN (
           SELECT subscriber_id FROM roastery.gold_order_trace
           WHERE drum = 'drum_2' AND roasted_at >= '2026-03-02')) AS had_a_suspect_bag
FROM sales.gold_subscribers
WHERE is_current AND status = 'cancelled' AND updated_at >= '2026-03-01'$$),
    ('10900000-0000-4000-8000-000000000031', 'a7a10000-0000-4000-8000-000000000003',
     'user_query', 'sql',
$$SELECT b.drum, month(b.roasted_at) AS month, round(avg(c.score), 1) AS score,
       round(avg(b.weight_loss_pct), 1) AS weight_loss, round(avg(b.drop_temp_c)) AS drop_temp
FROM roastery.silver_batches b JOIN s_manual.cupping_scores_c0ff c ON c.batch_id = b.batch_id
GROUP BY 1, 2$$),
    ('10900000-0000-4000-8000-000000000032', 'a7a10000-0000-4000-8000-000000000003',
     'user_query', 'sql',
$$SELECT b.drum, round(avg(c.score), 1) AS score
FROM roastery.silver_batches b JOIN s_manual.cupping_scores_c0ff c ON c.batch_id = b.batch_id
WHERE b.green_lot = 'CO-2512' AND b.roasted_at >= '2026-03-02' GROUP BY 1$$),
    ('10900000-0000-4000-8000-000000000041', 'a7a10000-0000-4000-8000-000000000004',
     'user_query', 'sql',
$$SELECT count(DISTINCT t.subscriber_id) AS subscribers, sum(t.amount) AS cost
FROM roastery.gold_order_trace t
JOIN sales.gold_subscribers s ON s.subscriber_id = t.subscriber_id AND s.is_current
WHERE s.status = 'active' AND t.drum = 'drum_2' AND t.roasted_at >= '2026-03-02'$$),
    ('10900000-0000-4000-8000-000000000051', 'a7a10000-0000-4000-8000-000000000005',
     'user_query', 'sql',
$$SELECT month, deliveries, late_deliveries
FROM sales.gold_delivery_times WHERE zone = 'Riverside' ORDER BY month$$),
    ('10900000-0000-4000-8000-000000000052', 'a7a10000-0000-4000-8000-000000000005',
     'user_query', 'sql',
$$SELECT road, closed_from, closed_until FROM s_highways.road_closures WHERE zone = 'Riverside'$$);

INSERT INTO app.insights (
    id, analysis_id, content, limitations, is_verified, is_published, reviewed_by
) VALUES
    ('1de00000-0000-4000-8000-000000000001', 'a7a10000-0000-4000-8000-000000000001',
     'Cancellations rose from 2 in February to 13 in March, or 13.8% of subscribers.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000001'),
    ('1de00000-0000-4000-8000-000000000002', 'a7a10000-0000-4000-8000-000000000001',
     'Revenue has barely felt it yet: £2,430.50 in March, against £2,563 in February.',
     'Revenue is counted before refunds.',
     true, true, 'aaaa0000-0000-4000-8000-000000000001'),
    ('1de00000-0000-4000-8000-000000000003', 'a7a10000-0000-4000-8000-000000000002',
     'March batches from drum 2 drew 25 taste complaints on 48 orders; all other batches drew 2 on 322.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000003'),
    ('1de00000-0000-4000-8000-000000000004', 'a7a10000-0000-4000-8000-000000000002',
     '11 of the 13 subscribers who left in March had received a bag from those batches.',
     'Leavers are not asked for a reason, so this is a correlation.',
     true, true, 'aaaa0000-0000-4000-8000-000000000003'),
    ('1de00000-0000-4000-8000-000000000005', 'a7a10000-0000-4000-8000-000000000003',
     'Drum 2''s cupping score fell from 86.4 in February to 79.5 in March.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000002'),
    ('1de00000-0000-4000-8000-000000000006', 'a7a10000-0000-4000-8000-000000000003',
     'The beans are not to blame: in March, one Huila lot scored 86.4 from drum 1 and 79.2 from drum 2.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000002'),
    ('1de00000-0000-4000-8000-000000000007', 'a7a10000-0000-4000-8000-000000000003',
     'Drum 2''s weight loss fell from 14.6% to 11.6%, while its probe went on reading 208 °C.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000002'),
    ('1de00000-0000-4000-8000-000000000008', 'a7a10000-0000-4000-8000-000000000003',
     'Drum 2 has been under-roasting since 2 March, because its probe reads too high.',
     'Inferred from weight loss; the probe has not been bench-tested.',
     true, true, 'aaaa0000-0000-4000-8000-000000000002'),
    ('1de00000-0000-4000-8000-000000000009', 'a7a10000-0000-4000-8000-000000000003',
     'Replace drum 2''s probe, and roast everything on drum 1 until it passes a cupping.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000002'),
    ('1de00000-0000-4000-8000-000000000010', 'a7a10000-0000-4000-8000-000000000004',
     'Replace the under-roasted bags of the 23 affected subscribers who are still with us, for £567.',
     'Costed at the retail price.',
     true, true, 'aaaa0000-0000-4000-8000-000000000003'),
    ('1de00000-0000-4000-8000-000000000011', 'a7a10000-0000-4000-8000-000000000005',
     '29 of 49 Riverside deliveries were late in March, against 1 of 54 in February.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000001'),
    ('1de00000-0000-4000-8000-000000000012', 'a7a10000-0000-4000-8000-000000000005',
     'The delays began when Mill Bridge closed on 2 March. It reopens after 29 May.',
     NULL, true, true, 'aaaa0000-0000-4000-8000-000000000001'),
    ('1de00000-0000-4000-8000-000000000013', 'a7a10000-0000-4000-8000-000000000005',
     'Send Riverside''s parcels by cargo bike until the bridge reopens.',
     'No courier has quoted yet.',
     false, false, NULL);

-- As in the app, an insight takes its label, owner and author from its analysis.
UPDATE app.insights AS i SET source_label = a.title, owner = a.owner, created_by = a.created_by
FROM app.analyses AS a WHERE a.id = i.analysis_id;

INSERT INTO app.insight_links (parent_id, child_id) VALUES
    ('1de00000-0000-4000-8000-000000000001', '1de00000-0000-4000-8000-000000000002'),
    ('1de00000-0000-4000-8000-000000000001', '1de00000-0000-4000-8000-000000000004'),
    ('1de00000-0000-4000-8000-000000000003', '1de00000-0000-4000-8000-000000000004'),
    ('1de00000-0000-4000-8000-000000000005', '1de00000-0000-4000-8000-000000000006'),
    ('1de00000-0000-4000-8000-000000000003', '1de00000-0000-4000-8000-000000000008'),
    ('1de00000-0000-4000-8000-000000000006', '1de00000-0000-4000-8000-000000000008'),
    ('1de00000-0000-4000-8000-000000000007', '1de00000-0000-4000-8000-000000000008'),
    ('1de00000-0000-4000-8000-000000000004', '1de00000-0000-4000-8000-000000000009'),
    ('1de00000-0000-4000-8000-000000000008', '1de00000-0000-4000-8000-000000000009'),
    ('1de00000-0000-4000-8000-000000000002', '1de00000-0000-4000-8000-000000000010'),
    ('1de00000-0000-4000-8000-000000000004', '1de00000-0000-4000-8000-000000000010'),
    ('1de00000-0000-4000-8000-000000000008', '1de00000-0000-4000-8000-000000000010'),
    ('1de00000-0000-4000-8000-000000000011', '1de00000-0000-4000-8000-000000000012'),
    ('1de00000-0000-4000-8000-000000000012', '1de00000-0000-4000-8000-000000000013');

INSERT INTO app.knowledge_pages (
    id, title, properties, source, source_id, owner_type, ownership_type, owner,
    created_by, reviewed_by
) VALUES
    ('d0c00000-0000-4000-8000-000000000001', 'Roast quality standard', '{}',
     'manual', NULL, 'group', 'team', 'bbbb0000-0000-4000-8000-000000000002',
     'aaaa0000-0000-4000-8000-000000000005', 'aaaa0000-0000-4000-8000-000000000002'),
    ('d0c00000-0000-4000-8000-000000000002', 'What went wrong with drum 2', '{}',
     'insight', '1de00000-0000-4000-8000-000000000008', 'group', 'team',
     'bbbb0000-0000-4000-8000-000000000002',
     'aaaa0000-0000-4000-8000-000000000005', 'aaaa0000-0000-4000-8000-000000000002');
