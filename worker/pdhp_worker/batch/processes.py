"""`pdhp run --process`: files through the hierarchical process or the Indian Buffet, a model to a stream."""

import signal
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import asdict, fields, replace

from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline.documents import documents_of
from pdhp.processes.buffet import Factor, IndianBuffet
from pdhp.processes.filtering import ParticleFilter
from pdhp.processes.hierarchical import Hierarchical, Pattern
from pdhp.records import Post, Skip
from pdhp.records.parsing import is_placeholder
from pdhp.text.words import SPELT, Tokeniser
from pdhp_topics.reading import Input, ReadOptions, Report, open_input
from pdhp_topics.reading.report import counted
from pdhp_worker.batch.exports import export, format_of
from pdhp_worker.batch.writers import Wanted
from pdhp_worker.serving.signals import interrupted_by


class _Placed(msgspec.Struct):
    """`cluster` is the pattern, or the factor that gave most words, so that `pdhp score` can read it."""

    id: str
    stream: str
    subreddit: str | None
    created_utc: int | float
    cluster: str | None
    skipped: Skip | None


class _HierarchicalRun:
    model: Any = Hierarchical
    summary: Any = Pattern
    column: tuple[str, Any] = "task", str | None

    @staticmethod
    def cells(placement: Any) -> tuple[str, Any]:
        return placement.pattern, placement.task


class _BuffetRun:
    model, summary, column = IndianBuffet, Factor, ("factors", list[str] | None)

    @staticmethod
    def cells(mixture: Any) -> tuple[str, Any]:
        return mixture.factors[0], mixture.factors


_RUNS: dict[str, Any] = {"hierarchical": _HierarchicalRun, "buffet": _BuffetRun}


def _worded(posts: Input, choices: Choices) -> Iterator[list[tuple[Post, list[str], Skip | None]]]:
    """Batches of posts, each with its tokens and the reason to skip it."""
    by_language = {
        language: replace(choices.settings, language=language)
        for language in (choices.settings.language, *choices.stream_languages.values())
    }
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for batch in posts.from_files():
        worded = []
        for stream, group in groupby(batch, attrgetter("stream")):
            ours = list(group)
            settings = by_language[choices.stream_languages.get(stream, choices.settings.language)]
            for post, document in zip(ours, documents_of(ours, settings), strict=True):
                skip: Skip | None = None if document else "no words"
                if post.id in seen[stream]:
                    skip = "duplicate"
                elif is_placeholder(post.title):
                    skip = "removed"
                seen[stream].add(post.id)
                worded.append((post, document.tokens, skip))
        yield worded


def _vocabulary_size(posts: Input, choices: Choices) -> int:
    worded = chain.from_iterable(_worded(posts, choices))
    return len({token.partition(SPELT)[0] for _, tokens, skip in worded if not skip for token in tokens}) or 1


class _Models:
    """Feeds each stream's model, and writes what settles."""

    def __init__(self, process: str, wanted: Wanted, stack: ExitStack) -> None:
        self._run, self._copied = _RUNS[process], wanted.copied
        self.about: dict[str, Any] = {"process": process}
        columns = [self._run.column, *((field, str | None) for field in wanted.copied)]
        self._record = msgspec.defstruct("Placed", columns, bases=(_Placed,))
        own = [(field.name, field.type) for field in fields(self._run.summary)]
        self._summary = msgspec.defstruct("Summary", [*own, ("stream", str)])
        form = format_of(wanted.output, wanted.output_format)
        if form == "parquet" and wanted.output == "-" and sys.stdout.isatty():
            raise UserError("Parquet is not for a terminal: name a file with --output")
        self._write = stack.enter_context(export(wanted.output, form, self._record, self.about))
        self._write_summaries = None
        if wanted.clusters:
            form = format_of(wanted.clusters, None)
            self._write_summaries = stack.enter_context(
                export(wanted.clusters, form, self._summary, self.about)
            )
        self._streams: dict[str, tuple[ParticleFilter[Any, Any], deque[Post]]] = {}
        self.outcomes: Counter[Skip | None] = Counter()
        self.clusters = 0

    def feed(self, batch: list[tuple[Post, list[str], Skip | None]], settings: Mapping[str, Any]) -> None:
        records = []
        for post, tokens, skip in batch:
            self.outcomes[skip] += 1
            if skip:
                records.append(self._placed(post, None, None, skip))
                continue
            if post.stream not in self._streams:
                self._open(post.stream, settings)
            model, waiting = self._streams[post.stream]
            waiting.append(post)
            source = post.subreddit and post.subreddit.lower()
            records += self._settled(model.feed([(post.id, post.created_utc, tokens, source)]), waiting)
        self._write(records)

    def finish(self) -> None:
        for stream, (model, waiting) in self._streams.items():
            self._write(self._settled(model.flush(), waiting))
            self._describe(stream, model.clusters())

    def _open(self, stream: str, settings: Mapping[str, Any]) -> None:
        model = self._run.model(**settings)
        self.about["settings"] = model.settings
        model.on_retired = lambda summary: self._describe(stream, [summary])
        self._streams[stream] = model, deque()

    def _settled(self, outcomes: list[Any], waiting: deque[Post]) -> list[Any]:
        return [self._placed(waiting.popleft(), *self._run.cells(outcome)) for outcome in outcomes]

    def _placed(self, post: Post, cluster: str | None, own: Any, skip: Skip | None = None) -> Any:
        copied = [getattr(post, field) for field in self._copied]
        return self._record(
            post.id, post.stream, post.subreddit, post.created_utc, cluster, skip, own, *copied
        )

    def _describe(self, stream: str, summaries: list[Any]) -> None:
        self.clusters += len(summaries)
        if self._write_summaries:
            self._write_summaries([self._summary(**asdict(each), stream=stream) for each in summaries])


def run_process(
    process: str,
    settings: dict[str, Any],
    files: Sequence[str],
    reading: ReadOptions,
    choices: Choices,
    wanted: Wanted,
) -> None:
    """`settings` are the process's own. `choices` only says how posts are read."""
    started = time.monotonic()
    for language in (choices.settings.language, *choices.stream_languages.values()):
        Tokeniser(language)  # An unknown one is an error before a long read.
    with interrupted_by(signal.SIGTERM), ExitStack() as stack:
        models = _Models(process, wanted, stack)
        to_terminal = "-" in (wanted.output, wanted.clusters) and sys.stdout.isatty()
        report = stack.enter_context(Report(progress=not to_terminal))
        posts = stack.enter_context(open_input(files, reading, report))
        # Without the pipeline's buffer and clocks, a pipe has to be sorted as files are.
        for arrived in posts.from_pipes():
            posts.sorted.add(arrived)
        if "vocabulary_size" not in settings:
            settings = settings | {"vocabulary_size": _vocabulary_size(posts, choices)}
        for batch in _worded(posts, choices):
            models.feed(batch, settings)
        models.finish()
    found = counted(models.clusters, _RUNS[process].summary.__name__.lower())
    text = f"Found {found} in {counted(models.outcomes[None], 'post')} in {time.monotonic() - started:.1f} s."
    skipped = ", ".join(f"{count:,} {why}" for why, count in models.outcomes.most_common() if why)
    report.console.out(report.summary(), f"{text} Skipped: {skipped}." if skipped else text, sep="\n")
