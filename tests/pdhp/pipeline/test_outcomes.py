import random
from collections import Counter

import msgspec
import pytest

from pdhp import engine
from pdhp.choices import Choices
from pdhp.pipeline import Pipeline
from pdhp.pipeline.timeline import Timeline
from pdhp.records.parsing import parse_post
from pdhp.records.partitioning import home_partition
from tests.pdhp.pipeline.support import (
    DAY,
    HOUR,
    YEAR_2099,
    by_id,
    call,
    cut,
    joined,
    messy,
    plain,
    post,
    records,
    steady,
    through,
)


@pytest.mark.parametrize("seed", range(12))
def test_every_record_has_one_outcome_and_every_id_at_most_one_cluster(seed):
    rng, pipeline, sent = random.Random(seed), Pipeline(), messy(seed)
    outputs, fed = [], 0
    for batch in cut(sent + sent, rng):
        outputs.append(pipeline.feed_records(batch))
        fed += len(batch)
        assert pipeline.waiting == fed - sum(len(o.assignments) + len(o.rejected) for o in outputs)
        if rng.random() < seed / 12:
            outputs.append(pipeline.flush())
            assert pipeline.waiting == 0
    out = joined([*outputs, pipeline.flush()])

    bad = [r for r in sent + sent if r.value in (b"{", b"[]", None)]
    assert [r.offset for r in out.rejected] == [r.offset for r in bad]
    ids = Counter(parse_post(r.value).id for r in sent + sent if r not in bad)
    assert Counter(a.id for a in out.assignments) == ids
    clustered = [a for a in out.assignments if a.cluster]
    assert len({a.id for a in clustered}) == len(clustered) > 250
    assert all((a.cluster is None) == (a.skipped is not None) for a in out.assignments)
    assert all(a.new == (a.cluster == a.id) for a in clustered)
    assert [e.cluster for e in out.events if e.event == "opened"] == [a.id for a in clustered if a.new]

    titles = {p.id: p.title for p in (parse_post(r.value) for r in sent if r not in bad)}
    members = {(a.stream, a.cluster, titles[a.id]) for a in clustered}
    assert all((e.stream, e.cluster, e.headline) in members for e in out.events)


@pytest.mark.parametrize("preset", ["news", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_results_do_not_depend_on_batches(seed, preset):
    def run(batches):
        pipeline = Pipeline(Choices.of(preset=preset))
        return joined(call(pipeline, batch) for batch in [*batches, None])

    sent = messy(seed)
    whole = run([sent])
    assert run(cut(sent, random.Random(seed))) == whole
    assert run([record] for record in sent) == whole


def test_a_streams_clusters_do_not_depend_on_its_neighbours():
    def story(name, count, step):
        return [
            post(f"{name}{i}", i * step + (i > 50) * 5 * DAY, f"w{i % 7}x v{i % 3}x u{i % 5}x", name)
            for i in range(count)
        ]

    ours = story("a", 100, 600)
    mixed = sorted(ours + story("b", 300, HOUR), key=lambda p: p.created_utc)
    assert [a for a in through(mixed).assignments if a.stream == "a"] == through(ours).assignments


def test_skipped_posts_give_their_reason_and_change_no_cluster():
    good = [post(i, 60 * i, f"bridge barge pier{i % 3}x") for i in range(9)]
    out = through([*good, good[2], post("gone", 70, "[ Removed by Reddit ]"), post("empty", 80, "???")])
    assert [a for a in out.assignments if a.cluster] == through(good).assignments
    skipped = {a.id: a.skipped for a in out.assignments if not a.cluster}
    assert skipped == {"2": "duplicate", "gone": "removed", "empty": "no words"}


def test_a_post_dated_ahead_is_still_a_duplicate_after_the_horizon():
    stray = post("stray", YEAR_2099)
    out = through([*steady("a", 5, 0), stray], steady("b", 5, 30 * DAY), [stray])
    assert by_id(out)["stray"].skipped == "duplicate"


def test_a_record_on_the_wrong_partition_is_rejected_with_its_home():
    posts = [post(i, i, stream=f"s{i}") for i in range(12)]
    pipeline = Pipeline(partition=1, partitions=3)
    out = joined([pipeline.feed_records(records(posts)), pipeline.flush()])
    homes = [home_partition(p.stream, 3) for p in posts]
    assert {int(a.id) for a in out.assignments} == {i for i, home in enumerate(homes) if home == 1} != set()
    assert [r.offset for r in out.rejected] == [i for i, home in enumerate(homes) if home != 1]
    assert all(r.partition == 1 and f"on partition {homes[r.offset]}" in r.cause for r in out.rejected)


def test_ids_and_titles_are_not_kept_beyond_the_horizon():
    pipeline, sizes = Pipeline(Choices.of(horizon=10)), []
    for first in (1000, 2000, 3000):
        through([post(i, (i - 1000) * 600) for i in range(first, first + 1000)], pipeline=pipeline)
        sections = pipeline.snapshot()
        sizes.append(len(plain(sections["stream/all"])))
    assert max(sizes) < 1.3 * sizes[0]
    assert b"word3999x" in plain(sections["stream/all"])
    assert b"word3900x" not in plain(sections["stream/all"])


def test_no_input_makes_a_record_too_large_for_kafka():
    posts = [post(i, i, "\x01" * 10_000) for i in range(40)]
    for i, item in enumerate(posts):
        item.words = ["shared", "common", str(i % 8) + "\x01" * 99_000]
    out = through([*posts, msgspec.json.encode({"id": "a", "title": "b", "created_utc": "x" * 2**21})])
    assert out.events and out.rejected
    assert max(len(msgspec.json.encode(record)) for record in out.events + out.rejected) < 200_000


@pytest.mark.parametrize("seed", range(6))
def test_orderly_posts_are_judged_as_they_would_be_one_by_one(seed, monkeypatch):
    bursts, is_orderly, answers = list(cut(messy(seed), random.Random(seed), 8)), Timeline._is_orderly, []

    def outputs():
        pipeline = Pipeline()
        return [call(pipeline, batch) for burst in bursts for batch in (burst, None)]

    quick = outputs()
    monkeypatch.setattr(Timeline, "_is_orderly", lambda *given: answers.append(is_orderly(*given)))
    assert outputs() == quick
    assert set(answers) == {True, False}


@pytest.mark.parametrize("seed", range(6))
def test_work_done_beside_the_sampler_changes_no_record_and_no_state(seed, monkeypatch, early_shelving):
    sent = messy(seed)
    sent.insert(200, sent[200]._replace(value=b'{"forget": "150"}'))
    single, whole, taken = Pipeline(), Pipeline(), []
    expected = joined([single.feed_records([record]) for record in sent])
    monkeypatch.setattr(engine, "WORTH_A_THREAD", 1)
    last = whole.feed_records(sent, lambda out: taken.append(out.take()))
    assert len(taken) > 10
    assert joined([*taken, last]) == expected
    assert whole.snapshot() == single.snapshot()
