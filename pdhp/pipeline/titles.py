"""The titles and links of a stream. They are kept apart from its model, so erasing one changes no choice."""

import re
from collections.abc import Iterable
from itertools import compress, count, islice, repeat
from typing import Any

import msgspec

from pdhp.core.state.layout import NONE
from pdhp.pipeline import marks, sources
from pdhp.pipeline.log import Log
from pdhp.pipeline.shelf import Quotes, Shelf
from pdhp.pipeline.vouching import vouched
from pdhp.records import ClusterEvent, Outcome, Post, RecentPost, time_order
from pdhp.records.parsing import is_placeholder
from pdhp.results import Cluster
from pdhp.text.words import Tokeniser
from pdhp.updates import Settled, Story, Told

RECENT = 5
# Text goes into records, and one too large for Kafka would stop the worker for good.
LONGEST_QUOTE = 1000

_Read = dict[int, RecentPost | None]
_EVENT, _POST = range(2)
_NOTHING = Quotes(None, [])
# Those of the remaining fields, so that events share the empty lists.
_DEFAULTS: list[Iterable[Any]] = [
    repeat(field.default if field.default_factory is msgspec.NODEFAULT else [])
    for field in msgspec.structs.fields(ClusterEvent)
    if not field.required
]
_ADDRESSES = re.compile(r"(?:\W*+(?:(?i:https?://|www\.)\S++|(?a:[\w-]++\.)++[a-z]{2,}+(?:/\S*+)?+))++\W*+")


def is_address(title: str) -> bool:
    """
    >>> is_address(" <https://example.org/a> example.com/b"), is_address("Example.org is down")
    (True, False)
    """
    return "." in title and _ADDRESSES.fullmatch(title) is not None


def headline_among(posts: Iterable[RecentPost | None]) -> RecentPost | None:
    """The first that may stand for a cluster."""
    for post in posts:
        if post and not is_address(post.title):
            return post
    return None


def _with_post(old: Quotes, post: Post, is_headline: int) -> Quotes:
    quote, recent, earlier = None, old.recent, old.earlier
    if post.title:  # Or it was deleted, or forgotten while it waited.
        quote = RecentPost(post.id, post.created_utc, post.title[:LONGEST_QUOTE], post.url, post.subreddit)
        recent = [quote, *recent]
        if len(recent) > RECENT:
            earlier = sources.with_post(earlier, recent.pop())
    new = Quotes(quote if is_headline else old.headline, recent, None, earlier)
    if post.words or old.given:
        new.giving(old.given, {post.id: post.words} if post.words else None)
    return new


def _merged(kept: Quotes, gone: Quotes) -> Quotes:
    recent = sorted(kept.recent + gone.recent, key=time_order, reverse=True)
    earlier = sources.merged(kept.earlier, gone.earlier, recent[RECENT:])
    return Quotes(kept.headline, recent[:RECENT], None, earlier).giving(kept.given, gone.given)


def _records(stream: str, told: Told, quotes: list[RecentPost | None]) -> list[ClusterEvent]:
    """The events, each with one post to quote or none."""
    return list(
        map(
            ClusterEvent,
            told.kinds,
            repeat(stream),
            told.clusters,
            told.sizes,
            told.words,
            [quote.title if quote else None for quote in quotes],
            told.intensities,
            told.weights,
            told.firsts,
            told.lasts,
            told.reposts,
            [quote.id if quote else None for quote in quotes],
            [[quote] if quote else [] for quote in quotes],
            *_DEFAULTS,
        )
    )


class Titles(msgspec.Struct):
    """Holds each live cluster's headline, first post and newest posts: no other can be quoted again.

    A plain post that opens a cluster goes into `log`. Any other cluster is at hand or on the shelf.
    """

    at_hand: dict[str, Quotes] = {}  # by cluster, the longest quiet first
    shelf: Shelf | None = None
    wary: bool = False  # whether the model may have learnt a spelling from a post that must not be quoted
    log: Log = msgspec.field(default_factory=Log)

    @property
    def loose(self) -> int:
        """How many clusters and posts `shelve` could compress."""
        return len(self.at_hand) + self.log.loose

    def describe(
        self,
        stream: str,
        settled: Settled,
        posts: list[Post],
        tokeniser: Tokeniser,
        lone_endings: bool = True,
    ) -> list[ClusterEvent]:
        """Take in the posts that a call settled, and give its events with the text of their moment."""
        first, told = settled.first, settled.told
        if not (settled.ids or told):
            self.log.take_before(settled.oldest)
            return []
        quotes = [
            RecentPost(post.id, post.created_utc, title, post.url, post.subreddit)
            if new and (title := post.title[:LONGEST_QUOTE]) and not post.words and not is_address(title)
            else None
            for post, new in zip(posts, settled.new, strict=False)
        ]
        self.log.add(first, quotes)
        read = dict(self.log.take_before(settled.oldest)) if lone_endings else {}
        read.update(zip(count(first), quotes))

        # The posts and the events that need more than the log, to be gone through in order.
        others = [(place + first, _POST, place) for place, quote in enumerate(quotes) if quote is None]
        records = []
        if told:
            pairs = zip(told.openers, told.stories, strict=True)
            alone = [None if story else read.get(opener) for opener, story in pairs]
            records = _records(stream, told, alone)
            others += [(told.after[place], _EVENT, place) for place, quote in enumerate(alone) if not quote]
            if self.wary:
                for record in compress(records, alone):
                    record.words = vouched(record.words, record.posts, None, tokeniser)
        for _, what, place in sorted(others):
            if told and what == _EVENT:
                self._complete(records[place], told.openers[place], told.stories[place], read, tokeniser)
                continue
            post, cluster = posts[place], settled.clusters[place]
            old = _NOTHING if settled.new[place] else self._take(cluster, settled.openers[place], read)
            if post.title or post.words or old is not _NOTHING:
                self.at_hand[cluster] = _with_post(old, post, settled.headlines[place])
        self.log.take_before(settled.oldest)
        if self.shelf:
            self.shelf.close()
        return records

    def peek(self, clusters: list[str]) -> dict[str, Quotes]:
        found = {name: Quotes(quote, [quote]) for name, quote in self.log.find(frozenset(clusters)).items()}
        found |= self.shelf.peek(clusters) if self.shelf else {}
        return {name: self.at_hand.get(name) or found.get(name, _NOTHING) for name in clusters}

    def marks(self) -> bytes:
        """Of every post that it quotes, and perhaps of others."""
        at_hand = marks.of(post for quotes in self.at_hand.values() for post in quotes.ids())
        return b"".join([at_hand, self.log.all_marks(), *(self.shelf.marks.values() if self.shelf else ())])

    def erase(self, ids: frozenset[str]) -> None:
        self.wary = True
        self.log.erase(ids)
        if self.shelf:
            self.at_hand |= self.shelf.take_quoting(ids)
            self.shelf.close()
        for cluster, quotes in self.at_hand.items():
            for post in quotes.recent:
                if post.id in ids:
                    break
            else:
                headline, first = quotes.headline, quotes.earlier and quotes.earlier.first
                if not ((headline and headline.id in ids) or (first and first.id in ids)):
                    continue
            self.at_hand[cluster] = quotes.without(ids)

    def shelve(self) -> None:
        """Compress the older half of the log's loose posts, and the quieter half of the clusters at hand."""
        self.log.shelve()
        if self.at_hand:
            clusters = iter(self.at_hand.items())
            self.shelf = self.shelf or Shelf()
            self.shelf.put(list(islice(clusters, (len(self.at_hand) + 1) // 2)))
            self.at_hand = dict(clusters)

    def make_up_for(self, clusters: Iterable[Cluster]) -> None:
        """Format 1 kept nothing of the posts before the recent ones. Each is taken for a voice of its own."""
        for cluster in clusters:
            if cluster.size > RECENT:
                quotes = self._take(cluster.id, NONE, {})
                unknown = cluster.size - len(quotes.recent)
                earlier = sources.Earlier(cluster.first, None, unknown, unknown)
                self.at_hand[cluster.id] = msgspec.structs.replace(quotes, earlier=earlier)
        if self.shelf:
            self.shelf.close()

    def _take(self, cluster: str, opener: int, read: _Read) -> Quotes:
        """A cluster that has only its `opener` is in the log, or among the posts just `read` from that."""
        if quotes := self.at_hand.pop(cluster, None) or (self.shelf and self.shelf.take(cluster)):
            return quotes
        quote = read[opener] if opener in read else self.log.get(opener)
        return Quotes(quote, [quote]) if quote else _NOTHING

    def _complete(
        self, record: ClusterEvent, opener: int, story: Story | None, read: _Read, tokeniser: Tokeniser
    ) -> None:
        """Fill in all that a record takes from its cluster's posts, and do what it tells of."""
        name = record.cluster
        held = name in self.at_hand or bool(self.shelf and name in self.shelf.places)
        quotes = self._take(name, opener, read)
        headline, recent = quotes.headline, quotes.recent
        if headline is None or is_address(headline.title):
            headline = headline_among(recent)
        if headline:
            record.headline, record.headline_id = headline.title, headline.id
        record.posts = recent
        if not (headline or recent):
            record.words = []
        elif self.wary or record.size != len(recent):  # Or it quotes all its posts, and so has every word.
            quoted = [headline, *recent] if headline else recent
            record.words = vouched(record.words, quoted, quotes.given, tokeniser)
        if story:
            record.into, record.theme, record.forecast = story.into, story.theme, story.forecast
        if record.size > 1:
            sources.tell(record, quotes.earlier)
        if story and story.into is not None:
            self.at_hand[story.into] = _merged(self._take(story.into, story.survivor, read), quotes)
        elif held and record.event != "ended":
            self.at_hand[name] = quotes


def entitle(outcomes: Iterable[Outcome], posts: Iterable[Post]) -> None:
    """Give each outcome its post's title and link, unless that must not be quoted."""
    for outcome, post in zip(outcomes, posts, strict=False):
        quoted = post.title and not post.deleted and not is_placeholder(post.title)
        outcome.title, outcome.url = (post.title[:LONGEST_QUOTE], post.url) if quoted else (None, None)


def merges(stream: str, settled: Settled) -> list[ClusterEvent]:
    """The events of a call that told only of merges, quoting nothing."""
    if (told := settled.told) is None:
        return []
    records = _records(stream, told, [None] * len(told.kinds))
    for record, story in zip(records, filter(None, told.stories), strict=True):
        record.words, record.into, record.theme = [], story.into, story.theme
    return records
