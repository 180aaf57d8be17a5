"""The edges: record types, topic set-up, Pushshift ingest and the subscriber client."""
