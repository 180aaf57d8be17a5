-- Counts the posts after :after.
INSERT INTO counted
SELECT stream, CAST(time AS INTEGER) / 3600 * 3600 AS hour, count(*) AS posts,
  min(n) AS first_n, max(n) AS last_n, min(time) AS first_utc, max(time) AS last_utc
FROM posts NOT INDEXED WHERE n > :after GROUP BY 1, 2;

INSERT INTO hours
SELECT * FROM counted
UNION ALL
SELECT '', hour, sum(posts), min(first_n), max(last_n), min(first_utc), max(last_utc) FROM counted WHERE true GROUP BY hour
ON CONFLICT DO UPDATE SET posts = posts + excluded.posts, last_n = excluded.last_n,
  first_utc = min(first_utc, excluded.first_utc), last_utc = max(last_utc, excluded.last_utc);

INSERT INTO streams SELECT stream, sum(posts) FROM counted WHERE true GROUP BY stream
ON CONFLICT DO UPDATE SET posts = posts + excluded.posts;

DELETE FROM counted;
