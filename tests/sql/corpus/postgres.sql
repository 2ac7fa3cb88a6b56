-- Queries that only PostgreSQL takes, or names in a way of its own.
SELECT trim(note), substr(note, 2), substring(note FROM 3), char_length(note) + net AS n FROM sales;
SELECT trim(LEADING '1' FROM note) || note AS a, trim(TRAILING 'x' FROM note) FROM sales;
SELECT net::text::int, sum(tax)::numeric FROM sales GROUP BY net;
SELECT (net + 1)::int, (net + 1)::float8, (net + 1)::text, (net + 1)::numeric(9, 2) FROM sales;
SELECT CASE WHEN id > 0 THEN net ELSE net END FROM sales;
SELECT ARRAY[net, tax], (ARRAY[net])[1] AS first FROM sales;
SELECT string_agg(note, ',' ORDER BY note), array_agg(net ORDER BY net) FROM sales;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY net) FROM sales;
SELECT current_date, EXISTS (SELECT 1 FROM shops), extract(year FROM current_date);
SELECT "X", x FROM (SELECT net AS "X", tax AS X FROM sales) AS s;
SELECT u FROM sales, unnest(ARRAY[net, tax]) AS u;
SELECT unnest(ARRAY[net, tax]) FROM sales;
SELECT a, b FROM sales, unnest(ARRAY[net], ARRAY[tax]) AS u (a, b);
SELECT e.value FROM sales, jsonb_each_text(jsonb_build_object('n', net)) AS e;
SELECT part FROM sales, regexp_split_to_table(note, ',') AS part;
SELECT (s).net FROM sales AS s;
SELECT e FROM (SELECT json_build_object('a', ARRAY[net]) AS doc FROM sales) AS s, json_array_elements_text(doc -> 'a') AS e;
