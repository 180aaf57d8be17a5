"""Where a cluster's posts came from: its first post, and its counts by domain and subreddit.

A post is counted into `Earlier` only as it leaves the recent ones. So a small cluster needs no counts, and a
quoted post that is forgotten takes its share with it.
"""

import math
from functools import lru_cache
from itertools import starmap
from operator import attrgetter, itemgetter

import msgspec

from pdhp.records import ClusterEvent, RecentPost, SourceCount
from pdhp.spread import domain_of, is_platform, spread

SHOWN = 5
MOST_NAMES = 64


_posts, _date = itemgetter(1), attrgetter("created_utc")


def _ranked(counts: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=_posts, reverse=True)


def _top(counts: dict[str, int]) -> list[SourceCount]:
    return list(starmap(SourceCount, _ranked(counts)[:SHOWN] if len(counts) > 1 else counts.items()))


def _count(posts: list[RecentPost], domains: dict[str, int], subreddits: dict[str, int]) -> int:
    """Add to these counts, and return how many of the posts have no link, or one to a platform."""
    unsourced = 0
    for post in posts:
        if domain := domain_of(post.url):
            domains[domain] = domains.get(domain, 0) + 1
        if subreddit := post.subreddit:
            subreddits[subreddit] = subreddits.get(subreddit, 0) + 1
        unsourced += domain is None or is_platform(domain)
    return unsourced


class NameCounts(msgspec.Struct, array_like=True, gc=False):
    """Exact up to MOST_NAMES names. Then the rarer half goes, and any of those that returns starts again."""

    posts: dict[str, int] = {}
    dropped: int = 0  # names

    def join(self, other: "NameCounts") -> None:
        for name, posts in other.posts.items():
            self.posts[name] = self.posts.get(name, 0) + posts
        self.dropped += other.dropped

    def trim(self) -> None:
        if len(self.posts) > MOST_NAMES:
            self.dropped += len(self.posts) - MOST_NAMES // 2
            self.posts = dict(_ranked(self.posts)[: MOST_NAMES // 2])


class Earlier(msgspec.Struct, array_like=True, gc=False):
    """What is kept of the posts before the recent ones."""

    began: int | float  # the date of the first, which outlasts it
    first: RecentPost | None  # in none of the counts
    posts: int = 0
    unsourced: int = 0  # those with no link, or with one to a platform
    domains: NameCounts = msgspec.field(default_factory=NameCounts)
    subreddits: NameCounts = msgspec.field(default_factory=NameCounts)

    def count(self, posts: list[RecentPost]) -> None:
        self.posts += len(posts)
        self.unsourced += _count(posts, self.domains.posts, self.subreddits.posts)

    def trim(self) -> None:
        self.domains.trim()
        self.subreddits.trim()


_NO_EARLIER = Earlier(math.inf, None)


def with_post(earlier: Earlier | None, post: RecentPost) -> Earlier | None:
    """Take in a post that is no longer recent."""
    if earlier is None:
        return Earlier(post.created_utc, post)
    if post.created_utc < earlier.began:  # It came late.
        return merged(earlier, None, [post])
    earlier.count([post])
    earlier.trim()
    return earlier


def merged(one: Earlier | None, other: Earlier | None, leaving: list[RecentPost]) -> Earlier | None:
    """Two clusters' as one. `leaving` are the recent posts that no longer fit."""
    parts = [part for part in (one, other) if part] + [Earlier(p.created_utc, p) for p in leaving[::-1]]
    if not parts:
        return None
    whole, *rest = sorted(parts, key=lambda part: part.began)
    for part in rest:
        whole.count([part.first] if part.first else [])
        whole.posts += part.posts
        whole.unsourced += part.unsourced
        whole.domains.join(part.domains)
        whole.subreddits.join(part.subreddits)
    whole.trim()
    return whole


def earliest(recent: list[RecentPost]) -> RecentPost | None:
    return min(reversed(recent), key=_date) if recent else None


@lru_cache(1 << 10)  # Most stories are small, and alike.
def _rounded_spread(voices: int, subreddits: int, kept: float) -> float:
    return round(spread(voices, subreddits, kept), 1)


def tell(event: ClusterEvent, earlier: Earlier | None) -> None:
    """Fill in the sources of an event that has its `posts`."""
    earlier, posts, oldest = earlier or _NO_EARLIER, event.posts[::-1], earliest(event.posts)
    event.first = oldest if oldest and oldest.created_utc < earlier.began else earlier.first
    if earlier.first:
        posts.insert(0, earlier.first)
    domains, subreddits = earlier.domains.posts.copy(), earlier.subreddits.posts.copy()
    unsourced = earlier.unsourced + _count(posts, domains, subreddits)
    event.domains, event.subreddits = _top(domains), _top(subreddits)
    sites = len(domains) - sum(map(is_platform, domains)) + earlier.domains.dropped
    voices = min(sites + unsourced, event.size - event.reposts)
    kept = (earlier.posts + len(posts)) / event.size
    event.spread = _rounded_spread(voices, len(subreddits) + earlier.subreddits.dropped, kept)


def less(sources: list[SourceCount], names: list[str | None]) -> list[SourceCount]:
    """Published counts, without a post for each of these names."""
    left = [SourceCount(source.name, source.posts - names.count(source.name)) for source in sources]
    return sorted((source for source in left if source.posts > 0), key=lambda source: -source.posts)
