"""Everything that `pdhp run` writes, and its count of it."""

import sys
from collections import Counter
from contextlib import ExitStack
from typing import Any, NamedTuple

from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline import Output
from pdhp.records import ClusterEvent, Outcome, Post
from pdhp.settings import Settings
from pdhp_topics.reading.report import counted
from pdhp_worker.batch.amendments import MergeResolver, PostJoin
from pdhp_worker.batch.exports import export, format_of
from pdhp_worker.batch.files import scratch_file, whole_file


class Wanted(NamedTuple):
    output: str = "-"
    clusters: str | None = None
    report: str | None = None
    output_format: str | None = None
    titles: bool = False
    resolve_merges: bool = False
    save_state: str | None = None
    database: str | None = None
    urls: bool = False

    @property
    def copied(self) -> tuple[str, ...]:
        """The fields of a post that go into its assignment."""
        return ("title",) * self.titles + ("url",) * self.urls


class Writers:
    """Opens its files at once, so that a wrong path is an error before a long run. `stack` closes them."""

    def __init__(self, wanted: Wanted, stack: ExitStack, choices: Choices) -> None:
        self._events = self._archive = self._merges = None
        if wanted.database == "-" and sys.stdout.isatty():
            raise UserError("a database is not for a terminal: name a file with --database")
        if wanted.report or wanted.database:
            from pdhp_worker.page.archive import Archive

            names = wanted.database, wanted.report
            database, report = (stack.enter_context(whole_file(name)) if name else None for name in names)
            self._archive = Archive(database, report, choices, stack)
        self.about: dict[str, Any] = {}  # what made the results
        if wanted.clusters:
            form = format_of(wanted.clusters, None)
            self._events = stack.enter_context(export(wanted.clusters, form, ClusterEvent, self.about))
        form = format_of(wanted.output, wanted.output_format)
        if form == "parquet" and wanted.output == "-" and sys.stdout.isatty():
            raise UserError("Parquet is not for a terminal: name a file with --output")
        self._join = PostJoin(wanted.copied) if wanted.copied else None
        record = self._join.record if self._join else Outcome
        extra = ["theme"] * wanted.resolve_merges
        self._assignments = stack.enter_context(export(wanted.output, form, record, self.about, extra))
        if wanted.resolve_merges:
            self._merges = MergeResolver(stack.enter_context(scratch_file()))
        self._outcomes: Counter[str | None] = Counter()
        self._clusters = self._late = self._merged = 0

    def expect(self, posts: list[Post]) -> None:
        if self._join:
            self._join.expect(posts)

    def add(self, output: Output) -> None:
        assignments = list(map(self._join.joined, output.assignments)) if self._join else output.assignments
        if self._merges:
            self._merges.add(assignments, output.events, output.themes)
        else:
            self._assignments(assignments)
        if self._events:
            self._events(output.events)
        if self._archive:
            self._archive.add(output)
        self._outcomes.update([assignment.skipped for assignment in assignments])
        self._clusters += sum([assignment.new for assignment in assignments])
        self._late += sum([assignment.late for assignment in assignments])
        self._merged += len([event for event in output.events if event.into])

    def finish(self, settings: Settings) -> None:
        if self._merges:
            for assignments in self._merges.resolved():
                self._assignments(assignments)
        if self._archive:
            self._archive.finish(settings)

    def summary(self, seconds: float) -> str:
        late = f" ({self._late:,} late)" if self._late else ""
        merged = f" ({self._merged:,} later merged into others)" if self._merged else ""
        posts, clusters = counted(self._outcomes[None], "post"), counted(self._clusters, "cluster")
        text = f"Put {posts}{late} into {clusters}{merged} in {seconds:.1f} s."
        skipped = ", ".join(f"{count:,} {why}" for why, count in self._outcomes.most_common() if why)
        return f"{text} Skipped: {skipped}." if skipped else text
