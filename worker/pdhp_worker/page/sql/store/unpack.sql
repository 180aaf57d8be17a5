-- Makes a store again of what report/pack.sql wrote. The search index is filled at the first search.
INSERT INTO posts
SELECT p.rowid, id, stream, coalesce(cluster, id), created_utc, coalesce(time, created_utc), subreddit, NULL, deleted,
  title, iif(url = '', 'https://www.reddit.com/comments/' || id || '/', url), domain, stems
FROM packed_posts p CROSS JOIN packed_titles t ON t.rowid = p.rowid CROSS JOIN packed_links l ON l.rowid = p.rowid;

-- The story of a post that stayed alone has nothing that the post has not.
INSERT OR IGNORE INTO stories (stream, cluster, size, ended, posts, first_utc, last_utc, domains, subreddits, spread, score)
SELECT stream, cluster, 1, coalesce(p.time < o.time, 1), 1, p.time, p.time, domain NOTNULL, subreddit NOTNULL, 0.5, 0.5 * (title NOTNULL)
FROM posts p LEFT JOIN open_since o USING (stream) WHERE cluster = id;

SELECT 0 AS after;
-- include pending
-- include count_new
-- include story_index
-- include indexes
-- include search_table
