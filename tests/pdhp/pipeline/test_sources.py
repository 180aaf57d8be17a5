"""A cluster's first post, domains, subreddits and spread, and headlines that are no bare address."""

import random
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from pdhp.pipeline import Pipeline, sources
from pdhp.pipeline.packing import pack, unpack
from pdhp.pipeline.titles import Titles, is_address
from pdhp.records import Post, SourceCount
from pdhp_topics.view import ClusterView
from pdhp_worker.app.sweeper import _decode_quoted, corrected
from pdhp_worker.checkpoint.state_file import read_state
from tests.pdhp.pipeline.script import Script
from tests.pdhp.pipeline.support import DAY, START, plain, steady, through
from tests.pdhp.pipeline.test_forgetting import forget


def assert_top(shown, counts):
    assert [source.posts for source in shown] == [n for _, n in counts.most_common(sources.SHOWN)]
    assert all(counts[source.name] == source.posts for source in shown)


@pytest.mark.parametrize("seed", range(5))
def test_counts_and_first_are_those_of_all_posts_through_merges_shelving_and_storage(seed):
    rng, script = random.Random(seed), Script()
    for _ in range(300):
        cluster, other = rng.sample("abcdefgh", 2)
        title = rng.choices(["Barge hits pier", ""], [9, 1])[0]
        script.add(cluster, f"https://www.s{rng.randrange(9)}.example/a", f"r{rng.randrange(7)}", title)
        if rng.random() < 0.15 and other in script.members:
            script.event(other, into=cluster)
        if rng.random() < 0.2:
            script.titles.shelve()
            script.titles = unpack(pack(script.titles), Titles, "titles")
        event, shown = script.event(cluster), [p for p in script.members[cluster] if p.title]
        if event.size > 1 and shown:
            assert event.first.id == min(shown, key=lambda p: p.created_utc).id
            assert_top(event.domains, Counter(p.url[12:-2] for p in shown))
            assert_top(event.subreddits, Counter(p.subreddit for p in shown))


def test_a_lone_post_costs_nothing():
    script = Script()
    script.add("a", "https://example.org/a", "news")
    assert not {"first", "domains", "subreddits", "spread"} & msgspec.to_builtins(script.event("a")).keys()
    assert not script.titles.at_hand


def test_counts_are_bounded_and_find_a_name_that_comes_late():
    script = Script()
    for i in range(3000):
        script.add("a", f"https://{'late' if i >= 2000 and i % 4 == 0 else i}.example/", f"r{i}")
    assert script.event("a").domains[0] == SourceCount("late.example", 250)
    assert len(msgspec.msgpack.encode(script.titles.at_hand)) < 3000


@pytest.mark.parametrize("size", [2, 5, 6, 12])
@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("shelved", [False, True])
def test_a_forgotten_post_leaves_corrections_and_later_events_alike(size, place, shelved):
    script, secret = Script(), range(size)[place]
    for i in range(size):
        name = "secret" if i == secret else "plain"
        script.add("a", f"https://{name}.example/", name, f"Barge {name}")
    before, ids = script.event("a"), frozenset([f"p{secret}"])
    assert _decode_quoted(msgspec.json.encode(msgspec.structs.replace(before, headline_id=None))).has_any(ids)
    if shelved:
        script.titles.shelve()
    script.titles.erase(ids)
    assert b"secret" not in pack(script.titles)
    for event in corrected(before, ids), script.event("a"):
        assert b"secret" not in msgspec.json.encode(event)
        assert event.domains == [SourceCount("plain.example", size - 1)]
        assert (event.first and event.first.id) == ("p0" if place else "p1" if size <= 5 else None)


def test_a_forgotten_first_post_is_not_replaced_by_that_of_a_later_cluster():
    script = Script()
    for cluster in "a" * 7 + "b" * 9:
        script.add(cluster)
    script.titles.erase(frozenset(["p0"]))
    script.event("a", into="b")
    assert script.event("b").first is None


def test_the_pipeline_keeps_them_in_snapshots_and_erases_a_first_post_there():
    title = "harbour bridge closes after barge strikes pier"
    posts = [Post(f"s{i}", START + i, title, "news", f"https://s{i % 2}.example/{i}x") for i in range(9)]
    through(posts, [forget("s0")], pipeline=(pipeline := Pipeline()))
    stored = plain(pipeline.snapshot()["stream/all"])
    assert b"example/8x" in stored and b"example/0x" not in stored
    ended = through(steady("z", 5, 30 * DAY), pipeline=Pipeline.restore(pipeline.snapshot())).events[0]
    assert (ended.size, ended.first, ended.subreddits) == (9, None, [SourceCount("news", 8)])


def test_spam_ranks_below_smaller_stories_with_links_or_without():
    script, view = Script(), ClusterView()
    for i in range(200):
        script.add("spam", f"https://coupons{i % 2}.example/{i}", f"r{i}")
        script.add("deleted", title="")
        script.add("copies")
    for i in range(9):
        script.add("news", f"https://paper{i}.example/")
    for i in range(8):
        script.add("videos", f"https://youtu.be/{i}")
    for i in range(7):
        script.add("talk", f"https://www.reddit.com/r/a/comments/{i}")
    for _ in range(6):
        script.add("bare")
    for name in script.members:
        view.apply(script.event(name, reposts=199 * (name == "copies")))
    order = ["news", "videos", "talk", "bare", "spam", "copies", "deleted"]
    assert [event.cluster for event in view.top()] == order


ADDRESSES = [
    "https://example.org/a?b=1",
    "WWW.EXAMPLE.ORG",
    "example.co.uk/a",
    " (http://a.org) http://b.org",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_headline_is_never_a_bare_address(address):
    script = Script()
    script.add("a", title=address)
    lone = script.event("a")
    assert (lone.headline, lone.headline_id, lone.posts[0].title) == (None, None, address)
    for title in "Barge hits pier", "Pier shut", address:
        script.add("a", title=title)
    event = script.event("a")
    assert event.headline == "Pier shut"
    assert corrected(event, {event.headline_id}).headline == "Barge hits pier"


@pytest.mark.parametrize(
    "title", ["Example.org is down", "U.S.", "3.14", "大火example.org", "Wait...what", "a." * 500]
)
def test_other_titles_are_no_addresses(title):
    assert not is_address(title)


def test_a_story_of_format_1_has_no_false_first_post_and_keeps_its_rank():
    pipeline = Pipeline.restore(read_state(Path(__file__).parents[2] / "formats/v1/run.state"))
    events = through(steady("z", 5, 30 * DAY), pipeline=pipeline).events
    large = [event for event in events if event.size > 5]
    assert large and all(event.first is None and event.spread > 1 for event in large)
    assert all(event.first.id == event.cluster for event in events if 1 < event.size <= 5)
