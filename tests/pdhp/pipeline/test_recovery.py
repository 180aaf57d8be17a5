import random

import pytest

from pdhp import settings
from pdhp.choices import Choices
from pdhp.pipeline import Pipeline, buffer, intake, rounds, sleeping, stream, timeline
from tests.pdhp.pipeline.support import call, cut, joined, messy, post, records, steady, through


def script(seed):
    rng, calls = random.Random(seed), []
    for batch in cut(messy(seed), rng):
        calls += [batch, None] if rng.random() < 0.3 else [batch]
    return [*calls, None]


def replay(pipeline, calls, outputs):
    for batch, output in zip(calls, outputs, strict=True):
        if batch is None:
            pipeline.replay((), output.decisions)
        else:
            pipeline.replay(batch, output.decisions)


@pytest.mark.parametrize(("seed", "preset"), [(0, "news"), (1, "news"), (2, "news"), (3, "paper")])
def test_a_snapshot_and_a_replay_at_any_point_change_nothing_after_them(seed, preset):
    calls, rng, pipeline = script(seed), random.Random(seed), Pipeline(Choices.of(preset=preset, seed=seed))
    snapshots, outputs = [], []
    for batch in calls:
        snapshots.append(pipeline.snapshot())
        outputs.append(call(pipeline, batch))
    for saved in range(len(calls)):
        for crash in (saved, rng.randint(saved, len(calls))):
            heir = Pipeline.restore(snapshots[saved], Choices(), 0, 1)
            replay(heir, calls[saved:crash], outputs[saved:crash])
            assert [call(heir, batch) for batch in calls[crash:]] == outputs[crash:]


def test_a_large_flush_goes_in_parts_that_replay_under_another_limit(monkeypatch):
    batch = records([post(number, number, stream=f"s{number % 20}") for number in range(100)])
    whole, parted, heir = Pipeline(), Pipeline(), Pipeline()
    expected = joined([whole.feed_records(batch), whole.flush()])
    with monkeypatch.context() as patch:
        patch.setattr(rounds, "FLUSH_POSTS", 30)
        outputs = [parted.feed_records(batch), parted.flush(), parted.flush()]
    assert [len(output.assignments) for output in outputs] == [0, 30, 30]
    replay(heir, [batch, None, None], outputs)
    assert heir.waiting == 40
    assert joined([*outputs, heir.flush()]) == expected


def live_sizes(pipeline):
    return {(name, c.id): c.size for name, model in pipeline.models.items() for c in model.clusters()}


@pytest.mark.parametrize("depth", [3, 50])
@pytest.mark.parametrize("seed", range(4))
def test_what_was_published_wins_over_what_another_version_would_do(seed, depth, monkeypatch):
    calls = script(seed)
    crash = len(calls) // 2
    done, rest = [*calls[:crash], None], calls[crash:]
    old = Pipeline()
    outputs = [call(old, batch) for batch in done]

    monkeypatch.setattr(buffer, "DEPTH", depth)
    monkeypatch.setattr(timeline, "AGREE", 6)
    monkeypatch.setattr(stream, "WORTH_A_CALL", 2)
    monkeypatch.setattr(timeline, "is_placeholder", lambda title: "w1x" in title)
    other = {"seed": 99, "r": 3}
    unguided, new = Pipeline(Choices.of(**other)), Pipeline(Choices.of(**other))
    for batch in done:
        call(unguided, batch)
    replay(new, done, outputs)
    assert live_sizes(new) == live_sizes(old) != live_sizes(unguided)

    out = joined(outputs + [call(new, batch) for batch in rest])
    assert len(out.assignments) + len(out.rejected) == len(messy(seed))
    clustered = [a.id for a in out.assignments if a.cluster]
    assert len(clustered) == len(set(clustered))


def test_a_version_with_a_smaller_buffer_takes_over_a_full_one(monkeypatch):
    old = Pipeline()
    old.feed_records(records(steady("a", 30, 0)))
    monkeypatch.setattr(buffer, "DEPTH", 2)
    out = through(steady("b", 9, 3600), pipeline=Pipeline.restore(old.snapshot()))
    assert len(out.assignments) == 39


def test_a_record_once_rejected_stays_rejected(monkeypatch):
    sent = records([post("a", 0), b"{", post("b", 1)])
    published = Pipeline().feed_records(sent)
    monkeypatch.setattr(intake, "read_record", lambda value, fields: post(len(value), 0))
    heir = Pipeline()
    heir.replay(sent, published.decisions)
    assert heir.waiting == 2


def test_a_replay_of_other_input_is_refused():
    sent = records(steady("a", 40, 0))
    published = Pipeline().feed_records(sent)
    with pytest.raises(ValueError, match="does not match the input"):
        Pipeline().replay(sent[:9], published.decisions)


def test_settings_not_given_come_from_the_snapshot(monkeypatch):
    old = Pipeline(Choices.of(seed=7, kernel_means=(1.0, 2.0)))
    monkeypatch.setitem(settings.PRESETS, "news", {"r": 2.0})
    assert Pipeline(Choices()).settings.r != old.settings.r
    assert Pipeline.restore(old.snapshot(), Choices.of(seed=7, kernel_means=[1, 2])).settings == old.settings


@pytest.mark.parametrize(
    ("given", "partitions", "message"),
    [
        ({"seed": 8}, 1, "--seed is 8 but the checkpoint has 7"),
        ({"preset": "paper"}, 1, "--preset is paper but the checkpoint has news"),
        ({}, 2, "the topic now has 2"),
    ],
)
def test_an_explicit_conflict_is_an_error(given, partitions, message):
    with pytest.raises(ValueError, match=message):
        Pipeline.restore(Pipeline(Choices.of(seed=7)).snapshot(), Choices.of(**given), 0, partitions)


def test_a_damaged_or_newer_snapshot_is_an_error():
    pipeline = Pipeline()
    through(steady("a", 5, 0), pipeline=pipeline)
    sections = pipeline.snapshot()
    for name in sections:
        with pytest.raises(ValueError, match="has no section"):
            Pipeline.restore({key: data for key, data in sections.items() if key != name})
        with pytest.raises(ValueError, match="damaged"):
            Pipeline.restore(sections | {name: sections[name][:-5]})
    with pytest.raises(ValueError, match="upgrade pdhp"):
        Pipeline.restore(sections | {"streams": b"\x63" + sections["streams"][1:]})


def test_records_are_replayed_by_the_fields_that_they_were_read_by():
    def sent(*numbers):
        line = '{"id": "i%d", "a": "a%d", "b": "b%d", "created_utc": 1555000000, "title": "Bridge shut"}'
        return records((line % (n, n, n)).encode() for n in numbers)

    def settled(pipeline, batch):
        return {each.id for each in joined([pipeline.feed_records(batch), pipeline.flush()]).assignments}

    start = Pipeline().snapshot()
    published = Pipeline.restore(start, Choices(fields={"id": "a"})).feed_records(sent(1))
    for fields, then in ({}, "a2"), ({"id": "b"}, "b2"), ({"id": "id"}, "i2"):
        heir = Pipeline.restore(start, Choices(fields=fields))
        heir.replay(sent(1), published.decisions)
        assert settled(heir, sent(2)) == {"a1", then}
        assert settled(Pipeline.restore(heir.snapshot()), sent(3)) == {then[0] + "3"}


@pytest.mark.parametrize("awake", [0, 1, 2])
def test_streams_that_sleep_as_bytes_change_nothing(monkeypatch, awake):
    calls, always, sleepy = script(awake), Pipeline(), Pipeline()
    calls.insert(len(calls) // 2, records([b'{"set": {"granularity": 0.9}}']))
    expected = [call(always, batch) for batch in calls]
    monkeypatch.setattr(sleeping, "MOST_AWAKE", awake)
    monkeypatch.setattr(sleeping, "SMALL_POSTS", 10**6)
    monkeypatch.setattr(sleeping, "MOST_IN_MEMORY", awake)
    sleepy.spool_sleepers()
    assert [call(sleepy, batch) for batch in calls] == expected
    assert len(sleepy._streams.awake()) <= awake
    assert sleepy.models.live == sum(model.live for model in always.models.values())
    assert sleepy.clocks() == always.clocks()


def test_a_stream_is_woken_and_saved_again_only_once_it_has_a_post(monkeypatch):
    pipeline = Pipeline()
    through([post(number, number, stream=f"s{number % 5}") for number in range(20)], pipeline=pipeline)
    heir = Pipeline.restore(before := pipeline.snapshot())
    heir.snapshot()
    saved, save = [], sleeping.save
    monkeypatch.setattr(
        sleeping, "save", lambda stream, spool: saved.append(stream.name) or save(stream, spool)
    )
    through([post(20, 20, stream="s3")], pipeline=heir)
    changed = {name for name, section in heir.snapshot().items() if section != before[name]}
    assert changed == {"partition", "streams", "stream/s3", "model/s3"}
    assert saved == ["s3"]
    assert "s2" not in [stream.name for stream in heir._streams.awake()]


def test_new_posts_keep_no_stream_waiting_for_its_flush():
    pipeline, heir, calls = Pipeline(), Pipeline(), []
    pipeline.flush_streams = 2
    for turn, streams in enumerate(["abcde", "ab", "ab"]):
        calls += [records([post(f"{name}{turn}", turn, stream=name) for name in streams]), None]
    outputs = [call(pipeline, batch) for batch in calls]
    assert [[a.id for a in out.assignments] for out in outputs[1::2]] == [
        ["a0", "b0"],
        ["c0", "d0"],
        ["e0", "a1", "a2"],
    ]
    replay(heir, calls, outputs)
    assert [a.id for a in heir.flush().assignments] == ["b1", "b2"]
