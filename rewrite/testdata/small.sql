-- A few hundred rows with NULL, dangling and repeated keys, for the scripts in rules/.
CREATE SCHEMA s;

CREATE TABLE s.sales AS
SELECT i AS id,
  nullif(i % 7, 6)::INTEGER AS product,
  (i % 3)::INTEGER AS store,
  ['web', 'Web', 'app', 'shop', NULL][1 + i % 5] AS channel,
  nullif(i % 11 - 2, 8)::INTEGER AS units,
  CASE WHEN i % 13 > 0 THEN (i * 37 % 1000 / 100)::DECIMAL(12,2) END AS price,
  ['0.0', '-0.0', 'NaN', 'inf', '1.5', NULL][1 + i % 6]::DOUBLE AS score,
  9000000000000000000 + i AS big,
  nullif(i % 4, 3) = 1 AS gift,
  CASE WHEN i % 17 > 0 THEN TIMESTAMP '2024-03-28' + to_minutes(i * 45) - to_microseconds(i % 8 // 4) END AS ts,
  TIMESTAMPTZ '2024-10-24 00:00:00+00' + to_minutes(i * 35) AS tz,
  '{"color":"' || ['red', 'blue'][1 + i % 2] || '","size":' || i % 9 || '}' AS attrs
FROM range(1, 301) AS t(i);

CREATE TABLE s.products AS
FROM (VALUES (0, 'Acme', 1.50), (1, 'ACME', 2.00), (2, 'Dune', NULL), (2, 'Dune', 3.25), (3, NULL, 1.00), (NULL, 'Lost', 9.99), (9, 'Idle', 4.00)) AS t(product, brand, cost);

CREATE TABLE s.stores AS FROM (VALUES (0, 'north'), (1, 'south'), (2, 'south'), (3, 'west')) AS t(store, region);

CREATE TABLE s.nothing AS FROM s.sales WHERE false;
