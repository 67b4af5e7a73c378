CREATE OR REPLACE REFLECTION r AS SELECT units, channel, count(*) FROM s.sales WHERE units > 2 GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales WHERE units >= 3;
/*+ served */ SELECT count(*) FROM s.sales WHERE units > 2.5;
/*+ served */ SELECT count(*) FROM s.sales WHERE NOT units <= 4;
/*+ served */ SELECT count(*) FROM s.sales WHERE units = 3 AND channel = 'web' OR units IN (5, 6);
/*+ served */ SELECT count(*) FROM s.sales WHERE units = ANY([3, 5]) AND NOT channel = ANY(ARRAY['web', 'app']);
/*+ kept_as_text */ SELECT count(*) FROM s.sales WHERE units = ANY([3, 2.5]);
/*+ served */ SELECT count(*) FROM s.sales WHERE units BETWEEN 7 AND 4;
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE units > 1.99;
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE units >= 2;
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE units > 1.5;
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE units > 5 OR units IS NULL;
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE units > 5 OR channel = 'web';
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE (units <= 2) IS NOT TRUE;

CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.sales WHERE channel <> 'app' GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales WHERE channel NOT IN ('app', 'web');
/*+ served */ SELECT count(*) FROM s.sales WHERE channel > 'b';
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE channel IS DISTINCT FROM 'app';

CREATE OR REPLACE REFLECTION r AS SELECT channel, count(*) FROM s.sales WHERE channel LIKE 'w%' GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales WHERE channel = 'web';
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE channel IN ('web', 'Web');

CREATE OR REPLACE REFLECTION r AS SELECT gift, count(*) FROM s.sales WHERE gift GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales WHERE gift = true;
/*+ served */ SELECT count(*) FROM s.sales WHERE gift IS TRUE;
/*+ narrower_filter */ SELECT count(*) FROM s.sales WHERE gift IS NOT FALSE;

-- NaN is greater than every number, and the two zeros share a group.
CREATE OR REPLACE REFLECTION r AS SELECT score, count(*) FROM s.sales WHERE score >= 0 GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales WHERE score > 1;
/*+ served */ SELECT count(*) FROM s.sales WHERE score = 0;
/*+ missing_column */ SELECT score::VARCHAR, count(*) FROM s.sales WHERE score >= 0 GROUP BY 1;
/*+ missing_column */ SELECT count(*) FROM s.sales WHERE score >= 0 AND signbit(score);
/*+ missing_measure */ SELECT min(1 / score) FROM s.sales WHERE score >= 0;

-- Dashboards switch a filter off with a constant.
CREATE OR REPLACE REFLECTION r AS SELECT store, count(*) FROM s.sales GROUP BY ALL;
/*+ served */ SELECT count(*) FROM s.sales WHERE ('All' = 'All' OR channel = 'All') AND (NULL IS NULL OR units = NULL) AND (1 IS NULL OR store = 1);
/*+ missing_column */ SELECT count(*) FROM s.sales WHERE 'web' = 'All' OR channel = 'web';
