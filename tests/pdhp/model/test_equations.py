"""The compiled model against the literal equations, post by post."""

import math
from typing import get_args

import numpy as np
import pytest

from pdhp import Model
from pdhp.core import kinds
from pdhp.core.state.layout import LONE
from pdhp.core.state.workspace import workspaces
from pdhp.text.documents import Document
from tests.pdhp.model.oracle import Oracle
from tests.pdhp.model.streams import stream

CASES = [
    *({"preset": "news", "r": r} for r in (0, 0.75, 1, 2)),
    *({"preset": "paper", "r": r, "vocabulary_size": 400} for r in (0, 0.5, 1, 2)),
    *({"preset": "authors", "r": r, "vocabulary_size": 400} for r in (0.5, 1.5)),
    {"preset": "news", "lag": 0},
    {"preset": "news", "join_reposts": False, "merge": False},
    {"preset": "news", "particles": 3, "lag": 40, "candidates": 2, "gamma": 0.3},
    {"preset": "news", "samples": 50, "text": "dirichlet", "vocabulary_size": 400},
    {"preset": "paper", "samples": 0, "text": "fitted", "candidates": 6, "merge": True},
    {
        "preset": "paper",
        "kernel_means": (3, 7, 11),
        "kernel_deviations": (1, 1, 1),
        "horizon": 13,
        "theta0": 1,
    },
]


def cluster_names(state):
    """Slot to the number of the post that opened its cluster, or may yet."""
    names = {slot: int(row["name"]) for slot, row in enumerate(state.clusters) if row["size"]}
    for number in range(state.tally["oldest"], state.tally["fed"]):
        cluster = int(state.history.posts["cluster"][number - state.history.first["post"]])
        if number >= state.tally["settled"] or cluster >= LONE:
            names[cluster] = number
    return names


def compiled_scores(model, number):
    """The clusters in the order of their rows, and each particle's (log prior, log text) for them."""
    state = model._engine.state
    work, names = workspaces.fitting(model.settings, state, 0, 0), cluster_names(state)
    rows, columns = work.rows, work.arrival.post["columns"]
    order = []
    while number not in order:
        order.append(names[rows.slots[len(order)]])
    return order, [
        {
            c: (rows.log_prior[i, p], rows.log_text[i, p])
            for i, c in enumerate(order)
            if rows.log_text[i, p] > -np.inf
        }
        for p in np.arange(model.settings.particles) % columns
    ]


def follow(oracle, settled):
    """Settle as many posts as the model did, and check that they went to the same clusters."""
    update = settled.update()
    merges = {event.after: event for event in update.events if event.kind == "merged"}
    for place, assignment in enumerate(update.assignments, 1):
        oracle.settle()
        assert assignment.cluster == f"p{oracle.choices[0][oracle.settled - 1]}"
        if place in merges:
            oracle.merge(int(merges[place].cluster.id[1:]), int(merges[place].into[1:]))


def compare(model, posts):
    """Returns the number of merges."""
    engine, lag = model._engine, model.settings.lag
    oracle = Oracle(model.settings, engine.state, engine.tokeniser.share)
    # The fitted network is in single precision.
    close = 1e-4 if model.settings.text == "fitted" else 1e-9
    for number, (id, time, document) in enumerate(zip(*posts, strict=True)):
        follow(oracle, engine.step([id], [time], [document], lag + 1))
        order, scores = compiled_scores(model, number)
        for ours, literal in zip(scores, oracle.arrive(time / 3600, document, order), strict=True):
            assert ours.keys() == literal.keys()
            for cluster, (prior, text) in literal.items():
                assert math.exp(ours[cluster][0]) == pytest.approx(prior, rel=1e-6, abs=1e-10)
                assert ours[cluster][1] == pytest.approx(text, abs=close)
        np.testing.assert_allclose(engine.state.particles.weights, oracle.weights, rtol=max(1e-5, 10 * close))

        follow(oracle, engine.step([], [], [], lag))
        assert oracle.settled == engine.settled
        np.testing.assert_allclose(engine.state.particles.weights, oracle.weights, rtol=max(1e-5, 10 * close))
        for cluster in model.clusters():
            np.testing.assert_allclose(cluster.kernel_weights, oracle.alpha(int(cluster.id[1:])), atol=1e-7)
    assert 1 < len(set(oracle.choices[0])) < len(oracle.posts)
    return oracle.merges


@pytest.mark.parametrize("given", CASES, ids=str)
def test_scores_weights_and_choices_match(given):
    compare(Model(seed=7, **given), stream(seed=len(str(given)), length=110))


@pytest.mark.parametrize(
    "given", [{"seed": 4}, {"seed": 2, "lag": 3}, {"kernel": "gaussian", "kernel_deviations": (1, 4, 9)}]
)
def test_merged_clusters_match_too(given):
    assert compare(Model(gamma=0.5, granularity=0.3, **given), stream(seed=5, length=130, gap=0.5)) > 0


KINDS = {"kernel": kinds.Kernel, "prior": kinds.CountPrior, "text": kinds.Text}


@pytest.mark.parametrize(
    ("setting", "name"), [(setting, name) for setting, names in KINDS.items() for name in get_args(names)]
)
def test_every_registered_kind_matches(setting, name):
    model = Model(join_reposts=False, kernel_deviations=(1, 4, 9), **{setting: name})
    compare(model, stream(seed=5, length=70, gap=0.5))


@pytest.mark.parametrize("seed", [1, 2])
def test_the_default_settings_match(seed):
    compare(Model(), stream(seed, length=120, gap=0.5))


def test_a_stream_that_one_story_dominates_matches():
    ids, times, documents = stream(3, length=80, gap=0.1)
    model = Model()
    documents = [
        Document([*d.tokens[:5], "velden"] if i % 4 else d.tokens, d.link) for i, d in enumerate(documents)
    ]
    compare(model, (ids, times, documents))
    assert model._engine.state.tally["dominance"] > 0


@pytest.mark.parametrize("setting", [*KINDS, "decay", "weighting"])
def test_an_unknown_kind_is_an_error(setting):
    with pytest.raises(ValueError, match=setting):
        Model(**{setting: "unheard-of"})


def test_one_particle_draws_in_proportion_to_prior_times_text():
    joined, share = 0, None
    for seed in range(2000):
        model = Model(seed=seed, particles=1, text="dirichlet", vocabulary_size=10, theta0=1, gamma=0.1)
        model.add("a", 0, ["x", "y"])
        second = model.add("b", 600, ["x", "z"])
        joined += not second.new
        share = share if second.new else second.confidence
    assert 0.1 < share < 0.9
    assert joined / 2000 == pytest.approx(share, abs=0.035)
