"""Drives the pipeline from files to files."""

import gc
import signal
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, BinaryIO

import msgspec

from pdhp.settings import Settings
from pdhp.reader import reader
from pdhp.words import SPELT
from topics.parsing import is_placeholder
from topics.reading import Input, ReadOptions, Report, open_input
from topics.reading.report import counted
from topics.records import Post
from worker.outputs import whole_file
from worker.pipeline import Output, Pipeline
from worker.pipeline.buffer import DEPTH
from worker.pipeline.documents import documents_of

_TRICKLE_SECONDS = 0.5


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


def _with_vocabulary_size(given: dict[str, Any], posts: Input) -> dict[str, Any]:
    """Count the dirichlet model's V over the files. A pipe cannot be looked at in advance."""
    settings = Settings.of(**given)
    if settings.text != "dirichlet" or "vocabulary_size" in given:
        return given
    tokens: set[str] = set()
    for batch in posts.from_files():
        documents = documents_of([post for post in batch if not is_placeholder(post.title)], settings)
        tokens.update(*(document.tokens for document in documents))
    size = len({token.partition(SPELT)[0] for token in tokens})
    return given | {"vocabulary_size": size} if size else given


class _Writer:
    """Writes outputs as JSON Lines, and counts what they hold."""

    def __init__(self, assignments: BinaryIO, events: BinaryIO | None) -> None:
        self._assignments, self._events = assignments, events
        self._encode = msgspec.json.Encoder().encode_lines
        self._outcomes: Counter[str | None] = Counter()
        self._clusters = self._late = 0

    def write(self, output: Output) -> None:
        self._assignments.write(self._encode(output.assignments))
        self._assignments.flush()
        if self._events:
            self._events.write(self._encode(output.events))
            self._events.flush()
        self._outcomes.update([assignment.skipped for assignment in output.assignments])
        self._clusters += sum([assignment.new for assignment in output.assignments])
        self._late += sum([assignment.late for assignment in output.assignments])

    def summary(self, seconds: float) -> str:
        late = f" ({self._late:,} late)" if self._late else ""
        posts, clusters = counted(self._outcomes[None], "post"), counted(self._clusters, "cluster")
        text = f"Put {posts}{late} into {clusters} in {seconds:.1f} s."
        skipped = ", ".join(f"{count:,} {why}" for why, count in self._outcomes.most_common() if why)
        return f"{text} Skipped: {skipped}." if skipped else text


def cluster_files(
    files: Sequence[str], reading: ReadOptions, given: dict[str, Any], output: str, clusters: str | None
) -> None:
    started = time.monotonic()
    reader(Settings.of(**given))  # An unknown language is an error before a long read.
    with ExitStack() as stack:
        # So that being terminated removes unfinished files, as Ctrl-C does.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        # Posts make no cycles, and each full collection would walk all of Numba's objects.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)

        events = stack.enter_context(whole_file(clusters)) if clusters else None
        assignments = stack.enter_context(whole_file(output))
        writer = _Writer(assignments, events)
        # A bar would be drawn over the lines that go to the same terminal.
        report = stack.enter_context(
            Report(progress=not any(f and f.isatty() for f in (assignments, events)))
        )
        posts = stack.enter_context(open_input(files, reading, report))
        pipeline = Pipeline(_with_vocabulary_size(given, posts))
        for batch in chain(posts.from_files(), with_pauses(posts.from_pipes())):
            writer.write(pipeline.feed(batch, time.time()) if batch else pipeline.flush())
        writer.write(pipeline.flush())
    report.console.out(report.summary(), writer.summary(time.monotonic() - started), sep="\n")
