"""No word or spelling is published that only forgotten or deleted posts supplied."""

import json

import msgspec
import pytest

from benchmarks import streams
from pdhp.pipeline import Pipeline
from pdhp.records.parsing import parse_post
from pdhp_worker.app.sweeper import corrected
from tests.pdhp.pipeline.support import DAY, NOW, by_id, joined, plain, post, steady, through
from tests.pdhp.pipeline.test_forgetting import forget
from tests.topics.reading.support import RECORDS, as_lines, as_table, read, save

STORY = "harbour bridge barge"
LATER = steady("z", 5, 30 * DAY)


def words(events):
    return {word for event in events for word in event.words}


def deleted(each):
    return msgspec.structs.replace(each, deleted=True)


@pytest.mark.parametrize("others", [0, 1, 7])
@pytest.mark.parametrize("ready_made", [False, True])
def test_later_events_and_corrections_keep_only_the_words_of_other_posts(others, ready_made, early_shelving):
    posts = [post(f"s{i}", i, f"{STORY} secret") for i in range(3)]
    posts += [post(f"k{i}", 9 + i, STORY) for i in range(others)]
    if ready_made:
        posts = [msgspec.structs.replace(p, words=p.title.split()) for p in posts]
    pipeline, ids = Pipeline(), {"s0", "s1", "s2"}
    before = through(posts, steady("a", 9, 7200), pipeline=pipeline)
    assert {by_id(before)[p.id].cluster for p in posts} == {"s0"}
    assert "secret" in words(before.events)
    through(list(map(forget, ids)), pipeline=pipeline)
    assert b"secret" not in plain(pipeline.snapshot()["stream/all"])
    after = through(LATER, pipeline=Pipeline.restore(pipeline.snapshot()))
    for event in corrected([e for e in before.events if e.cluster == "s0"][-1], ids), after.events[0]:
        assert (event.cluster, set(event.words)) == ("s0", set(STORY.split() if others else []))


def test_ready_made_words_are_shown_though_no_title_has_them():
    posts = [msgspec.structs.replace(post(i, i, "A title"), words=["Ab c", "d"]) for i in range(9)]
    assert set(through(posts).events[-1].words) == {"Ab c", "d"}


@pytest.mark.parametrize("how", ["forgotten", "deleted"])
def test_a_spelling_does_not_pass_to_another_cluster(how):
    hidden = [post(f"s{i}", i, f"protesting {STORY}") for i in range(3)]
    first = [*hidden, *(forget(p.id) for p in hidden)] if how == "forgotten" else list(map(deleted, hidden))
    out = through(first, [post("k", 2 * DAY, "bakers protests flour tax rise anger")], LATER)
    assert by_id(out)["k"].new
    assert "protests" in words(out.events)
    assert "protesting" not in words(out.events)


def test_deleted_posts_are_clustered_alike_and_marked_and_never_quoted():
    posts = list(streams.posts_of(streams.stream("realistic", 2000)))
    marked = [deleted(p) if at % 5 == 0 else p for at, p in enumerate(posts)]
    plain, out = (joined([(p := Pipeline()).feed(each, NOW), p.flush()]) for each in (posts, marked))
    gone = {p.id for p in marked if p.deleted}
    assert {a.id for a in out.assignments if a.deleted} == gone
    assert [msgspec.structs.replace(a, deleted=False) for a in out.assignments] == plain.assignments
    for event in out.events:
        assert gone.isdisjoint([event.headline_id, *(p.id for p in event.posts)])
        text = " ".join([event.headline or "", *(p.title for p in event.posts)]).lower()
        assert all(word in text for word in event.words)
    assert len(words(out.events)) > len(words(plain.events)) / 2


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        ({"removed_by_category": "moderator"}, True),
        ({"_meta": {"was_deleted_later": True, "retrieved_2nd_on": 1}}, True),
        ({"_meta.was_deleted_later": True}, True),
        ({"deleted": True}, True),
        ({"removed_by_category": None, "_meta": {"was_initially_deleted": True}}, False),
        ({"removed_by_category": float("nan"), "_meta": [], "deleted": "False"}, False),
    ],
    ids=str,
)
def test_the_marks_of_dumps(mark, expected, tmp_path):
    record = RECORDS[0] | {"url": "", "selftext": ""} | mark
    contents = [as_lines([record]), json.dumps([record], indent=1)]
    if "_meta" not in mark:
        contents.append(as_table([record]))
    for content in contents:
        [found], _ = read(save(tmp_path, content))
        assert found.deleted == parse_post(msgspec.json.encode(found)).deleted == expected
