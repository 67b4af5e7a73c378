CREATE TABLE s.events AS
SELECT id, ts, product, channel, units,
  [['a', 'b'], ['b', 'b', NULL], [], NULL, ['c']][1 + id % 5]::VARCHAR[] AS tags,
  [[{port: 22, hits: units}], [{port: 80, hits: 1}, {port: 22, hits: NULL}], []][1 + id % 3] AS ports
FROM s.sales;

-- Every spelling of one unnesting is the same.
CREATE OR REPLACE REFLECTION r AS SELECT ts::DATE, product, tag, count(*), sum(units), max(id) FROM s.events, unnest(tags) AS u(tag) GROUP BY ALL;
/*+ served */ SELECT tag, count(*) FROM s.events e CROSS JOIN UNNEST(e.tags) AS x(tag) GROUP BY 1;
/*+ served */ SELECT t, avg(units) FROM (SELECT unnest(tags) AS t, units, ts FROM s.events) WHERE ts >= '2024-03-30 07:10' GROUP BY 1;
/*+ served */ SELECT unnest, max(id) FROM s.events JOIN unnest(tags) ON unnest <> 'a' GROUP BY 1;
/*+ served */ SELECT tag, count(tag.tag) FROM s.events, unnest(tags) AS tag GROUP BY 1;
/*+ served */ SELECT DISTINCT upper(unnest(tags)) FROM s.events WHERE product = 2;
/*+ served */ WITH e AS (SELECT tags AS labels, product FROM s.events) SELECT l, count(*) FROM e, unnest(labels) AS u(l) GROUP BY 1;
/*+ served */ SELECT brand, tag, sum(units) FROM s.products JOIN s.events USING (product), unnest(tags) AS u(tag) GROUP BY ALL;
/*+ served */ SELECT brand, count(tag), count(*) FROM s.products p LEFT JOIN (SELECT product, unnest(tags) AS tag FROM s.events) e ON e.product = p.product GROUP BY ALL;
/*+ served */ SELECT brand FROM s.products p WHERE EXISTS (SELECT unnest(tags) FROM s.events e WHERE e.product = p.product AND ts < '2024-03-29');

-- Rows without elements are gone, and others are repeated.
/*+ other_join */ SELECT count(*) FROM s.events;
/*+ other_join */ SELECT tag, count(*) FROM s.events, unnest(tags[1:1]) AS u(tag) GROUP BY 1;
/*+ other_join */ SELECT tag, count(*) FROM s.events, unnest(tags) AS u(tag), unnest(ports) AS v(p) GROUP BY 1;
/*+ kept_as_text */ SELECT tag, count(*) FROM s.events LEFT JOIN unnest(tags) AS u(tag) ON true GROUP BY 1;
/*+ kept_as_text */ SELECT tag, n, count(*) FROM s.events, unnest(tags) WITH ORDINALITY AS u(tag, n) GROUP BY ALL;

-- Two in a select list are zipped, and one comes after grouping and windows.
/*+ kept_as_text */ SELECT DISTINCT unnest(tags), unnest(ports) FROM s.events;
/*+ kept_as_text */ SELECT unnest(tags), count(*) FROM s.events GROUP BY tags;
/*+ kept_as_text */ SELECT DISTINCT unnest(tags), count(*) OVER () FROM s.events;
/*+ kept_as_text */ SELECT DISTINCT unnest(ports, recursive := true) FROM s.events;

-- It is topped up and refreshed like a join.
INSERT INTO s.events SELECT * REPLACE (id + 1000 AS id) FROM s.events WHERE id < 30;
DELETE FROM s.events WHERE id % 7 = 1;
/*+ served */ SELECT tag, count(*), max(id) FROM s.events, unnest(tags) AS u(tag) GROUP BY 1;

CREATE OR REPLACE REFLECTION r AS SELECT tag, p.port, sum(p.hits) FROM s.events, unnest(tags) AS u(tag), unnest(ports) AS v(p) WHERE units > 0 GROUP BY ALL;
/*+ served */ SELECT p.port, sum(p.hits) FROM s.events, unnest(tags) AS u(tag), unnest(ports) AS v(p) WHERE units > 0 AND tag = 'b' GROUP BY 1;

CREATE OR REPLACE REFLECTION r AS SELECT id, unnest(string_split(channel, 'e')) AS part FROM s.events;
/*+ served */ SELECT id FROM s.events, unnest(string_split(channel, 'e')) AS u(part) WHERE part = 'W';

-- A raw reflection of the lists can be unnested in the table's place, and groups cannot.
CREATE OR REPLACE REFLECTION r AS SELECT tags, units FROM s.events;
/*+ served */ SELECT tag, sum(units) FROM s.events, unnest(tags) AS u(tag) GROUP BY 1;
CREATE OR REPLACE REFLECTION r AS SELECT tags, count(*) FROM s.events GROUP BY 1;
/*+ needs_detail */ SELECT tag, count(*) FROM s.events, unnest(tags) AS u(tag) GROUP BY 1;

-- A cast that a filter or a join keeps from failing must not come before them.
CREATE TABLE s.texts AS SELECT id, CASE WHEN id % 4 = 0 THEN 'oops' ELSE '[1, 2]' END AS js FROM s.sales;
CREATE TABLE s.valid AS SELECT i AS id FROM range(900) AS t(i) WHERE i % 4 > 0;
CREATE OR REPLACE REFLECTION r AS SELECT id, js FROM s.texts;
/*+ served */ SELECT id, unnest(js::INTEGER[]) FROM s.texts WHERE json_valid(js);
/*+ served */ SELECT count(*) FROM s.texts a JOIN s.texts b ON (a.js::INTEGER[])[1] = b.id WHERE a.js <> 'oops';
CREATE OR REPLACE REFLECTION r AS SELECT id, unnest(js::INTEGER[]) FROM s.texts JOIN s.valid USING (id);
/*+ served */ SELECT id, unnest(js::INTEGER[]) FROM s.texts JOIN s.valid USING (id);

-- In a lambda the types are not known, so a sum may be one of lists.
CREATE OR REPLACE REFLECTION r AS SELECT list_reduce([id, units], lambda a, b: a + b), list_reduce([tags, ['z']], lambda a, b: a + b) FROM s.events;
/*+ served */ SELECT list_reduce([id, units], lambda a, b: a + b) FROM s.events;
/*+ missing_column */ SELECT list_reduce([tags, ['z']], lambda a, b: b + a) FROM s.events;
