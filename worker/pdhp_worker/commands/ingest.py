"""`pdhp ingest`: files or a pipe into the submission topic."""

import asyncio

import click

from pdhp.settings import PRESETS, Settings
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.reading import ReadOptions, Report
from pdhp_topics.reading.report import counted
from pdhp_worker.commands.connection_options import connection_options
from pdhp_worker.commands.input_options import input_options
from pdhp_worker.commands.shared_options import partitions_option


def _positive(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1e9:
        raise click.BadParameter("it must be above 0 and at most 1e9")
    return value


@click.command("ingest")
@input_options
@click.option("--speed", type=float, callback=_positive, metavar="N", help="Play at N times real time.")
@click.option("--again", is_flag=True, help="Send every post, also those that an earlier run sent.")
@click.option("--allow-old", is_flag=True, help="Send posts that the worker will skip as too old.")
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    default="news",
    help="The worker's, which gives its horizon.",
)
@click.option(
    "--horizon", type=float, callback=_positive, metavar="HOURS", help="The worker's, if it was set."
)
@partitions_option()
@connection_options
def command(
    files: tuple[str, ...],
    reading: ReadOptions,
    connection: Connection,
    speed: float | None,
    again: bool,
    allow_old: bool,
    preset: str,
    horizon: float | None,
    partitions: int,
) -> None:
    """Send files or folders to Kafka in time order, or a pipe (-) as it arrives.

    Run again on the same files, it goes on where it stopped.
    """
    from pdhp_topics.ingest import IngestOptions, ingest
    from pdhp_topics.kafka.setup import ensure_topics
    from pdhp_topics.reading.sources import find_sources

    options = IngestOptions(
        None if allow_old else horizon or Settings.of(preset=preset).horizon, speed, again
    )
    # A missing file or a wrong address should show now, not after an hour of sorting.
    find_sources(files, lambda _: None)
    partitions = asyncio.run(ensure_topics(connection, partitions))
    with Report() as report:
        sent = ingest(connection, partitions, files, reading, report, options)
    click.echo(report.summary(), err=True)
    earlier = f" An earlier run sent {sent.earlier:,}; --again sends those too." if sent.earlier else ""
    click.echo(f"Sent {counted(sent.now, 'post')} to {connection.submissions_topic}.{earlier}", err=True)
    report.check()
