CREATE SCHEMA logs;
CREATE TABLE logs.logins (ts TIMESTAMP, usr VARCHAR, ok BOOLEAN, ms INTEGER) PARTITIONED BY (day(ts));
CREATE TABLE logs.users AS FROM (VALUES ('a', 'red'), ('b', 'blue')) AS v(usr, team);
INSERT INTO logs.logins VALUES ('2026-01-01', 'a', false, 10), ('2026-01-01', 'b', true, 20), ('2026-01-02', 'a', true, 30);
CREATE REFLECTION by_day WITH (refresh = 'manual') AS
SELECT ts::DATE AS day, sum(ms), max(ms), count(DISTINCT usr), approx_count_distinct(usr), var_pop(ms) FROM logs.logins GROUP BY day;
INSERT INTO logs.logins VALUES ('2026-01-02', 'b', true, 50);
DELETE FROM logs.logins WHERE ms = 20;
REFRESH REFLECTION by_day;
CREATE REFLECTION by_user WITH (sort_by = 'usr', refresh = 'cron 0 8 * * *') AS SELECT usr, ms FROM logs.logins;
CREATE REFLECTION joined WITH (publish = 'logs.published') AS SELECT team, count(*) AS logins FROM logs.logins JOIN logs.users USING (usr) GROUP BY team;
ALTER REFLECTION joined DISABLE;
CREATE MATERIALIZED VIEW logs.failures AS SELECT usr, count(*) AS n FROM logs.logins WHERE NOT ok GROUP BY usr;
