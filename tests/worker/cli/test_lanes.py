import json
import random
from pathlib import Path

from pdhp_worker.batch import lanes

TOPICS = ["Comet Ardal seen over Lisbon", "Bakers protest flour tax", "Barge strikes pier at dawn", "the"]


def test_many_streams_give_the_same_clusters_on_any_number_of_cores(pdhp, monkeypatch):
    rng = random.Random(0)
    # Each stream has a pause longer than the horizon, and some posts come twice.
    posts = [
        {
            "id": f"p{n}",
            "created_utc": 1_500_000_000 + 60 * n + 400_000 * (n > 900),
            "title": rng.choice(TOPICS),
            "stream": f"s{rng.randrange(30)}",
        }
        for n in range(1500)
    ]
    # One goes quiet long before the end, in a partition whose own clock would never show that.
    posts.append({"id": "q", "created_utc": 1_500_000_000, "title": TOPICS[0], "stream": "rare"})
    Path("wide.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts + posts[::50]))
    Path("socket.py").write_text("raise SystemExit('a file beside the data was imported')")
    monkeypatch.setenv("PYTHONSAFEPATH", "")

    def run():
        result = pdhp("run", "wide.jsonl", "--titles", "--clusters", "events")
        assert result.status == 0
        return result.out.splitlines(), Path("events").read_text().splitlines()

    whole = run()
    monkeypatch.setattr(lanes, "MANY_STREAMS", 30)
    monkeypatch.setattr(lanes, "MANY_POSTS", 1500)
    monkeypatch.setattr(lanes, "FED_BYTES", 5000)
    monkeypatch.setattr(lanes, "cores", lambda: 1)
    split = run()
    monkeypatch.setattr(lanes, "cores", lambda: 3)
    assert run() == split
    assert split != whole
    assert list(map(sorted, split)) == list(map(sorted, whole))
