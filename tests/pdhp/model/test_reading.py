"""The compiled reader against its rules as regular expressions, and the batches that it makes."""

import pickle
import random
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b

import numpy as np
import pytest

from pdhp import Model
from pdhp.core.traits import ARTICLE, CHATTY, OWN_TEXT
from pdhp.errors import UserError
from pdhp.text import links, scanner
from pdhp.text.documents import Documents
from pdhp.text.reader import Reader
from pdhp.text.words import EXTRA_WORDS, FULL_TITLE, MAX_WORDS, Tokeniser

NOTE = (
    r"(?i)\b(?:x|cross)[- ]?post(?:ed|ing)?\b(?:\s+(?:from|to|in)\b[\s:]*(?:/?r/)?\w*)?|(?:\bfrom )?/?\br/\w+"
)
STOCK = (
    r"(?i)^\s*\[(?:removed|deleted)[^\]]*\]|This post contains content not supported on old Reddit"
    r"|Click here to view the full post|\[View Poll\]|&(?:amp;)?#x200B;"
)
SLUG = r"(?<![^\W_])[^\W\d_]+(?:-[^\W\d_]+){2,}(?![^\W_])"
CHAT = r"(?i)\?|\b(?:i|my|me|you|your|anyone|we|our)\b"
SEPARATORS = [" | ", " - ", " – ", " — ", " » ", " :: "]
WORDS = """
Barge piers the and I you Your me 3 14 U.S. www. http:// &amp; Café Газета 東京都 😀 Velden times
x X cross post POSTED posting from to in r/ /r/ R/ x-post [removed [deleted] &#x200B;
"""
PIECES = [
    *[" "] * 20,
    *SEPARATORS,
    *"[](),.:/-_?&'’\n\0\xa0\ud800",
    *WORDS.split(),
    "[View Poll]",
    "Click here to view the full post",
]
SITES = ["", "https://www.veldentimes.example/", "http://Газета.example/a/", "/r/boats/", "reddit.com/r/"]
PATHS = ["barge-hits", "pier-", "-old-", "café", "2019", "-", "/", "_", "?", ".html", "comet-seen-tonight"]


def posts(count, seed=0):
    rng = random.Random(seed)

    def text(pieces, most):
        return "".join(rng.choices(pieces, k=rng.randrange(most)))

    rows = [(text(PIECES, 30), rng.choice(SITES) + text(PATHS, 8), text(PIECES, 20)) for _ in range(count)]
    return [list(column) for column in zip(*rows, strict=True)]


def without_suffix(title, host):
    at, separator = max((title.rfind(separator), separator) for separator in SEPARATORS)
    suffix = title[at + len(separator) :].lower()
    named = any(word in host for word in re.findall(r"\w{3,}", suffix) if word not in ("the", "and"))
    return title[:at] if at >= 15 and suffix.count(" ") < 5 and (separator == " | " or named) else title


def by_the_rules(title, url, text, cleans, split):
    clean, host = title, links.host_of(url)
    if cleans:
        clean = without_suffix(without_suffix(title, host), host)
        clean = re.sub(NOTE, " ", clean) if re.search("r/|ost|OST", clean) else clean
        clean, text = re.sub(r"\[[^\[\]]{0,24}\]", " ", clean), re.sub(STOCK, " ", text)
    tokens = split(clean) or split(title)
    slug = max(re.findall(SLUG, url.partition("?")[0].split("/", 3)[-1]), key=len, default="")
    extras = split(f"{slug.replace('-', ' ')} {text}")[: EXTRA_WORDS * max(FULL_TITLE - len(tokens), 0)]
    return tokens + extras, len(extras), bool(re.search(CHAT, title))


@pytest.mark.parametrize(("language", "cleans"), [("en", True), ("ru", True), ("en", False)])
def test_the_compiled_pass_follows_the_rules(language, cleans):
    columns, tokeniser = posts(4000), Tokeniser(language)
    for *post, found in zip(*columns, Reader(tokeniser, cleans=cleans).documents(*columns), strict=True):
        expected = by_the_rules(*post, cleans, tokeniser.tokens)
        assert (found.tokens, found.extras, bool(found.traits & CHATTY)) == expected, post


def link_by_the_rules(url):
    """The page's hash is the one that format 1 stored."""
    parts = re.match(r"(?i:(?:https?://)?(?:(?:www|m|amp|mobile)\.)?)([^/?#]+)/?([^?#]*)\??([^#]*)", url)
    if not parts:
        return 0, 0, 0
    host, path = parts[1].lower(), parts[2]
    query = "&".join(pair for pair in parts[3].split("&") if not pair.startswith(links.TRACKING))
    digest = blake2b(f"{host}/{path.rstrip('/')}?{query}".encode(), digest_size=7).digest()
    page = int.from_bytes(digest) + 1 if path or query else 0
    if f".{host}".endswith(".reddit.com"):
        return page, 0, OWN_TEXT
    return page, short_hash(host), 0 if links.is_platform(host) or path.endswith(links.PICTURES) else ARTICLE


def short_hash(name):
    return zlib.crc32(name.lower().encode()) % 0xFFFF + 1 if name else 0


def test_links_and_subreddits_follow_the_rules():
    rng = random.Random(0)
    starts = ["", "http://", "HTTPS://", "https://www.", "http://M.", "amp.", "ftp://"]
    hosts = [
        "",
        "Example.org",
        "i.imgur.com",
        "x.com",
        "box.com",
        "old.Reddit.com",
        "İΣ.example",
        "reddit.com",
    ]
    rest = [*"//??&&#=", "utm_a=1", "UTM_b", "si=2", "ref", ".png", ".PNG", "Café", "long" * 11]
    urls = [
        rng.choice(starts) + rng.choice(hosts) + "".join(rng.choices(rest, k=rng.randrange(12)))
        for _ in range(3000)
    ]
    urls += [f"a.example/{'b' * length}" for length in range(400)]
    forums = rng.choices(["", "WorldNews", "news", "ΝΕΑΣ", None], k=len(urls))
    documents = Reader(Tokeniser()).documents(["comet"] * len(urls), urls, subreddits=forums)
    for url, forum, found in zip(urls, forums, documents, strict=True):
        assert (found.link, found.site, found.traits) == link_by_the_rules(url), url
        assert found.forum == short_hash(forum)


def test_what_is_no_text_is_refused_and_harms_no_later_post():
    reader = Reader(Tokeniser())
    for title in 7, 2.5, ["comet"], {"a": "b"}, object():
        with pytest.raises(TypeError):
            reader.documents(["Barge", title])
    assert reader.documents([np.str_("Comet")])[0].tokens == ["comet"]


def test_neither_batches_nor_threads_nor_a_full_cache_change_a_document(monkeypatch):
    columns = posts(600, seed=1)
    whole = Reader(Tokeniser()).documents(*columns)
    monkeypatch.setattr(scanner, "_RUNS", 400)
    monkeypatch.setattr(scanner, "_KEPT_BYTES", 200)
    cramped = Reader(Tokeniser())
    for size in 1, 7, 600:
        parts = [[column[start : start + size] for start in range(0, 600, size)] for column in columns]
        with ThreadPoolExecutor(3) as pool:
            assert Documents.joined(pool.map(cramped.documents, *parts)) == whole
    cramped.documents(["Comet"])
    assert len(cramped.scanner._cache.runs.starts) == 400


def test_a_word_that_raises_leaves_the_cache_whole(monkeypatch):
    reader = Reader(Tokeniser())
    monkeypatch.setattr(Tokeniser, "split_all", lambda self, runs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        reader.documents(["Comet seen"])
    monkeypatch.undo()
    assert reader.documents(["comet"])[0].tokens == ["comet"]


def test_huge_posts_are_cut():
    texts = [" ".join(f"w{i}" for i in range(300_000)), "東京" * 50_000, ["given"] * 5000, "comet"]
    assert Model().read(texts).lengths.tolist() == [MAX_WORDS, MAX_WORDS, MAX_WORDS, 1]


def test_a_batch_behaves_as_its_rows():
    batch = Model().read(*posts(20))
    rows = list(batch)
    assert Documents.of(rows) == pickle.loads(pickle.dumps(batch)) == rows
    assert (batch[-1], batch.take([5, 0, 5])) == (rows[-1], [rows[5], rows[0], rows[5]])
    for part in slice(3, 9), slice(None, None, -2), slice(9, 3), slice(15, 99):
        assert batch[part] + batch[:2] == rows[part] + rows[:2]


def test_a_column_of_another_length_is_refused():
    with pytest.raises(UserError, match="2 texts and a column of 1"):
        Model().read(["Comet", "Barge"], ["https://example.org/a"])
