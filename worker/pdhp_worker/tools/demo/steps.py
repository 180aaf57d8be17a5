"""The demo's path from a file to its clusters, through the commands that a user would run."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import BinaryIO

import click
import msgspec

from pdhp.records import ClusterEvent
from pdhp.settings import Settings
from pdhp_topics.client import decode_assignment, decode_event
from pdhp_topics.ingest import IngestOptions, ingest
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.following import Follower, follow
from pdhp_topics.kafka.setup import ensure_topics
from pdhp_topics.reading import ReadOptions, Report
from pdhp_topics.view import ClusterView
from pdhp_worker.tools.demo.broker import temporary_broker
from pdhp_worker.tools.local_kafka import free_port


def say(message: str) -> None:
    click.echo(message, err=True)


def fetch_last_day(subreddits: str, path: Path) -> None:
    now = int(time.time())
    period = f"--since={now - 86_400}", f"--until={now}"
    with (
        path.open("wb") as file,
        _pdhp("listen", f"--subreddit={subreddits}", "--stdout", *period, stdout=file) as listen,
    ):
        status = listen.wait()
    # A day with a gap, which it has named, is still worth showing.
    if not path.stat().st_size:
        raise click.exceptions.Exit(max(status, 1))


def listening(subreddits: str, brokers: str) -> contextlib.AbstractContextManager[object]:
    return _pdhp("listen", f"--subreddit={subreddits}", f"--brokers={brokers}")


@contextlib.contextmanager
def clustered(path: Path, kafka: str, folder: Path) -> Iterator[tuple[list[ClusterEvent], str, str | None]]:
    """Each cluster's last state, the address of their page, and any broker's. `folder` is for scratch."""
    with temporary_broker(kafka, say) as brokers:
        steps = _through_kafka(path, Connection(brokers=brokers)) if brokers else _from_file(path, folder)
        with steps as result:
            yield *result, brokers


@contextlib.contextmanager
def _through_kafka(path: Path, connection: Connection) -> Iterator[tuple[list[ClusterEvent], str]]:
    partitions = asyncio.run(ensure_topics(connection))
    with Report() as report:
        sent = ingest(connection, partitions, [path], ReadOptions(), report, IngestOptions(horizon=None))
    port = free_port()
    say(f"{report.summary()} Sent them to {connection.submissions_topic}; running the worker.")
    with _pdhp("worker", "--brokers", connection.brokers, "--web-port", str(port)) as worker:
        assignments = asyncio.run(_all_assignments(connection, worker, sent.now))
        events = asyncio.run(_values(connection, connection.clusters_topic))
        yield _last_states(assignments, events), f"http://127.0.0.1:{port}/"


@contextlib.contextmanager
def _from_file(path: Path, folder: Path) -> Iterator[tuple[list[ClusterEvent], str]]:
    (site := folder / "site").mkdir()
    assignments, events = folder / "assignments.jsonl", folder / "clusters.jsonl"
    outputs = f"--output={assignments}", f"--clusters={events}", f"--report={site / 'index.html'}"
    with _pdhp("run", str(path.absolute()), *outputs) as run:
        if status := run.wait():
            raise click.exceptions.Exit(max(status, 1))
    with assignments.open("rb") as assigned, events.open("rb") as changed:
        clusters = _last_states(assigned, changed)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield clusters, f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def _pdhp(*arguments: str, stdout: BinaryIO | None = None) -> Iterator[subprocess.Popen[bytes]]:
    # Of the user's variables only the model's and the sources' apply: others describe their own Kafka.
    model = {f"PDHP_{name.upper()}" for name in Settings.__struct_fields__}
    sources = "PDHP_REDDIT_", "PDHP_ARCTIC_SHIFT_"
    environment = {
        k: v
        for k, v in os.environ.items()
        if k in model or k.startswith(sources) or not k.startswith("PDHP_")
    }
    program = [sys.executable, "-P", "-c", "from pdhp_worker.cli import main; main()", *arguments]
    # In a session of its own, Ctrl-C does not reach it. It is killed, as its state is not worth saving.
    with subprocess.Popen(program, env=environment, stdout=stdout, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


async def _all_assignments(
    connection: Connection, worker: subprocess.Popen[bytes], expected: int
) -> list[bytes]:
    """Wait until every post has its outcome."""
    assignments: list[bytes] = []
    async with contextlib.AsyncExitStack() as stack:
        assigned = Follower(connection, connection.assignments_topic, stack)
        rejected = Follower(connection, connection.rejected_topic, stack)
        async for batch in assigned.batches(stop_at_end=False):
            assignments += batch
            if not batch:
                expected -= sum([len(some) async for some in rejected.batches(stop_at_end=True)])
            if len(assignments) >= expected:
                break
            if (status := worker.poll()) is not None:
                raise click.exceptions.Exit(max(status, 1))
    return assignments


async def _values(connection: Connection, topic: str) -> list[bytes]:
    return [value async for batch in follow(connection, topic, stop_at_end=True) for value in batch]


def _last_states(assignments: Iterable[bytes], events: Iterable[bytes]) -> list[ClusterEvent]:
    view, states = ClusterView(every_merge=True), {}
    for event in map(decode_event, events):
        view.apply(event)
        states[event.key] = event
    # A cluster that is still live may have grown since its last event, so its posts are counted.
    sizes = Counter(
        (each.stream, each.cluster) for each in map(view.amend, map(decode_assignment, assignments))
    )
    return [
        msgspec.structs.replace(event, size=sizes[key]) for key, event in states.items() if not event.into
    ]
