CREATE OR REPLACE REFLECTION r AS SELECT date_trunc('hour', ts), channel, count(*), count(DISTINCT store) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT date_trunc('week', ts), ts::DATE, strftime(ts, '%a %H'), count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT datepart('hour', ts), datepart('day', ts), datepart('month', ts), datepart('year', ts), count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT date_bin(interval '7200 second', ts, timestamp '1970-01-01T00:00:00Z'), count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT floor(extract(epoch FROM ts) / 21600) * 21600, count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT epoch_us(ts) // 7200000000, count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT epoch_ms(date_trunc('day', ts)), date_diff('day', ts, TIMESTAMP '2024-06-01'), count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT count(*), count(ts), count(DISTINCT store) FROM s.sales WHERE ts >= cast('2024-03-29T10:20:00Z' as timestamp) AND ts <= '2024-04-02T10:11:12Z';
/*+ served */ SELECT count(ts), count(*) FILTER (WHERE ts >= '2024-04-01') FROM s.sales;
/*+ served */ SELECT count(*) FROM s.sales WHERE ts < now() - INTERVAL 24 HOUR;
/*+ served */ SELECT count(*) FROM s.sales WHERE ts IS NULL OR ts >= DATE '2024-04-01';
/*+ served */ SELECT channel, count(*) FILTER (ts > '2024-04-02 10:20'), count(*) FILTER (ts <= '2024-04-02 10:40') FROM s.sales WHERE ts > '2024-03-29 01:10' GROUP BY 1;
/*+ served */ SELECT ts >= '2024-04-01 00:44:59.999999' AS recent, count(*), count(DISTINCT store) FROM s.sales GROUP BY 1;
/*+ served */ SELECT count(*) FROM s.sales WHERE ts < '2024-03-29 10:20' OR ts > '2024-04-02 10:20' OR channel = 'app';
/*+ served */ SELECT count(*) FROM s.sales WHERE ts >= epoch_ms(1711707600123) AND ts < epoch_ms(1712016000000);
/*+ served */ SELECT count(*) FROM s.sales WHERE epoch(ts) >= 1711707600 AND epoch(ts) < 1712016000;
/*+ served */ SELECT count(*) FROM s.sales WHERE epoch(ts) > 1711594799.999999 AND epoch(ts) <= 1712016000.5;
/*+ served */ SELECT count(*) FROM s.sales WHERE ts + INTERVAL 70 MINUTE > '2024-03-29' AND date_trunc('minute', ts - INTERVAL 1 DAY) <= '2024-04-01 10:30:30';
/*+ coarser_grain */ SELECT count(*) FROM s.sales WHERE TIMESTAMP '2024-04-03' - ts < INTERVAL 50 HOUR;
/*+ coarser_grain */ SELECT minute(ts), count(*) FROM s.sales GROUP BY 1;
/*+ coarser_grain */ SELECT time_bucket(INTERVAL 90 MINUTE, ts), count(*) FROM s.sales GROUP BY 1;
/*+ coarser_grain */ SELECT date_bin(INTERVAL 1 HOUR, ts, TIMESTAMP '2024-01-01 00:30:00'), count(*) FROM s.sales GROUP BY 1;
/*+ coarser_grain */ SELECT count(*) FROM s.sales WHERE ts = TIMESTAMP '2024-03-28 03:00:00';
-- The cast and epoch_ms round, so the last microsecond of an hour falls into the next.
/*+ coarser_grain */ SELECT epoch(ts)::BIGINT // 3600, count(*) FROM s.sales GROUP BY 1;
/*+ coarser_grain */ SELECT epoch_ms(ts) // 3600000, count(*) FROM s.sales GROUP BY 1;
/*+ missing_measure */ SELECT max(ts) FROM s.sales;

CREATE OR REPLACE REFLECTION r AS SELECT date_trunc('day', ts), id, store FROM s.sales;
/*+ served */ SELECT id FROM s.sales WHERE ts < '2024-03-30 12:00' OR store = 1;

CREATE OR REPLACE REFLECTION r AS SELECT date_trunc('week', ts), count(*) FROM s.sales GROUP BY ALL;
/*+ coarser_grain */ SELECT date_trunc('month', ts), count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT yearweek(ts), count(*) FROM s.sales GROUP BY 1;

-- Berlin sets its clocks back within these rows. Kolkata is half an hour off.
CREATE OR REPLACE REFLECTION r AS SELECT date_trunc('hour', tz), count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT date_trunc('day', tz AT TIME ZONE 'Europe/Berlin'), hour(timezone('Europe/Berlin', tz)), count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT time_bucket(INTERVAL 1 DAY, tz, 'America/New_York'), count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT DATE_BIN(INTERVAL '120 minutes', tz, TIMESTAMP '1970-01-01 00:00:00'), count(*) FROM s.sales GROUP BY 1;
/*+ served */ SELECT count(*) FROM s.sales WHERE tz AT TIME ZONE 'Europe/Berlin' >= '2024-10-27' AND tz AT TIME ZONE 'Asia/Kolkata' < '2024-10-30 10:10';
-- Berlin's clocks show this twice.
/*+ coarser_grain */ SELECT count(*) FROM s.sales WHERE tz AT TIME ZONE 'Europe/Berlin' >= '2024-10-27 02:30';
/*+ coarser_grain */ SELECT (tz AT TIME ZONE 'Asia/Kolkata')::DATE, count(*) FROM s.sales GROUP BY 1;

-- A measure that cannot be merged stands only in the way of queries that want it.
CREATE OR REPLACE REFLECTION r AS SELECT ts::DATE, store, corr(units, price), count(DISTINCT channel) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT store, count(*), count(DISTINCT channel) FROM s.sales WHERE ts > '2024-03-29 10:20' GROUP BY 1;
/*+ missing_measure */ SELECT ts::DATE, store, corr(units, price) FROM s.sales WHERE ts > '2024-03-29 10:20' GROUP BY ALL;
