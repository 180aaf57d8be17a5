"""Against the release, the peers and the floors.

Each figure is of one run. Commands are timed as whole processes, start-up included, on all cores. The worker
has its broker on the same cores. The model and the peers get titles, on one core, and the peers are those of
the release. The floor parses each line with orjson and writes a line for it.
"""

import asyncio
import dataclasses
from pathlib import Path
from typing import NamedTuple

import click
import orjson

from benchmarks import api, file_to_file, recovery
from benchmarks.connections import environment, new_connection
from benchmarks.kafka_tools import committed_values, filled
from benchmarks.measuring import TODAY, Cases, Row, Rows, Setup, Version, command, scratch, timed
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.setup import ensure_topics

COLUMNS = ["Work", "Today", "Beside", "Ratio", "Target", "Met"]
FOR_THE_MODEL = 200_000
MINILM = "Xenova/all-MiniLM-L6-v2"


class Verdict(NamedTuple):
    work: str
    today: str
    beside: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    def cells(self) -> list[str]:
        return [*self[:-1], {True: "yes", False: "**no**", None: ""}[self.met]]


def _rate(row: Row) -> str:
    return f"{row.speed:,.0f} posts/s"


def at_least(times: float, ours: Row, other: Row) -> Verdict:
    ratio, beside = ours.speed / other.speed, f"{other.work}, {_rate(other)}"
    today = f"{_rate(ours)}, {ours.megabytes:,.0f} MB"
    return Verdict(ours.work, today, beside, f"{ratio:.2f}", f"{times:g} or more", ratio >= times)


def under(limit: float, work: str, value: float, unit: str) -> Verdict:
    return Verdict(work, f"{value:,.1f} {unit}", "", "", f"under {limit:,g} {unit}", value < limit)


def json_floor(file: Path, copy: Path) -> None:
    with file.open("rb") as lines, copy.open("wb") as output:
        for post in map(orjson.loads, lines):
            outcome = {"id": post["id"], "cluster": post["id"], "new": True, "confidence": 0.875}
            output.write(orjson.dumps(outcome, option=orjson.OPT_APPEND_NEWLINE))


def beside_release(setup: Setup, work: str, *options: str) -> tuple[Row, Row]:
    ours = file_to_file.run(work, setup.count, setup.file, *options)
    return ours, file_to_file.run("the release", setup.count, setup.file, *options, version=setup.release)


def run(setup: Setup) -> Rows:
    ours, release = beside_release(setup, "`pdhp run`, file to file")
    yield at_least(3, ours, release)
    with scratch() as folder:
        floor = Row("bare JSON", setup.count, timed(lambda: json_floor(setup.file, folder / "copy")))
        times, beside = floor.speed / ours.speed, f"{floor.work}, {_rate(floor)}"
        yield Verdict("the same", _rate(ours), beside, f"1/{times:.1f}", "1/8 or more", times <= 8)
        for option, name in [("--clusters", "a.jsonl"), ("--report", "a.html"), ("--database", "a.db")]:
            more = file_to_file.run(f"with `{option}`", setup.count, setup.file, option, folder / name)
            yield at_least(0.6, more, ours._replace(work="the plain run"))


def by_subreddit(setup: Setup) -> Rows:
    yield at_least(4, *beside_release(setup, "with `--stream-by subreddit`", "--stream-by=subreddit"))


def _work_off(work: str, version: Version, source: Connection, posts: int) -> Row:
    connection = dataclasses.replace(
        new_connection(source.brokers), submissions_topic=source.submissions_topic
    )
    asyncio.run(ensure_topics(connection, changelog=True))
    worker = [*version.pdhp, "worker", "--stop-at-end", "--web-port=0"]
    row = command(work, posts, *worker, variables=environment(connection))
    if (outcomes := len(committed_values(connection, connection.assignments_topic))) != posts:
        raise click.ClickException(f"{work}: {posts:,} posts went in and {outcomes:,} records came out")
    return row


def kafka(setup: Setup) -> Rows:
    source = filled(setup.brokers, setup.lines())
    # The release goes second, so a broker that is still warming up does not flatter today's code.
    ours = _work_off("Kafka to Kafka, exactly once", TODAY, source, setup.count)
    yield at_least(2, ours, _work_off("the release", setup.release, source, setup.count))


def model(setup: Setup) -> Rows:
    posts = setup.scaled(FOR_THE_MODEL)
    ours = api.call(setup, TODAY, "The model alone, words included", "batches", posts)
    yield at_least(1, ours, api.call(setup, setup.release, "TF-IDF centroids", "tfidf", posts))


def embeddings(setup: Setup) -> Rows:
    posts = setup.scaled(api.FOR_SENTENCE_MODELS)
    peer = api.call(setup, setup.release, "MiniLM centroids", "minilm", posts)
    yield at_least(
        2, api.call(setup, TODAY, "With embeddings", "batches", posts, f"embeddings={MINILM}"), peer
    )


def streams(setup: Setup) -> Rows:
    found = recovery.many_streams(setup)
    name = f"{found.streams:,} streams"
    yield under(400, f"A worker with {name}", found.megabytes, "MB")
    written, whole = found.written_bytes, found.snapshot_bytes
    yield Verdict(
        f"its snapshot after 1% of the {name} changed",
        f"{written / 1e6:,.2f} MB",
        f"all of them, {whole / 1e6:,.2f} MB",
        f"{written / whole:.3f}",
        "under 0.05",
        written < 0.05 * whole,
    )
    yield under(
        8, f"from its `kill -9` to a new assignment; {found.takeover.note}", found.takeover.seconds, "s"
    )


def first_result(setup: Setup) -> Rows:
    with scratch() as folder:
        row = file_to_file.twelve_posts(setup, "First result after an install", NUMBA_CACHE_DIR=str(folder))
    yield under(20, row.work, row.seconds, "s")


CASES: Cases = {
    "run": run,
    "by-subreddit": by_subreddit,
    "kafka": kafka,
    "model": model,
    "embeddings": embeddings,
    "streams": streams,
    "first-result": first_result,
}
