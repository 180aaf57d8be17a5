"""The ids that have left their stream's horizon, by which a post sent again under a new date is known."""

from itertools import chain, repeat

import msgspec
import numpy as np

from pdhp.pipeline.seen import Keys, as_array, found_in

# A partition remembers at least this many, and less than three times as many.
MOST_PAST = 100_000
_UNSORTED = 1000


def _no_keys() -> Keys:
    return as_array(())


class Past(msgspec.Struct):
    """Two sorted generations of keys. When the young one is full, the old one is dropped whole."""

    latest: dict[int, None] = {}  # of the young one, and not yet sorted into it
    young: Keys = msgspec.field(default_factory=_no_keys)
    old: Keys = msgspec.field(default_factory=_no_keys)

    def add(self, keys: list[int]) -> None:
        keys = keys[-MOST_PAST:]
        if len(self.latest) + len(keys) < min(_UNSORTED, MOST_PAST - len(self.young)):
            self.latest.update(zip(keys, repeat(None)))
            return
        # A stable sort merges the two runs, where another would start afresh.
        runs = self.young, np.sort(as_array(chain(self.latest, keys)))
        self.young, self.latest = np.sort(np.concatenate(runs), kind="stable"), {}
        if len(self.young) >= MOST_PAST:
            self.young, self.old = _no_keys(), self.young

    def among(self, keys: list[int]) -> set[int]:
        ordered = np.sort(as_array(keys))
        return {
            *filter(self.latest.__contains__, keys),
            *found_in(self.young, ordered),
            *found_in(self.old, ordered),
        }
