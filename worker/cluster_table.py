"""Clusters as a table for the terminal."""

import heapq
from collections.abc import Iterable
from datetime import UTC, datetime

from rich import box
from rich.table import Table
from rich.text import Text

from topics.records import DEFAULT_STREAM, ClusterEvent
from topics.terminal import printable

_WORDS = 4


def cluster_table(clusters: Iterable[ClusterEvent], rows: int) -> Table:
    """The largest clusters. Cells are `Text`, in which Rich reads no markup."""
    top = heapq.nlargest(rows, clusters, key=lambda cluster: cluster.size)
    has_streams = any(cluster.stream != DEFAULT_STREAM for cluster in top)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, expand=True)
    table.add_column("Posts", justify="right", style="bold", no_wrap=True)
    table.add_column("Began (UTC)", style="dim", no_wrap=True)
    if has_streams:
        table.add_column("Stream", no_wrap=True, max_width=16)
    table.add_column("Words", style="cyan", no_wrap=True, ratio=2)
    table.add_column("Headline", no_wrap=True, ratio=5)
    for cluster in top:
        cells = [
            f"{cluster.size:,}",
            datetime.fromtimestamp(cluster.first_utc, UTC).strftime("%b %d %H:%M"),
            *[cluster.stream] * has_streams,
            " ".join(cluster.words[:_WORDS]),
            cluster.headline or "",
        ]
        table.add_row(*(Text(printable(cell)) for cell in cells))
    return table
