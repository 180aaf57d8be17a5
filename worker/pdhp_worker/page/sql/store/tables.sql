-- Times are seconds since 1970, in UTC. The comments inside a table are what `.schema` shows a user.

CREATE TABLE posts (
  n INTEGER PRIMARY KEY,  -- the order in which they were clustered
  id TEXT NOT NULL,
  stream TEXT NOT NULL,
  cluster TEXT NOT NULL,  -- after all merges
  created_utc NUMERIC NOT NULL,
  time NUMERIC NOT NULL,  -- created_utc or, if that lies ahead of the stream's clock, the clock
  subreddit TEXT,
  confidence REAL,
  deleted INTEGER NOT NULL,  -- marked as deleted, or forgotten: the columns below are then null
  title TEXT,
  url TEXT,
  domain TEXT,
  stems TEXT  -- for the search index, of a title that is not in English
);

CREATE TABLE stories (
  stream TEXT NOT NULL,
  cluster TEXT NOT NULL,
  size INTEGER NOT NULL DEFAULT 0,  -- as of its last event, as are the next six
  reposts INTEGER NOT NULL DEFAULT 0,
  words TEXT NOT NULL DEFAULT '[]',
  headline_id TEXT,
  kernel_weights TEXT NOT NULL DEFAULT '[]',
  ended INTEGER NOT NULL DEFAULT 0,
  theme TEXT,  -- null for a lone post
  trended_utc NUMERIC,  -- its last trending event
  posts INTEGER NOT NULL DEFAULT 0,  -- its rows in posts, from which the rest is counted
  first_utc NUMERIC,
  last_utc NUMERIC,
  domains INTEGER NOT NULL DEFAULT 0,
  subreddits INTEGER NOT NULL DEFAULT 0,
  spread REAL NOT NULL DEFAULT 0,  -- how many independent posts its sources make credible
  score REAL NOT NULL DEFAULT 0,  -- what the page ranks by
  scored INTEGER NOT NULL DEFAULT 0,  -- its posts when those four were counted
  forecast TEXT,  -- that of its last event, as JSON
  PRIMARY KEY (stream, cluster)
) WITHOUT ROWID;

CREATE TABLE moments (  -- each day's most intense event, of a story of two posts or more
  stream TEXT NOT NULL,
  cluster TEXT NOT NULL,
  day INTEGER NOT NULL,
  time NUMERIC NOT NULL,
  intensity REAL NOT NULL,
  words TEXT NOT NULL,
  headline_id TEXT,
  PRIMARY KEY (stream, cluster, day)
) WITHOUT ROWID;

CREATE TABLE merges (
  stream TEXT NOT NULL,
  cluster TEXT NOT NULL,
  survivor TEXT NOT NULL,  -- after all merges
  PRIMARY KEY (stream, cluster)
) WITHOUT ROWID;
CREATE INDEX merges_by_survivor ON merges (stream, survivor);

CREATE TABLE skipped (  -- posts in no cluster, other than duplicates
  id TEXT NOT NULL,
  stream TEXT NOT NULL,
  created_utc NUMERIC NOT NULL,
  subreddit TEXT,
  reason TEXT NOT NULL,
  PRIMARY KEY (id, stream)
) WITHOUT ROWID;

CREATE TABLE hours (  -- the stream '' is all streams together
  stream TEXT NOT NULL,
  hour INTEGER NOT NULL,  -- when it starts
  posts INTEGER NOT NULL,
  first_n INTEGER NOT NULL,
  last_n INTEGER NOT NULL,
  first_utc NUMERIC NOT NULL,
  last_utc NUMERIC NOT NULL,
  PRIMARY KEY (stream, hour)
) WITHOUT ROWID;

CREATE TABLE streams (stream TEXT PRIMARY KEY, posts INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE sites (
  domain TEXT PRIMARY KEY,
  stream TEXT NOT NULL,  -- of its first post
  only_cluster TEXT  -- null once it is in more than one, before merges
) WITHOUT ROWID;

CREATE TABLE open_since (  -- from when a stream's lone posts were still open as the run finished
  stream TEXT PRIMARY KEY,
  time NUMERIC NOT NULL
) WITHOUT ROWID;

CREATE TABLE about (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE VIEW headlines AS  -- the posts that may stand for a story: not a bare address
SELECT * FROM posts
WHERE title IS NOT NULL
  AND (instr(title, ' ') OR NOT (title LIKE '%://%' OR lower(title) GLOB '[a-z0-9]*[a-z0-9].[a-z][a-z]*'));
