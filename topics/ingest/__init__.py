"""Sends posts to the submission topic."""

from topics.ingest.sender import IngestOptions, Sent, ingest

__all__ = ["IngestOptions", "Sent", "ingest"]
