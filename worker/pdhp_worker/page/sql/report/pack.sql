-- Copies the first :most posts that rank.sql lined up or, to learn what they would take, one part in :every.
-- It leaves out what the page does not show, and puts like with like, which compresses better.
CREATE TEMP TABLE best AS SELECT n FROM ranked WHERE rowid <= :most ORDER BY n;
-- A sample keeps neighbours together, since they compress each other.
DELETE FROM best WHERE :every > 1 AND rowid / 256 % :every;

CREATE TABLE packed_posts AS
SELECT id, stream, nullif(cluster, id) AS cluster, created_utc, nullif(time, created_utc) AS time, subreddit, deleted
FROM best CROSS JOIN whole.posts USING (n);
CREATE TABLE packed_titles AS SELECT title, stems FROM best CROSS JOIN whole.posts USING (n);
CREATE TABLE packed_links AS
SELECT iif(domain = 'reddit.com' AND instr(url, '/comments/' || id || '/'), '', url) AS url, domain
FROM best CROSS JOIN whole.posts USING (n);

CREATE TEMP TABLE kept AS SELECT stream, cluster FROM told
WHERE rowid <= (SELECT max(story) FROM ranked WHERE rowid <= :most) ORDER BY 1, 2;
DELETE FROM kept WHERE :every > 1 AND rowid / 64 % :every;

INSERT INTO stories
SELECT stream, cluster, size, reposts, words, headline_id,
  (SELECT json_group_array(round(value, 2)) FROM json_each(kernel_weights)),
  ended, theme, trended_utc, posts, first_utc, last_utc, domains, subreddits, spread, score, 0, forecast
FROM kept CROSS JOIN whole.stories USING (stream, cluster);
INSERT INTO moments SELECT m.* FROM kept CROSS JOIN whole.moments m USING (stream, cluster);
INSERT INTO merges
SELECT m.* FROM kept CROSS JOIN whole.merges m INDEXED BY merges_by_survivor ON (m.stream, survivor) = (kept.stream, kept.cluster);
INSERT INTO open_since SELECT * FROM whole.open_since;
INSERT INTO about SELECT * FROM whole.about;
