import json
from pathlib import Path

import pytest


def write(*clusters):
    Path("a").write_text("".join(json.dumps({"id": f"p{i}", "cluster": c}) + "\n" for i, c in clusters))


def test_a_run_is_scored_against_its_input(pdhp):
    pdhp("run", "posts.jsonl", "-o", "a")
    rows = [line.rsplit(maxsplit=1) for line in pdhp("score", "a", "posts.jsonl").out.splitlines()]
    assert all([name, "1.0000"] in rows for name in ("B-cubed F", "NMI", "ARI", "V-measure"))


def test_a_skipped_post_stands_alone_and_a_repeat_does_not_count(pdhp):
    write((0, None), *enumerate(["x", "y", "x", None, "y", None]), (1, None))
    [scores] = pdhp("score", "a", "posts.jsonl", "--json").lines
    assert (scores["posts"], scores["clusters"], scores["bcubed_precision"]) == (6, 4, 1)
    assert scores["bcubed_recall"] == pytest.approx(5 / 6)


def test_files_that_do_not_belong_together_are_refused(pdhp):
    write((0, "x"))
    assert pdhp("score", "a", "posts.jsonl").fails_with("5 of 6 labelled posts")
    assert pdhp("score", "posts.jsonl", "a").fails_with("line 1: not an assignment")
    Path("plain.jsonl").write_text('{"id": "p0", "created_utc": 1555329600, "title": "Comet"}')
    assert pdhp("score", "a", "plain.jsonl").fails_with("has a label")
    write((0, "x"), (0, "y"))
    assert pdhp("score", "a", "posts.jsonl").fails_with("already in another cluster")
