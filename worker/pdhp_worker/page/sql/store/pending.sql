-- Scratch tables are made once: to make or drop one, SQLite throws away every prepared statement.
CREATE TEMP TABLE counted (stream, hour, posts, first_n, last_n, first_utc, last_utc);
CREATE TEMP TABLE gone (stream TEXT, cluster TEXT, survivor TEXT);
CREATE TEMP TABLE erased (n INTEGER, stream TEXT, cluster TEXT);
CREATE TEMP TABLE changed (stream TEXT, cluster TEXT, PRIMARY KEY (stream, cluster)) WITHOUT ROWID;

-- A row put in here is a merge. The table `merges` then leads every cluster to its survivor in one step.
CREATE TEMP VIEW merging (stream, cluster, "into") AS SELECT NULL, NULL, NULL;
CREATE TEMP TRIGGER merge INSTEAD OF INSERT ON merging BEGIN
  INSERT INTO merges
  SELECT new.stream, new.cluster,
    coalesce((SELECT survivor FROM merges WHERE (stream, cluster) = (new.stream, new."into")), new."into") AS survivor
  WHERE survivor <> new.cluster;
  UPDATE merges SET survivor = (SELECT survivor FROM merges WHERE (stream, cluster) = (new.stream, new.cluster))
  WHERE (stream, cluster) IN (SELECT stream, cluster FROM merges INDEXED BY merges_by_survivor WHERE (stream, survivor) = (new.stream, new.cluster))
    AND EXISTS (SELECT 1 FROM merges WHERE (stream, cluster) = (new.stream, new.cluster));
  INSERT INTO changed VALUES (new.stream, new.cluster);
END;
