import msgspec
import pytest

from benchmarks import streams
from pdhp.pipeline import Pipeline
from pdhp.pipeline.titles import RECENT
from tests.pdhp.pipeline.script import Script
from tests.pdhp.pipeline.support import NOW, call, joined, messy, plain, post, through


def test_an_event_quotes_the_newest_posts_of_its_moment():
    posts = [post(i, 60 * i, f"harbour bridge barge pier closed{i}x") for i in range(12)]
    posts = [msgspec.structs.replace(p, url=f"https://example.com/{p.id}", subreddit="news") for p in posts]
    events = through(posts).events
    assert {event.cluster for event in events} == {"0"}
    assert events[-1].size > RECENT
    for event in events:
        newest = posts[: event.size][::-1][:RECENT]
        expected = [(p.id, p.created_utc, p.title, p.url, p.subreddit) for p in newest]
        assert list(map(msgspec.structs.astuple, event.posts)) == expected
        assert event.headline == posts[int(event.headline_id)].title


def test_the_survivor_of_a_merge_keeps_its_headline_and_quotes_both_clusters():
    script = Script()
    for cluster in "aba":
        script.add(cluster)
    gone, survivor = script.event("b", into="a"), script.event("a")
    assert (gone.into, [each.id for each in gone.posts]) == ("a", ["p1"])
    assert (survivor.headline_id, [each.id for each in survivor.posts]) == ("p0", ["p2", "p1", "p0"])
    assert list(script.titles.at_hand) == ["a"]


@pytest.mark.parametrize("seed", range(4))
def test_shelving_changes_no_event_and_keeps_only_live_clusters(seed, request):
    def run():
        pipeline = Pipeline()
        return pipeline, joined(call(pipeline, batch) for batch in (messy(seed), None))

    _, plain = run()
    request.getfixturevalue("early_shelving")
    pipeline, shelved = run()
    assert shelved == plain
    assert any(stream.titles.shelf for stream in pipeline._streams.values())
    assert any(stream.titles.log.pages for stream in pipeline._streams.values())
    for stream in pipeline._streams.values():
        live = [cluster.id for cluster in stream.model.clusters()] if stream.model else []
        assert all(quotes.recent for quotes in stream.titles.peek(live).values())
        for cluster in live:
            stream.titles._take(cluster, -1, {})
        assert not stream.titles.at_hand
        if shelf := stream.titles.shelf:
            shelf.close()
            assert not shelf.pages and not shelf.places and not shelf.marks


def test_without_quoting_outcomes_and_merges_are_the_same_and_no_title_is_kept():
    posts = list(streams.posts_of(streams.stream("realistic", 5000)))
    full, bare = Pipeline(), Pipeline(quoting=False)
    whole, lean = (joined([each.feed(posts, NOW), each.flush()]) for each in (full, bare))
    assert lean.assignments == whole.assignments
    merges = [(event.cluster, event.into) for event in whole.events if event.into]
    assert merges
    assert [(event.cluster, event.into) for event in lean.events] == merges
    title = posts[-1].title.encode()
    assert title in plain(full.snapshot()["stream/all"])
    assert title not in plain(bare.snapshot()["stream/all"])


@pytest.mark.parametrize("seed", range(4))
def test_sparing_the_endings_of_lone_posts_changes_no_other_event_and_no_state(seed, early_shelving):
    whole, spared = Pipeline(), Pipeline(lone_endings=False)
    told, fewer = (joined([p.feed_records(messy(seed)), p.flush()]).events for p in (whole, spared))
    assert fewer == [event for event in told if event.size > 1 or event.event != "ended"] != told
    assert spared.snapshot() == whole.snapshot()
