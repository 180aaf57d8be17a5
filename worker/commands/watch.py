"""`pdhp watch`: the clusters as they form."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator

import click
import msgspec

from topics.connection import Connection
from topics.records import ClusterEvent
from worker.commands.connection_options import connection_options

_REDRAW_SECONDS = 0.25


@click.command("watch")
@click.option("--stop-at-end", is_flag=True, help="Show what has been published so far, and exit.")
@connection_options
def command(connection: Connection, stop_at_end: bool) -> None:
    """Show the largest live clusters as they form.

    Into a pipe or a file, write every cluster event as a line of JSON.
    """
    from topics.following import follow

    batches = follow(connection, connection.clusters_topic, stop_at_end=stop_at_end)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_draw(batches) if sys.stdout.isatty() else _print(batches))


async def _print(batches: AsyncIterator[list[bytes]]) -> None:
    async for values in batches:
        sys.stdout.buffer.writelines(value + b"\n" for value in values)
        sys.stdout.buffer.flush()


async def _draw(batches: AsyncIterator[list[bytes]]) -> None:
    from rich.live import Live

    from worker.cluster_table import cluster_table

    decode = msgspec.json.Decoder(ClusterEvent).decode
    clusters: dict[tuple[str, str], ClusterEvent] = {}
    live = Live(auto_refresh=False)
    now, drawn = asyncio.get_running_loop().time, 0.0

    def draw() -> None:
        live.start()  # Not sooner, or a wrong address would leave an empty table behind.
        live.update(cluster_table(clusters.values(), max(1, live.console.height - 4)), refresh=True)

    try:
        async for values in batches:
            for event in map(decode, values):
                if event.event in ("ended", "merged"):
                    clusters.pop((event.stream, event.cluster), None)
                else:
                    clusters[event.stream, event.cluster] = event
            if now() - drawn >= _REDRAW_SECONDS:
                draw()
                drawn = now()
        draw()
    finally:
        live.stop()
