import random

import pytest
from sklearn import metrics

from pdhp.metrics import score


def cases():
    yield from [([0], [0]), ([0, 0, 0], [1, 1, 1]), ([0, 1, 2], [5, 6, 7]), ([0, 0, 0], [0, 1, 2])]
    yield from [([0, 1, 2], [0, 0, 0]), ([0, 0, 1, 1], [0, 1, 0, 1])]
    rng = random.Random(0)
    for _ in range(20):
        labels = [rng.randrange(8) for _ in range(rng.randint(40, 200))]
        noise = rng.random()
        yield labels, [rng.randrange(15) if rng.random() < noise else label for label in labels]


@pytest.mark.parametrize(("labels", "clusters"), list(cases()))
def test_scores_match_scikit_learn_and_the_definition_of_bcubed(labels, clusters):
    scores = score(labels, clusters)
    assert scores.nmi == pytest.approx(metrics.normalized_mutual_info_score(labels, clusters), abs=1e-9)
    assert scores.ari == pytest.approx(metrics.adjusted_rand_score(labels, clusters), abs=1e-9)
    assert (scores.homogeneity, scores.completeness, scores.v_measure) == pytest.approx(
        metrics.homogeneity_completeness_v_measure(labels, clusters), abs=1e-9
    )
    items = list(zip(labels, clusters, strict=True))
    precision = sum(items.count(item) / clusters.count(item[1]) for item in items) / len(items)
    recall = sum(items.count(item) / labels.count(item[0]) for item in items) / len(items)
    assert (scores.bcubed_precision, scores.bcubed_recall) == pytest.approx((precision, recall))
    assert scores.bcubed_f == pytest.approx(2 / (1 / precision + 1 / recall))


def test_pair_counts_do_not_overflow():
    labels, clusters = [i % 2 for i in range(300_000)], [i % 4 for i in range(300_000)]
    assert score(labels, clusters).ari == pytest.approx(metrics.adjusted_rand_score(labels, clusters))


@pytest.mark.parametrize(("labels", "clusters"), [([], []), ([1], [1, 2])])
def test_each_label_needs_a_cluster(labels, clusters):
    with pytest.raises(ValueError, match="one cluster for each label"):
        score(labels, clusters)
