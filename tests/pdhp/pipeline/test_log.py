"""Lone posts' quotes, which are kept by number, and the pages that hold them and stories."""

import random

import msgspec
import pytest

from pdhp.pipeline import Pipeline, log
from pdhp.pipeline.packing import compress, decompress, pack, unpack
from pdhp.pipeline.shelf import Quotes
from pdhp.pipeline.titles import Titles
from pdhp.records import RecentPost
from tests.pdhp.pipeline.support import DAY, HOUR, post, steady, through
from tests.pdhp.pipeline.test_forgetting import forget, stored


def quote(number):
    return RecentPost(f"p{number}", number, f"Title {number}", None, "news")


@pytest.mark.parametrize("seed", range(5))
def test_a_log_holds_what_a_dict_would(seed, early_shelving):
    rng, ours, plain, oldest, end = random.Random(seed), log.Log(), {}, 0, 0
    for _ in range(200):
        end += rng.choice([0] * 9 + [4])
        quotes = [quote(end + i) if rng.random() < 0.8 else None for i in range(rng.randrange(9))]
        ours.add(end, quotes)
        plain |= {each.created_utc: each for each in quotes if each}
        end += len(quotes)
        if rng.random() < 0.5:
            ours.shelve()
            ours = unpack(pack(ours), log.Log, "the log")
        numbers = rng.sample(range(oldest - 2, end + 2), 3)
        assert list(map(ours.get, numbers)) == list(map(plain.get, numbers))
        ids = frozenset(f"p{number}" for number in numbers)
        assert ours.find(ids) == {each.id: each for each in plain.values() if each.id in ids}
        if rng.random() < 0.3:
            ours.erase(ids)
            plain = {number: each for number, each in plain.items() if each.id not in ids}
        oldest = min(oldest + rng.choice([0, 1, 2, 11]), end)
        due = {number: plain.pop(number) for number in list(plain) if number < oldest}
        assert {number: each for number, each in ours.take_before(oldest) if each} == due
    assert ours.pages


@pytest.mark.parametrize("place", [0, 1, 30, 99])
def test_a_lone_post_is_forgotten_wherever_it_lies(place, early_shelving):
    pipeline, posts = Pipeline(), steady("a", 100, 0)
    posts[place].title = "Secret Bridge, Collapses!"
    through([post("gone", 30 - 3 * DAY - 60)], posts, pipeline=pipeline)
    assert pipeline._streams["all"].titles.log.pages and b"Secret Bridge" in stored(pipeline)
    through([forget(posts[place].id)], pipeline=pipeline)
    assert b"Secret Bridge" not in stored(pipeline)
    events = through(steady("z", 5, 30 * DAY), pipeline=pipeline).events
    ended = {e.cluster: (e.headline, bool(e.words), len(e.posts)) for e in events if e.event == "ended"}
    expected = {each.id: (each.title, True, 1) for each in posts}
    assert ended == expected | {posts[place].id: (None, False, 0)}


def test_no_title_outlasts_its_cluster(early_shelving):
    pipeline, posts = Pipeline(), [post(i, i * HOUR, f"Word{i}x, Other{i}x!") for i in range(150)]
    over = {event.cluster for event in through(posts, pipeline=pipeline).events if event.event == "ended"}
    data = stored(pipeline)
    assert 50 < len(over) < 100
    assert [each.title.encode() in data for each in posts] == [each.id not in over for each in posts]


def test_a_shelf_of_format_1_gives_its_clusters_and_forgets_their_posts():
    rows = {
        name: [msgspec.structs.astuple(quote(n)) for n in own]
        for name, own in {"p1": [2, 1], "p3": [3]}.items()
    }
    page = compress(msgspec.msgpack.encode({name: (0, own) for name, own in rows.items()}))
    shelf = {"pages": {7: page}, "places": {"p1": 7, "p2": 7, "p3": 7}, "added": 7, "opened": {}}
    titles = unpack(pack({"at_hand": {}, "shelf": shelf}), Titles, "the titles")
    titles.erase(frozenset(["p2"]))
    assert titles.peek(["p1", "p2", "p3"]) == {
        "p1": Quotes(None, [quote(1)]),
        "p2": Quotes(None, []),
        "p3": Quotes(quote(3), [quote(3)]),
    }
    assert b"Title 2" not in decompress(titles.shelf.pages[7])
