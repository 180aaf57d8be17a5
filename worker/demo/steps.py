"""The demo's path from a file to its clusters, through the commands that a user would run."""

import asyncio
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from pdhp.settings import Settings
from topics.connection import Connection
from topics.following import follow
from topics.ingest import IngestOptions, ingest
from topics.reading import Report, open_input
from topics.records import Assignment, ClusterEvent
from topics.setup import ensure_topics
from worker.demo.broker import temporary_broker

_decode_assignment = msgspec.json.Decoder(Assignment).decode
_decode_event = msgspec.json.Decoder(ClusterEvent).decode


def say(message: str) -> None:
    click.echo(message, err=True)


def cluster(path: Path, kafka: str, folder: Path) -> list[ClusterEvent]:
    """Each cluster's last state. `folder` takes the scratch files."""
    with temporary_broker(kafka, say) as brokers:
        if brokers is None:
            assignments, events = folder / "assignments.jsonl", folder / "clusters.jsonl"
            _pdhp("run", str(path.absolute()), "--output", str(assignments), "--clusters", str(events))
            with assignments.open("rb") as assigned, events.open("rb") as changed:
                return _last_states(assigned, changed)
        connection = Connection(brokers=brokers)
        partitions = asyncio.run(ensure_topics(connection))
        with Report() as report, open_input([path], report=report) as posts:
            asyncio.run(ingest(connection, partitions, posts, IngestOptions(horizon=None)))
        say(f"{report.summary()} Sent them to {connection.submissions_topic}; running the worker.")
        _pdhp("worker", "--brokers", brokers, "--stop-at-end")
        topics = connection.assignments_topic, connection.clusters_topic
        return _last_states(*(asyncio.run(_values(connection, topic)) for topic in topics))


def _pdhp(*arguments: str) -> None:
    # Of the user's variables only the model's apply: the others describe their own Kafka, not this one.
    model = {f"PDHP_{name.upper()}" for name in Settings.__struct_fields__}
    environment = {k: v for k, v in os.environ.items() if k in model or not k.startswith("PDHP_")}
    program = [sys.executable, "-P", "-c", "from worker.cli import main; main()", *arguments]
    # In a session of its own, Ctrl-C does not reach it; `run` kills it, as its state is not worth saving.
    if status := subprocess.run(program, env=environment, start_new_session=True).returncode:
        raise click.exceptions.Exit(max(status, 1))


async def _values(connection: Connection, topic: str) -> list[bytes]:
    return [value async for batch in follow(connection, topic, stop_at_end=True) for value in batch]


def _last_states(assignments: Iterable[bytes], events: Iterable[bytes]) -> list[ClusterEvent]:
    # A cluster that is still live may have grown since its last event, so its posts are counted.
    sizes = Counter((each.stream, each.cluster) for each in map(_decode_assignment, assignments))
    states = {}
    for event in map(_decode_event, events):
        key = event.stream, event.cluster
        states[key] = event
        if event.event == "merged":
            sizes[event.stream, event.into] += sizes.pop(key, 0)
            del states[key]
    return [msgspec.structs.replace(event, size=sizes[key]) for key, event in states.items()]
