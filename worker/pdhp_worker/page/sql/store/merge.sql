-- Moves what belongs to the changed clusters that have merged.
INSERT INTO gone SELECT merges.* FROM changed CROSS JOIN merges USING (stream, cluster);

UPDATE posts SET cluster = (SELECT survivor FROM merges m WHERE (m.stream, m.cluster) = (posts.stream, posts.cluster))
WHERE n IN (SELECT n FROM gone CROSS JOIN posts USING (stream, cluster));

INSERT INTO moments
SELECT stream, survivor, day, time, intensity, words, headline_id
FROM gone CROSS JOIN moments USING (stream, cluster) WHERE true
ON CONFLICT DO NOTHING;

INSERT INTO stories (stream, cluster, trended_utc)
SELECT stream, survivor, trended_utc FROM gone CROSS JOIN stories USING (stream, cluster) WHERE trended_utc NOTNULL
ON CONFLICT DO UPDATE SET trended_utc = max(coalesce(trended_utc, 0), excluded.trended_utc);

DELETE FROM moments WHERE (stream, cluster) IN (SELECT stream, cluster FROM gone);
DELETE FROM stories WHERE (stream, cluster) IN (SELECT stream, cluster FROM gone);
DELETE FROM changed WHERE (stream, cluster) IN (SELECT stream, cluster FROM gone);
INSERT OR IGNORE INTO changed SELECT stream, survivor FROM gone;
DELETE FROM gone;
