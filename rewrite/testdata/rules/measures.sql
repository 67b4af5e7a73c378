CREATE OR REPLACE REFLECTION r AS SELECT store, channel, sum(units), sum(price), min(units), max(units), sum(big) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT channel, avg(price), avg(units), count(price), sum(big), avg(big) FROM s.sales GROUP BY 1;
/*+ served */ SELECT sum(units + 1), sum(10 - price), sum(price + store), avg(units - 0.5), count(units + store) FROM s.sales;
/*+ served */ SELECT sum(-units), min(-units), max(-units), sum(units::BIGINT), max(units::DECIMAL(18,3)) FROM s.sales;
/*+ served */ SELECT store, sum(coalesce(units, 0)), avg(coalesce(price, 1.005)), count(coalesce(units, nullif(store, 1))) FROM s.sales GROUP BY 1;
/*+ served */ SELECT sum(price * 1.19), sum(2 * units), sum(store * price) FROM s.sales;
/*+ missing_measure */ SELECT sum(units + price) FROM s.sales;
/*+ missing_measure */ SELECT sum(price::INTEGER) FROM s.sales;
/*+ missing_measure */ SELECT sum(units // 2) FROM s.sales;
/*+ missing_measure */ SELECT sum(units) FILTER (WHERE units > 0) FROM s.sales;
/*+ missing_measure */ SELECT stddev(units) FROM s.sales;
/*+ order_dependent */ SELECT length(list(store)) FROM s.sales;

-- No rows give one row without keys, and none with them.
/*+ served */ SELECT count(*), sum(price), min(units), count(DISTINCT store), median(store) FROM s.sales WHERE store = 99;
/*+ served */ SELECT count(*) FROM s.sales WHERE store = 99 GROUP BY channel;
/*+ served */ SELECT store, count(*), median(store) FROM s.sales WHERE store = 99 GROUP BY ROLLUP (store);
/*+ served */ SELECT 1 FROM s.sales WHERE store = 99 HAVING count(*) = 0;
CREATE OR REPLACE REFLECTION r AS SELECT count(*), sum(price), count(DISTINCT store), approx_count_distinct(id), stddev(units) FROM s.nothing;
/*+ served */ SELECT count(*), sum(price), avg(price), count(DISTINCT store), approx_count_distinct(id), stddev(units) FROM s.nothing;

CREATE OR REPLACE REFLECTION r AS SELECT store, channel, var_samp(price), bool_or(gift), bool_and(gift), arg_max(price, id), approx_count_distinct(units), sum(score) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT store, stddev_pop(price), variance(price), bool_and(gift), bool_or(gift), max_by(price, id), approx_count_distinct(units), sum(score) FROM s.sales GROUP BY 1;
/*+ served */ SELECT store, channel, approx_count_distinct(units) FILTER (WHERE store = 1), stddev(price) FILTER (WHERE store = 1) FROM s.sales GROUP BY ALL;
/*+ missing_measure */ SELECT arg_min(price, id) FROM s.sales;
/*+ missing_measure */ SELECT arg_max_null(price, id) FROM s.sales;

-- A value that is counted gives every aggregate of it.
CREATE OR REPLACE REFLECTION r AS SELECT store, channel, count(DISTINCT ts), median(price), mode(gift), sum(units) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT store, channel, max(ts) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT count(DISTINCT ts), count(DISTINCT ts::DATE), quantile_cont(price, [0.1, 0.9]), sum(price), mode(gift), sum(units) FROM s.sales;
/*+ served */ SELECT median(price), list(DISTINCT store ORDER BY store) FROM s.sales;
/*+ served */ SELECT store, channel, grouping(store, channel), median(price), sum(units) FROM s.sales GROUP BY CUBE (store, channel) HAVING count(*) > 20;
/*+ missing_measure */ SELECT count(DISTINCT (ts, price)) FROM s.sales;

-- What has no state serves its own grain.
CREATE OR REPLACE REFLECTION r AS SELECT store, channel, corr(price, units), string_agg(id, ',' ORDER BY id) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT store, corr(price, units), string_agg(id, ',' ORDER BY id) FROM s.sales WHERE channel = 'web' GROUP BY 1;
/*+ missing_measure */ SELECT store, corr(price, units) FROM s.sales GROUP BY 1;

-- A NULL key is not the NULL of a total, also where the definition has totals.
CREATE OR REPLACE REFLECTION r AS SELECT channel, store, count(*) FROM s.sales GROUP BY ROLLUP (channel, store);
/*+ served */ SELECT channel, count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT coalesce(channel, 'all'), grouping(channel), count(*), count(channel) FROM s.sales GROUP BY GROUPING SETS ((channel), (), ());

CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.sales GROUP BY ALL;
/*+ missing_measure */ SELECT sum(CASE WHEN units > 2 THEN 1 END) FROM s.sales;
/*+ missing_measure */ SELECT max(-1) FILTER (units > 2), sum(2::BIGINT) FILTER (units > 2) FROM s.sales;

-- A constant in HAVING may become a parameter, but not in just one of these two places.
CREATE OR REPLACE REFLECTION r AS SELECT store, count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales HAVING len(list(DISTINCT store > 1 ORDER BY store > 1)) = 2;
