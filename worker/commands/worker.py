"""`pdhp worker`: the pipeline between Kafka topics."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topics.connection import Connection
from worker.commands.connection_options import connection_options
from worker.commands.model_options import model_options
from worker.commands.service_options import service_options
from worker.stream_languages import split_given, stream_language_option

if TYPE_CHECKING:
    from worker.web import Address


@click.command("worker")
@click.option("--stop-at-end", is_flag=True, help="Exit once every post in the topic has its outcome.")
@click.option(
    "--from-state",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Go on from a file of `pdhp run --save-state`, unless the group has a checkpoint.",
)
@connection_options
@service_options
@model_options
@stream_language_option
def command(
    connection: Connection,
    given: dict[str, Any],
    stop_at_end: bool,
    address: "Address",
    partitions: int,
    from_state: Path | None,
) -> None:
    """Cluster the submission topic, exactly once.

    The worker resumes from its group's checkpoint in Kafka, and takes from there the model settings that are
    not given. Its web server has /metrics, /healthz and /readyz.
    """
    from pdhp.words import Tokeniser
    from worker.app.service import run_worker

    settings, languages = split_given(given)
    for language in (settings.get("language", "none"), *languages.values()):
        Tokeniser(language)  # An unknown one is an error before any topic is made.
    asyncio.run(run_worker(connection, given, stop_at_end, address, partitions, from_state))
