"""What a model tells its caller. Times are in seconds since 1970, and rates are per hour."""

from collections.abc import Iterable
from typing import Literal, Self

import msgspec

Kind = Literal["opened", "updated", "trending", "merged", "ended"]
# Which events are built: all, only merges, or all but the endings of lone posts, which are nearly half.
Telling = bool | Literal["no lone endings"]


class Assignment(msgspec.Struct, frozen=True, gc=False):
    """A post's final cluster, which bears the id of the post that opened it."""

    id: str
    cluster: str
    new: bool
    confidence: float


class Estimate(msgspec.Struct, frozen=True, gc=False):
    """A number of posts: as likely to be passed as missed, and from `low` to `high` four times in five."""

    expected: int
    low: int
    high: int


class Forecast(msgspec.Struct, frozen=True, gc=False):
    """The further posts that a story will have in the hours after `from_utc`."""

    from_utc: float
    next_1h: Estimate
    next_6h: Estimate
    next_24h: Estimate


class Cluster(msgspec.Struct, frozen=True, gc=False):
    """A cluster's whole state. `headline` is the id of the post that stands for it.

    `size` counts all its posts, and `reposts` those that repeat an earlier title or link.
    """

    id: str
    size: int
    words: list[str]
    headline: str
    intensity: float
    kernel_weights: list[float]
    first: float
    last: float
    reposts: int
    forecast: Forecast | None = None  # of a live cluster with two posts or more


class Particle(msgspec.Struct, frozen=True):
    """One hypothesis. Particles agree on all settled posts: `choices` has the cluster of each other post."""

    weight: float
    choices: dict[str, str]


class Event(msgspec.Struct, frozen=True, gc=False):
    """A change in a cluster, which happened once `after` assignments of the same update were made."""

    kind: Kind
    cluster: Cluster
    after: int
    into: str | None = None
    theme: str | None = None


class Update(msgspec.Struct, frozen=True):
    """What one call settled. Posts settle in the order in which they were fed.

    A cluster's headline only ever changes to the post just settled: `headlines` lists those posts, as
    places in `assignments`. `decisions` is what `Model.replay` needs to settle the same way again.
    `themes` has the latest theme of each story that had an event, if the call was given `Themes`.
    """

    assignments: list[Assignment]
    events: list[Event]
    headlines: list[int]
    decisions: bytes
    themes: dict[str, str | None] = {}

    @classmethod
    def joined(cls, updates: Iterable[Self]) -> Self:
        """What several calls settled, as if by one."""
        assignments: list[Assignment] = []
        events: list[Event] = []
        headlines: list[int] = []
        themes: dict[str, str | None] = {}
        decisions = []
        for update in updates:
            before = len(assignments)
            assignments += update.assignments
            events += [msgspec.structs.replace(event, after=event.after + before) for event in update.events]
            headlines += [place + before for place in update.headlines]
            decisions.append(update.decisions)
            themes |= update.themes
        return cls(assignments, events, headlines, b"".join(decisions), themes)
