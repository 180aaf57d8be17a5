"""The process that builds a run's store while the run goes on. `archive` writes to its standard input."""

import gc
import os
import pickle
import sqlite3
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from pdhp.choices import Choices
from pdhp.records.times import HOUR
from pdhp_worker import GC_THRESHOLD
from pdhp_worker.page.columns import Openings, Posts, decode
from pdhp_worker.page.scripts import run
from pdhp_worker.page.store import Store, connect, insert, insert_columns, is_disk_trouble

_POSTS_A_STEP = 16_384
# The story of a post that stays alone is written once, as store/summarise.sql would leave it when it ends.
_OPEN_STORIES = """
INSERT INTO stories (stream, cluster, size, reposts, headline_id, words, kernel_weights, ended,
  posts, first_utc, last_utc, domains, subreddits, spread, score, scored)
SELECT stream, cluster, 1, column2, column3, column4, column5, 1,
  1, time, time, domain NOTNULL, subreddit NOTNULL, 0.5, 0.5 * (title NOTNULL), 1
FROM ({}) CROSS JOIN posts ON n = column1 WHERE true
ON CONFLICT DO NOTHING"""


class Builder:
    """Does all it can as records come, so that little is left at the finish.

    Only a store that is to be `shown` gets a story for each lone post.
    """

    def __init__(self, path: Path, choices: Choices, shown: bool) -> None:
        # Nothing else has the file yet, and not every file system can lock.
        self._db = connect(f"{path.as_uri()}?nolock=1", uri=True)
        self._db.execute("PRAGMA page_size = 8192")
        self._store, self._shown = Store(self._db, choices, shown=shown), shown
        self._settled = 0
        run(self._db, "run/start")
        if shown:  # Its parts are then merged when there are many, and not a little at every write.
            self._db.execute("INSERT INTO search (search, rank) VALUES ('automerge', 0)")

    def add(self, batch: bytes) -> None:
        posts, openings, events = decode(batch)
        store = self._store
        store.move_clocks(zip(openings.streams, openings.times, strict=True))
        store.add_events(events)
        store.add_posts(posts)
        if self._shown:
            self._open(openings, posts)
        ended = [(event.stream, event.cluster) for event in events if event.event == "ended"]
        insert(self._db, "INSERT OR IGNORE INTO changed {}", ended)
        if store.posts >= self._settled + _POSTS_A_STEP:
            self._settle()

    def finish(self, choices: Choices) -> None:
        """`choices` are as the run left them."""
        self._store.record(choices)
        self._settle()
        run(self._db, "run/finish", horizon=choices.settings.horizon * HOUR)
        self._settle()

    def _open(self, openings: Openings, posts: Posts) -> None:
        """The `posts` are the last that the store took."""
        first = self._store.posts - len(posts.ids) + 1
        numbers = dict(zip(zip(posts.streams, posts.ids, strict=True), count(first)))
        columns: list[Sequence[object]] = [
            list(map(numbers.__getitem__, zip(openings.streams, openings.clusters, strict=True))),
            openings.reposts,
            openings.headline_ids,
            openings.words.decode().split("\n")[:-1],
            openings.kernel_weights.decode().split("\n")[:-1],
        ]
        insert_columns(self._db, _OPEN_STORIES, columns)

    def _settle(self) -> None:
        run(self._db, "run/rescore")
        self._store.settle()
        self._settled = self._store.posts


def _build() -> None:
    builder = Builder(*pickle.load(sys.stdin.buffer))
    while isinstance(message := pickle.load(sys.stdin.buffer), bytes):
        builder.add(message)
    builder.finish(message)
    os._exit(0)  # The run is waiting, and all is written.


if __name__ == "__main__":
    gc.set_threshold(GC_THRESHOLD)
    try:
        _build()
    except (EOFError, pickle.UnpicklingError):  # The run has failed, and says why.
        sys.exit(1)
    except sqlite3.OperationalError as error:
        if not is_disk_trouble(error):
            raise
        print(error)
        sys.exit(1)
