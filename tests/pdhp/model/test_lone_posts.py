"""A lone post is kept in a cheaper form than a story, and that changes no result."""

import msgspec
import pytest

from pdhp import Model
from pdhp.core.state.layout import DECISION, LONE
from pdhp.core.state.listings import cluster_in
from pdhp.core.tuning import REACH
from tests.formats.test_formats import assert_holds
from tests.pdhp.model.streams import feed, run, stream


def both_forms(**given):
    sparing, lavish = Model(**given), Model(**given)
    parameters = lavish._engine.state.parameters.copy()
    parameters["spares_slots"] = False
    lavish._engine.state = lavish._engine.state._replace(parameters=parameters)
    return sparing, lavish


def assert_go_alike(models, posts):
    found = []
    for model in models:
        update = feed(model, posts, size=37)
        counted, waiting = model.counted_clusters(), model.particles()
        found.append(
            msgspec.json.decode(msgspec.json.encode([update.assignments, update.events, counted, waiting]))
        )
    assert_holds(*found)
    slots = [model._engine.state.tally["slots"] for model in models]
    assert 0 < slots[0] < slots[1]


@pytest.mark.parametrize("given", [{}, {"text": "dirichlet"}, {"prior": "rcrp"}, {"gamma": 0.05}], ids=str)
def test_a_slot_for_every_cluster_gives_the_same(given):
    assert_go_alike(both_forms(**given), stream(1, length=900, gap=0.3))


@pytest.mark.parametrize("horizon", [2, 72])
def test_and_so_it_does_when_other_decisions_are_forced(horizon):
    posts, models = stream(2, length=900, gap=0.3), both_forms(horizon=horizon, gamma=0.01)
    for model in models:
        model.replay(run(Model(horizon=horizon, r=0, seed=9), posts).decisions[: 12 * 600])
    assert_go_alike(models, posts)


def test_and_where_the_low_bits_of_numbers_run_out():
    posts, models, start = stream(3, length=600, gap=0.3), both_forms(), 4 * LONE - 200
    for engine in (model._engine for model in models):
        engine.fed = engine.settled = engine.names.first = start
        tally, first = engine.state.tally, engine.state.history.first
        tally["fed"] = tally["settled"] = tally["reviewed"] = tally["oldest"] = first["post"] = start
        tally["tokens"] = first["token"] = 4 * LONE - 1500
        tally["now"] = posts[1][0] / 3600
    assert_go_alike(models, posts)
    assert Model.from_bytes(models[0].to_bytes()).counted_clusters() == models[0].counted_clusters()


def test_a_saved_model_does_not_tell_the_words_of_a_post_past_the_horizon():
    model = Model(horizon=1)
    model.add("a", 0, ["barge", "pier"])
    model.add("b", 7200, ["comet"])
    listings = Model.from_bytes(model.to_bytes())._engine.state.lexicon.listings
    assert list(map(cluster_in, listings.tolist())) == [LONE + 1]


def test_a_word_leads_only_to_the_clusters_that_last_used_it():
    def joins(others):
        model = Model(gamma=1e-6, join_reposts=False, merge=False)
        model.replay(bytes(DECISION.itemsize * (1 + others)))
        model.add("a", 0, ["velden"])
        for i in range(others):
            model.add(f"o{i}", 0, ["velden", *(f"{i}.{j}" for j in range(30))])
        return model.add("b", 0, ["velden"]).cluster

    assert joins(REACH - 1) == "a" != joins(REACH)
