-- Erases the text of the posts in :ids, and gives the :stories that they are in.
DELETE FROM waiting WHERE id IN (SELECT value FROM json_each(:ids));

INSERT INTO erased SELECT n, stream, cluster FROM posts WHERE id IN (SELECT value FROM json_each(:ids));
INSERT INTO search (search, rowid, text) SELECT 'delete', n, text FROM erased CROSS JOIN searchable USING (n);
DELETE FROM sites WHERE only_cluster NOTNULL AND domain IN (SELECT domain FROM erased CROSS JOIN posts USING (n));
UPDATE posts SET deleted = 1, title = NULL, url = NULL, domain = NULL, stems = NULL WHERE n IN (SELECT n FROM erased);
UPDATE stories SET scored = 0 WHERE (stream, cluster) IN (SELECT stream, cluster FROM erased);
INSERT OR IGNORE INTO changed SELECT stream, cluster FROM erased;
SELECT json_group_array(json_array(stream, cluster)) AS stories FROM erased;
DELETE FROM erased;
