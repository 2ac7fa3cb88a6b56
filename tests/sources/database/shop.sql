CREATE SCHEMA sales;
CREATE SCHEMA reports;

CREATE TABLE sales.customers (
    id int PRIMARY KEY, name text NOT NULL, email varchar(80), manager int, tags text[], prefs jsonb
);
COMMENT ON TABLE sales.customers IS 'Who buys';
COMMENT ON COLUMN sales.customers.email IS 'Where receipts go';
CREATE TABLE sales.orders (
    id int, customer int REFERENCES sales.customers, total numeric(10, 2), status text, day date
) PARTITION BY RANGE (day);
CREATE TABLE sales.orders_2025 PARTITION OF sales.orders
    FOR VALUES FROM ('2025-01-01') TO ('2026-01-01') PARTITION BY LIST (status);
CREATE TABLE sales.orders_2025_paid PARTITION OF sales.orders_2025 FOR VALUES IN ('paid');
CREATE TABLE sales.notes (author int, body text);
CREATE TABLE sales.old_notes (archived date) INHERITS (sales.notes);
CREATE TABLE sales."Rates" ("Code" text, "per cent" numeric);
CREATE TABLE sales.rates (code text, rate numeric);
CREATE TABLE sales.audit (customer int, address text);
CREATE TABLE sales.deleted (body text, loud text GENERATED ALWAYS AS (upper(body)) STORED);
CREATE TABLE reports.daily (day date, revenue numeric);

CREATE VIEW reports.spend (who, spent) AS
    SELECT c.name, sum(o.total) FROM sales.customers c JOIN sales.orders o ON o.customer = c.id
    WHERE o.status <> 'void' GROUP BY c.name HAVING count(o.id) > 1;
CREATE MATERIALIZED VIEW reports.top AS SELECT * FROM reports.spend ORDER BY spent DESC LIMIT 10;
CREATE VIEW reports.paid AS SELECT id, total FROM sales.orders_2025_paid;
CREATE VIEW reports.cased AS
    SELECT a."per cent", b.rate FROM sales."Rates" a JOIN sales.rates b ON a."Code" = b.code;
CREATE VIEW reports.chain AS
    WITH RECURSIVE up (id, boss) AS (
        SELECT id, manager FROM sales.customers
        UNION ALL SELECT up.id, c.manager FROM up JOIN sales.customers c ON c.id = up.boss
    ) SELECT * FROM up;
CREATE VIEW reports.latest AS
    SELECT DISTINCT ON (customer) customer, rank() OVER (ORDER BY total) AS place
    FROM sales.orders ORDER BY customer, day DESC;
CREATE VIEW reports.tagged AS
    SELECT c.prefs ->> 'language' AS language, tag, last.day
    FROM sales.customers c, unnest(c.tags) AS tag,
        LATERAL (SELECT max(day) AS day FROM sales.orders WHERE customer = c.id) last
    WHERE EXISTS (SELECT FROM sales.notes n WHERE n.author = c.id);
CREATE VIEW reports.everyone AS
    SELECT id FROM sales.customers UNION SELECT author FROM sales.notes
    EXCEPT SELECT customer FROM sales.audit;
CREATE VIEW reports.unused_inside AS
    SELECT id FROM (SELECT id, email FROM sales.customers) c JOIN sales.orders USING (id);
CREATE VIEW reports.counted AS SELECT count(*) FROM sales.notes;
CREATE VIEW reports.odd_syntax AS
    SELECT x.item FROM sales.notes n,
        XMLTABLE('/a' PASSING (n.body::xml) COLUMNS item text PATH 'b') x
    WHERE n.author OPERATOR(pg_catalog.>) 0;

CREATE FUNCTION sales.rate_of(wanted text) RETURNS numeric LANGUAGE sql
    AS 'SELECT rate FROM sales.rates WHERE code = wanted';
CREATE PROCEDURE reports.refresh(since date) LANGUAGE plpgsql SET search_path = sales AS $$
BEGIN
    DELETE FROM reports.daily WHERE day >= since;
    INSERT INTO reports.daily SELECT day, sum(total) FROM orders WHERE day >= since GROUP BY day;
END $$;
CREATE FUNCTION sales.keep_address() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sales.audit VALUES (NEW.id, OLD.email);
    RETURN NEW;
END $$;
CREATE TRIGGER on_change AFTER UPDATE ON sales.customers
    FOR EACH ROW EXECUTE FUNCTION sales.keep_address();
CREATE RULE keep AS ON DELETE TO sales.notes DO ALSO INSERT INTO sales.deleted (body) VALUES (old.body);
