"""What holds for every preset."""

import math
import os
import random
import subprocess
import sys

import numpy as np
import pytest

from pdhp import Model, Settings, Update
from pdhp.core import tuning
from tests.pdhp.model.streams import PRESETS, feed, run, stream

every_preset = pytest.mark.parametrize("preset", PRESETS)


@every_preset
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_batch_size_changes_nothing(preset, size):
    posts = stream(1, length=1500, gap=0.5)
    assert run(Model(preset=preset), posts, size=size) == run(Model(preset=preset), posts)


@every_preset
def test_saving_and_loading_at_every_point_changes_nothing(preset):
    posts = stream(2, length=250)
    model, updates = Model(preset=preset, seed=3), []
    for at in range(250):
        model = Model.from_bytes(model.to_bytes())
        updates.append(feed(model, posts, at, at + 1))
    assert Update.joined([*updates, model.flush()]) == run(Model(preset=preset, seed=3), posts)


@every_preset
def test_the_seed_fixes_the_result(preset):
    posts = stream(3, length=1500, gap=0.2)
    first, again, other = (run(Model(preset=preset, seed=seed), posts) for seed in (1, 1, 2))
    assert first == again != other


def test_the_hash_seed_changes_nothing():
    program = "from tests.pdhp.model.streams import *; import pdhp; print(run(pdhp.Model(), stream(4)))"
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


@every_preset
def test_events_tell_each_clusters_life(preset):
    posts = stream(5, length=600)
    model = Model(preset=preset)
    update = Update.joined([run(model, posts), model.advance(posts[1][-1] + 1000 * 3600)])
    assert [a.id for a in update.assignments] == posts[0]
    sizes, headlines, announced, seen = {}, {}, {}, 0
    for event in update.events:
        for place, assignment in enumerate(update.assignments[seen : event.after], seen):
            assert assignment.new == (assignment.cluster not in sizes)
            sizes[assignment.cluster] = sizes.get(assignment.cluster, 0) + 1
            if place in update.headlines:
                headlines[assignment.cluster] = assignment.id
        seen, cluster = event.after, event.cluster
        assert (cluster.size, cluster.headline) == (sizes[cluster.id], headlines[cluster.id])
        assert sum(cluster.kernel_weights) == pytest.approx(1)
        assert (event.kind == "opened") == (cluster.id not in announced)
        announced[cluster.id] = cluster.size
        if event.kind == "merged":
            sizes[event.into] += cluster.size
        if event.kind in ("ended", "merged"):
            del sizes[cluster.id]
    assert not sizes
    assert model.live == 0


def test_growth_is_announced_within_an_hour():
    model = Model()
    model.cluster((str(i), i, "barge hits bridge") for i in range(101))
    [event] = model.advance(2 * 3600).events
    assert (event.kind, event.cluster.size) == ("updated", 101)


@every_preset
@pytest.mark.parametrize("r", [0, 1])
def test_a_cluster_ends_at_its_horizon(preset, r):
    horizon = Settings.of(preset=preset).horizon * 3600
    for gap, cluster in (horizon - 1, "a"), (horizon + 1, "b"):
        model = Model(preset=preset, r=r)
        words = [f"w{i}" for i in range(30)]
        model.add("a", 0, words)
        assert model.add("b", gap, words).cluster == cluster


@every_preset
def test_replay_of_its_own_decisions_changes_nothing(preset):
    posts = stream(6, length=400)
    published, model = run(Model(preset=preset), posts), Model(preset=preset)
    model.replay(published.decisions)
    assert run(model, posts, size=33) == published


@every_preset
def test_recorded_decisions_win(preset):
    posts = stream(7, length=600)
    published = run(Model(preset=preset, r=2), posts)
    clusters = [a.cluster for a in published.assignments]
    assert [a.cluster for a in run(Model(preset=preset, r=0, seed=9), posts).assignments] != clusters
    model = Model(preset=preset, r=0, seed=9)
    model.replay(published.decisions)
    replayed = run(model, posts, size=50)
    assert [a.cluster for a in replayed.assignments] == clusters
    assert replayed.decisions == published.decisions


def test_a_growing_vocabulary_is_forgotten():
    model, sizes = Model(horizon=1), []
    per_round = tuning.BACKGROUND_WORDS // 100 // 2
    for start in range(0, 8 * per_round, per_round):
        numbers = range(start, start + per_round)
        model.cluster((str(n), n * 600, [f"{n}.{i}" for i in range(100)]) for n in numbers)
        sizes.append(model._engine.vocabulary.size)
    assert sizes[-1] == sizes[-3] < 2 * tuning.BACKGROUND_WORDS
    assert len(model._engine.state.clusters) < 3000


@every_preset
def test_long_posts_do_not_overflow(preset):
    rng, model = random.Random(0), Model(preset=preset)
    texts = [[f"{topic}{rng.randrange(2000)}" for _ in range(1000)] for topic in "ab"]
    assignments = model.cluster((str(i), i, texts[i % 2]) for i in range(40))
    assert [a.cluster for a in assignments] == ["0", "1"] * 20
    assert all(0 < a.confidence <= 1 for a in assignments)


@pytest.mark.parametrize("time", [99, math.nan, math.inf])
def test_a_wrong_time_is_refused_and_harms_nothing(time):
    model = Model()
    model.add("a", 100, "barge hits bridge")
    with pytest.raises(ValueError, match="time"):
        model.cluster([("b", 101, "comet"), ("c", time, "comet")])
    assert model.add("d", 100, "barge hits bridge").cluster == "a"


def test_damaged_bytes_are_refused():
    model = Model()
    feed(model, stream(8))
    data = model.to_bytes()
    for wrong, cause in [
        (b"", "not a saved"),
        (data[:-100], "damaged"),
        (data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (data[:-900] + bytes([data[-900] ^ 1]) + data[-899:], "damaged"),
        (data[:-2], "damaged"),
        (data + b"\0", "damaged"),
        (data[:4] + b"\x63" + data[5:], "newer pdhp"),
    ]:
        with pytest.raises(ValueError, match=cause):
            Model.from_bytes(wrong)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"r": -1}, "`r`"),
        ({"r": math.nan}, "`r`"),
        ({"prior": "dhp", "r": 2}, "r = 1"),
        ({"preset": "nope"}, "preset"),
        ({"particle": 3}, "particle"),
        ({"language": "klingon"}, "klingon"),
        ({"preset": "paper", "kernel_means": [1, 2]}, "deviation"),
    ],
)
def test_a_wrong_setting_is_named(given, cause):
    with pytest.raises(ValueError, match=cause):
        Model(**given)


def test_the_state_is_readable():
    model = Model(preset="paper", lambda0=10, tokeniser=str.split)
    model.cluster([("a", 0, "The fires fires"), ("b", 3600, "The fires"), ("c", 7200, "x y z")])
    first = model.clusters()[0]
    assert model.word_counts("a") == {"fires": 3, "The": 2}
    assert model.intensity("a", [-1, 7200]).tolist() == [0, pytest.approx(first.intensity)]
    assert sum(model.particle_weights) == pytest.approx(1)
    with pytest.raises(KeyError, match="'b'"):
        model.word_counts("b")


def test_numpy_values_are_accepted():
    model = Model(r=np.float64(1.5), kernel_means=np.array([1, 2]))
    assert (model.settings.r, model.settings.kernel_means) == (1.5, (1, 2))
    model.cluster(zip(["a", "b"], np.array([0, 60]), ["comet seen", "comet seen"], strict=True))
    assert Model.from_bytes(model.to_bytes()).clusters() == model.clusters()


def test_a_lone_post_has_its_word_counts_however_many_words_came_before():
    model = Model()
    model.cluster([(f"p{n}", n, [f"w{n}x{i}" for i in range(100)]) for n in range(700)])
    assert model.word_counts("p699") == {f"w699x{i}": 1 for i in range(100)}
