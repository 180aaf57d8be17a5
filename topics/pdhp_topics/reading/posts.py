"""The reader: selects posts from all sources, sorts those of files and passes on those of pipes."""

import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice

from pdhp.errors import UserError
from pdhp.records import Post
from pdhp_topics.reading.background import ReadAhead
from pdhp_topics.reading.forms import read_source
from pdhp_topics.reading.intake import Intake
from pdhp_topics.reading.options import ReadOptions
from pdhp_topics.reading.report import Report, counted
from pdhp_topics.reading.sorting import SortedPosts
from pdhp_topics.reading.sources import BrokenArchiveError, FileError, Source, StrPath, find_sources

BATCH_POSTS = 4096
# Few enough to stay in the processor's cache from parsing to packing.
_LOADED_POSTS = 1024
QUIET_SECONDS = 0.25


def read_posts(
    paths: Iterable[StrPath], options: ReadOptions | None = None, report: Report | None = None
) -> Generator[list[Post], None, None]:
    """Yield batches of posts: those of all files in time order, then those of pipes as they arrive.

    Files are read to their end before the first batch, so a broken one yields nothing. An empty batch says
    that a pipe is quiet. `-` is standard input. Raises `ValueError` or `OSError` with the cause.
    """
    with open_input(paths, options, report) as posts:
        yield from posts.from_files()
        yield from posts.from_pipes()


@contextmanager
def open_input(
    paths: Iterable[StrPath],
    options: ReadOptions | None = None,
    report: Report | None = None,
    watch: Callable[["Input", list[Post]], None] | None = None,
) -> Iterator["Input"]:
    """Read and sort the files, for a caller that looks at them before it takes their posts.

    `watch` is shown their posts as they are read.
    """
    report = report or Report()
    posts = Input(find_sources(paths, report.warn), options or ReadOptions(), report)
    with closing(posts.sorted):
        posts.load(watch)
        yield posts


class Input:
    """All that one command reads."""

    def __init__(self, sources: list[Source], options: ReadOptions, report: Report) -> None:
        self.sorted = SortedPosts()
        self.streams: set[str] = set()  # of the files' posts
        self._files = [source for source in sources if source.size is not None]
        self._pipes = [source for source in sources if source.size is None]
        self.has_pipes = bool(self._pipes)
        self._options = options
        self._report = report
        self._unmatched = set(options.subreddits)

    def load(self, watch: Callable[["Input", list[Post]], None] | None) -> None:
        self._report.stage("Reading", sum(source.size or 0 for source in self._files))
        for source in self._files:
            with closing(self._selected(source)) as posts:
                while batch := list(islice(posts, _LOADED_POSTS)):
                    self.sorted.add(batch)
                    self.streams.update([post.stream for post in batch])
                    if watch:
                        watch(self, batch)
        if not self._pipes:
            self._check_selection()

    def from_files(self, skip: int = 0, size: int = BATCH_POSTS) -> Iterator[list[Post]]:
        self._report.stage("Posts", len(self.sorted) - skip)
        posts = islice(self.sorted, skip, None)
        while batch := list(islice(posts, size)):
            yield batch
            self._report.advance(len(batch))

    def from_pipes(self) -> Iterator[list[Post]]:
        for source in self._pipes:
            self._report.stage("Reading a pipe", None)
            arriving = ReadAhead(self._selected(source), 2 * BATCH_POSTS)
            try:
                yield from _as_they_arrive(arriving)
            finally:
                arriving.close(wait=False)
        if self._pipes:
            self._check_selection()

    def _selected(self, source: Source) -> Generator[Post, None, None]:
        options, counts = self._options, self._report.counts
        wanted, since, until, streams = (
            options.subreddits,
            options.since,
            options.until,
            options.streams or None,
        )
        intake = Intake(source.name, options, self._report)
        folder = source.subreddit
        before = counts.records - counts.unreadable
        try:
            with closing(read_source(source, intake, self._report.advance)) as posts:
                for post in posts:
                    if folder and post.subreddit is None:
                        post.subreddit = folder
                    if wanted:
                        name = (post.subreddit or "").lower()
                        if name not in wanted:
                            counts.other_subreddits += 1
                            continue
                        self._unmatched.discard(name)
                    time = post.created_utc
                    if (since is not None and time < since) or (until is not None and time >= until):
                        counts.other_dates += 1
                        continue
                    if streams is not None:
                        post.stream = streams.stream_of(post)
                    counts.posts += 1
                    yield post
            intake.finish(alone=len(self._files) + len(self._pipes) == 1)
        except BrokenArchiveError as error:
            read = counted(counts.records - counts.unreadable - before, "post")
            raise FileError(f"{source.name}: {error} after {read}; download or copy it again") from None
        except FileError as error:
            raise FileError(f"{source.name}: {error}") from None

    def _check_selection(self) -> None:
        counts = self._report.counts
        unmatched = ", ".join(f"r/{name}" for name in sorted(self._unmatched))
        if counts.posts:
            if unmatched:
                self._report.warn(f"No post is in {unmatched}.")
        elif counts.other_dates:
            raise UserError(f"no post is within the dates given. {self._report.summary()}")
        elif counts.other_subreddits:
            raise UserError(f"no post is in {unmatched}. {self._report.summary()}")
        else:
            raise UserError(
                "the input holds no posts" if counts.records or counts.blank else "the input is empty"
            )


def _as_they_arrive(posts: ReadAhead[Post]) -> Iterator[list[Post]]:
    while True:
        try:
            batch = [posts.get(QUIET_SECONDS)]
        except StopIteration:
            return
        except queue.Empty:
            yield []
            continue
        # Take what is waiting. If the end or an error is next, the `get` above meets it again.
        with suppress(Exception):
            while len(batch) < BATCH_POSTS:
                batch.append(posts.get(0))
        yield batch
