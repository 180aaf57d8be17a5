"""A stream's clock and the ids it has seen: which posts are clustered, and at what time. In seconds."""

import math
from collections.abc import Sequence
from itertools import islice, takewhile

import msgspec

from topics.parsing import is_placeholder
from worker.pipeline.buffer import Entry
from worker.pipeline.decisions import Verdicts

# So many posts in a row must lie beyond the horizon before a clock follows them there.
AGREE = 3
# No clock may ever pass the date of a post dated ahead, so their ids are remembered by count.
MOST_AHEAD = 10_000

NEVER = -math.inf
# A missing date is often written as 0, or near it. Among dates from 2005 on, one before 1971 is no true one.
_YEAR_1971 = 31_536_000
_YEAR_2005 = 1_104_537_600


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

    No id is clustered twice: it is either remembered, or its post is dated before `floor` and so too old.
    """

    clock: float = 0.0
    lookahead: Lookahead = msgspec.field(default_factory=Lookahead)
    ids: dict[str, float] = {}  # with the clock when each came, oldest first
    ahead: dict[str, float] = {}
    floor: float = NEVER
    swept: float = 0.0
    heard: float | None = None  # the partition's clock at the last post; None once the stream is retired

    def judge(
        self, entries: list[Entry], documents: Sequence[object], horizon: float, start: float
    ) -> Verdicts:
        """Decide on posts in order of release, changing nothing. `start` stands in for an unset clock."""
        verdicts: Verdicts = {}
        clock, edge, floor, ids, ahead = self.clock, self.lookahead.edge, self.floor, self.ids, self.ahead
        fresh: set[str] = set()
        for place, (time, _, post_id, _, post, credible) in enumerate(entries):
            seen = post_id in ids or post_id in fresh or post_id in ahead
            if time < clock - horizon or time < floor:
                if seen or fresh or not self._began_wrongly(time, horizon):
                    verdicts[place] = ("too old", float(clock))
                    continue
                clock = time
            elif not clock and time < _YEAR_1971 and edge > _YEAR_2005:
                verdicts[place] = ("too old", 0.0)
                continue
            if seen:
                verdicts[place] = ("duplicate", float(clock))
                continue
            fresh.add(post_id)
            if not credible:
                clock = clock or start
            elif time > clock:
                believed = time <= edge or time <= clock + horizon or not clock
                clock = time if believed else max(clock, edge)
            if is_placeholder(post.title):
                verdicts[place] = ("removed", float(clock))
            elif not documents[place]:
                verdicts[place] = ("no words", float(clock))
            elif clock != time:
                verdicts[place] = (None, float(clock))
        return verdicts

    def _began_wrongly(self, time: float, horizon: float) -> bool:
        """Whether the clock rests on a first post or two, and the next ones agree on an earlier time."""
        edge = self.lookahead.edge
        young = self.floor == NEVER and len(self.ids) < AGREE
        return young and edge > NEVER and edge - horizon <= time and edge < self.clock - horizon

    def follow(self, entries: list[Entry], verdicts: Verdicts, horizon: float) -> None:
        """Move the clock and remember ids as the verdicts say."""
        last = len(entries) - 1
        clock = verdicts[last][1] if last in verdicts else float(entries[last][0])
        if clock < self.clock:
            self.ahead |= self.ids
            self.ids, self.swept = {}, clock
        self.clock = clock
        for place, entry in enumerate(entries):
            if place not in verdicts:
                self.ids[entry[2]] = clock
            elif verdicts[place][0] not in ("duplicate", "too old"):
                (self.ids if entry[0] <= clock else self.ahead)[entry[2]] = clock
        if len(self.ahead) > MOST_AHEAD:
            self.ahead = dict(islice(self.ahead.items(), len(self.ahead) - MOST_AHEAD // 2, None))
        # Only now and then, as it copies them all.
        if clock > self.swept + horizon / 8:
            self.swept = clock
            self._forget(before=clock - horizon)

    def retire(self) -> None:
        self._forget(before=math.inf)
        self.ids, self.heard = {}, None

    def _forget(self, before: float) -> None:
        ids = self.ids
        old = list(takewhile(lambda clock: clock < before, ids.values()))
        if old:
            self.floor = math.nextafter(old[-1], math.inf)
            # A new dict, since one that has lost items grows to three times their number when next it fills.
            self.ids = dict(islice(ids.items(), len(old), None))
