UPDATE stories SET scored = 0 WHERE (stream, cluster) IN (SELECT stream, cluster FROM changed);
