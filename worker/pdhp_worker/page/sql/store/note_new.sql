-- Takes in the posts after :after.
-- include count_new

INSERT INTO sites SELECT domain, stream, cluster FROM posts NOT INDEXED WHERE n > :after AND domain NOTNULL
ON CONFLICT DO UPDATE SET only_cluster = NULL WHERE only_cluster <> excluded.only_cluster;
