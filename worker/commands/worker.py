"""`pdhp worker`: the pipeline between Kafka topics."""

import asyncio
import logging
from typing import Any

import click

from topics.connection import Connection
from worker.commands.connection_options import connection_options
from worker.commands.model_options import model_options


@click.command("worker")
@click.option("--stop-at-end", is_flag=True, help="Exit once every post in the topic has its outcome.")
@click.option("--verbose", is_flag=True, help="Also log what Faust and the Kafka clients do.")
@connection_options
@model_options
def command(connection: Connection, given: dict[str, Any], stop_at_end: bool, verbose: bool) -> None:
    """Cluster the submission topic, exactly once.

    The worker resumes from its group's checkpoint in Kafka, and takes from there the model settings that are
    not given.
    """
    from worker.app.service import run_worker

    handler = logging.StreamHandler()
    if not verbose:
        handler.addFilter(logging.Filter("pdhp"))
    source = "%(name)s: " if verbose else ""
    logging.basicConfig(level=logging.INFO, format=f"%(asctime)s {source}%(message)s", handlers=[handler])
    asyncio.run(run_worker(connection, given, stop_at_end))
