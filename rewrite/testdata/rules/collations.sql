-- Storage would lose a collation, and with it how text compares.
CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.sales WHERE channel = 'web' GROUP BY ALL;
/*+ kept_as_text */ SELECT count(*) FROM s.sales WHERE channel = 'web' COLLATE NOCASE;

CREATE VIEW s.caseless AS SELECT channel COLLATE NOCASE AS channel, id FROM s.sales;
CREATE OR REPLACE REFLECTION r AS SELECT * FROM s.caseless;
/*+ kept_as_text */ SELECT count(*) FROM s.caseless WHERE channel = 'WEB';
/*+ kept_as_text */ SELECT count(DISTINCT channel) FROM (SELECT * FROM s.caseless);
CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.caseless GROUP BY 1;
/*+ kept_as_text */ SELECT count(*) FROM s.caseless WHERE channel = 'WEB';

-- A block without one is still served.
CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT sum(n) FROM (SELECT channel, count(*) AS n FROM s.sales GROUP BY 1) WHERE channel COLLATE NOCASE = 'WEB';
