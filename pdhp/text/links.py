"""What links are made of. `addresses` reads those of a batch by the same rules, in compiled code."""

import re

SCHEMES = "https://", "http://"
PREFIXES = "www.", "m.", "amp.", "mobile."
TRACKING = "utm_", "fbclid=", "gclid=", "igshid=", "si=", "ref=", "smid=", "cmpid=", "ocid=", "ncid="
PICTURES = ".jpg", ".jpeg", ".png", ".gif", ".gifv", ".webp", ".mp4"
# These are the ends of hosts that have been given a dot in front.
REDDIT = ".reddit.com"
PLATFORMS = (
    REDDIT, ".redd.it", ".imgur.com", ".youtube.com", ".youtu.be", ".twitter.com", ".x.com", ".bsky.app",
    ".streamable.com", ".gfycat.com", ".giphy.com", ".flickr.com", ".vimeo.com", ".instagram.com",
    ".tiktok.com", ".twitch.tv", ".facebook.com",
)  # fmt: skip

_BEFORE_HOST = "".join(f"(?:{'|'.join(map(re.escape, options))})?" for options in (SCHEMES, PREFIXES))
_HOST = re.compile(f"(?ai:{_BEFORE_HOST})([^/?#]+)")


def host_of(url: str) -> str:
    """
    >>> host_of("https://www.Example.org/a"), host_of("/r/news/comments/zq1000/")
    ('example.org', '')
    """
    parts = _HOST.match(url)
    return parts[1].lower() if parts else ""


def with_small_host(url: str) -> str:
    parts = _HOST.match(url)
    return url[: parts.start(1)] + parts[1].lower() + url[parts.end(1) :] if parts else url


def is_platform(host: str) -> bool:
    """Anyone may publish on these, so the site says nothing of who did."""
    return f".{host}".endswith(PLATFORMS)
