"""Reads posts from files, folders and pipes, in the forms that Reddit data comes in."""

from topics.reading.options import ReadOptions
from topics.reading.posts import Input, open_input, read_posts
from topics.reading.report import Report
from topics.reading.sources import refuse_overwrite

__all__ = ["Input", "ReadOptions", "Report", "open_input", "read_posts", "refuse_overwrite"]
