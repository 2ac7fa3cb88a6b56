-- Queries that only DuckDB takes.
SELECT net + 1 AS more, more * 2 AS twice FROM sales WHERE more > 500;
SELECT shop_id, sum(tax) AS net FROM sales GROUP BY shop_id HAVING net > 900;
SELECT shop_id, sum(net) FROM sales GROUP BY ALL;
SELECT net FROM sales QUALIFY row_number() OVER (PARTITION BY shop_id ORDER BY tax) = 1;
SELECT * FROM sales JOIN shops ON sales.shop_id = shops.shop_id;
SELECT net, net FROM sales;
SELECT * EXCLUDE (note) REPLACE (net + tax AS net) FROM sales;
SELECT * RENAME (area AS size) FROM shops UNION ALL SELECT shop_id, net, tax, note FROM sales;
SELECT net, tax FROM sales UNION ALL BY NAME SELECT rent AS tax, area FROM shops;
FROM sales;
SELECT net, top FROM sales, (SELECT max(rent) + tax AS top FROM shops);
SELECT note.upper() AS loud FROM sales;
SELECT [x + tax FOR x IN [net]] AS xs, list_transform([net], lambda y: y + 1) AS ys FROM sales;
SELECT * FROM sales, unnest([net, tax]) AS u;

-- Whole rows and structs
SELECT CAST(shops AS text) AS whole FROM shops;
WITH c AS (SELECT net, tax FROM sales) SELECT to_json(c) AS whole FROM c;
SELECT s.a, s['b'] AS b, (s).a AS c FROM (SELECT {'a': net, 'b': tax} AS s FROM sales);
SELECT s.inner.a FROM (SELECT struct_pack("inner" := {'a': net}, b := tax) AS s FROM sales);
SELECT pick.* FROM (SELECT arg_max(s, tax) AS pick FROM sales AS s GROUP BY shop_id);
SELECT (list(s ORDER BY tax)[1]).net AS first FROM sales AS s;
SELECT u.r.a FROM (SELECT [{'a': net, 'b': tax}] AS rs FROM sales), unnest(rs) AS u (r);

-- Pivots
SELECT * FROM sales UNPIVOT (amount FOR kind IN (net, tax));
UNPIVOT shops ON area, rent INTO NAME kind VALUE amount;
SELECT * FROM (SELECT id % 2 AS odd, shop_id, net FROM sales) PIVOT (sum(net) FOR odd IN (0, 1));
SELECT * FROM (SELECT id % 2 AS odd, net, tax FROM sales) PIVOT (sum(net) AS n, max(tax) AS t FOR odd IN (0 AS even, 1 AS uneven));
