"""One stream's part of a round, as columns."""

from collections.abc import Sequence
from typing import Self

import msgspec

from pdhp.pipeline.buffer import Entry
from pdhp.pipeline.seen import keys_of
from pdhp.records import Post


class Part(msgspec.Struct):
    """In order of release, and never empty."""

    times: Sequence[int | float]
    numbers: Sequence[int]  # of arrival
    posts: Sequence[Post]
    credible: Sequence[bool]  # whether the date may move a clock
    keys: list[int]  # of the ids
    rows: list[bytes] = []  # of their `Documents`, once those are read
    lengths: list[int] = []  # in words

    @classmethod
    def of(cls, stream: str, entries: list[Entry]) -> Self:
        times, _, ids, numbers, posts, credible = zip(*entries, strict=True)
        return cls(times, numbers, posts, credible, keys_of(stream, ids))
