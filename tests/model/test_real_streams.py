"""Default settings on other people's data."""

from collections import Counter
from statistics import mean

import pytest

from benchmarks import data
from pdhp import Model
from pdhp.metrics import score

pytestmark = pytest.mark.skipif(not data.DATA.exists(), reason="../shared/data is absent")


def clusters_of(rows):
    return [assignment.cluster for assignment in Model().cluster(data.posts(rows))]


def test_the_four_stories_are_found_and_no_cluster_is_huge():
    news = data.records(data.NEWS)
    clusters = clusters_of(news)
    for story in data.STORIES:
        recall, precision = data.story_scores(news, clusters, story)
        assert (story, recall >= 0.9, precision >= 0.8) == (story, True, True)
    assert max(Counter(clusters).values()) < 0.05 * len(news)


def test_labelled_streams():
    streams = map(data.records, data.LABELLED)
    assert mean(score([row["label"] for row in rows], clusters_of(rows)).bcubed_f for rows in streams) > 0.75
