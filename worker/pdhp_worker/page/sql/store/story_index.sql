CREATE INDEX posts_by_story ON posts (stream, cluster, time);
