"""The reorder buffer. It releases by count, so that neither batches nor pauses can change the order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, filterfalse
from operator import itemgetter

import msgspec

from pdhp.records import Post
from pdhp.records.times import MOST_LEAD, SKEW

# A post that arrives up to this many places late still leaves in order.
DEPTH = 1024
# A post that is still not among the oldest after this many times DEPTH arrivals is dated ahead. It is let
# go, since such posts would otherwise pile up until they filled the buffer.
PATIENCE = 4

# Time, length of id and id are the order. Then the arrival number, the post, and whether its date may move a
# clock. Plain tuples, because they sort fastest.
Entry = tuple[int | float, int, str, int, Post, bool]
_number, _credible = itemgetter(3), itemgetter(5)


class ReorderBuffer(msgspec.Struct):
    """Fills to twice its depth, then releases the older half.

    One sort of nearly sorted posts costs far less than a heap, and hands the models large batches.
    """

    held: list[Entry] = []
    fresh: list[Entry] = []
    arrived: int = 0
    documents: dict[int, bytes] = {}  # by arrival number: all that is left of posts forgotten while here
    # By arrival number: how far ahead of its sending, if past SKEW and to MOST_LEAD.
    leads: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self.held) + len(self.fresh)

    @property
    def room(self) -> int:
        """How many more posts make a release due."""
        return max(2 * DEPTH - len(self), 0)

    def add(self, posts: Sequence[Post], sent: Sequence[float]) -> None:
        """Take posts, each with the time of its sending."""
        entries = [
            (post.created_utc, len(post.id), post.id, number, post, post.created_utc <= time + SKEW)
            for number, post, time in zip(count(self.arrived), posts, sent, strict=False)
        ]
        for time, _, _, number, _, _ in filterfalse(_credible, entries):
            if (lead := time - sent[number - self.arrived]) <= MOST_LEAD:
                self.leads[number] = lead
        self.fresh += entries
        self.arrived += len(posts)

    def believe(self, most: Mapping[str, float]) -> None:
        """Let the dates of waiting posts move a clock, up to so far ahead in each of these streams."""
        for entries in self.held, self.fresh:
            for place, entry in enumerate(entries):
                if entry[3] in self.leads and self.leads[entry[3]] <= most.get(entry[4].stream, 0):
                    entries[place] = (*entry[:5], True)

    def arrivals(self) -> list[Entry]:
        """What was added since this was last asked, in that order. Ask before each release."""
        fresh, self.fresh = self.fresh, []
        self.held += fresh
        return fresh

    def drop_leads(self, numbers: Iterable[int]) -> None:
        """Of posts that were released."""
        for number in numbers if self.leads else ():
            self.leads.pop(number, None)

    def release(self, everything: bool) -> list[Entry]:
        self.held.sort()
        cut = len(self.held) if everything else max(len(self.held) - DEPTH, 0)
        released, self.held = self.held[:cut], self.held[cut:]
        due = self.arrived - PATIENCE * DEPTH
        if min(map(_number, self.held), default=due) < due:
            released += self._overdue(due)
        return released

    def _overdue(self, due: int) -> list[Entry]:
        overdue: list[Entry] = []
        kept: list[Entry] = []
        overtaken: set[str] = set()
        for entry in self.held:
            stream = entry[4].stream
            if entry[3] >= due:
                kept.append(entry)
                overtaken.add(stream)
            else:
                # Moving the clock past posts of its own stream would make them late.
                overdue.append((*entry[:5], False) if stream in overtaken else entry)
        self.held = kept
        return overdue

    def take(self, numbers: list[list[int]]) -> list[list[Entry]]:
        """Release the posts with these arrival numbers, whatever their order."""
        held = {entry[3]: entry for entry in self.held}
        taken = [[held.pop(number) for number in group] for group in numbers]
        self.held = sorted(held.values())
        return taken


def by_stream(entries: list[Entry]) -> dict[str, list[Entry]]:
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry[4].stream].append(entry)
    return groups
