-- Lines up :most posts of the attached store `whole`: those of the stories that score most.
-- That store need have no story for a lone post, which scores a half if it has a title.
SELECT coalesce(max(n), 0) AS held FROM whole.posts;

CREATE TABLE told AS
SELECT stream, cluster, score FROM whole.stories WHERE posts > 1 ORDER BY score DESC, posts DESC, stream, cluster;
CREATE UNIQUE INDEX told_by_name ON told (stream, cluster);

CREATE TEMP VIEW of_stories AS
SELECT n, told.rowid AS story, score FROM told NOT INDEXED CROSS JOIN whole.posts USING (stream, cluster);
CREATE TEMP VIEW alone AS
SELECT n, title FROM whole.posts p NOT INDEXED
WHERE cluster = id AND NOT EXISTS (SELECT 1 FROM told t WHERE (t.stream, t.cluster) = (p.stream, p.cluster));

CREATE TABLE ranked AS
SELECT n, story FROM of_stories WHERE score >= 0.5 UNION ALL SELECT n, NULL FROM alone WHERE title NOTNULL
UNION ALL SELECT n, story FROM of_stories WHERE score < 0.5 UNION ALL SELECT n, NULL FROM alone WHERE title ISNULL
LIMIT :most;
