"""What each record of the user's topic becomes, and where it goes."""

import math
from collections.abc import Sequence

import msgspec
from aiokafka import ConsumerRecord

from topics.forgetting import parse_forget
from topics.parsing import parse_post
from topics.records import Forget, Rejected
from topics.streams import StreamRule
from worker.router.merge import Entry

# A post dated further ahead than this has a wrong date, and nothing waits for it.
AHEAD_SECONDS = 3600
LONGEST_CAUSE = 1000

# A post is its stream and its JSON.
Routed = tuple[str, bytes] | Forget | Rejected

encode = msgspec.json.Encoder().encode


def translate(records: Sequence[ConsumerRecord], rule: StreamRule, now: float) -> list[Entry[Routed]]:
    entries: list[Entry[Routed]] = []
    for record in records:
        try:
            post = parse_post(record.value or b"")
        except ValueError as error:
            entries.append(_not_a_post(record, error, now))
            continue
        post.label, post.stream = None, rule.stream_of(post)
        credible = post.created_utc <= now + AHEAD_SECONDS
        time = post.created_utc if credible else -math.inf
        entries.append(Entry(record.offset, time, credible, (post.stream, encode(post))))
    return entries


def _not_a_post(record: ConsumerRecord, cause: ValueError, now: float) -> Entry[Routed]:
    try:
        # It must not overtake its post, which may be in another partition: it goes as late as it can.
        if (post_id := parse_forget(record.value or b"")) is not None:
            return Entry(record.offset, now, False, Forget(post_id))
    except ValueError as error:
        cause = error
    why = f"in {record.topic}: {cause if record.value else 'the record has no value'}"
    return Entry(
        record.offset, -math.inf, False, Rejected(why[:LONGEST_CAUSE], record.partition, record.offset)
    )
