-- Reflections for the TPC-DS workload. None holds a query's literals. Most are
-- rollups of one fact table, which queries join with whatever dimensions they need.

CREATE REFLECTION tpcds_store_days AS
SELECT ss_sold_date_sk, ss_store_sk, sum(ss_sales_price), sum(ss_ext_sales_price), sum(ss_net_profit), sum(ss_net_paid)
FROM tpcds.store_sales GROUP BY ALL;

CREATE REFLECTION tpcds_store_tickets WITH (sort_by = 'ss_sold_date_sk') AS
SELECT ss_sold_date_sk, ss_sold_time_sk, ss_store_sk, ss_customer_sk, ss_hdemo_sk, ss_addr_sk, ss_ticket_number,
  sum(ss_coupon_amt), sum(ss_net_profit), sum(ss_ext_sales_price), sum(ss_ext_list_price), sum(ss_ext_tax), sum(ss_quantity * ss_sales_price)
FROM tpcds.store_sales GROUP BY ALL;

CREATE REFLECTION tpcds_store_quantities AS
SELECT ss_quantity, avg(ss_ext_discount_amt), avg(ss_net_paid) FROM tpcds.store_sales GROUP BY ALL;

CREATE REFLECTION tpcds_store_items AS
SELECT ss_store_sk, ss_item_sk, ss_addr_sk IS NULL AS no_address, avg(ss_net_profit) FROM tpcds.store_sales GROUP BY ALL;

CREATE REFLECTION tpcds_item_months WITH (sort_by = 'd_moy, d_year') AS
SELECT d_year, d_moy, ss_item_sk, sum(ss_ext_sales_price)
FROM tpcds.store_sales JOIN tpcds.date_dim ON d_date_sk = ss_sold_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_store_item_months WITH (sort_by = 'd_month_seq') AS
SELECT d_month_seq, d_year, d_qoy, d_moy, ss_store_sk, ss_item_sk,
  sum(ss_sales_price), sum(ss_ext_sales_price), sum(ss_net_profit), sum(ss_sales_price * ss_quantity)
FROM tpcds.store_sales JOIN tpcds.date_dim ON d_date_sk = ss_sold_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_store_zones WITH (sort_by = 'd_year, d_moy') AS
SELECT d_year, d_moy, ca_gmt_offset, ss_item_sk, sum(ss_ext_sales_price)
FROM tpcds.store_sales JOIN tpcds.date_dim ON d_date_sk = ss_sold_date_sk JOIN tpcds.customer_address ON ca_address_sk = ss_addr_sk
GROUP BY ALL;

CREATE REFLECTION tpcds_store_demographics WITH (sort_by = 'd_year, cd_marital_status, cd_education_status') AS
SELECT d_year, cd_marital_status, cd_education_status, cd_gender, ss_item_sk, ss_store_sk, ss_promo_sk, ss_hdemo_sk, ss_addr_sk,
  ss_quantity, ss_list_price, ss_sales_price, ss_coupon_amt, ss_ext_sales_price, ss_ext_wholesale_cost, ss_net_profit
FROM tpcds.store_sales JOIN tpcds.date_dim ON d_date_sk = ss_sold_date_sk JOIN tpcds.customer_demographics ON cd_demo_sk = ss_cdemo_sk;

CREATE REFLECTION tpcds_store_customers AS
SELECT d_year, ss_customer_sk, sum(ss_net_paid), sum(ss_ext_list_price - ss_ext_discount_amt),
  sum(((ss_ext_list_price - ss_ext_wholesale_cost - ss_ext_discount_amt) + ss_ext_sales_price) / 2)
FROM tpcds.store_sales JOIN tpcds.date_dim ON d_date_sk = ss_sold_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_store_returns AS
SELECT d_year, sr_store_sk, sr_customer_sk, sum(sr_return_amt)
FROM tpcds.store_returns JOIN tpcds.date_dim ON d_date_sk = sr_returned_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_catalog_days AS
SELECT cs_sold_date_sk, cs_call_center_sk, sum(cs_ext_sales_price), sum(cs_net_profit) FROM tpcds.catalog_sales GROUP BY ALL;

CREATE REFLECTION tpcds_catalog_orders WITH (sort_by = 'cs_sold_date_sk') AS
SELECT cs_sold_date_sk, cs_bill_customer_sk, cs_ship_customer_sk, sum(cs_sales_price) FROM tpcds.catalog_sales GROUP BY ALL;

CREATE REFLECTION tpcds_catalog_customers AS
SELECT d_year, cs_bill_customer_sk, sum(((cs_ext_list_price - cs_ext_wholesale_cost - cs_ext_discount_amt) + cs_ext_sales_price) / 2)
FROM tpcds.catalog_sales JOIN tpcds.date_dim ON d_date_sk = cs_sold_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_catalog_item_months WITH (sort_by = 'd_year, d_moy') AS
SELECT d_year, d_moy, cs_call_center_sk, cs_item_sk, sum(cs_sales_price)
FROM tpcds.catalog_sales JOIN tpcds.date_dim ON d_date_sk = cs_sold_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_catalog_demographics WITH (sort_by = 'd_year, cd_gender, cd_education_status') AS
SELECT d_year, cd_gender, cd_education_status, cd_marital_status, cd_dep_count, cs_item_sk, cs_promo_sk, cs_bill_customer_sk,
  cs_quantity, cs_list_price, cs_sales_price, cs_coupon_amt, cs_net_profit
FROM tpcds.catalog_sales JOIN tpcds.date_dim ON d_date_sk = cs_sold_date_sk JOIN tpcds.customer_demographics ON cd_demo_sk = cs_bill_cdemo_sk;

CREATE REFLECTION tpcds_catalog_shipping WITH (sort_by = 'd_month_seq') AS
SELECT d_month_seq, cs_warehouse_sk, cs_ship_mode_sk, cs_call_center_sk, cs_ship_date_sk - cs_sold_date_sk AS days, count(*)
FROM tpcds.catalog_sales JOIN tpcds.date_dim ON d_date_sk = cs_ship_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_catalog_returns WITH (sort_by = 'd_year, d_moy') AS
SELECT d_year, d_moy, cr_returning_customer_sk, cr_returning_addr_sk, cr_call_center_sk, sum(cr_return_amt_inc_tax), sum(cr_net_loss)
FROM tpcds.catalog_returns JOIN tpcds.date_dim ON d_date_sk = cr_returned_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_web_days AS
SELECT ws_sold_date_sk, ws_web_page_sk, sum(ws_ext_sales_price), sum(ws_net_profit) FROM tpcds.web_sales GROUP BY ALL;

CREATE REFLECTION tpcds_web_orders WITH (sort_by = 'ws_sold_date_sk') AS
SELECT ws_sold_date_sk, ws_bill_customer_sk, ws_bill_addr_sk, sum(ws_ext_sales_price), sum(ws_net_paid), sum(ws_ext_list_price - ws_ext_discount_amt),
  sum(((ws_ext_list_price - ws_ext_wholesale_cost - ws_ext_discount_amt) + ws_ext_sales_price) / 2)
FROM tpcds.web_sales GROUP BY ALL;

CREATE REFLECTION tpcds_web_item_months WITH (sort_by = 'd_month_seq') AS
SELECT d_month_seq, ws_item_sk, sum(ws_net_paid)
FROM tpcds.web_sales JOIN tpcds.date_dim ON d_date_sk = ws_sold_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_web_shipping WITH (sort_by = 'd_month_seq') AS
SELECT d_month_seq, ws_warehouse_sk, ws_ship_mode_sk, ws_web_site_sk, ws_ship_date_sk - ws_sold_date_sk AS days, count(*)
FROM tpcds.web_sales JOIN tpcds.date_dim ON d_date_sk = ws_ship_date_sk GROUP BY ALL;

CREATE REFLECTION tpcds_web_returns WITH (sort_by = 'd_year') AS
SELECT d_year, ca_state, wr_returning_customer_sk, sum(wr_return_amt)
FROM tpcds.web_returns JOIN tpcds.date_dim ON d_date_sk = wr_returned_date_sk JOIN tpcds.customer_address ON ca_address_sk = wr_returning_addr_sk
GROUP BY ALL;

CREATE REFLECTION tpcds_stock_months WITH (sort_by = 'd_month_seq') AS
SELECT d_month_seq, inv_item_sk, avg(inv_quantity_on_hand)
FROM tpcds.inventory JOIN tpcds.date_dim ON d_date_sk = inv_date_sk GROUP BY ALL;
