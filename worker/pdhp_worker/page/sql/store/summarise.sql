-- Counts and scores the changed stories.
INSERT INTO stories (stream, cluster, posts, first_utc, last_utc)
SELECT stream, cluster, count(*), min(time), max(time)
FROM changed CROSS JOIN posts USING (stream, cluster) WHERE true GROUP BY changed.stream, changed.cluster
ON CONFLICT DO UPDATE SET posts = excluded.posts, first_utc = excluded.first_utc, last_utc = excluded.last_utc;

-- Most posts are alone, and need none of what follows.
UPDATE stories SET (domains, subreddits, spread, score, scored) = (
  SELECT domain NOTNULL, subreddit NOTNULL, 0.5, 0.5 * (title NOTNULL), 1
  FROM posts WHERE (posts.stream, posts.cluster) = (stories.stream, stories.cluster))
WHERE posts = 1 AND (stream, cluster) IN (SELECT stream, cluster FROM changed);

-- A story scores the posts by which its busiest day exceeds its usual rate, as far as its spread makes them
-- credible, less the share that was deleted. A voice is a site that is linked to, or half of one if no other story links
-- to it. A post with no link, or with one to where anybody can publish, speaks for itself. A title counts once.
-- So spam has a few voices, however much it posts. pdhp/spread.py has the same sum for events, and a test holds them equal.
-- The usual rate is taken over a week at least, so that a story's second day hardly counts against its first.
-- A large story is scored again only when it has grown by a fiftieth.
UPDATE stories SET (domains, subreddits, spread, score, scored) = (
  SELECT domains, subreddits, kept * spread,
    kept * min(spread, max(1, busiest - (stories.posts - busiest) / max((last_utc - first_utc) / 86400.0 - 1, 7))),
    stories.posts
  FROM (
    SELECT *, max(1.5 * voices - 1 + min(voices - 1, max(subreddits - 1, 0)) / 2.0, 0.6) AS spread
    FROM (
      SELECT count(DISTINCT domain) AS domains, count(DISTINCT subreddit) AS subreddits, avg(title NOTNULL) AS kept,
        min(count(DISTINCT lower(title)), count(DISTINCT CASE
          WHEN domain ISNULL OR domain IN (
            'reddit.com', 'old.reddit.com', 'redd.it', 'i.redd.it', 'v.redd.it', 'imgur.com', 'i.imgur.com', 'x.com',
            'twitter.com', 'mobile.twitter.com', 'youtube.com', 'youtu.be', 'streamable.com', 'bsky.app', 't.me'
          ) THEN lower(title) ELSE domain END) - 0.5 * count(DISTINCT iif(only_cluster NOTNULL, domain, NULL))) AS voices
      FROM posts LEFT JOIN sites USING (domain) WHERE (posts.stream, posts.cluster) = (stories.stream, stories.cluster)
    ), (
      SELECT max(in_a_day) AS busiest FROM (
        SELECT count(*) OVER (ORDER BY time RANGE 86399 PRECEDING) AS in_a_day
        FROM posts WHERE (posts.stream, posts.cluster) = (stories.stream, stories.cluster))
    )
  ))
WHERE posts > 1 AND posts > scored * 1.02 AND (stream, cluster) IN (SELECT stream, cluster FROM changed);

DELETE FROM changed;
