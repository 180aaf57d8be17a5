"""The options of every command that talks to Kafka."""

import functools
from collections.abc import Callable
from typing import Any

import click

from topics.connection import Connection

_OPTIONS = {
    "brokers": ("HOST:PORT", "Kafka's address, or several with commas between."),
    "submissions_topic": ("NAME", "The topic of posts."),
    "assignments_topic": ("NAME", "The topic of each post's outcome."),
    "clusters_topic": ("NAME", "The topic of cluster events."),
    "rejected_topic": ("NAME", "The topic of records that could not be used."),
    "group": ("NAME", "The workers' consumer group, which also names their checkpoints."),
}


def connection_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command, which receives them as one argument, `connection`."""

    @functools.wraps(function)
    def with_connection(*args: Any, **options: Any) -> None:
        connection = Connection(**{name: options.pop(name) for name in _OPTIONS})
        function(*args, connection=connection, **options)

    command: Callable[..., None] = with_connection
    for name, (metavar, description) in reversed(_OPTIONS.items()):
        command = click.option(
            f"--{name.replace('_', '-')}",
            default=getattr(Connection, name),
            envvar=f"PDHP_{name.upper()}",
            metavar=metavar,
            show_default=True,
            help=description,
        )(command)
    return command
