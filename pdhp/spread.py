"""How widely a story is told. Spam comes from a few sites however much it posts, so this ranks stories."""

from functools import lru_cache

from pdhp.records import ClusterEvent
from pdhp.text import links

_LONGEST_DOMAIN = 253


def domain_of(url: str | None) -> str | None:
    """A text post's link leads to Reddit itself, which is no source.

    >>> domain_of("https://me:pw@www.Example.org:80/a"), domain_of("https://old.reddit.com/r/a")
    ('example.org', None)
    """
    if not url:
        return None
    start = url[:end] if (end := url.find("/", len("https://"))) > 0 else url
    return _remembered(start) if len(start) <= _LONGEST_DOMAIN else _domain(start)


def _domain(url: str) -> str | None:
    host = links.host_of(url)[-2 * _LONGEST_DOMAIN :]
    name = links.host_of(host.rpartition("@")[2].partition(":")[0]).rstrip(".")
    plausible = "." in name and " " not in name and len(name) <= _LONGEST_DOMAIN
    return name if plausible and not f".{name}".endswith(".reddit.com") else None


_remembered = lru_cache(maxsize=1 << 14)(_domain)


@lru_cache(maxsize=1 << 14)
def is_platform(domain: str) -> bool:
    """Whether anybody can publish there, so that the site says nothing of who did."""
    return links.is_platform(links.host_of(domain))


def spread(voices: float, subreddits: int, kept: float) -> float:
    """The number of posts that a story's sources make credible. `kept` is the share that was not deleted.

    A voice is a site that is linked to, or a post that has no link or one to where anybody can publish.

    >>> spread(1, 30, 1.0), spread(9, 1, 1.0), spread(9, 5, 0.5)
    (0.6, 12.5, 7.25)
    """
    return kept * max(1.5 * voices - 1 + min(voices - 1, max(subreddits - 1, 0)) / 2, 0.6)


def standing(cluster: ClusterEvent) -> tuple[float, int]:
    """The key that ranks clusters: their size, as far as their spread makes it credible."""
    if cluster.spread is None:  # a lone post, or a record from before events had a spread
        return cluster.size if cluster.size > 1 else 0.5 * len(cluster.posts), cluster.size
    return min(cluster.size, cluster.spread), cluster.size
