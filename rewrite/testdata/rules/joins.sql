-- More tables than the reflection: product 2 has two rows, and some have none.
CREATE OR REPLACE REFLECTION r AS SELECT product, store, count(*), sum(units) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT brand, count(*), sum(units), sum(cost), avg(cost), sum(units * cost) FROM s.sales JOIN s.products USING (product) GROUP BY 1;
/*+ served */ SELECT brand, count(*), count(x.store), sum(units) FROM s.products p LEFT JOIN s.sales x ON p.product = x.product AND x.store = 1 GROUP BY 1;
/*+ served */ SELECT count(*) FROM s.sales a JOIN s.sales b ON a.product = b.store;
/*+ served */ SELECT brand FROM s.products p ANTI JOIN s.sales x ON p.product = x.product;
/*+ served */ SELECT brand, (SELECT count(*) FROM s.sales x WHERE x.product = p.product) FROM s.products p;
/*+ served */ SELECT brand FROM s.products WHERE product NOT IN (SELECT product FROM s.sales);
/*+ kept_as_text */ SELECT brand, n FROM s.products p, LATERAL (SELECT count(*) AS n FROM s.sales x WHERE x.product = p.product);
/*+ needs_detail */ SELECT brand, count(*), count(store), sum(units) FROM s.sales FULL JOIN s.products USING (product) GROUP BY 1;

CREATE OR REPLACE REFLECTION r AS SELECT brand, channel, count(*) FROM s.sales LEFT JOIN s.products USING (product) GROUP BY ALL;
/*+ served */ SELECT brand, count(*) FROM s.sales JOIN s.products USING (product) GROUP BY 1;
/*+ served */ SELECT count(*) FROM s.products RIGHT JOIN s.sales USING (product) WHERE brand IS NULL;
/*+ served */ SELECT count(*) FROM s.sales x LEFT JOIN s.products p USING (product) WHERE p.product IS NULL;
/*+ other_join */ SELECT count(*) FROM s.sales x LEFT JOIN s.products p ON x.product = p.product AND brand = 'Acme';
/*+ other_join */ SELECT count(*) FROM s.products LEFT JOIN s.sales USING (product);
/*+ other_join */ SELECT count(*) FROM s.sales x JOIN s.products p ON x.store = p.product;
/*+ other_tables */ SELECT channel, count(*) FROM s.sales GROUP BY 1;

-- Fewer tables than the reflection: every sale has just one store.
CREATE OR REPLACE REFLECTION r AS SELECT region, channel, count(*) FROM s.sales JOIN s.stores USING (store) GROUP BY ALL;
/*+ served */ SELECT channel, count(*) FROM s.sales GROUP BY 1;
/*+ missing_column */ SELECT store, count(*) FROM s.sales GROUP BY 1;
CREATE OR REPLACE REFLECTION r AS SELECT region, channel, count(*) FROM s.stores JOIN s.sales USING (store) GROUP BY ALL;
/*+ missing_column */ SELECT store, count(*) FROM s.sales GROUP BY 1;
/*+ other_tables */ SELECT region, count(*) FROM s.stores GROUP BY 1;
CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.sales JOIN s.stores USING (store) WHERE region = 'south' GROUP BY ALL;
/*+ other_tables */ SELECT channel, count(*) FROM s.sales GROUP BY 1;

CREATE OR REPLACE REFLECTION r AS SELECT id, product FROM s.sales;
/*+ served */ SELECT id, brand FROM s.sales FULL JOIN s.products USING (product);

CREATE OR REPLACE REFLECTION r AS SELECT store, count(DISTINCT channel), median(units), count(DISTINCT coalesce(product, 0)) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT region, count(DISTINCT channel), count(*), count(coalesce(channel, 'x')), median(units) FROM s.stores LEFT JOIN s.sales USING (store) GROUP BY 1;
/*+ missing_measure */ SELECT region, count(DISTINCT coalesce(product, 0)) FROM s.stores LEFT JOIN s.sales USING (store) GROUP BY 1;

-- A change on the padded side of a join that matches NULLs is topped up.
CREATE TABLE s.makers AS FROM s.products;
CREATE OR REPLACE REFLECTION r AS SELECT brand, count(*) FROM s.sales f LEFT JOIN s.makers m ON f.product IS NOT DISTINCT FROM m.product GROUP BY 1;
INSERT INTO s.makers VALUES (4, 'New', 1.00), (NULL, 'Found', 2.00);
/*+ served */ SELECT brand, count(*) FROM s.sales f LEFT JOIN s.makers m ON f.product IS NOT DISTINCT FROM m.product GROUP BY 1;
