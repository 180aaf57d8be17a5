-- Those that only the views need. Most stories are a lone post, and are in just one of them.
CREATE INDEX posts_by_id ON posts (id);
CREATE INDEX stories_by_start ON stories (first_utc);
CREATE INDEX stories_by_score ON stories (score DESC, last_utc DESC, first_utc) WHERE posts > 1;
CREATE INDEX stories_by_end ON stories (last_utc, first_utc, score, posts) WHERE posts > 1;
CREATE INDEX stories_by_theme ON stories (stream, theme, posts) WHERE theme NOTNULL;
