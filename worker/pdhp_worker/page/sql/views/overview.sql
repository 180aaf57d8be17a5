-- include period
SELECT min(coalesce(:end, :now), :now) AS moment;

-- A story scores no more in a period than its posts there, so the best are among those that score most in all.
-- A small stream's stories are quicker to sort than to pick out of the index.
WITH candidates AS (
  SELECT * FROM (
    SELECT * FROM (
      SELECT stream, cluster, score, last_utc FROM stories INDEXED BY stories_by_score
      WHERE (:stream ISNULL OR :held > 50000) AND posts > 1 AND score > 0 AND last_utc >= :since AND first_utc <= :to
        AND (:stream ISNULL OR stream = :stream)
      ORDER BY score DESC, last_utc DESC LIMIT 1000)
    UNION ALL
    SELECT * FROM (  -- Lone posts that score at all score alike.
      SELECT stream, cluster, score, last_utc FROM stories INDEXED BY stories_by_start
      WHERE (:stream ISNULL OR :held > 50000) AND first_utc BETWEEN :since AND :to AND (:stream ISNULL OR stream = :stream)
        AND posts = 1 AND score > 0
      ORDER BY first_utc DESC LIMIT 1000)
    ORDER BY score DESC, last_utc DESC LIMIT 1000)
  UNION ALL
  SELECT * FROM (
    SELECT stream, cluster, score, last_utc FROM stories
    WHERE :held <= 50000 AND stream = :stream AND +score > 0 AND +last_utc >= :since AND +first_utc <= :to
    ORDER BY +score DESC LIMIT 1000)
), counted AS MATERIALIZED (
  SELECT *, (
    SELECT count(*) FROM posts p WHERE (p.stream, p.cluster) = (c.stream, c.cluster) AND time BETWEEN :since AND :to
  ) AS posts FROM candidates c
)
SELECT json_group_array(json_array(stream, cluster, json_object('posts', posts, 'list', 'main'))) AS main
FROM (SELECT * FROM counted WHERE posts ORDER BY min(score, posts) DESC, posts DESC, last_utc DESC, cluster LIMIT 30);

-- Those that the model calls trending, then those whose last 6 hours most exceed their usual rate.
WITH active AS MATERIALIZED (
  SELECT s.*, (
    SELECT count(*) FROM posts p
    WHERE (p.stream, p.cluster) = (s.stream, s.cluster) AND time > :moment - 21600 AND time <= :moment
  ) AS lately
  FROM (
    SELECT stream, cluster FROM stories INDEXED BY stories_by_end
    WHERE posts > 1 AND last_utc > :moment - 21600 AND first_utc <= :moment AND score > 0
      AND (:stream ISNULL OR stream = :stream)
    ORDER BY score DESC LIMIT 500
  ) CROSS JOIN stories s USING (stream, cluster)
  WHERE NOT ended OR :moment < :now
), rising AS (
  SELECT *, coalesce(trended_utc BETWEEN :moment - 10800 AND :moment AND spread >= 4, 0) AS called,
    min(1, spread / min(posts, 20)) * min(spread, lately - (posts - lately) * 21600.0 / max(last_utc - first_utc, 7 * 86400)) AS rise
  FROM active
)
SELECT json_group_array(json_array(stream, cluster, json_object('list', 'trending'))) AS trending
FROM (SELECT * FROM rising WHERE called OR lately > 1 AND rise > 1 ORDER BY called DESC, rise DESC, lately DESC, cluster LIMIT 10);

-- :keep names the stories that a reader still has on the screen.
SELECT json_group_array(json(value)) AS chosen FROM (
  SELECT value FROM json_each(:main) UNION ALL SELECT value FROM json_each(:trending)
  UNION ALL
  SELECT json_array(value ->> 0, value ->> 1, json_object('list', 'kept', 'posts', (
    SELECT count(*) FROM posts WHERE (stream, cluster) = (value ->> 0, value ->> 1) AND time BETWEEN :since AND :to)))
  FROM json_each(coalesce(:keep, '[]')));
-- include rows

SELECT json_object(
  'stream', :stream,
  'streams', (SELECT json_group_array(stream) FROM (SELECT * FROM (SELECT stream FROM streams ORDER BY posts DESC LIMIT 500) ORDER BY 1)),
  'all_streams', (SELECT count(*) FROM streams),
  'start_utc', :from, 'end_utc', :to, 'earliest_utc', :earliest, 'latest_utc', :latest, 'step', :step,
  'posts', (
    SELECT coalesce(sum(iif(first_utc >= :since AND last_utc <= :to, posts, (
      SELECT count(*) FROM posts NOT INDEXED
      WHERE n BETWEEN first_n AND last_n AND time >= hour AND time < hour + 3600 AND time BETWEEN :since AND :to
        AND (:stream ISNULL OR stream = :stream)))), 0)
    FROM hours WHERE stream = :scope AND hour > :since - 3600 AND hour <= :to),
  'clusters', iif(:stream NOTNULL AND :held <= 50000,
    (SELECT count(*) FROM stories WHERE stream = :stream AND +first_utc BETWEEN :since AND :to),
    (SELECT count(*) FROM stories INDEXED BY stories_by_start
     WHERE first_utc BETWEEN :since AND :to AND (:stream ISNULL OR stream = :stream))
  ) + (
    SELECT count(*) FROM stories s INDEXED BY stories_by_end
    WHERE :since > 0 AND posts > 1 AND last_utc >= :since AND first_utc < :since AND (:stream ISNULL OR stream = :stream)
      AND EXISTS (SELECT 1 FROM posts p WHERE (p.stream, p.cluster) = (s.stream, s.cluster) AND time BETWEEN :since AND :to)),
  'main', (SELECT json_group_array(json_remove(value, '$.list')) FROM json_each(:rows) WHERE value ->> 'list' = 'main'),
  'trending', (SELECT json_group_array(json_remove(value, '$.list')) FROM json_each(:rows) WHERE value ->> 'list' = 'trending'),
  'kept', (SELECT json_group_array(json_remove(value, '$.list')) FROM json_each(:rows) WHERE value ->> 'list' = 'kept'),
  'about', (SELECT json_group_object(name, json(value)) FROM about)
) AS answer;
