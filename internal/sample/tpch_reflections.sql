-- Reflections for the TPC-H workload. None holds a query's literals: each serves
-- its queries whatever their dates, regions, brands and thresholds.

CREATE REFLECTION tpch_pricing AS
SELECT l_returnflag, l_linestatus, l_shipdate, sum(l_quantity), sum(l_extendedprice), sum(l_discount),
  sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))
FROM tpch.lineitem GROUP BY ALL;

CREATE REFLECTION tpch_discounts AS
SELECT date_trunc('quarter', l_shipdate) AS quarter, l_discount, l_quantity, sum(l_extendedprice * l_discount)
FROM tpch.lineitem GROUP BY ALL;

CREATE REFLECTION tpch_supplier_revenue AS
SELECT date_trunc('month', l_shipdate) AS month, l_suppkey, sum(l_extendedprice * (1 - l_discount))
FROM tpch.lineitem GROUP BY ALL;

CREATE REFLECTION tpch_part_quantity AS
SELECT l_partkey, avg(l_quantity) FROM tpch.lineitem GROUP BY ALL;

CREATE REFLECTION tpch_order_quantity AS
SELECT l_orderkey, sum(l_quantity) FROM tpch.lineitem GROUP BY ALL;

CREATE REFLECTION tpch_yearly_supply AS
SELECT date_trunc('year', l_shipdate) AS year, l_partkey, l_suppkey, sum(l_quantity) FROM tpch.lineitem GROUP BY ALL;

CREATE REFLECTION tpch_offers WITH (sort_by = 'r_name, p_size') AS
SELECT r_name, p_size, p_type, p_partkey, p_mfgr, ps_supplycost, s_acctbal, s_name, s_address, s_phone, s_comment, n_name
FROM tpch.partsupp JOIN tpch.part ON p_partkey = ps_partkey JOIN tpch.supplier ON s_suppkey = ps_suppkey
  JOIN tpch.nation ON n_nationkey = s_nationkey JOIN tpch.region ON r_regionkey = n_regionkey;

CREATE REFLECTION tpch_stock WITH (sort_by = 'n_name') AS
SELECT n_name, ps_partkey, sum(ps_supplycost * ps_availqty)
FROM tpch.partsupp JOIN tpch.supplier ON s_suppkey = ps_suppkey JOIN tpch.nation ON n_nationkey = s_nationkey
GROUP BY ALL;

CREATE REFLECTION tpch_order_lines WITH (sort_by = 'c_mktsegment, o_orderdate') AS
SELECT c_mktsegment, o_orderdate, o_shippriority, l_orderkey, l_shipdate, l_extendedprice * (1 - l_discount) AS revenue
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey JOIN tpch.customer ON c_custkey = o_custkey;

CREATE REFLECTION tpch_late_orders AS
SELECT date_trunc('month', o_orderdate) AS month, o_orderpriority, count(*)
FROM tpch.orders
WHERE EXISTS (SELECT * FROM tpch.lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
GROUP BY ALL;

CREATE REFLECTION tpch_late_lines AS
SELECT date_trunc('month', l_receiptdate) AS month, l_shipmode, o_orderpriority, count(*)
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey
WHERE l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
GROUP BY ALL;

CREATE REFLECTION tpch_sole_late_suppliers AS
SELECT l1.l_suppkey, o_orderstatus, count(*)
FROM tpch.lineitem l1 JOIN tpch.orders ON o_orderkey = l1.l_orderkey
WHERE l1.l_receiptdate > l1.l_commitdate
  AND EXISTS (SELECT * FROM tpch.lineitem l2 WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
  AND NOT EXISTS (SELECT * FROM tpch.lineitem l3
    WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey AND l3.l_receiptdate > l3.l_commitdate)
GROUP BY ALL;

CREATE REFLECTION tpch_local_revenue AS
SELECT date_trunc('year', o_orderdate) AS year, r_name, n_name, sum(l_extendedprice * (1 - l_discount))
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey JOIN tpch.customer ON c_custkey = o_custkey
  JOIN tpch.supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
  JOIN tpch.nation ON n_nationkey = s_nationkey JOIN tpch.region ON r_regionkey = n_regionkey
GROUP BY ALL;

CREATE REFLECTION tpch_trade AS
SELECT date_trunc('year', l_shipdate) AS year, seller.n_name AS seller, buyer.n_name AS buyer, sum(l_extendedprice * (1 - l_discount))
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey
  JOIN tpch.customer ON c_custkey = o_custkey JOIN tpch.nation buyer ON buyer.n_nationkey = c_nationkey
  JOIN tpch.supplier ON s_suppkey = l_suppkey JOIN tpch.nation seller ON seller.n_nationkey = s_nationkey
GROUP BY ALL;

CREATE REFLECTION tpch_market_share WITH (sort_by = 'r_name, p_type') AS
SELECT date_trunc('year', o_orderdate) AS year, r_name, p_type, seller.n_name AS seller, sum(l_extendedprice * (1 - l_discount))
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey JOIN tpch.part ON p_partkey = l_partkey
  JOIN tpch.customer ON c_custkey = o_custkey JOIN tpch.nation buyer ON buyer.n_nationkey = c_nationkey
  JOIN tpch.region ON r_regionkey = buyer.n_regionkey
  JOIN tpch.supplier ON s_suppkey = l_suppkey JOIN tpch.nation seller ON seller.n_nationkey = s_nationkey
GROUP BY ALL;

CREATE REFLECTION tpch_profit WITH (sort_by = 'l_partkey') AS
SELECT l_partkey, s_nationkey, year(o_orderdate) AS year, sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey JOIN tpch.supplier ON s_suppkey = l_suppkey
  JOIN tpch.partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
GROUP BY ALL;

CREATE REFLECTION tpch_customer_revenue WITH (sort_by = 'l_returnflag, month') AS
SELECT l_returnflag, date_trunc('month', o_orderdate) AS month, o_custkey, sum(l_extendedprice * (1 - l_discount))
FROM tpch.lineitem JOIN tpch.orders ON o_orderkey = l_orderkey
GROUP BY ALL;

CREATE REFLECTION tpch_type_revenue AS
SELECT date_trunc('month', l_shipdate) AS month, p_type, sum(l_extendedprice * (1 - l_discount))
FROM tpch.lineitem JOIN tpch.part ON p_partkey = l_partkey
GROUP BY ALL;

CREATE REFLECTION tpch_brand_lines WITH (sort_by = 'p_brand, p_container') AS
SELECT p_brand, p_container, p_partkey, l_quantity, l_extendedprice
FROM tpch.lineitem JOIN tpch.part ON p_partkey = l_partkey;

CREATE REFLECTION tpch_shipments WITH (partition_by = 'p_brand', sort_by = 'l_shipinstruct, l_shipmode') AS
SELECT l_shipinstruct, l_shipmode, p_brand, p_container, p_size, l_quantity, l_extendedprice * (1 - l_discount) AS revenue
FROM tpch.lineitem JOIN tpch.part ON p_partkey = l_partkey;

CREATE REFLECTION tpch_part_suppliers WITH (sort_by = 'p_size') AS
SELECT p_size, p_brand, p_type, ps_suppkey FROM tpch.partsupp JOIN tpch.part ON p_partkey = ps_partkey;

CREATE REFLECTION tpch_balances AS
SELECT substring(c_phone FROM 1 FOR 2) AS country, c_acctbal FROM tpch.customer;

CREATE REFLECTION tpch_idle_customers AS
SELECT substring(c_phone FROM 1 FOR 2) AS country, c_acctbal
FROM tpch.customer WHERE NOT EXISTS (SELECT * FROM tpch.orders WHERE o_custkey = c_custkey);
