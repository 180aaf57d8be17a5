-- Marks the stories that have not been scored as they now are.
INSERT OR IGNORE INTO changed
SELECT stream, cluster FROM (SELECT stream, cluster, count(*) AS held FROM posts GROUP BY 1, 2 HAVING held > 1) p
WHERE NOT EXISTS (SELECT 1 FROM stories s WHERE (s.stream, s.cluster, s.scored, s.ended) = (p.stream, p.cluster, held, 1));

-- A cluster ends when its stream has gone on for a :horizon without it, or has itself been quiet for as long.
INSERT INTO open_since
SELECT stream, max(last_utc) - :horizon FROM hours WHERE stream <> '' GROUP BY stream
HAVING max(last_utc) + :horizon >= (SELECT max(last_utc) FROM hours WHERE stream = '');

UPDATE stories SET ended = 0
WHERE first_utc >= (SELECT min(time) FROM open_since) AND size = 1
  AND first_utc >= (SELECT time FROM open_since o WHERE o.stream = stories.stream);
