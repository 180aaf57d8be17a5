"""The ids that have left their stream's horizon, by which a post sent again under a new date is known."""

import msgspec
import numpy as np

from pdhp.pipeline import seen
from pdhp.pipeline.seen import Keys, as_array, found_in

# A partition remembers at least this many, and less than three times as many.
MOST_PAST = 100_000


def _no_keys() -> Keys:
    return as_array(())


class Past(msgspec.Struct):
    """Two sorted generations of keys. When the young one is full, the old one is dropped whole."""

    latest: dict[int, None] = {}  # of the young one, and not yet sorted into it
    young: Keys = msgspec.field(default_factory=_no_keys)
    old: Keys = msgspec.field(default_factory=_no_keys)

    def add(self, keys: list[int]) -> None:
        self.latest.update(dict.fromkeys(keys[-MOST_PAST:]))
        full = len(self.young) + len(self.latest) >= MOST_PAST
        if full or len(self.latest) >= seen.FEW:
            self.young, self.latest = np.sort(np.concatenate([self.young, as_array(self.latest)])), {}
        if full:
            self.young, self.old = _no_keys(), self.young

    def among(self, keys: list[int]) -> set[int]:
        ordered = np.sort(as_array(keys))
        return {
            *filter(self.latest.__contains__, keys),
            *found_in(self.young, ordered),
            *found_in(self.old, ordered),
        }
