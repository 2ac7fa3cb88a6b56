-- What Power BI reads. The warehouse is attached as larkspur_dev.

CREATE VIEW weekly_sales AS
SELECT CAST(date_trunc('week', ordered_on) AS DATE) AS week,
       coffee,
       sum(bags_sold) AS bags,
       sum(revenue) AS revenue
FROM larkspur_dev.sales.gold_daily_revenue
GROUP BY 1, 2;

CREATE VIEW deliveries_by_zone AS
SELECT zone, sum(deliveries) AS deliveries, sum(late_deliveries) AS late
FROM larkspur_dev.sales.gold_delivery_times
GROUP BY zone;
