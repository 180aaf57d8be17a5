"""Files are sorted, and pipes are not waited for."""

import itertools
import json
import os
import random
import signal
import subprocess
import tempfile
import tracemalloc
from contextlib import closing

import pytest

from pdhp.records import Post
from pdhp_topics.ingest.fingerprint import Fingerprint
from pdhp_topics.reading import read_posts
from pdhp_topics.reading.background import ReadAhead
from pdhp_topics.reading.sorting import SortedPosts
from tests.topics.reading.support import PDHP, RECORDS, as_lines, as_table


@pytest.mark.parametrize("seed", range(20))
def test_the_sort_is_stable_for_any_run_size(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rng = random.Random(seed)
    ids = ["9", "z", "10", "zzzzzz", "1000000"]
    posts = [
        Post(rng.choice(ids), rng.choice([0, 1, 1.5, 2, 4e9]), str(n)) for n in range(rng.randrange(3000))
    ]
    if seed % 2:  # nearly in order, as a dump is
        for n, post in enumerate(posts):
            post.created_utc = (n + rng.randrange(seed * 10)) // 7
    with closing(SortedPosts(rng.choice([1, 5_000, 600_000, 10**9]))) as posts_sorted:
        size = rng.choice([1, 10, 200])
        for start in range(0, len(posts), size):
            posts_sorted.add(posts[start : start + size])
        expected = sorted(posts, key=lambda post: (post.created_utc, int(post.id, 36)))
        assert list(posts_sorted) == expected
        assert list(posts_sorted) == expected
        # With no name even now, the file cannot outlive the process.
        assert not any(tmp_path.iterdir())


def test_the_sort_holds_about_one_run():
    rng = random.Random(0)
    tracemalloc.start()
    try:
        with closing(SortedPosts(4_000_000)) as posts:
            for number in range(10_000):
                posts.add([Post(str(number), rng.random(), rng.randbytes(2000).hex())])
            assert sum(1 for _ in posts) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "pieces",
    [
        as_lines(RECORDS[::-1]).splitlines(keepends=True),
        [json.dumps({"data": [record]}, indent=1) + "\n" for record in RECORDS[::-1]],
        [as_table(RECORDS[-1:]), *as_table(RECORDS[::-1]).splitlines(keepends=True)[2:]],
    ],
    ids=["lines", "pages", "csv"],
)
@pytest.mark.timeout(30)
def test_each_post_of_a_pipe_comes_before_the_next_is_written(pieces):
    outlet, inlet = os.pipe()
    batches = read_posts([f"/dev/fd/{outlet}"])
    for piece, record in zip(pieces, RECORDS[::-1], strict=True):
        os.write(inlet, piece.encode())
        assert [post.id for post in next(filter(None, batches))] == [record["id"]]
    assert next(batches) == []
    os.close(inlet)
    assert not any(batches)
    os.close(outlet)


def test_ctrl_c_ends_a_run_that_waits_on_a_pipe():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*PDHP, "run", "-"], text=True, **pipes) as process:
        process.stdin.write(as_lines(RECORDS[:1]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == "zq1000"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(("field", "value"), [("saga", "war"), ("deleted", True), ("crosspost_parent", "b")])
def test_a_new_field_is_kept_and_leaves_the_name_of_a_stored_place_as_it_was(field, value):
    plain, marked, post = Fingerprint(), Fingerprint(), Post("a", 1, "Truce agreed", **{field: value})
    plain.add([Post("a", 1, "Truce agreed")])
    marked.add([post])
    assert str(marked) == str(plain) != str(Fingerprint())
    with closing(SortedPosts(1)) as posts:
        posts.add([post])
        assert [getattr(post, field) for post in posts] == [value]


@pytest.mark.parametrize("ahead", [1, 2, 50])
@pytest.mark.timeout(30)
def test_reading_ahead_keeps_the_order_and_its_bound_and_stops_when_closed(ahead):
    made = []
    items = ReadAhead((made.append(number) or number for number in itertools.count()), ahead)
    for number in range(2000):
        assert next(items) == number
        assert len(made) <= number + 2 + ahead
    items.close(wait=True)
