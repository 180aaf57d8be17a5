"""Posts and stories in SQLite: a run's database, a report's contents, and the live page's cache."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cache
from types import NoneType
from typing import Any

import msgspec

import pdhp
from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.records import ClusterEvent
from pdhp.records.times import DAY, HOUR
from pdhp.text.words import SPELT, Tokeniser
from pdhp_topics.view import Key
from pdhp_worker.page.columns import Posts
from pdhp_worker.page.scripts import run

APPLICATION_ID = int.from_bytes(b"pdhp")
FORMAT = 2

_OLDEST_SQLITE = (3, 38)
# Fewer cost a call each, and more make a program too long for the processor's cache.
_ROWS_A_STATEMENT = 128
_STEM_MARK = "ǂ"  # see sql/views/search.sql
_HOST = re.compile(r"https?://(?:[^/?#@]*+@)?(?:www\d?\.)?([^/?#:\s]+)", re.IGNORECASE)
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u3040-\ud7ff]")
_FIRST_IDEOGRAPH = "\u3400"
_tokeniser = cache(Tokeniser)
_encode = msgspec.json.Encoder().encode
_EVENT_COLUMNS = ("size", "reposts", "words", "headline_id", "kernel_weights", "ended", "theme", "forecast")
_WRITE_POSTS = (
    "INSERT INTO posts (id, stream, cluster, created_utc, time, subreddit, confidence, deleted, "
    "title, url, domain, stems) {}"
)
_WRITE_STORIES = (
    f"INSERT INTO stories (stream, cluster, {', '.join(_EVENT_COLUMNS)}) {{}} ON CONFLICT DO UPDATE SET "
    + ", ".join(f"{column} = excluded.{column}" for column in _EVENT_COLUMNS)
)

# Without an adapter, the search for one makes a null cost ten times what a number does.
sqlite3.register_adapter(NoneType, lambda null: null)


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise UserError(f"the page needs SQLite 3.38 or later, and this Python has {sqlite3.sqlite_version}")


def is_disk_trouble(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 255 in (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_CANTOPEN,
    )


def connect(path: str, *, uri: bool = False) -> sqlite3.Connection:
    """With "", a file that has no name, and so is gone however the process ends."""
    check_sqlite()
    db = sqlite3.connect(path, check_same_thread=False, uri=uri, cached_statements=512)
    db.executescript("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536")
    return db


@cache
def _filled(statement: str, columns: int, rows: int) -> str:
    return statement.format("VALUES " + ",".join([f"({','.join('?' * columns)})"] * rows))


def insert_columns(db: sqlite3.Connection, statement: str, columns: Sequence[Sequence[Any]]) -> None:
    """Fill in the statement's {} with many rows at once. `executemany` would wait for the GIL after each."""
    width, rows = len(columns), len(columns[0])
    values: list[Any] = [None] * (width * rows)
    for place, column in enumerate(columns):
        values[place::width] = column
    start = 0
    while left := rows - start:
        # In powers of two, so that the few statements that there are stay prepared.
        count = 1 << (min(left, _ROWS_A_STATEMENT).bit_length() - 1)
        db.execute(_filled(statement, width, count), values[start * width : (start + count) * width])
        start += count


def insert(db: sqlite3.Connection, statement: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        insert_columns(db, statement, list(zip(*rows, strict=True)))


def describe(db: sqlite3.Connection, **facts: object) -> None:
    """Set rows of the table `about`, as JSON."""
    insert(db, "REPLACE INTO about {}", [(name, _encode(value).decode()) for name, value in facts.items()])


class Store:
    """Add a cluster's events before its posts, and note in the table `changed` which stories to `settle`.

    Unless it is to be `shown`, it has no search and few indexes: enough to make a report from.
    """

    def __init__(self, db: sqlite3.Connection, choices: Choices, *, shown: bool = True) -> None:
        self.db = db
        self.posts = 0
        self._clocks: dict[str, float] = {}
        self._shown, self._counted = shown, 0
        self._language, self._languages = choices.settings.language, choices.stream_languages
        # Most of a story's events are outdated before anyone looks.
        self._unwritten: dict[Key, ClusterEvent] = {}
        db.executescript(
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"
        )
        for script in ("pending", "tables", "story_index", *("indexes", "search_table") * shown):
            run(db, f"store/{script}")
        self.record(choices)

    def record(self, choices: Choices) -> None:
        languages = dict(choices.stream_languages)
        describe(self.db, version=pdhp.__version__, settings=choices.settings, stream_languages=languages)

    def move_clocks(self, times: Iterable[tuple[str, float]]) -> None:
        """Take note of the streams and times of events."""
        clocks = self._clocks
        for stream, time in times:
            if time > clocks.get(stream, 0):
                clocks[stream] = time

    def add_events(self, events: Sequence[ClusterEvent]) -> None:
        self.move_clocks((event.stream, event.last_utc) for event in events)
        unwritten = self._unwritten
        trended, merged = [], []
        moments: dict[tuple[str, str, int], ClusterEvent] = {}
        for event in events:
            key, time = (event.stream, event.cluster), event.last_utc
            if event.into is not None:
                unwritten.pop(key, None)
                merged.append((*key, event.into))
                continue
            unwritten[key] = event
            if event.event == "trending":
                trended.append((*key, time))
            if event.size > 1:
                day = (*key, int(time // DAY))
                if day not in moments or event.intensity > moments[day].intensity:
                    moments[day] = event
        insert(self.db, "INSERT OR IGNORE INTO merging {}", merged)
        insert(
            self.db,
            "INSERT INTO stories (stream, cluster, trended_utc) {} "
            "ON CONFLICT DO UPDATE SET trended_utc = excluded.trended_utc",
            trended,
        )
        insert(
            self.db,
            "INSERT INTO moments {} ON CONFLICT DO UPDATE SET (time, intensity, words, headline_id) = "
            "(excluded.time, excluded.intensity, excluded.words, excluded.headline_id) "
            "WHERE excluded.intensity > intensity",
            [
                (*day, event.last_utc, event.intensity, _encode(event.words).decode(), event.headline_id)
                for day, event in moments.items()
            ],
        )

    def add_posts(self, posts: Posts) -> None:
        """They are numbered on from `self.posts`."""
        # A post that no event has counted is less than an hour ahead of its stream's latest event.
        clocks = map(self._clocks.get, posts.streams, posts.dates)
        times = [
            date if date <= clock + HOUR else clock for date, clock in zip(posts.dates, clocks, strict=True)
        ]
        hosts = (_HOST.match(link) if link else None for link in posts.links)
        english = self._language == "en" and not self._languages
        stems = [
            None if title is None or (english and title.isascii()) else self._stems(stream, title)
            for stream, title in zip(posts.streams, posts.titles, strict=True)
        ]
        known = (
            posts.ids,
            posts.streams,
            posts.clusters,
            posts.dates,
            times,
            posts.subreddits,
            posts.confidences,
        )
        shown = posts.deleted, posts.titles, posts.links, [host and host[1].lower() for host in hosts], stems
        insert_columns(self.db, _WRITE_POSTS, [*known, *shown])
        insert(self.db, "INSERT OR IGNORE INTO skipped {}", posts.skipped)
        self.posts += len(posts.ids)

    def take_in(self) -> None:
        """Count the posts that are new, and let them be found."""
        after, self._counted = self._counted, self.posts
        if after < self.posts:
            run(self.db, "store/note_new", after=after)
            if self._shown:
                run(self.db, "store/search_new", after=after)

    def settle(self) -> None:
        """Bring the changed stories up to date with their records."""
        self.take_in()
        self._write(self._unwritten.values())
        self._unwritten.clear()
        run(self.db, "store/merge")
        run(self.db, "store/summarise")
        self.db.commit()

    def _stems(self, stream: str, title: str) -> str | None:
        language = self._languages.get(stream, self._language)
        if language == "en" and (title.isascii() or not _OTHER_SCRIPT.search(title)):
            return None
        own = [token.partition(SPELT)[0] for token in _tokeniser(language).tokens(title)]
        # One character can be a word, and the last of a run starts no pair.
        own += [stem[1] for stem in own if len(stem) == 2 and stem[1] >= _FIRST_IDEOGRAPH]
        return " ".join([_STEM_MARK + stem for stem in own])

    def _write(self, events: Iterable[ClusterEvent]) -> None:
        rows = [
            (
                *(event.stream, event.cluster, event.size, event.reposts, _encode(event.words).decode()),
                *(event.headline_id, _encode(event.kernel_weights).decode(), int(event.event == "ended")),
                event.theme,
                event.forecast and _encode(event.forecast).decode(),
            )
            for event in events
        ]
        insert(self.db, _WRITE_STORIES, rows)
