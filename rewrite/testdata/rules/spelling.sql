CREATE OR REPLACE REFLECTION r AS SELECT channel, store, count(*), sum(price * units) FROM s.sales GROUP BY ALL;
/*+ served */ select Channel, SUM(UNITS * Price) from S.SALES group by 1;
/*+ served */ FROM s.sales x SELECT x.store AS k, count() GROUP BY k;
/*+ served */ SELECT s.sales.store, count(1) FROM s.sales GROUP BY s.sales.store;
/*+ served */ SELECT k, n FROM (SELECT store, count(*) FROM s.sales GROUP BY 1) t(k, n) ORDER BY ALL;
/*+ served */ SELECT count(*) FROM (SELECT * FROM s.sales) AS virtual_table WHERE store = '1';
/*+ served */ SELECT n: count(*), channel FROM s.sales GROUP BY ALL;
/*+ served */ SELECT DISTINCT ON (store) store, channel, count(*) AS n FROM s.sales GROUP BY ALL ORDER BY store, n, channel;
/*+ served */ SELECT channel, count(*) FROM s.sales JOIN (SELECT channel AS c__, count(*) AS m FROM s.sales GROUP BY 1 ORDER BY m DESC, 1 LIMIT 2) AS series_limit ON channel = c__ GROUP BY 1;
/*+ served */ SELECT (SELECT count(*) FROM s.sales AS sales), (SELECT count(*) FROM s.sales x), (SELECT count(*) FROM s.sales);
/*+ missing_measure */ SELECT channel, sum(price - units) FROM s.sales GROUP BY 1;
/*+ missing_column */ SELECT count(*) FROM s.sales t(store, id) GROUP BY store;
/*+ missing_column */ SELECT product AS store, count(*) FROM s.sales GROUP BY product;
/*+ needs_detail */ SELECT channel FROM s.sales;

-- A view serves and is served like the query that it stands for.
CREATE VIEW s.web AS SELECT store AS shop, price, units FROM s.sales WHERE channel = 'web';
/*+ served */ SELECT shop, sum(price * units) FROM s.web GROUP BY 1;
CREATE OR REPLACE REFLECTION r AS SELECT shop, sum(price) FROM s.web GROUP BY 1;
/*+ served */ SELECT sum(price) FROM s.sales WHERE channel = 'web' AND store > 0;
/*+ narrower_filter */ SELECT sum(price) FROM s.sales WHERE channel = 'Web';

-- PIVOT takes its columns from the data.
CREATE OR REPLACE REFLECTION r AS SELECT channel, store, sum(units) FROM s.sales GROUP BY ALL;
/*+ kept_as_text */ PIVOT s.sales ON store USING sum(units) GROUP BY channel;
/*+ kept_as_text */ FROM (PIVOT s.sales ON store + 1, gift IN (true) USING count(*) AS n, max(id) GROUP BY product) ORDER BY ALL;
/*+ served */ WITH a AS (SELECT store, channel, sum(units) AS n FROM s.sales GROUP BY ALL), b AS (PIVOT a ON store USING sum(n)) FROM b;
/*+ served */ WITH a AS (SELECT store, channel, sum(units) AS n FROM s.sales GROUP BY ALL) PIVOT (FROM a WHERE store > 0) ON channel USING sum(n);
/*+ kept_as_text */ FROM s.sales PIVOT (sum(units) FOR store IN (0, 1) GROUP BY channel);

-- Names and types are DuckDB's own, served or not.
/*+ served */ SELECT NULL, store, store, [], INTERVAL 1 DAY, sum(units) FROM s.sales GROUP BY store ORDER BY ALL;
/*+ missing_column */ SELECT NULL, id, id, [], INTERVAL 1 DAY, 1::UHUGEINT FROM s.sales GROUP BY id ORDER BY ALL DESC;

CREATE OR REPLACE REFLECTION r AS SELECT store, channel, sum(units), max(price) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT store, count(*) FROM (FROM s.sales ORDER BY ts) GROUP BY 1;
/*+ needs_detail */ SELECT list(store) FROM (FROM s.sales ORDER BY id);
/*+ served */ SELECT kind, store, count(*), avg(units), max(price), grouping(store) FROM (
  SELECT 'sale' AS kind, store, units, price FROM s.sales WHERE channel <> 'app'
  UNION ALL SELECT 'none', store, units, price FROM s.nothing
  UNION ALL SELECT 'store', store, 1, 2.5 FROM s.stores) WHERE store < 2 GROUP BY ROLLUP (kind, store) HAVING count(*) > 1;
/*+ served */ SELECT count(*), sum(units) FROM (FROM s.sales UNION ALL FROM s.sales) WHERE store > 7;
/*+ needs_detail */ SELECT median(store) FROM (SELECT store FROM s.sales UNION ALL SELECT store FROM s.stores);

-- A column that shares its name with an outer table does not hide that table.
CREATE OR REPLACE REFLECTION r AS SELECT store, product, count(*) FROM s.sales GROUP BY ALL;
/*+ kept_as_text */ SELECT region, (SELECT count(*) FROM s.sales WHERE product = store.store) FROM s.stores AS store;

-- A slice without a bound goes to that end.
CREATE OR REPLACE REFLECTION r AS SELECT channel[:2], channel[units:], count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT channel[1:2], channel[units:], count(*) FROM s.sales GROUP BY ALL;
