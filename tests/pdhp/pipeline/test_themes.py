"""Themes: which stories they gather, and that they are as dependable as the stories."""

import random

import msgspec
import numpy as np
import pytest

from pdhp.core.state.layout import EVENT, NONE, UPDATED, WORD
from pdhp.names import Names
from pdhp.pipeline import Pipeline
from pdhp.pipeline.ahead import AGREE
from pdhp.pipeline.packing import pack, unpack
from pdhp.text.vocabulary import Vocabulary
from pdhp.themes import register
from tests.pdhp.pipeline.support import (
    DAY,
    HOUR,
    call,
    cut,
    ended,
    joined,
    messy,
    plain,
    post,
    records,
    steady,
    through,
)

TRIAL = "Vorlak tribunal hears witness on Zembla embezzlement"
VERDICT = "Vorlak tribunal reaches verdict, Zembla celebrates"
COMET = "Comet Ardal brightens over southern observatories"


def story(name, time, title, stream="all"):
    """A post and its repost, which are one story whatever the model's weights."""
    return [post(name, time, title, stream), post(f"{name}+", time + 60, title, stream)]


def pause(time):
    """Enough lone posts for their date to be believed."""
    return steady(f"x{time}n", AGREE, time)


def themes(output):
    return {event.cluster: event.theme for event in output.events}


def affairs(seed, count=60):
    """Stories of a few affairs in two streams, with pauses longer than the horizon."""
    rng, posts, time = random.Random(seed), [], 0
    for number in range(count):
        time += rng.choice([HOUR, DAY, 5 * DAY])
        affair = rng.randrange(8)
        title = f"name{affair}x place{affair}x own{number}x more{number}x"
        posts += story(f"s{number}", time, title, rng.choice(["all", "b"]))
    return records(posts)


@pytest.mark.parametrize("busy", [False, True], ids=["after a gap", "past the horizon"])
def test_a_theme_gathers_the_stories_of_one_affair(busy):
    between = [post(f"x{day}", day * DAY) for day in range(1, 10) if busy]
    later = [
        *pause(10 * DAY - HOUR),
        *story("comet", 10 * DAY, COMET),
        *story("verdict", 10 * DAY + HOUR, VERDICT),
    ]
    out = through([*story("trial", 0, TRIAL), *between, *later])
    lone = {each.id: None for each in [*between, *later[:AGREE]]}
    assert themes(out) == {"trial": "trial", "comet": "comet", "verdict": "trial", **lone}
    assert "trial" in ended(out)
    assert all((event.theme is None) == (event.size == 1) for event in out.events)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Vorlak opens big new school", "Vorlak says cats like water"),
        ("4471 5582 6693 cats", "4471 5582 6693 oil"),
    ],
    ids=["one word", "numbers"],
)
def test_too_little_in_common_makes_no_theme(first, second):
    assert themes(through([*story("a", 0, first), *pause(4 * DAY), *story("b", 5 * DAY, second)]))["b"] == "b"


def test_themes_outlive_a_retired_stream_and_stay_in_it():
    pipeline = Pipeline()
    others = [post(f"x{hour}", hour * HOUR, stream="b") for hour in range(1, 240)]
    through(story("trial", 0, TRIAL), others, pipeline=pipeline)
    assert "all" not in pipeline.clocks()
    later = [*story("here", 10 * DAY, VERDICT), *story("there", 10 * DAY, VERDICT, "b")]
    found = themes(through(later, pipeline=Pipeline.restore(pipeline.snapshot())))
    assert (found["here"], found["there"]) == ("trial", "there")


@pytest.mark.parametrize("make", [affairs, messy])
def test_batches_snapshots_and_replays_give_the_same_themes(make):
    items, rng = make(3), random.Random(0)
    whole = Pipeline()
    expected = joined([call(whole, items), whole.flush()]).events
    assert len({e.cluster for e in expected if e.theme not in (None, e.cluster)}) >= 3

    pipeline, follower, outputs = Pipeline(), Pipeline(), []
    for batch in [*cut(items, rng, 20), None]:
        outputs.append(call(pipeline, batch))
        follower.replay(batch or (), outputs[-1].decisions)
        if rng.random() < 0.3:
            pipeline, follower = Pipeline.restore(follower.snapshot()), pipeline
    assert joined(outputs).events == expected


def test_themes_change_no_choice_and_need_no_titles():
    items = messy(5)
    full, bare, without = (
        [call(pipeline, items), pipeline.flush()]
        for pipeline in (Pipeline(), Pipeline(quoting=False), Pipeline(themes=False))
    )
    events = joined(full).events
    assert joined(full).assignments == joined(without).assignments
    assert [msgspec.structs.replace(event, theme=None) for event in events] == joined(without).events
    assert bare[0].themes | bare[1].themes == {event.key: event.theme for event in events if event.theme}


def test_a_state_without_themes_gives_a_story_one_when_it_next_grows():
    pipeline = Pipeline(themes=False)
    through([*story("trial", 0, TRIAL), *story("comet", 100, COMET)], pipeline=pipeline)
    later = [post("again", 200, TRIAL), *pause(9 * DAY)]
    out = through(later, pipeline=Pipeline.restore(pipeline.snapshot()))
    assert themes(out) == {"trial": "trial", "comet": None} | dict.fromkeys(each.id for each in later[1:])


def test_no_word_of_a_forgotten_post_stays_with_its_theme():
    pipeline = Pipeline()
    through(story("trial", 0, TRIAL), pause(5 * DAY), pipeline=pipeline)
    pipeline.forget(["trial", "trial+"])
    saved = b"".join(map(plain, pipeline.snapshot().values())).lower()
    assert b"vorlak" not in saved and b"zembla" not in saved
    assert themes(through(story("verdict", 6 * DAY, VERDICT), pipeline=pipeline))["verdict"] == "trial"


def test_memory_is_bounded_and_the_heaviest_theme_stays(monkeypatch):
    monkeypatch.setattr(register, "MOST_THEMES", 5)
    posts = [*story("trial", 0, TRIAL), *story("verdict", 4 * DAY, VERDICT)]
    for number in range(100):
        posts += story(f"s{number}", 5 * DAY + number * 4 * HOUR, " ".join(f"{w}{number}x" for w in "abcd"))
    pipeline = Pipeline()
    out = through(posts, story("again", 22 * DAY, TRIAL), pipeline=pipeline)
    assert themes(out)["again"] == "trial"
    assert pipeline._streams["all"].themes.rows < 50


def test_a_quiet_theme_is_let_go_in_time_and_lone_posts_cost_nothing():
    pipeline = Pipeline()
    through(story("trial", 0, TRIAL), pause(45 * DAY), pause(50 * DAY), pipeline=pipeline)
    assert pipeline._streams["all"].themes == register.Themes()


def test_the_longest_retired_lose_their_themes_first(monkeypatch):
    monkeypatch.setattr(register, "MOST_RESTING", 2)
    pipeline = Pipeline()
    through(story("trial", 0, TRIAL), pause(5 * DAY), pipeline=pipeline)
    resting, one = register.Resting(), pipeline._streams["all"].themes
    for name in "abc":
        resting.put(name, one)
    resting = unpack(pack(resting), register.Resting, "themes")
    assert [resting.take(name).names for name in "abc"] == [[], ["trial"], ["trial"]]
    assert resting.rows == 0


def test_a_story_that_outgrows_its_first_theme_moves_to_a_larger_one():
    """From events, as no made-up posts could make a story turn under every fit of the model."""
    vocabulary, names = Vocabulary.of("abcd"), Names(recent=["war1", "war2", "war3", "aide", "report"])
    told = [
        (0, 2, "a b"),
        (1, 2, "a b"),
        (2, 2, "a b"),
        (3, 2, "c d"),
        (4, 2, "c d"),
        (4, 3, "a b"),
        (4, 4, "a b"),
    ]
    events, words = np.zeros(len(told), EVENT), np.zeros(4, WORD)
    events["kind"], events["words"], words["stem"], words["surprise"] = UPDATED, NONE, range(4), 8
    for event, (name, size, text) in zip(events, told, strict=True):
        event["name"], event["size"], event["words"][:2] = name, size, ["abcd".index(w) for w in text.split()]
    found = register.Themes().follow(events, words, names, vocabulary).themes
    assert found == ["war1", "war1", "war1", "aide", "aide", "aide", "war1"]
