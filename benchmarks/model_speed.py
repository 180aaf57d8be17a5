"""Speed and memory of the Python API, beside the peers and the cost of JSON alone. Prints Markdown.

    python -m benchmarks.model_speed [CASE]... [--scale 0.01]

Each case runs in a process of its own, on one thread. Times cover tokenising and clustering, but neither
making the stream nor loading compiled code. Short cases give the median of three passes, each with a new
model and tokeniser. Memory is the peak of the whole process so far, input included.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click
import orjson

import pdhp
from benchmarks import data, tables
from benchmarks.streams import KINDS, NEWS_PER_HOUR, REDDIT_PER_HOUR, Chunk, stream
from pdhp.reader import reader

Post = tuple[str, float, str]
BATCH = 2048
PDHP = [sys.executable, "-c", "from worker.cli import main; main()"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
RSS_BYTES = 1 if sys.platform == "darwin" else 1024
COLUMNS = ["Work", "Posts", "Seconds", "Posts/s", "Peak MB", "Note"]


class Timing(NamedTuple):
    work: str
    posts: int
    seconds: float
    note: str = ""

    def cells(self) -> list[str]:
        if not self.posts:
            return [self.work, "", f"{self.seconds:.2f}", "", "", self.note]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e6
        speed = self.posts / self.seconds
        return [
            self.work,
            f"{self.posts:,}",
            f"{self.seconds:.2f}",
            f"{speed:,.0f}",
            f"{peak:,.0f}",
            self.note,
        ]


Timings = Iterator[Timing]


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def scaled(posts: float, scale: float) -> int:
    return max(100, round(posts * scale))


def news(scale: float) -> list[Post]:
    posts = data.posts(data.records(data.NEWS))
    return posts[: scaled(len(posts), scale)]


def passes(
    name: str, work: Callable[[Sequence[Any]], object], posts: Sequence[Any], count: int = 3
) -> Timing:
    work(posts[:50])
    seconds = []
    for _ in range(count):
        reader(pdhp.Settings()).tokeniser.clear()
        seconds.append(timed(partial(work, posts)))
    return Timing(name, len(posts), median(seconds))


def in_batches(posts: Sequence[Post], **settings: Any) -> None:
    model = pdhp.Model(**settings)
    for start in range(0, len(posts), BATCH):
        model.cluster(posts[start : start + BATCH])


def one_by_one(posts: Sequence[Post], **settings: Any) -> None:
    model = pdhp.Model(**settings)
    for post in posts:
        model.add(*post)


def on_news(preset: str, scale: float) -> Timings:
    posts = news(scale)
    yield passes(f"`{preset}` on News, in batches", partial(in_batches, preset=preset), posts)
    yield passes(f"`{preset}` on News, one post a call", partial(one_by_one, preset=preset), posts)


def with_embeddings(scale: float) -> Timings:
    from benchmarks.peers.minilm import MODEL

    # The encoder takes a thread for each core that it may use.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    yield passes("`news` with embeddings on News", partial(in_batches, embeddings=MODEL), news(scale / 7), 1)


def peer(name: str, share: float, count: int, scale: float) -> Timings:
    """A slow peer gets the first `share` of News, which flatters it: it slows as clusters gather."""
    from benchmarks.peers import PEERS

    kind = PEERS[name]
    yield passes(f"{kind.title}, on News", kind().cluster, news(scale * share), count)


def json_floor(scale: float) -> Timings:
    def copy(lines: Sequence[bytes]) -> None:
        for post in map(orjson.loads, lines):
            orjson.dumps({"id": post["id"], "cluster": post["id"], "new": True, "confidence": 0.875})

    lines = [orjson.dumps({"id": id, "created_utc": at, "title": title}) for id, at, title in news(scale)]
    yield passes("Floor: parse News as JSON and write an assignment a post", copy, lines)


def in_stages(chunks: Iterable[Chunk], stages: Sequence[tuple[str, int]]) -> Timings:
    """Run one model through named stretches of a stream, each of so many posts."""
    in_batches(next(stream("realistic", 50)).posts())
    model, source = pdhp.Model(), chain.from_iterable(zip(*chunk, strict=True) for chunk in chunks)

    def feed(ids: list[str], times: list[float], titles: list[str], urls: list[str | None]) -> None:
        model.feed(ids, times, model.read(titles, urls))

    for name, posts in stages:
        seconds = 0.0
        for start in range(0, posts, BATCH):
            columns = zip(*islice(source, min(BATCH, posts - start)), strict=True)
            seconds += timed(partial(feed, *map(list, columns)))
        yield Timing(name, posts, seconds, f"{model.live:,} live clusters")


def with_full_horizon(per_hour: int, posts: int, scale: float) -> Timings:
    filling, posts = scaled(pdhp.Settings().horizon * per_hour, scale), scaled(posts, scale)
    name = f"{per_hour:,} posts an hour"
    stages = [(f"{name}, filling the horizon", filling), (f"{name}, horizon full", posts)]
    return in_stages(stream("realistic", filling + posts, per_hour), stages)


def density(scale: float) -> Timings:
    def compared(base: Timing, dense: Timing) -> Timings:
        yield base
        yield dense._replace(note=f"{dense.seconds / base.seconds:.2f} times the cost of the row above")

    rates = (NEWS_PER_HOUR, 10 * NEWS_PER_HOUR)
    yield from compared(*([*with_full_horizon(rate, 300_000, scale)][-1] for rate in rates))
    posts = news(scale)
    squeezed = [(id, at / 10, title) for id, at, title in posts]
    yield from compared(passes("News", in_batches, posts), passes("News in 3 days", in_batches, squeezed))


def ten_million(scale: float) -> Timings:
    million = scaled(1e6, scale)
    stages = [(f"Ten million at News's density, part {part}", million) for part in range(1, 11)]
    return in_stages(stream("realistic", 10 * million), stages)


def worst(kind: str, scale: float) -> Timings:
    """In two halves: a cost that grows with the stream shows as a slower second one."""
    half = scaled(100_000, scale)
    stages = [(f"Worst case `{kind}`, {which} half", half) for which in ("first", "second")]
    return in_stages(stream(kind, 2 * half, 10 * NEWS_PER_HOUR), stages)


def command(*args: str, **variables: str) -> float:
    env = os.environ | variables
    return timed(lambda: subprocess.run([*PDHP, *args], env=env, check=True, capture_output=True))


def start_up(compiled: bool, scale: float) -> Timings:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "posts.jsonl")
        file.write_bytes(b"".join(next(stream("realistic", 12)).lines()))
        if compiled:
            command("run", str(file))
            for name, args in {"`pdhp --help`": ["--help"], "A twelve-post run": ["run", str(file)]}.items():
                yield Timing(name, 0, median(command(*args) for _ in range(5)))
        else:
            yield Timing(
                "The first run, which compiles", 0, command("run", str(file), NUMBA_CACHE_DIR=folder)
            )


CASES: dict[str, Callable[[float], Timings]] = {
    "news": partial(on_news, "news"),
    "paper": partial(on_news, "paper"),
    "embeddings": with_embeddings,
    "json": json_floor,
    "tfidf": partial(peer, "tfidf", 1, 3),
    "textclust": partial(peer, "textclust", 1 / 7, 1),
    "minilm": partial(peer, "minilm", 1 / 7, 1),
    "density": density,
    "reddit": partial(with_full_horizon, REDDIT_PER_HOUR, 500_000),
    "ten-million": ten_million,
    **{kind: partial(worst, kind) for kind in KINDS if kind != "realistic"},
    "start-up": partial(start_up, True),
    "compile": partial(start_up, False),
}


@click.command(help=__doc__, epilog=f"Cases: {', '.join(CASES)}.")
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)), metavar="[CASE]...")
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Shortens every stream.")
@click.option("--here", is_flag=True, help="Run in this process, as a profiler needs, and print only rows.")
def main(cases: Sequence[str], scale: float, here: bool) -> None:
    if here:
        for timing in chain.from_iterable(CASES[case](scale) for case in cases or CASES):
            click.echo(tables.row(timing.cells()))
        return
    if scale != 1:
        click.echo(f"A trial at {scale:g} of the full size: horizons may not be full.\n")
    click.echo(tables.head(COLUMNS))
    child = [sys.executable, "-m", "benchmarks.model_speed", "--here", f"--scale={scale}"]
    failed = [
        c for c in cases or CASES if subprocess.run([*child, c], env=os.environ | ONE_THREAD).returncode
    ]
    if failed:
        raise click.ClickException(f"these cases failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
