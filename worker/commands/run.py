"""`pdhp run`: the pipeline with no broker."""

from pathlib import Path
from typing import Any

import click

from topics.reading import ReadOptions, refuse_overwrite
from worker.commands.input_options import input_options
from worker.commands.model_options import model_options

_FILE = click.Path(dir_okay=False, allow_dash=True, readable=False, writable=True)


@click.command()
@input_options
@click.option(
    "--output", "-o", type=_FILE, default="-", help="Write assignments here, not to standard output."
)
@click.option("--clusters", type=_FILE, help="Write cluster events here.")
@model_options
def command(
    files: tuple[str, ...], reading: ReadOptions, output: str, clusters: str | None, given: dict[str, Any]
) -> None:
    """Cluster the posts in files, with no broker.

    Writes each post's assignment as a line of JSON. FILE is - for standard input.
    """
    outputs = [Path(name).resolve() for name in (output, clusters) if name and name != "-"]
    if output == clusters or len(set(outputs)) < len(outputs):
        raise click.UsageError("--output and --clusters name the same file")
    for path in outputs:
        refuse_overwrite(path, files)

    from worker.offline import cluster_files

    cluster_files(files, reading, given, output, clusters)
