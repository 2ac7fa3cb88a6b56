-- Queries for PostgreSQL and DuckDB alike, over sales (id, shop_id, net, tax, note)
-- and shops (shop_id, area, rent, city).

-- Names
SELECT * FROM sales;
SELECT net, sales.tax, (note) FROM sales;
SELECT net AS Gross, tax AS "Tax Due" FROM sales;
SELECT net::bigint FROM sales;
SELECT CAST(net + tax AS bigint) FROM sales;
SELECT net + tax FROM sales;
SELECT -net, upper(note), 1 AS one FROM sales;
SELECT coalesce(net, 0), nullif(tax, 0), greatest(net, tax) FROM sales;
SELECT count(*), sum(net), max(tax) FROM sales;
SELECT CASE WHEN id > 0 THEN net END FROM sales;
SELECT sum(net) OVER (PARTITION BY shop_id) FROM sales;
SELECT (SELECT max(rent) AS top FROM shops) FROM sales;
SELECT * FROM (VALUES (1, 2)) AS v;
SELECT * FROM (VALUES (1, 2)) AS v (a, b);
SELECT * FROM (SELECT net, tax FROM sales) AS s (a);
SELECT * FROM generate_series(1, 3) AS g;
SELECT * FROM generate_series(1, 3) AS g (n);

-- Aliases against columns
SELECT tax AS net, net AS tax FROM sales;
SELECT tax + 1 AS net, net * 2 AS twice FROM sales;
SELECT tax + 1 AS net FROM sales WHERE net > 500;
SELECT tax AS net FROM sales ORDER BY net LIMIT 3;
SELECT tax + 0 AS net FROM sales ORDER BY sales.net LIMIT 3;
SELECT net % 100 AS cents, sum(tax) AS total FROM sales GROUP BY cents;
SELECT shop_id, sum(net) AS total FROM sales GROUP BY 1 HAVING sum(tax) > 900;
SELECT shop_id, sum(net) AS total FROM sales GROUP BY ROLLUP (shop_id);
SELECT DISTINCT ON (shop_id) net FROM sales ORDER BY shop_id, tax;
SELECT DISTINCT shop_id FROM sales;

-- Joins
SELECT net, rent FROM sales JOIN shops ON sales.shop_id = shops.shop_id;
SELECT * FROM sales JOIN shops USING (shop_id);
SELECT * FROM sales NATURAL JOIN shops;
SELECT shop_id, net FROM sales LEFT JOIN shops USING (shop_id);
SELECT shop_id, rent FROM sales FULL JOIN shops USING (shop_id);
SELECT b.*, a.net AS other FROM sales a JOIN sales b ON a.id = b.id + 1;
SELECT j.net, j.rent FROM (sales JOIN shops USING (shop_id)) AS j;
SELECT net, l.top FROM sales, LATERAL (SELECT max(rent) + tax AS top FROM shops) AS l;

-- Subqueries and CTEs
SELECT net FROM sales WHERE shop_id IN (SELECT shop_id FROM shops WHERE rent > 500);
SELECT net FROM sales s WHERE EXISTS (SELECT 1 FROM shops WHERE shop_id = s.shop_id AND rent > tax);
SELECT id, (SELECT max(rent) + net FROM shops) AS mixed FROM sales;
WITH sales AS (SELECT tax AS net FROM sales) SELECT net FROM sales;
WITH a (x, y) AS (SELECT net, tax FROM sales), b AS (SELECT y AS x, x AS y FROM a) SELECT x, y FROM b;
WITH RECURSIVE r (n, v) AS (SELECT 1, max(net) FROM sales UNION ALL SELECT n + 1, v * 2 FROM r WHERE n < 3) SELECT v FROM r;
SELECT id, lag(net) OVER w AS before FROM sales WINDOW w AS (ORDER BY id);
SELECT sum(net) FILTER (WHERE tax > 500) AS high FROM sales;

-- Set operations
SELECT net, tax FROM sales UNION ALL SELECT rent, area FROM shops;
SELECT net AS a FROM sales UNION SELECT rent AS b FROM shops;
SELECT shop_id FROM sales EXCEPT SELECT shop_id FROM shops;
SELECT *, 'in' AS way FROM shops UNION ALL SELECT *, 'out' FROM shops;
