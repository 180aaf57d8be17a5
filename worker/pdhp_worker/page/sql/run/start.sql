-- A story is scored as it ends, and again at the finish if another has since linked to a site that was its alone.
CREATE TEMP TRIGGER shared AFTER UPDATE ON sites BEGIN
  UPDATE stories SET scored = 0 WHERE posts > 1 AND (stream, cluster) = (old.stream, coalesce(
    (SELECT survivor FROM merges WHERE (stream, cluster) = (old.stream, old.only_cluster)), old.only_cluster));
END;
