"""A large model packs its earlier ids."""

import random

import orjson
import pytest

from pdhp import Model, names
from pdhp.names import Names


@pytest.fixture(autouse=True)
def few_at_hand(monkeypatch):
    monkeypatch.setattr(names, "_AT_HAND", 70)


@pytest.mark.parametrize("odd", ["", "é😀", "two\nlines", 7, "\ud800"])
def test_every_id_comes_back_as_it_was_given(odd):
    rng, ours, plain, kept = random.Random(0), Names(), [], []
    for _ in range(80):
        ids = [odd if rng.random() < 0.002 else f"p{len(plain) + i}" for i in range(rng.randrange(60))]
        ours.add(ids)
        assert ours.span(range(len(plain), len(plain) + len(ids))) == ids
        plain += ids
        if rng.random() < 0.2:
            first = rng.randint(ours.first, (ours.first + len(plain)) // 2)
            ours.trim(first, kept := [n for n in [*kept, *range(ours.first, first)] if rng.random() < 0.1])
        if rng.random() < 0.2 and odd != "\ud800":
            ours = Names.loaded(ours.first, orjson.loads(orjson.dumps(ours.saved())))
        numbers = [*kept, *range(ours.first, len(plain))]
        assert ours.of(numbers) == [plain[number] for number in numbers]
    assert odd in plain


def test_a_story_is_named_after_a_packed_id_and_the_saved_bytes_do_not_depend_on_batches():
    posts = [(f"p{n}", 60 * n, [f"w{n % 400}x{i}" for i in range(5)]) for n in range(500)]
    whole, single = Model(lag=0), Model(lag=0)
    clusters = [assignment.cluster for assignment in whole.cluster(posts)]
    assert [single.add(*post).cluster for post in posts] == clusters
    assert clusters[400:] == [f"p{n}" for n in range(100)]
    assert whole._engine.names.saved() == single._engine.names.saved()
    assert whole._engine.names.saved()["packed_ids"].count("\n") == 430
