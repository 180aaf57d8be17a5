"""The titles and links of a stream. They are kept apart from its model, so erasing one changes no choice."""

import re
from collections.abc import Iterable, Set
from itertools import count, islice

import msgspec

from pdhp.pipeline import sources
from pdhp.pipeline.log import Log
from pdhp.pipeline.shelf import Quotes, Shelf
from pdhp.pipeline.vouching import vouched
from pdhp.records import ClusterEvent, Outcome, Post, RecentPost, time_order
from pdhp.records.parsing import is_placeholder
from pdhp.results import Cluster
from pdhp.text.words import Tokeniser
from pdhp.updates import Settled, Story

RECENT = 5
# Text goes into records, and one too large for Kafka would stop the worker for good.
LONGEST_QUOTE = 1000

_NOTHING = Quotes(None, [])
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
        self, stream: str, settled: Settled, posts: list[Post], tokeniser: Tokeniser
    ) -> list[ClusterEvent]:
        """Take in the posts that a call settled, and give its events with the text of their moment."""
        first, told = settled.first, settled.told
        if not (settled.ids or told):
            return []
        quotes = [
            RecentPost(post.id, post.created_utc, title, post.url, post.subreddit)
            if new and (title := post.title[:LONGEST_QUOTE]) and not post.words and not is_address(title)
            else None
            for post, new in zip(posts, settled.new, strict=False)
        ]
        self.log.add(first, quotes)
        lone = self.log.take_before(settled.oldest)
        lone.update(zip(count(first), quotes))
        # The other posts, the next one last. Each is taken in just before the first event that it may change.
        others = [place for place, quote in enumerate(quotes) if quote is None][::-1]

        def catch_up(stop: int) -> None:
            while others and others[-1] < stop:
                place = others.pop()
                cluster, opener = settled.clusters[place], settled.openers[place]
                old = _NOTHING if settled.new[place] else self._take(cluster) or self._alone(opener, lone)
                post = posts[place]
                if post.title or post.words or old is not _NOTHING:
                    self.at_hand[cluster] = _with_post(old, post, settled.headlines[place])

        records, wary = [], self.wary
        rows = told.rows() if told else ()
        for kind, after, opener, name, size, words, intensity, weights, began, last, reposts, story in rows:
            if story is None and (quote := lone.get(opener)):
                title, shown = quote.title, [quote]
                if wary:
                    words = vouched(words, shown, None, tokeniser)
                record = ClusterEvent(
                    kind,
                    stream,
                    name,
                    size,
                    words,
                    title,
                    intensity,
                    weights,
                    began,
                    last,
                    reposts,
                    name,
                    shown,
                )
            else:
                catch_up(after - first)
                record = ClusterEvent(
                    kind, stream, name, size, words, None, intensity, weights, began, last, reposts, None, []
                )
                quoted = (own := self._take(name)) or self._alone(opener, lone)
                self._quote(record, story, quoted, tokeniser)
                if story and story.into is not None:
                    kept = self._take(story.into) or self._alone(story.survivor, lone)
                    self.at_hand[story.into] = _merged(kept, quoted)
                elif own and kind != "ended":
                    self.at_hand[name] = own
            records.append(record)
        catch_up(len(quotes))
        if self.shelf:
            self.shelf.close()
        return records

    def peek(self, clusters: list[str]) -> dict[str, Quotes]:
        found = {name: Quotes(quote, [quote]) for name, quote in self.log.find(frozenset(clusters)).items()}
        found |= self.shelf.peek(clusters) if self.shelf else {}
        return {name: self.at_hand.get(name) or found.get(name, _NOTHING) for name in clusters}

    def erase(self, ids: Set[str]) -> None:
        self.wary = True
        self.log.erase(frozenset(ids))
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
        """Compress the quieter half of what is loose."""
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
                quotes = self._take(cluster.id) or _NOTHING
                unknown = cluster.size - len(quotes.recent)
                earlier = sources.Earlier(cluster.first, None, unknown, unknown)
                self.at_hand[cluster.id] = msgspec.structs.replace(quotes, earlier=earlier)
        if self.shelf:
            self.shelf.close()

    def _take(self, cluster: str) -> Quotes | None:
        return self.at_hand.pop(cluster, None) or (self.shelf.take(cluster) if self.shelf else None)

    def _alone(self, opener: int, read: dict[int, RecentPost | None]) -> Quotes:
        """Of a cluster that is only in the log, or among the posts just `read` from it."""
        quote = read[opener] if opener in read else self.log.get(opener)
        return Quotes(quote, [quote]) if quote else _NOTHING

    def _quote(self, record: ClusterEvent, story: Story | None, quotes: Quotes, tokeniser: Tokeniser) -> None:
        """Fill in all that a record takes from its cluster's posts."""
        headline, recent = quotes.headline, quotes.recent
        if headline is None or is_address(headline.title):
            headline = headline_among(recent)
        if headline:
            record.headline, record.headline_id = headline.title, headline.id
        record.posts = recent
        if not (headline or recent):
            record.words = []
        elif self.wary or record.size != len(recent):  # Or it quotes all its posts, and so has every word.
            record.words = vouched(
                record.words, [headline, *recent] if headline else recent, quotes.given, tokeniser
            )
        if story:
            record.into, record.theme, record.forecast = story.into, story.theme, story.forecast
        if record.size > 1:
            sources.tell(record, quotes.earlier)


def entitle(outcomes: Iterable[Outcome], posts: Iterable[Post]) -> None:
    """Give each outcome its post's title and link, unless that must not be quoted."""
    for outcome, post in zip(outcomes, posts, strict=False):
        quoted = post.title and not post.deleted and not is_placeholder(post.title)
        outcome.title, outcome.url = (post.title[:LONGEST_QUOTE], post.url) if quoted else (None, None)


def merges(stream: str, settled: Settled) -> list[ClusterEvent]:
    """The events of a call that told only of merges, quoting nothing."""
    if (told := settled.told) is None:
        return []
    records = []
    for kind, _, _, name, size, _, intensity, weights, began, last, reposts, story in told.rows():
        if story and story.into is not None:
            state = intensity, weights, began, last, reposts
            records.append(ClusterEvent(kind, stream, name, size, [], None, *state, None, [], story.into))
            records[-1].theme = story.theme
    return records
