"""Reading a large Pushshift dump: picking a few subreddits against `zstd -dc`, and a full ingest.

    python benchmarks/dump.py --gigabytes 4

Generates the dump, starts a local Kafka unless --brokers is given, and removes both afterwards.
Needs the `zstd` program, and Linux for the memory figures.
"""

import contextlib
import itertools
import json
import os
import random
import statistics
import string
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import click

from deploy.local_kafka import LocalKafka

PDHP = [sys.executable, "-c", "from worker.cli import main; main()"]
WINDOW_BYTES = 2**31
SUBREDDITS = 20_000
PICKED = (20, 60, 200)  # by rank; together about 0.7% of the posts


class Records:
    """Submissions shaped like Pushshift's: a hundred fields, about 5 KB, nearly in time order."""

    def __init__(self) -> None:
        self.rng = rng = random.Random(0)
        words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10))) for _ in range(50_000)]
        self.text = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=4_000_000)
        self.subreddits = [f"{word.title()}{rank}" for rank, word in enumerate(words[:SUBREDDITS])]
        self.ranks = list(itertools.accumulate(1 / rank for rank in range(1, SUBREDDITS + 1)))
        kinds = ("author_flair", "link_flair", "is", "mod", "media", "num", "subreddit", "banned", "approved")
        parts = ("css_class", "text", "type", "richtext", "template_id", "color", "reason", "at_utc", "by")
        names = [f"{kind}_{part}" for kind in kinds for part in parts]
        values = [None, None, None, False, False, True, [], "text", 0]
        self.unused = [
            json.dumps({name: rng.choice(values) for name in names}, separators=(",", ":"))[1:-1]
            for _ in range(500)
        ]

    def words(self, count: int) -> str:
        start = self.rng.randrange(len(self.text) - count)
        return " ".join(self.text[start : start + count])

    def line(self, number: int) -> bytes:
        rng = self.rng
        subreddit = rng.choices(self.subreddits, cum_weights=self.ranks)[0]
        title = self.words(rng.randint(4, 18))
        selftext = self.words(min(int(rng.lognormvariate(4.5, 1)), 6000)) if rng.random() < 0.4 else ""
        image = f"https://preview.example.org/{rng.getrandbits(52):x}.jpg"
        previews = ",".join(
            f'{{"height":{width * 3 // 4},"url":"{image}?width={width}&amp;crop=smart&amp;auto=webp&amp;'
            f's={rng.getrandbits(160):x}","width":{width}}}'
            for width in range(108, 108 * rng.randint(1, 27), 108)
        )
        crosspost = (
            f'"crosspost_parent_list":[{{{rng.choice(self.unused)},'
            f'"subreddit":"{rng.choice(self.subreddits)}"}}],'
            if rng.random() < 0.05
            else ""
        )
        return (
            f'{{"author":"user{rng.getrandbits(24)}",{rng.choice(self.unused)},'
            f'"created_utc":{1_554_076_800 + number // 7 + rng.randrange(30)},{crosspost}'
            f'"id":"b{number:06x}","permalink":"/r/{subreddit}/comments/b{number:06x}/",'
            f'"preview":{{"resolutions":[{previews}]}},"score":{rng.randrange(500)},"selftext":"{selftext}",'
            f'"subreddit":"{subreddit}","title":"{title}","url":"{image}"}}\n'
        ).encode()


def write_dump(path: Path, records: Records, size: float) -> int:
    """Write `size` bytes of JSON, compressed with the dumps' 2 GiB window. Returns the number of posts."""
    posts = written = 0
    with subprocess.Popen(["zstd", "-q", "--long=31", "-o", path], stdin=subprocess.PIPE) as zstd:
        assert zstd.stdin
        while written < size:
            written += zstd.stdin.write(b"".join(map(records.line, range(posts, posts + 1000))))
            posts += 1000
    return posts


def measure(command: list[str]) -> tuple[float, int]:
    """A command's wall time and peak resident memory in bytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(messages)
    return time.perf_counter() - start, usage.ru_maxrss * 1024


@click.command(help=__doc__)
@click.option("--gigabytes", default=4.0, show_default=True, help="Of JSON, before compression.")
@click.option("--repeats", default=3, show_default=True, help="Of the selection; the median is shown.")
@click.option("--brokers", help="Use this Kafka, and leave the benchmark's topics in it.")
@click.option("--dump", type=click.Path(path_type=Path), help="Keep the dump here, or use the one kept.")
def main(gigabytes: float, repeats: int, brokers: str | None, dump: Path | None) -> None:
    records = Records()
    picked = ",".join(records.subreddits[rank] for rank in PICKED)
    with contextlib.ExitStack() as stack:
        dump = dump or Path(stack.enter_context(tempfile.TemporaryDirectory())) / "RS_generated.zst"
        if not dump.exists():
            write_dump(dump, records, gigabytes * 1e9)
        del records
        unpack = ["zstd", "-dc", "--long=31", str(dump)]
        with subprocess.Popen(unpack, stdout=subprocess.PIPE) as zstd:
            posts, size = map(int, subprocess.check_output(["wc", "-lc"], stdin=zstd.stdout).split())
        click.echo(
            f"{posts:,} posts in {size / 1e9:.1f} GB of JSON, {dump.stat().st_size / 1e9:.2f} GB packed"
        )
        address = brokers or stack.enter_context(LocalKafka()).brokers

        def ingest(*options: str) -> tuple[float, int]:
            topic = f"benchmark-{uuid.uuid4().hex[:8]}"
            return measure(
                [*PDHP, "ingest", str(dump), "--brokers", address, "--submissions-topic", topic, *options]
            )

        seconds, memory = ingest()
        beyond = (memory - min(size, WINDOW_BYTES)) / 1e6
        click.echo(f"full ingest: {posts / seconds:,.0f} posts a second, {beyond:.0f} MB beyond the window")
        pairs = [(measure(unpack)[0], ingest("--subreddit", picked)[0]) for _ in range(repeats)]
        floor, picking = (statistics.median(each) for each in zip(*pairs, strict=True))
        click.echo(f"zstd -dc: {floor:.1f} s; three subreddits: {picking:.1f} s, {picking / floor:.2f} times")


if __name__ == "__main__":
    main()
