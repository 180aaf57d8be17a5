"""An id that is sent again under a new date opens no cluster a second time."""

import random

import pytest

from pdhp.pipeline import Pipeline, past, seen
from tests.pdhp.pipeline.support import DAY, HOUR, ended, post, steady, through

STORY = "harbour bridge barge pier"


def again(pipeline, name, time, stream="all"):
    heir = Pipeline.restore(pipeline.snapshot())
    return [a.skipped for a in through([post(name, time, stream=stream)], pipeline=heir).assignments]


@pytest.mark.parametrize("stream", ["all", "gone quiet"])
def test_an_ended_clusters_id_is_a_duplicate_but_only_in_its_own_stream(stream):
    pipeline = Pipeline()
    hourly = ([post(i, i * HOUR)] for i in range(100))
    assert "x" in ended(through([post("x", 0, stream=stream)], *hourly, pipeline=pipeline))
    assert again(pipeline, "x", 100 * HOUR, stream) == ["duplicate"]
    assert again(pipeline, "x", 100 * HOUR, "another") == [None]


def test_a_live_clusters_id_is_known_however_many_have_passed(monkeypatch):
    monkeypatch.setattr(past, "MOST_PAST", 5)
    pipeline = Pipeline()
    days = ([post(f"s{day}", day * DAY, STORY), *steady(f"n{day}x", 9, day * DAY)] for day in range(12))
    out = through(*days, pipeline=pipeline)
    assert {a.cluster for a in out.assignments if a.id.startswith("s")} == {"s0"}
    assert again(pipeline, "s0", 12 * DAY) == ["duplicate"]
    assert again(pipeline, "n0x0", 12 * DAY) == [None]


@pytest.mark.parametrize("few", [1, 4, 100])
def test_the_latest_ids_are_kept_in_bounded_memory(few, monkeypatch):
    monkeypatch.setattr(past, "MOST_PAST", 10)
    monkeypatch.setattr(past, "_UNSORTED", few)
    known, keys = past.Past(), []
    for size in [1, 3, 9, 9, 40, 2, 7, 1, 10, 4]:
        keys += (new := seen.keys_of("all", [str(len(keys) + i) for i in range(size)]))
        known.add(new)
        assert set(keys[-10:]) <= known.among(keys)
        assert len(known.among(keys)) < 30


@pytest.mark.parametrize("seed", range(10))
def test_a_key_is_seen_until_its_last_time_is_forgotten(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(seen, "FEW", rng.choice([1, 7, 50]))
    every = [0, 2**64 - 1, *seen.keys_of("all", map(str, range(300)))]
    ours, plain = seen.Seen(), {}
    for time in range(60):
        ours.add(keys := rng.sample(every, rng.randrange(20)), time)
        plain |= dict.fromkeys(keys, time)
        if rng.random() < 0.3:
            gone, last = ours.forget(before := time - rng.randrange(15))
            expired = {key: at for key, at in plain.items() if at < before}
            assert expired.keys() <= set(gone)
            assert max(expired.values(), default=last) <= last < before
            plain = {key: at for key, at in plain.items() if at >= before}
        assert ours.among(every) == plain.keys()
