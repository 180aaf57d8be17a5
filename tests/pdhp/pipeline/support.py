"""Made-up posts, and ways to put them through a pipeline."""

import random
from typing import NamedTuple

import msgspec

from pdhp.pipeline import Output, Pipeline
from pdhp.records import Post
from pdhp.zstd import zstd

HOUR = 3600
DAY = 24 * HOUR
START = 1_555_000_000
NOW = START + 3000 * DAY
YEAR_2099 = 4_070_908_800


class Record(NamedTuple):
    value: bytes | None
    offset: int
    timestamp: int


def post(name, time, title=None, stream="all"):
    """By default a post shares no word with any other, and so opens a cluster dated by the clock."""
    return Post(str(name), START + time, title or f"word{name}x other{name}x", stream=stream)


def steady(first, count, time, stream="all"):
    return [post(f"{first}{i}", time + 60 * i, stream=stream) for i in range(count)]


def records(items):
    values = [msgspec.json.encode(item) if isinstance(item, Post) else item for item in items]
    return [Record(value, offset, NOW * 1000) for offset, value in enumerate(values)]


def messy(seed, count=400):
    """Stories in three streams, with every kind of bad record, wrong date and pause."""
    rng = random.Random(seed)
    items, time = [], 0
    for number in range(count):
        time += rng.choice([0, 60, 900, 3 * HOUR]) if rng.random() < 0.99 else 20 * DAY
        story = number // 40 + rng.randrange(3)
        title = " ".join(f"story{story}w{word}x" for word in rng.sample(range(8), 4))
        stream = rng.choices(["all", "b", "rare"], [30, 10, 1])[0]
        shift = rng.choices([0, -HOUR, -2 * DAY, -9 * DAY, 500 * DAY, YEAR_2099], [80, 8, 2, 2, 2, 2])[0]
        title = rng.choices([title, "[removed]", "???"], [30, 1, 1])[0]
        items.append(post(number, time + shift, title, stream))
        if rng.random() < 0.1:
            items.append(rng.choice([*items[-60:], items[0]]))
        if rng.random() < 0.02:
            items.append(rng.choice([b"{", b"[]", None]))
    return records(items)


def cut(items, rng, longest=60):
    start = 0
    while start < len(items):
        stop = start + rng.randint(1, longest)
        yield items[start:stop]
        start = stop


def joined(outputs):
    total = Output()
    for output in outputs:
        total.assignments += output.assignments
        total.events += output.events
        total.rejected += output.rejected
    return total


def call(pipeline, batch):
    """None stands for a flush."""
    return pipeline.flush() if batch is None else pipeline.feed_records(batch)


def through(*bursts, pipeline=None):
    """Feed each list of posts, with a flush after it."""
    pipeline = pipeline or Pipeline()
    return joined(call(pipeline, batch) for burst in bursts for batch in (records(burst), None))


def by_id(output):
    return {assignment.id: assignment for assignment in output.assignments}


def opened_at(output):
    return {event.cluster: event.first_utc - START for event in output.events if event.event == "opened"}


def ended(output):
    return {event.cluster for event in output.events if event.event == "ended"}


def plain(section):
    """A section of a snapshot, uncompressed."""
    body = section.removeprefix(b"\x02")
    return zstd.decompress(body) if body.startswith(b"\x28\xb5\x2f\xfd") else body
