"""Drives the pipeline from files to files."""

import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain

from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline import Output, Pipeline
from pdhp.pipeline.buffer import DEPTH
from pdhp.pipeline.documents import with_vocabulary_size
from pdhp.records import Post
from pdhp.spool import Spool
from pdhp.text.reader import reader
from pdhp_topics.reading import Input, ReadOptions, Report, open_input
from pdhp_worker.batch import lanes
from pdhp_worker.batch.files import whole_file
from pdhp_worker.batch.writers import Wanted, Writers
from pdhp_worker.checkpoint.state_file import write_state
from pdhp_worker.serving.signals import interrupted_by

_TRICKLE_SECONDS = 0.5
# Nothing runs beside the first and the last round of a batch, so it has many.
_BATCH_POSTS = 8 * DEPTH


def with_pauses(batches: Iterator[list[Post]]) -> Iterator[list[Post]]:
    """An empty batch asks for a flush. Add it to a pipe that is never quiet but too slow to fill the buffer.

    Only time spent waiting for the pipe counts, so a fast one gives the same clusters however slow we are.
    """
    waited, posts, asked = 0.0, 0, time.monotonic()
    for batch in batches:
        waited, posts = waited + time.monotonic() - asked, posts + len(batch)
        yield batch
        if not batch or posts >= DEPTH:
            waited, posts = 0.0, 0
        elif waited >= _TRICKLE_SECONDS:
            waited, posts = 0.0, 0
            yield []
        asked = time.monotonic()


def _expected(batches: Iterable[list[Post]], writers: Writers) -> Iterator[list[Post]]:
    for batch in batches:
        writers.expect(batch)
        yield batch


def _in_turn(batches: Iterable[list[Post]], pipeline: Pipeline, write: Callable[[Output], None]) -> None:
    """A round's records are written while the sampler runs the next, before they have left the cache."""
    for batch in chain(batches, [[]]):
        if batch:
            write(pipeline.feed(batch, time.time(), lambda output: write(output.take())))
        else:
            for output in pipeline.drain():
                write(output)


def _write(output: Output, writers: Writers, report: Report) -> None:
    writers.add(output)
    for rejected in output.rejected:
        report.warn(rejected.cause)
        report.counts.posts -= 1
        report.counts.unreadable += 1


def cluster_files(files: Sequence[str], reading: ReadOptions, choices: Choices, wanted: Wanted) -> None:
    started = time.monotonic()
    reader(choices.settings)  # An unknown language is an error before a long read.
    with interrupted_by(signal.SIGTERM), ExitStack() as stack:
        if wanted.save_state == "-" and sys.stdout.isatty():
            raise UserError("the state is not for a terminal: name a file with --save-state")
        state = stack.enter_context(whole_file(wanted.save_state)) if wanted.save_state else None
        writers = Writers(wanted, stack, choices)
        # A bar would be drawn over the lines that go to the same terminal.
        to_terminal = "-" in (wanted.output, wanted.clusters) and sys.stdout.isatty()
        report = stack.enter_context(Report(progress=not to_terminal))
        spread: lanes.Lanes | None = None

        def watch(posts: Input, _: list[Post]) -> None:
            nonlocal spread
            wide = len(posts.streams) >= lanes.MANY_STREAMS and len(posts.sorted) >= lanes.MANY_POSTS
            # A state is one partition's, a pipe's posts must not wait, and a sentence model takes all cores.
            if wide and not (spread or state or posts.has_pipes or choices.settings.embeddings):
                spread = lanes.Lanes(stack)

        posts = stack.enter_context(open_input(files, reading, report, watch))
        quoting = bool(wanted.clusters or wanted.report or wanted.database or wanted.save_state)
        counted = with_vocabulary_size(choices, posts.from_files())
        new = partial(
            Pipeline,
            counted,
            quoting=quoting,
            themes=quoting or wanted.resolve_merges,
            lone_endings=bool(wanted.clusters),
        )
        pipeline = new()
        writers.about.update(settings=pipeline.settings, stream_languages=dict(choices.stream_languages))
        batches = _expected(
            chain(posts.from_files(size=_BATCH_POSTS), with_pauses(posts.from_pipes())), writers
        )
        write = partial(_write, writers=writers, report=report)
        if spread:
            for output in stack.enter_context(closing(spread.cluster(batches, new))):
                write(output)
        else:
            _in_turn(batches, pipeline, write)
        writers.finish(pipeline.settings)
        if state is not None:
            write_state(state, pipeline.snapshot(Spool()))
    report.console.out(report.summary(), writers.summary(time.monotonic() - started), sep="\n")
    report.check()
