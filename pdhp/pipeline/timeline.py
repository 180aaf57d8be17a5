"""A stream's clock and the ids it has seen: which posts are clustered, and at what time. In seconds."""

import math
from collections.abc import Mapping, Sequence
from itertools import count, islice
from operator import le

import msgspec

from pdhp.pipeline.ahead import AGREE, Lead
from pdhp.pipeline.buffer import Entry
from pdhp.pipeline.decisions import Verdicts
from pdhp.pipeline.parts import Part
from pdhp.pipeline.seen import Seen
from pdhp.records import Skip
from pdhp.records.parsing import is_placeholder

# No clock may ever pass the date of a post dated ahead, so their ids are remembered by count.
MOST_AHEAD = 10_000

NEVER = -math.inf
_UNTAKEN = ("duplicate", "too old")
# A missing date is often written as 0, or near it. Among dates from 2005 on, one before 1971 is no true one.
_YEAR_1971 = 31_536_000
_YEAR_2005 = 1_104_537_600


def _empty(part: Part) -> dict[int, Skip]:
    """By place, the posts that have nothing to cluster."""
    return {
        place: "removed" if is_placeholder(post.title) else "no words"
        for place, post, length in zip(count(), part.posts, part.lengths)
        if not length or ("[" in post.title and is_placeholder(post.title))
    }


class Lookahead(msgspec.Struct):
    """The latest date to be believed, judged as posts enter the buffer.

    It must see them in order of arrival: sorting puts scattered wrong dates side by side, where they agree.
    """

    edge: float = NEVER
    doubted: dict[str, float] = {}

    def hear(self, arrivals: list[Entry], horizon: float, known: tuple[float, float] = (0, NEVER)) -> None:
        """`known` is a span of time that other streams have shown to be real."""
        edge, doubted = self.edge, self.doubted
        for time, _, post_id, _, _, credible in arrivals:
            if not credible:
                continue
            if time <= edge + horizon or known[0] <= time <= known[1]:
                if time > edge:
                    edge = time
                if doubted:
                    doubted = {}
                continue
            doubted[post_id] = float(time)
            if len(doubted) >= AGREE:
                edge = min(doubted.values())
                for later in sorted(doubted.values()):
                    if later <= edge + horizon:
                        edge = later
                doubted = {other: later for other, later in doubted.items() if later > edge}
        self.edge, self.doubted = float(edge), doubted


class Timeline(msgspec.Struct):
    """A clock of 0 is not yet set.

    No post is clustered twice: its id is either remembered, or it is dated before `floor` and so too old.
    It knows ids by their keys. Those that it lets go are returned, for the partition's `Past`.
    """

    clock: float = 0.0
    lookahead: Lookahead = msgspec.field(default_factory=Lookahead)
    ids: Seen = msgspec.field(default_factory=Seen)  # with the clock when each came or its cluster grew
    ahead: dict[int, None] = {}  # the oldest first
    floor: float = NEVER
    swept: float = 0.0
    heard: float | None = None  # the partition's clock at the last post; None once the stream is retired
    lead: Lead = msgspec.field(default_factory=Lead)
    marks: list[float] = []  # the clock at the last AGREE posts

    def among(self, keys: list[int]) -> set[int]:
        """Those that it remembers."""
        known = self.ids.among(keys)
        return known.union(filter(self.ahead.__contains__, keys)) if self.ahead else known

    def judge(
        self, part: Part, known: set[int], horizon: float, start: float, leads: Mapping[int, float]
    ) -> Verdicts:
        """Decide on posts in order of release, changing nothing. `known` has the keys seen before.

        A post whose date is not believed sets an unset clock to its sending if it has a lead, or to `start`.
        """
        times, empty = part.times, _empty(part)
        if self._is_orderly(part, known):
            return {place: (skip, float(times[place])) for place, skip in empty.items()}
        verdicts: Verdicts = {}
        clock, edge, floor = self.clock, self.lookahead.edge, self.floor
        fresh: set[int] = set()
        for place, time, key, number, credible in zip(count(), times, part.keys, part.numbers, part.credible):
            seen = key in known or key in fresh
            if time < clock - horizon or time < floor:
                if seen or fresh or not self._went_wrong(time, horizon):
                    verdicts[place] = ("too old", float(clock))
                    continue
                clock, floor = time, min(floor, time)
            elif not clock and time < _YEAR_1971 and edge > _YEAR_2005:
                verdicts[place] = ("too old", 0.0)
                continue
            if seen:
                verdicts[place] = ("duplicate", float(clock))
                continue
            fresh.add(key)
            if not credible:
                clock = clock or (time - leads[number] if number in leads else start)
            elif time > clock:
                believed = time <= edge or time <= clock + horizon or not clock
                if believed or self._is_quiet(self._marks(times, verdicts, place), horizon):
                    clock = time
                else:
                    clock = max(clock, edge)
            if place in empty or clock != time:
                verdicts[place] = (empty.get(place), float(clock))
        return verdicts

    def _is_orderly(self, part: Part, known: set[int]) -> bool:
        """Whether each post is new, and moves the clock to its own date."""
        times = part.times
        return (
            0 < self.clock <= times[0]
            and self.floor <= times[0]
            and times[-1] <= self.lookahead.edge
            and all(part.credible)
            and all(map(le, times, times[1:]))
            and len(set(part.keys) - known) == len(times)
        )

    def _marks(self, times: Sequence[float], verdicts: Verdicts, stop: int) -> list[float]:
        """What `marks` is after the posts before place `stop`."""
        marks: list[float] = []
        for place in reversed(range(stop)):
            skip, clock = verdicts.get(place) or (None, float(times[place]))
            if skip not in _UNTAKEN:
                marks.insert(0, clock)
                if len(marks) == AGREE:
                    break
        return (self.marks + marks)[-AGREE:]

    def _is_quiet(self, marks: list[float], horizon: float) -> bool:
        """Whether too few posts lie within the horizon to outvote one beyond it, as in a weekly stream."""
        return max(marks) - min(marks) > horizon if len(marks) == AGREE else len(self.ids) < AGREE

    def _went_wrong(self, time: float, horizon: float) -> bool:
        """Whether the clock rests on a post or two, and the others agree on a much earlier time."""
        edge = self.lookahead.edge
        doubted = NEVER < edge < self.clock - horizon and edge - horizon <= time < self.clock - horizon
        return doubted and self._is_quiet(self.marks, horizon)

    def follow(self, part: Part, verdicts: Verdicts, horizon: float) -> list[int]:
        """Move the clock and remember ids as the verdicts say."""
        times, keys = part.times, part.keys
        last = len(times) - 1
        clock = verdicts[last][1] if last in verdicts else float(times[last])
        if clock < self.clock:
            self.ahead |= dict.fromkeys(self.ids.forget(math.inf)[0])
            self.swept, self.floor = clock, min(self.floor, clock - horizon)
        self.clock, self.marks = clock, self._marks(times, verdicts, len(times))
        left_out = set()
        for place, (skip, _) in verdicts.items():
            if skip in _UNTAKEN or times[place] > clock:
                left_out.add(place)
                if skip not in _UNTAKEN:
                    self.ahead[keys[place]] = None
        if left_out:
            keys = [key for place, key in enumerate(keys) if place not in left_out]
        self.ids.add(keys, clock)
        if len(self.ahead) > MOST_AHEAD:
            self.ahead = dict.fromkeys(islice(self.ahead, len(self.ahead) - MOST_AHEAD // 2, None))
        # Only now and then, as it copies them all.
        if clock <= self.swept + horizon / 8:
            return []
        self.swept = clock
        return self._forget(before=clock - horizon)

    def keep(self, clusters: list[int]) -> None:
        """Remember for another horizon the keys of clusters that grew, so none is opened while it lives."""
        self.ids.add(clusters, self.clock)

    def retire(self) -> list[int]:
        self.heard = None
        return self._forget(before=math.inf)

    def _forget(self, before: float) -> list[int]:
        keys, last = self.ids.forget(before)
        if keys:
            self.floor = math.nextafter(last, math.inf)
        return keys
