"""A run's store takes short cuts. It must come to the same as the live page's, which takes none."""

import sqlite3
from contextlib import ExitStack
from functools import partial

import msgspec
import pytest

from pdhp.choices import Choices
from pdhp.pipeline import Pipeline
from pdhp.records import Post
from pdhp_worker.batch.files import whole_file
from pdhp_worker.page import builder
from pdhp_worker.page import report as reports
from pdhp_worker.page.archive import Archive
from pdhp_worker.page.cache import Cache
from pdhp_worker.page.columns import Posts, encode
from pdhp_worker.page.scripts import run
from pdhp_worker.page.store import connect
from pdhp_worker.tools.demo.headlines import generate

CHOICES = Choices.of(horizon=72)
TABLES = ("posts", "stories", "moments", "merges", "skipped", "hours", "streams")


@pytest.fixture(scope="module")
def posts():
    made = generate()
    first, last = made[0].created_utc, made[-1].created_utc
    # A site is one story's alone until long after that has ended.
    made += [
        Post(f"z{n}", first + n, f"Zembla zither qoph {n}", url=f"https://z{n}.example/") for n in range(3)
    ]
    made += [Post("shares", last, "Otters counted", url="https://z0.example/otters")]
    made += [Post("quiet", first, "Vorlak wins", stream="quiet"), Post("wordless", last, "?")]
    made[40] = msgspec.structs.replace(made[40], deleted=True)
    return sorted(made, key=lambda post: post.created_utc)


@pytest.fixture(scope="module")
def outputs(posts):
    pipeline, found = Pipeline(CHOICES), []
    for start in range(0, len(posts), 300):
        found.append(pipeline.feed(posts[start : start + 300], 2e9))
        while pipeline.waiting:
            found.append(pipeline.flush())
    return found


@pytest.fixture(scope="module")
def expected(posts, outputs):
    cache = Cache(CHOICES)
    cache.expect(posts)
    for output in outputs:
        cache.add(output.events, output.assignments)
    cache.settle()
    return cache.db


def rows(db, table, columns="*"):
    return set(db.execute(f"SELECT {columns} FROM {table}"))


def built(path, outputs, shown):
    building = builder.Builder(path, CHOICES, shown)
    for out in outputs:
        building.add(encode(Posts.of(out.assignments, out.titles, out.links), out.events, shown))
    building.finish(CHOICES)
    return path


def test_a_database_has_what_every_record_gives(outputs, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(builder, "_POSTS_A_STEP", 1)
    db = sqlite3.connect(built(tmp_path / "db", outputs, shown=True))
    assert rows(db, "stories", "posts > 1, ended") == {(0, 0), (0, 1), (1, 0), (1, 1)}
    for table in TABLES:
        assert rows(db, table) == rows(expected, table), table


@pytest.mark.parametrize("shown", [False, True])
def test_a_report_has_every_story_or_the_best(outputs, expected, tmp_path, shown):
    ranking, held = reports._ranking(path := built(tmp_path / "db", outputs, shown))

    def opened(most):
        db = connect(":memory:")
        db.deserialize(reports._copy(path, ranking, held, most, 1))
        run(db, "store/unpack")
        return db

    columns = (
        "stream, cluster, size, ended, theme, posts, first_utc, last_utc, domains, subreddits, spread, score"
    )
    assert rows(opened(held), "stories", columns) == rows(expected, "stories", columns)
    [(most,)] = expected.execute("SELECT sum(posts) + 5 FROM stories WHERE score > 0.5")
    kept = rows(opened(most), "stories", "cluster, score")
    assert kept > rows(expected, "stories WHERE score > 0.5", "cluster, score")
    assert len([score for _, score in kept if score <= 0.5]) == 5


def test_a_report_that_is_sized_by_samples_fills_its_room(outputs, tmp_path, monkeypatch):
    monkeypatch.setattr(reports, "_WORTH_SAMPLING", 0)
    monkeypatch.setattr(reports, "MOST_BYTES", most := len(reports.document(parts=[])) + 60_000)
    with (tmp_path / "html").open("wb") as file:
        reports.write_report(file, built(tmp_path / "db", outputs, shown=False))
        assert most - 12_000 < file.tell() <= most


@pytest.mark.parametrize("opening", [whole_file, partial(open, mode="wb")], ids=["in place", "copied"])
def test_a_database_is_built_in_place_or_copied(outputs, expected, tmp_path, opening):
    with ExitStack() as stack:
        archive = Archive(stack.enter_context(opening(str(tmp_path / "a?b#.db"))), None, CHOICES, stack)
        for output in outputs:
            archive.add(output)
        archive.finish(CHOICES.settings)
    [path] = tmp_path.iterdir()
    assert rows(sqlite3.connect(path), "posts") == rows(expected, "posts")
