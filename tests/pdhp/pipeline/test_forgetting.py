import json
import random

import msgspec
import pytest

from pdhp.choices import Choices
from pdhp.pipeline import Pipeline, forgetting, log, sleeping
from pdhp.pipeline.packing import unpack
from pdhp.pipeline.sleeping import SavedStream
from pdhp.records import Post
from pdhp.zstd import zstd
from tests.pdhp.pipeline.support import by_id, call, cut, joined, messy, plain, post, records, steady, through
from tests.pdhp.pipeline.test_recovery import replay

TITLE, URL, BODY = "Secret Bridge, Collapses!", "https://example.com/Secret-Link", "Secret Body, Text!"


def forget(post_id):
    return json.dumps({"forget": post_id}).encode()


def secret(time=0):
    return msgspec.structs.replace(post("s", time, TITLE), url=URL, selftext=BODY)


def stored(pipeline):
    """All that a snapshot holds, uncompressed."""
    sections = pipeline.snapshot()
    titles = [
        unpack(s, SavedStream, name).titles for name, s in sections.items() if name.startswith("stream/")
    ]
    pages = [zstd.decompress(page) for each in titles if each.shelf for page in each.shelf.pages.values()]
    pages += [zstd.decompress(page) for each in titles for page in each.log.pages]
    return b"".join([*map(plain, sections.values()), *pages])


def quotes(data):
    data = data if isinstance(data, bytes) else msgspec.json.encode(data)
    return any(text.encode() in data for text in (TITLE, URL, BODY))


@pytest.mark.parametrize("shelved", [False, True])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [(0, 0), (20, 15), (0, 31), (0, 200)],
    ids=["arrived", "sorted", "window", "settled"],
)
def test_a_post_is_erased_wherever_it_is(earlier, later, shelved, request):
    if shelved:
        request.getfixturevalue("early_shelving")
    pipeline, story = Pipeline(), [secret(), post("kin", 1, "secret bridge collapses body text")]
    before = pipeline.feed_records(records([*steady("e", earlier, -9000), *story, *steady("a", later, 60)]))
    assert quotes(stored(pipeline))
    after = [pipeline.feed_records(records([forget("t3_s")]))]
    assert not quotes(stored(pipeline))
    assert (pipeline.unswept, after[0].forgets) == (["s"], 1)

    heir = Pipeline.restore(pipeline.snapshot())
    after.append(through(steady("z", 5, 10**6), pipeline=heir))
    assert not quotes(joined(after).events)
    outcomes = by_id(joined([before, *after]))
    assert outcomes["s"].cluster == outcomes["kin"].cluster == "s"
    last = [event for event in after[-1].events if event.cluster == "s"][-1]
    assert (last.event, last.size, last.headline_id) == ("ended", 2, "kin")
    assert [each.id for each in last.posts] == ["kin"]


def test_a_cluster_of_one_forgotten_post_shows_no_words():
    [event] = through([secret(), forget("s")]).events
    assert (event.headline, event.headline_id, event.posts, event.words) == (None, None, [], [])


def test_a_request_may_come_before_its_post_and_outlasts_a_restart():
    pipeline = Pipeline()
    through([forget("s")], pipeline=pipeline)
    heir = Pipeline.restore(pipeline.snapshot())
    heir.feed_records(records([secret()]))
    assert not quotes(stored(heir))
    out = heir.flush()
    assert ([a.skipped for a in out.assignments], out.events) == (["removed"], [])


def test_a_repeat_does_not_bring_the_text_back():
    pipeline = Pipeline()
    through([secret()], pipeline=pipeline)
    pipeline.feed_records(records([secret(), forget("s"), secret(), forget("s")]))
    assert not quotes(stored(pipeline))
    assert [a.skipped for a in pipeline.flush().assignments] == ["duplicate"] * 2


def test_an_id_is_forgotten_in_every_stream():
    pipeline = Pipeline()
    through([secret(), msgspec.structs.replace(secret(), stream="b")], [forget("s")], pipeline=pipeline)
    assert not quotes(stored(pipeline))


def with_forgets(seed):
    """Each request comes after every copy of its post."""
    rng, values = random.Random(seed), [record.value for record in messy(seed)]
    for number in rng.sample(range(400), 80):
        last = max(at for at, value in enumerate(values) if f'"id":"{number}"'.encode() in (value or b""))
        values.insert(last + rng.choice([1, 5, 30, 90]), forget(str(number)))
    return records(values)


@pytest.mark.parametrize("seed", range(3))
def test_forgetting_changes_no_assignment_whatever_the_batches(seed, early_shelving):
    def run(batches):
        pipeline = Pipeline()
        return joined(call(pipeline, batch) for batch in [*batches, None])

    sent = with_forgets(seed)
    whole, plain = run([sent]), run([messy(seed)])
    assert whole.assignments == plain.assignments
    assert whole.events != plain.events
    assert run(cut(sent, random.Random(seed))) == whole


@pytest.mark.parametrize("seed", range(3))
def test_a_replay_forgets_the_same_posts(seed, early_shelving):
    rng, pipeline = random.Random(seed), Pipeline()
    calls = [*cut(with_forgets(seed), rng), None]
    snapshots, outputs = [], []
    for batch in calls:
        snapshots.append(pipeline.snapshot())
        outputs.append(call(pipeline, batch))
    for saved, sections in enumerate(snapshots):
        heir, crash = Pipeline.restore(sections), rng.randint(saved, len(calls))
        replay(heir, calls[saved:crash], outputs[saved:crash])
        assert [call(heir, batch) for batch in calls[crash:]] == outputs[crash:]
        assert heir.unswept == pipeline.unswept


@pytest.mark.parametrize("value", [None, "", " t3_", ["a"], True, "x" * 300])
def test_a_request_without_an_id_is_rejected(value):
    [rejected] = through([forget(value)]).rejected
    assert "forget" in rejected.cause


def test_a_request_is_taken_on_any_partition_and_a_post_may_have_such_a_field():
    assert not Pipeline(Choices(), 2, 3).feed_records(records([forget("a")])).rejected
    value = msgspec.to_builtins(Post("a", 1, "Bridge")) | {"forget": "a"}
    assert through([json.dumps(value).encode()]).events[0].headline == "Bridge"


def test_only_the_latest_requests_are_remembered(monkeypatch):
    monkeypatch.setattr(forgetting, "MOST_FORGOTTEN", 10)
    out = through([forget(f"a{i}") for i in range(30)], steady("a", 30, 0))
    removed = [a.id for a in out.assignments if a.skipped == "removed"]
    assert 5 <= len(removed) <= 10
    assert removed == [f"a{i}" for i in range(30 - len(removed), 30)]


@pytest.mark.parametrize("where", ["window", "log", "story", "page"])
def test_a_request_to_forget_wakes_only_the_stream_that_has_the_post(monkeypatch, where):
    monkeypatch.setattr(sleeping, "MOST_AWAKE", 0)
    monkeypatch.setattr(log, "PAGE", 1)
    pipeline = Pipeline()
    posts = [post("a", 0, "Secret barge strikes pier", stream="s"), post("other", 1, stream="t")]
    posts += [post("b", 2, "Barge strikes pier", stream="s")] * (where == "story")
    through(posts, pipeline=pipeline)
    if where == "window":
        pipeline._streams["s"].titles.erase({"a"})
        pipeline._streams["s"].window.posts.append(posts[0])
    elif where == "page":
        pipeline._streams["s"].titles.shelve()
    pipeline._streams.tidy()
    pipeline.forget(["nobody"])
    saved, save = [], sleeping.save
    monkeypatch.setattr(
        sleeping, "save", lambda stream, spool: saved.append(stream.name) or save(stream, spool)
    )
    assert b"Secret barge" in stored(pipeline)
    pipeline.forget(["a"])
    assert saved == ["s"]
    assert b"Secret barge" not in stored(pipeline)
