-- Each query must give the same answer on both engines. Its hint says where it
-- must have run: on Trino, or on DuckDB for a reason that holds the given words.
CREATE TABLE odd AS
SELECT n::INTEGER AS id,
  [0, 1, -1, 7, -7, 2, 100000, -46341, NULL][n % 9 + 1]::INTEGER AS i,
  [0, 3, -3, 2, 9223372036854775807, -9223372036854775807, 9007199254740993, NULL][n % 8 + 1]::BIGINT AS big,
  [0, 0.10, 0.05, -0.05, 2.50, -2.50, 1.25, -1.35, 99999.99, 0.10, NULL][n % 11 + 1]::DECIMAL(12, 2) AS d,
  ['0', '-0.0', '0.1', '-2.5', '1e300', '-1e300', '5e-324', 'nan', 'inf', '-inf', '2.5', '7', NULL][n % 13 + 1]::DOUBLE AS x,
  ['0.1', 'nan', '-2.5', '7', NULL][n % 5 + 1]::FLOAT AS f,
  ['', ' ', 'a', 'a ', 'A', 'Straße', 'İΣς', 'é', 'é', '😀b', '～', '50%', 'a_c', 'a\c', e'a\nc', '(null)', NULL][n % 17 + 1] AS s,
  ['2024-02-29 23:59:59.999999', '2024-01-31 00:00:00', '2023-12-31 12:34:56.789012', '1969-12-31 23:59:59.999999',
   '1500-03-01 00:00:00.000001', '2021-01-03 05:00:00', NULL][n % 7 + 1]::TIMESTAMP AS ts,
  ts::TIMESTAMPTZ AS tz, ts::DATE AS day, [true, false, NULL][n % 3 + 1] AS b,
  ['{"a": "x\ty é", "n": 12, "o": {"p": true, "q": 1.50}}', '{"a": null, "a": "again", "n": -7}', '{"A": "case", "n": "007"}',
   '[1]', '"text"', NULL][n % 6 + 1] AS doc,
  CASE WHEN n % 4 > 0 THEN {'Inner': {'v': i}, 'w': s} END AS st, [i, NULL] AS items, encode(s) AS bytes
FROM range(390) r(n);
CREATE TABLE odd_floats AS SELECT '-0.0'::DOUBLE AS x, ['7', 'nan'][n % 2 + 1]::FLOAT AS f, {'x': x} AS st FROM range(500) r(n);
CREATE TABLE odd_ends AS SELECT ts, ts::DATE AS day, {'ts': ts} AS st FROM (SELECT unnest(['infinity', '-infinity', '2024-01-01'])::TIMESTAMP AS ts);

/*+ trino */ SELECT id, i, big, d, x, f, s, ts, tz, day, b, bytes FROM odd;
/*+ trino */ SELECT id, i + 1, i - d, d * d, d * i, d + 0.001, -i, -d, abs(d), abs(x), i * 2::BIGINT, big::HUGEINT * 2, x * 2 + i, f + f FROM odd;
/*+ trino */ SELECT id, 7 / 2, i / 2, i // 2, i % 3, d / 3, x / 3, big // -2, big % -2, i / nullif(d, 0), i // nullif(i - 1, 0) FROM odd;
/*+ trino */ SELECT id, round(d), round(d, 1), round(i), floor(d), ceil(d), floor(x), ceil(x), d::INTEGER, d::DECIMAL(9, 1), big::DOUBLE,
  f::DOUBLE, d::DOUBLE, b::INTEGER, big::VARCHAR, (i % 100)::TINYINT, (i % 100)::SMALLINT, i::VARCHAR::BIGINT FROM odd;
/*+ trino */ SELECT id, x = f, x <> f, x < f, x <= f, f < x, f <= x, x IS DISTINCT FROM f, x > 0, x >= 0, x < 0, x <= 0, x = 0, x <> 0,
  x = 'nan', x > 'nan', x >= 'nan', x < 'nan', x IN (0, 7), x NOT IN (0, 7), i < x, x < d FROM odd;
/*+ trino */ SELECT id, d::DECIMAL(38, 2) < d::DECIMAL(38, 12) + 0.000001, d::DECIMAL(38, 2) IN (d::DECIMAL(38, 12) + 0.000001, 0) FROM odd;
/*+ trino */ SELECT id FROM odd WHERE x > 1e301;
/*+ trino */ SELECT id FROM odd WHERE f >= 8;
/*+ trino */ SELECT id FROM odd WHERE x <> 7 AND f NOT IN (7, -2.5) AND NOT x < 1;
/*+ trino */ SELECT id, i < d, big = i, i = 2.5, s < 'a', s = 'a', s > '～', ts > day, tz = ts, day >= '2024-01-31', i IN (1, NULL), i NOT IN (1, 7),
  i BETWEEN -1 AND d, b AND i > 0, b OR NULL, b IS TRUE, NOT b FROM odd;
/*+ trino */ SELECT id, CASE WHEN b THEN i WHEN i > 0 THEN d END, CASE i WHEN 1 THEN 'one' ELSE s END, coalesce(day, '2000-01-01'), coalesce(x, i, 0),
  nullif(s, ''), if(b, 1, 2.5) FROM odd;
/*+ trino */ SELECT id, s || '''', length(s), lower(s), upper(s), s LIKE 'a_c', s LIKE '_', s LIKE '%\%', s NOT LIKE '%c', s LIKE s, s ILIKE 'STRA%',
  starts_with(s, 'a'), ends_with(s, 'b'), contains(s, ''), contains(s, '%'), substring(s, 2), substring(s, 1, 1), substring(s, 9, 0) FROM odd;
/*+ trino */ SELECT id, doc ->> 'a', doc ->> '$.n', doc ->> '$.o.p', doc ->> '$.missing', st.inner.v, st.w, st IS NULL, items IS NULL FROM odd;
/*+ trino */ SELECT id, date_trunc('second', ts), date_trunc('hour', tz), date_trunc('week', ts), date_trunc('month', day), date_trunc('quarter', tz),
  year(day), quarter(ts), month(tz), day(ts), hour(ts), minute(tz), isodow(day), dayofweek(ts), tz::DATE, day::TIMESTAMPTZ, tz::TIMESTAMP FROM odd;
/*+ trino */ SELECT id, ts + INTERVAL 1 MONTH, tz - INTERVAL '1 year 2 days 3 hours', day + INTERVAL 36 HOUR, day + 30, day - i, day - DATE '2000-01-01',
  time_bucket(INTERVAL 15 MINUTE, ts), time_bucket(INTERVAL 7 DAY, tz), time_bucket(INTERVAL 2 DAY, day) FROM odd;
/*+ trino */ SELECT id FROM odd WHERE tz >= TIMESTAMPTZ '2024-01-31 01:00:00+01' AND ts <= '2024-02-29 23:59:59.999999' AND ts < now();
/*+ trino */ SELECT i, count(*), count(s), count(DISTINCT s), count(DISTINCT x), sum(big), sum(DISTINCT d), sum(b), avg(d), avg(i), sum(f), avg(f), min(x), max(x),
  max(f), min(s), max(s), min(ts), max(tz), bool_and(b), bool_or(b), count(*) FILTER (b), sum(d) FILTER (b), stddev(d), var_pop(d) FROM odd GROUP BY 1;
/*+ trino */ SELECT count(*), sum(i), avg(d), max(x), var_samp(d) FROM odd WHERE id < 0;
/*+ trino */ SELECT count(*), min(id) FROM odd GROUP BY x;
/*+ trino */ SELECT d, avg(d) = d FROM odd WHERE id < 33 GROUP BY d;
/*+ trino */ SELECT b, i % 2, grouping(b, i % 2), count(b) FROM odd GROUP BY CUBE (b, i % 2) HAVING count(*) > 20;
/*+ trino */ SELECT DISTINCT s, b FROM odd ORDER BY s DESC, b NULLS FIRST LIMIT 20 OFFSET 3;
/*+ trino */ SELECT id FROM odd ORDER BY x DESC, s, id LIMIT 100;
/*+ trino */ SELECT id, row_number() OVER w, lag(s) OVER w, lead(i, 2, 0) OVER w, last_value(s) OVER w, rank() OVER (ORDER BY f), dense_rank() OVER (ORDER BY s DESC),
  sum(d) OVER (ORDER BY day), avg(i) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), max(x) OVER (PARTITION BY i), count(*) FILTER (b) OVER ()
  FROM odd WINDOW w AS (PARTITION BY b ORDER BY id);
/*+ trino */ SELECT s, count(*) FROM odd GROUP BY s, b QUALIFY row_number() OVER (PARTITION BY s ORDER BY max(id)) = 1 ORDER BY max(id);
/*+ trino */ SELECT a.id, c.id FROM odd a FULL JOIN odd c ON a.id = c.big AND a.b LEFT JOIN (SELECT id, 1 AS one FROM odd) e ON e.id = a.i WHERE e.one IS NULL;
/*+ trino */ SELECT id, i IN (SELECT big FROM odd WHERE id < 4), i NOT IN (SELECT d FROM odd), (SELECT count(*) FROM odd c WHERE c.i = a.id),
  EXISTS (FROM odd c WHERE c.big = a.i) FROM odd a;
/*+ trino */ (SELECT i, s FROM odd EXCEPT ALL SELECT big, s FROM odd) UNION ALL SELECT 1.5, NULL UNION ALL (SELECT d, s FROM odd INTERSECT SELECT i, s FROM odd);
/*+ trino */ WITH c AS (SELECT b, sum(d) AS total FROM odd GROUP BY b) SELECT b, name FROM c, (VALUES (1, 'x'), (2.5, NULL)) v(n, name) WHERE total = (SELECT max(total) FROM c);
/*+ trino */ SELECT id, x / i, i / 0, d / d FROM odd;
/*+ trino */ SELECT id FROM odd ORDER BY x NULLS FIRST, f DESC NULLS FIRST, id;
/*+ trino */ SELECT id, rank() OVER (ORDER BY i * 0e0), rank() OVER (ORDER BY x DESC NULLS FIRST) FROM odd;
/*+ trino */ SELECT DISTINCT ts + INTERVAL 9000 YEAR, tz - INTERVAL 3000 YEAR, day - 999999 FROM odd ORDER BY 1 DESC;
/*+ trino */ SELECT count(*) FROM odd_floats WHERE x = 0 AND x IN (0, 1) AND st.x = 0 AND f <> 7 AND f IS DISTINCT FROM 7 AND NOT f < 8;

/*+ infinite */ SELECT year(ts) FROM odd_ends;
/*+ infinite */ SELECT day FROM odd_ends;
/*+ infinite */ SELECT year(st.ts) FROM odd_ends;
/*+ plain digits */ SELECT (if(a.id = 389 AND c.id = 19, '1.5', a.id::VARCHAR))::INTEGER FROM odd a, odd c WHERE c.id < 20;
/*+ squares */ SELECT var_pop(x) FROM odd WHERE id IN (3, 4);
/*+ moving frame */ SELECT id, sum(abs(x)) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM odd;
/*+ median() */ SELECT median(i) FROM odd;
/*+ round() on DOUBLE */ SELECT id, round(x) FROM odd;
/*+ converting DOUBLE to INTEGER */ SELECT x::INTEGER FROM odd WHERE abs(x) < 10;
/*+ TRY_CAST */ SELECT TRY_CAST(s AS INTEGER) FROM odd;
/*+ regexp_matches() */ SELECT regexp_matches(s, 'a') FROM odd;
/*+ constant of at least 1 */ SELECT substring(s, -1) FROM odd;
/*+ result of type INTEGER[] */ SELECT items FROM odd;
/*+ orders the outer query */ SELECT id FROM (SELECT id FROM odd ORDER BY id DESC) LIMIT 3;
/*+ shared query */ WITH c AS MATERIALIZED (SELECT b, sum(d::DOUBLE) AS total FROM odd GROUP BY b) SELECT b FROM c WHERE total = (SELECT max(total) FROM c);
/*+ only DuckDB's parser */ SELECT count(*) FROM odd USING SAMPLE 100 PERCENT;
/*+ JSON object */ SELECT id, doc ->> '$.o.q' FROM odd;
/*+ plain digits */ SELECT (i::VARCHAR || '.5')::INTEGER FROM odd;
/*+ over 15 digits */ SELECT (big::DECIMAL(30, 2) + d)::DOUBLE FROM odd;
