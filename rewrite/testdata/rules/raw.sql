CREATE OR REPLACE REFLECTION r AS SELECT id, attrs ->> '$.color' AS color, (attrs ->> '$.size')::INTEGER AS size FROM s.sales;
/*+ served */ SELECT json_extract_string(attrs, 'color'), sum(CAST(attrs ->> 'size' AS INTEGER)) FROM s.sales GROUP BY 1;
/*+ missing_column */ SELECT attrs ->> '$.Color' FROM s.sales;
/*+ missing_column */ SELECT attrs -> '$.color' FROM s.sales;

CREATE OR REPLACE REFLECTION r AS SELECT id, store, channel, row_number() OVER (PARTITION BY store ORDER BY id DESC) AS n FROM s.sales QUALIFY n <= 3;
/*+ served */ SELECT id FROM s.sales WHERE store = 1 QUALIFY row_number() OVER (PARTITION BY store ORDER BY id DESC) = 1;
/*+ served */ SELECT DISTINCT ON (store) id, store FROM s.sales ORDER BY store, id DESC;
/*+ served */ SELECT channel, count(*) FROM (SELECT *, row_number() OVER (PARTITION BY store ORDER BY id DESC) AS n FROM s.sales) WHERE n < 3 GROUP BY 1;
/*+ rows_cut */ SELECT id FROM s.sales WHERE channel = 'web' QUALIFY row_number() OVER (PARTITION BY store ORDER BY id DESC) = 1;
/*+ rows_cut */ SELECT id FROM s.sales QUALIFY row_number() OVER (PARTITION BY store ORDER BY id DESC) <= 4;
/*+ rows_cut */ SELECT count(*) FROM s.sales;

CREATE OR REPLACE REFLECTION r AS SELECT id, price FROM s.sales ORDER BY price DESC, id LIMIT 10;
/*+ served */ SELECT id FROM s.sales ORDER BY price DESC, id LIMIT 5 OFFSET 5;
/*+ rows_cut */ SELECT id FROM s.sales ORDER BY price DESC, id LIMIT 5 OFFSET 6;
/*+ rows_cut */ SELECT id FROM s.sales ORDER BY price DESC NULLS FIRST, id LIMIT 5;
/*+ rows_cut */ SELECT id FROM s.sales WHERE id > 100 ORDER BY price DESC, id LIMIT 5;

CREATE OR REPLACE REFLECTION r AS SELECT store, sum(units) FROM s.sales GROUP BY 1 HAVING sum(units) > 220;
/*+ served */ SELECT store FROM s.sales GROUP BY 1 HAVING sum(units) > 230;
/*+ served */ SELECT sum(units) FROM s.sales;

CREATE OR REPLACE REFLECTION r AS SELECT product, channel FROM s.sales UNION SELECT product, brand FROM s.products;
/*+ served */ SELECT count(*) FROM (SELECT product AS p, channel FROM s.sales UNION SELECT product, brand FROM s.products) WHERE p > 1;
/*+ other_tables */ SELECT product, channel FROM s.sales UNION ALL SELECT product, brand FROM s.products;

-- The inner filter keeps the cast from failing.
CREATE OR REPLACE REFLECTION r AS SELECT attrs, id FROM s.sales;
/*+ served */ SELECT count(*) FROM (SELECT substr(attrs, 23, 1)::INTEGER AS n FROM s.sales WHERE attrs LIKE '%red%') WHERE n > 3;

-- A sample is of the table's rows, and the clock and chance do not repeat.
CREATE OR REPLACE REFLECTION r AS SELECT store, count(*) FROM s.sales GROUP BY 1;
/*+ kept_as_text */ SELECT count(*) FROM s.sales USING SAMPLE 10 ROWS;
/*+ kept_as_text */ SELECT count(*) FROM s.sales TABLESAMPLE reservoir(10 ROWS);
/*+ kept_as_text */ SELECT count(*) FROM s.sales WHERE random() < 2;
/*+ served */ SELECT i, n FROM range(4) t(i) LEFT JOIN (SELECT store, count(*) AS n FROM s.sales GROUP BY 1) ON i = store;
/*+ served */ SELECT i, count(store) FROM range(4) t(i) LEFT JOIN s.sales ON i = store GROUP BY 1;
/*+ served */ WITH RECURSIVE t(i) AS (SELECT count(*) FROM s.sales UNION ALL SELECT i // 10 FROM t WHERE i > 0) FROM t, (SELECT max(store) FROM s.sales);
