"""The report and the database of a run, as a reader meets them."""

import json
import re
import sqlite3
import subprocess
import urllib.request
from collections import Counter

import msgspec
import pytest
from playwright.async_api import expect

import pdhp
from benchmarks.data import NEWS, STORIES, path_of
from pdhp.records import Post
from pdhp_worker.cli import main
from pdhp_worker.page import report as reports
from pdhp_worker.tools.demo.headlines import START, generate
from tests.topics.reading.support import PDHP
from tests.worker.page.browser import HOSTILE, NARROW, WIDE, drag, visit


@pytest.fixture
def report(tmp_path):
    def write(posts, *options):
        source, html = tmp_path / "posts.jsonl", tmp_path / "report.html"
        if isinstance(posts, list):
            source.write_bytes(msgspec.json.Encoder().encode_lines(posts))
            posts = source
        with pytest.raises(SystemExit) as stop:
            main(["run", str(posts), "-o", str(tmp_path / "out"), "--report", str(html), *options])
        assert stop.value.code == 0
        return html

    return write


async def test_a_reader_finds_a_story_and_reads_every_post(report, tmp_path):
    posts = generate()
    html = report(posts, "--stream-by", "subreddit", "--resolve-merges", "--seed", "7")
    outcomes = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    titles = {post.id: post.title for post in posts}
    async with visit(html.as_uri(), viewport=WIDE) as page:
        await expect(page.locator("#totals")).to_contain_text(f"{len(posts):,} posts")
        await expect(page.locator("footer")).to_contain_text(re.compile(f"pdhp {pdhp.__version__}.*seed7"))
        await page.get_by_label("Search every title").fill("KÉSHAVI")
        await page.locator("#matches .row").first.click()
        await page.reload()
        cluster = re.search(r"story=(\w+)", page.url)[1]
        own = sorted(
            (each for each in outcomes if each["cluster"] == cluster), key=lambda each: each["created_utc"]
        )
        for start in range(0, len(own), 50):
            if start:
                await page.get_by_role("dialog").get_by_role("button", name="Later").click()
            expected = [titles[each["id"]] for each in own[start : start + 50]]
            await expect(page.locator("#detail .title")).to_have_text(expected)
        await expect(page.locator("#detail section").last).to_contain_text("Kernel weights")
        await page.keyboard.press("Escape")
        await page.get_by_label("Search every title").fill("")

        await page.get_by_label("Stream").select_option("worldnews")
        chosen = sum(post.subreddit == "worldnews" for post in posts)
        await expect(page.locator("#totals")).to_contain_text(f"{chosen:,} posts")
        await page.go_back()
        await page.get_by_label("From").fill("2025-03-11")
        await page.get_by_label("To", exact=True).fill("2025-03-11")
        days = Counter(post.created_utc // 86_400 for post in posts)
        await expect(page.locator("#totals")).to_contain_text(f"{days[20_158]:,} posts")
        await page.set_viewport_size(NARROW)
        await expect(page.locator("#timeline svg")).to_have_attribute("width", re.compile(r"^3\d\d$"))
        await drag(page, 0.4, 0.6)
        await expect(page).to_have_url(re.compile(r"from=2025-03-11T\d\d:\d\d&to=2025-03-11T"))
    assert all(holder in html.read_text() for holder in ("Jason Miller", "Emscripten authors"))


async def test_text_stays_text_and_only_web_links_and_reddits_ids_are_links(report):
    urls = [
        "javascript:alert(1)",
        " JaVa\tScript:alert(1)",
        "data:text/html,x",
        "https://example.com/a",
        None,
    ]
    ids = ["../<i>", "1234567", "n00000", "17", "1j8abcd"]
    posts = [Post(id, START, HOSTILE, "<b>", url, stream="<b>") for id, url in zip(ids, urls, strict=True)]
    async with visit(report(posts).as_uri()) as page:
        await expect(page.locator("#main .headline").first).to_have_text(HOSTILE)
        await page.get_by_label("Search every title").fill("zebra")
        await expect(page.locator(".post .title")).to_have_text([HOSTILE] * 5)
        links = await page.locator(".post a[target]").evaluate_all("links => links.map(a => a.href)")
        assert set(links) == {"https://www.reddit.com/comments/1j8abcd", "https://example.com/a"}
        await page.locator("#matches .row").first.click()
        await expect(page.locator("#detail h2")).to_have_text(HOSTILE)
        assert await page.locator("body img, body i, .meta b").count() == 0


async def test_a_run_that_clusters_nothing_says_so(report):
    async with visit(report([Post("a", START, "[deleted]")]).as_uri()) as page:
        await expect(page.locator("#notice")).to_contain_text("No post of this run was clustered")


async def test_a_large_run_says_what_it_leaves_out_and_its_database_has_it_all(report, tmp_path, monkeypatch):
    posts, database = generate(), tmp_path / "run?.db"
    posts[5].title, posts[5].deleted = "Zyxwut was here", True
    monkeypatch.setattr(reports, "MOST_BYTES", most := len(reports.document(parts=[])) + 40_000)
    html = report([*posts, posts[-1]], "--database", str(database), "--resolve-merges")
    assert html.stat().st_size <= most
    async with visit(html.as_uri(), viewport=NARROW) as page:
        await expect(page.locator("#left-out")).to_contain_text(f"of the run’s {len(posts):,} posts")
        await expect(page.locator("#left-out")).to_be_in_viewport()
        await expect(page.locator("#main")).to_contain_text("Keshavi")

    outcomes = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    final = {each["id"]: each["cluster"] for each in outcomes if each["cluster"]}
    db = sqlite3.connect(database)
    assert dict(db.execute("SELECT id, cluster FROM posts")) == final
    assert dict(db.execute("SELECT cluster, posts FROM stories")) == Counter(final.values())
    about = {name: json.loads(value) for name, value in db.execute("SELECT * FROM about")}
    assert (about["version"], about["settings"]) == (
        pdhp.__version__,
        msgspec.json.decode(msgspec.json.encode(pdhp.Settings())),
    )
    assert b"yxwut" not in database.read_bytes()

    with subprocess.Popen(
        [*PDHP, "serve", database, "--web-port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = re.search(r"http\S+", server.stderr.readline())[0]
            get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            assert json.load(get(f"{address}api/overview"))["posts"] == len(posts)
            assert json.load(get(f"{address}api/post?id={posts[9].id}"))["cluster"] == final[posts[9].id]
            assert json.load(get(f"{address}api/search?q=volcanoes"))["matches"] > 50
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.parametrize(("content", "cause"), [(b"", "was not written by"), (b"{}" * 99, "not a database")])
def test_serve_refuses_other_files(tmp_path, capsys, content, cause):
    (file := tmp_path / "file").write_bytes(content)
    with pytest.raises(SystemExit):
        main(["serve", str(file), "--web-port", "0"])
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(not path_of(NEWS).exists(), reason="the News stream is not here")
async def test_news_shows_april_2019_at_a_glance(report):
    html = report(path_of(NEWS))
    assert html.stat().st_size < 10_000_000
    async with visit(html.as_uri(), viewport=WIDE) as page:
        for story in STORIES:
            await expect(page.locator(".flag", has_text=story).first).to_be_in_viewport()
        await expect(page.locator("#left-out")).to_have_count(0)
        await page.get_by_label("Search every title").fill("pelosi")
        await expect(page.locator("#found h2")).to_contain_text("59 posts")


@pytest.mark.parametrize(("option", "place"), [("--database", "the database in "), ("--report", "(TMPDIR)")])
def test_a_full_disk_under_the_store_is_named_and_leaves_no_file(tmp_path, option, place):
    (source := tmp_path / "posts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(generate()))
    limited = ["sh", "-c", 'ulimit -f 200; exec "$@"', "sh", *PDHP]
    done = subprocess.run(
        [*limited, "run", source, option, tmp_path / "file"], capture_output=True, text=True
    )
    assert place in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == [source]


async def test_a_reader_goes_from_chapter_to_chapter(report):
    titles = ["Vorlak tribunal opens <b>Zembla</b> case", "Vorlak tribunal convicts, Zembla celebrates"]
    posts = [Post(f"p{n}", START + n // 2 * 864_000 + n, titles[n // 2]) for n in range(4)]
    async with visit(report(posts).as_uri(), viewport=NARROW) as page:
        await page.locator(".row", has_text="convicts").first.click()
        await expect(page.locator("#chapters bdi")).to_have_text(titles)
        await page.locator("#chapters a").first.click()
        await expect(page.locator("#detail h2")).to_have_text(titles[0])
        await expect(page.locator("#chapters [aria-current=true] bdi")).to_have_text(titles[0])
