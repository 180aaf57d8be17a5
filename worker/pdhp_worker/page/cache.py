"""The live page's store, which also finds each post's title, and forgets."""

import time
from collections.abc import Collection, Iterable, Sequence

import msgspec

from pdhp.choices import Choices
from pdhp.pipeline.vouching import in_titles
from pdhp.records import ClusterEvent, Outcome, Post, RecentPost
from pdhp_topics.view import Key
from pdhp_worker.page.columns import Posts
from pdhp_worker.page.scripts import run
from pdhp_worker.page.store import Store, connect, describe, insert, insert_columns

_OF_STORY = "(stream, cluster) = (?, ?)"
_PAGES_A_STEP = 200


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Cache:
    """Holds the records of one run, and leaves out those of any other."""

    def __init__(self, choices: Choices, run_number: int = 0, path: str = "") -> None:
        self.db = connect(path)
        self.db.execute("PRAGMA secure_delete = ON")
        self.store, self.run = Store(self.db, choices), run_number
        describe(self.db, run=run_number)
        run(self.db, "views/session")
        self.db.executescript(
            "CREATE TABLE waiting (id TEXT, stream TEXT, title TEXT, url TEXT, UNIQUE (id, stream))"
        )
        self._forgotten: set[str] = set()
        self._first_dates: dict[str, float] = {}
        self._doubted: set[Key] = set()  # the stories whose words may have come from a forgotten post
        self._unpurged = self._purging = False
        self._next_purge = self._purge_began = 0.0

    def expect(self, posts: Sequence[Post]) -> None:
        """Keep the text of submissions until their outcomes come."""
        for post in posts:
            self._first_dates.setdefault(post.stream, post.created_utc)
        self._keep((post.stream, post) for post in posts if not post.deleted)

    def lacks_text(self, outcomes: Sequence[Outcome]) -> bool:
        wanted = [
            post for post in outcomes if post.cluster and not post.deleted and (post.run or 0) == self.run
        ]
        texts = self._texts(wanted)
        return any((post.id, post.stream) not in texts and post.id not in self._forgotten for post in wanted)

    def add(self, events: Sequence[ClusterEvent], outcomes: Sequence[Outcome]) -> None:
        self.forget({post for event in events for post in event.forgotten or ()})
        events = [event for event in events if event.run == self.run]
        outcomes = [post for post in outcomes if (post.run or 0) == self.run]
        # Kafka may keep events for longer than submissions.
        self._keep(
            (event.stream, post)
            for event in events
            for post in _quoted(event)
            if post.created_utc <= self._first_dates.get(event.stream, post.created_utc)
        )
        if forgotten := self._forgotten:
            self._doubted.update(
                event.key
                for event in events
                if event.forgotten or any(p.id in forgotten for p in _quoted(event))
            )
            outcomes = [
                msgspec.structs.replace(p, deleted=True) if p.id in forgotten else p for p in outcomes
            ]
            self._doubted.update((p.stream, p.cluster) for p in outcomes if p.cluster and p.id in forgotten)
        known = self._texts(outcomes)
        texts = [known.get((p.id, p.stream), (None, None)) for p in outcomes if p.cluster is not None]
        posts = Posts.of(outcomes, [title for title, _ in texts], [link for _, link in texts])
        self.store.add_events(events)
        self.store.add_posts(posts)
        self.store.take_in()  # Only a post that the search has can be taken out of it.
        insert_columns(self.db, "INSERT OR IGNORE INTO changed {}", [posts.streams, posts.clusters])
        done = [(post.id, post.stream) for post in outcomes if post.skipped != "duplicate"]
        rows = "SELECT w.rowid FROM ({}) CROSS JOIN waiting w ON (id, stream) = (column1, column2)"
        insert(self.db, f"DELETE FROM waiting WHERE rowid IN ({rows})", done)

    def forget(self, ids: Collection[str]) -> None:
        if not (new := [post for post in ids if post not in self._forgotten]):
            return
        self._forgotten.update(new)
        stories = run(self.db, "store/forget", ids=_json(new))["stories"]
        if touched := msgspec.json.decode(stories, type=list[Key]):
            self._doubted.update(touched)
            self._unpurged = True

    def settle(self) -> None:
        """Make it fit to be shown. Not while catching up: words stay only if their titles are in."""
        self.store.settle()
        if self._doubted:
            for key in self._doubted:
                self._strike_words(key)
            self._doubted.clear()
            describe(self.db, erased_utc=time.time())
        self._purge()
        self.db.commit()

    @property
    def purged(self) -> bool:
        return not (self._unpurged or self._purging)

    def _keep(self, posts: Iterable[tuple[str, Post | RecentPost]]) -> None:
        rows = [(p.id, stream, p.title, p.url) for stream, p in posts if p.id not in self._forgotten]
        insert(self.db, "INSERT OR IGNORE INTO waiting {}", rows)

    def _texts(self, outcomes: Sequence[Outcome]) -> dict[tuple[str, str], tuple[str, str | None]]:
        """Titles and links, by id and stream."""
        rows = self.db.execute(
            "SELECT * FROM waiting WHERE id IN (SELECT value FROM json_each(?))",
            [_json([p.id for p in outcomes])],
        )
        return {(post, stream): (title, url) for post, stream, title, url in rows}

    def _strike_words(self, key: Key) -> None:
        """Leave a story the words that stand in its remaining titles."""
        db = self.db
        for (survivor,) in db.execute(f"SELECT survivor FROM merges WHERE {_OF_STORY}", key).fetchall():
            key = key[0], survivor
        query = (
            f"SELECT words FROM stories WHERE {_OF_STORY} UNION SELECT words FROM moments WHERE {_OF_STORY}"
        )
        lists = {text: msgspec.json.decode(text, type=list[str]) for (text,) in db.execute(query, key * 2)}
        unseen = {word for words in lists.values() for word in words}
        titles = db.execute(f"SELECT title FROM posts WHERE {_OF_STORY} AND title NOTNULL", key)
        while unseen and (rows := titles.fetchmany(100)):
            unseen.difference_update(in_titles(list(unseen), (title for (title,) in rows)))
        titles.close()
        for text, words in lists.items():
            for table in ("stories", "moments") if unseen.intersection(words) else ():
                kept = _json([word for word in words if word not in unseen])
                db.execute(
                    f"UPDATE {table} SET words = ? WHERE words = ? AND {_OF_STORY}", (kept, text, *key)
                )

    def _purge(self) -> None:
        """The index only marks a deletion, until all its parts are merged. That is done a step at a time."""
        pages = _PAGES_A_STEP
        if not self._purging:
            if not self._unpurged or time.monotonic() < self._next_purge:
                return
            self._unpurged, self._purging, self._purge_began, pages = False, True, time.monotonic(), -pages
        self.db.commit()
        before = self.db.total_changes
        self.db.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", [pages])
        if self.db.total_changes - before < 2:
            self._purging, self._next_purge = False, 2 * time.monotonic() - self._purge_began


def _quoted(event: ClusterEvent) -> list[RecentPost]:
    if event.headline is None or event.headline_id is None or len(event.posts) >= event.size:
        return event.posts
    return [*event.posts, RecentPost(event.headline_id, event.first_utc, event.headline, None, None)]
