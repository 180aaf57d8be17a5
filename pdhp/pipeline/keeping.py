"""A stream's model is kept as arrays while it is in use, and as its saved bytes while it is not.

A small model's arrays take ten times the room of its bytes. The form that it is in changes no result.
"""

from collections import OrderedDict
from collections.abc import Iterator, Mapping

from pdhp import Model
from pdhp.pipeline.packing import compressed, decompressing
from pdhp.spool import Section, Spool

# Small models that a partition keeps as arrays.
MOST_AWAKE = 2500
# A model of more posts takes too long to save and load for what that would free.
SMALL_POSTS = 256

Awake = OrderedDict["KeptModel", None]  # the longest unused first


class KeptModel:
    """Has the model, its bytes, or both if it has not been used since it was saved."""

    __slots__ = ("_awake", "_live", "_model", "_saved")

    def __init__(self, awake: Awake, model: Model | Section, live: int = 0) -> None:
        """With bytes comes the number of their `live` clusters."""
        self._awake, self._live = awake, live
        self._model = model if isinstance(model, Model) else None
        self._saved = b"" if isinstance(model, Model) else model

    @property
    def live(self) -> int:
        return self._live if self._model is None else self._model.live

    def use(self, posts: int) -> Model:
        """The model, which has about so many posts. Change it only until another is asked for."""
        if self._model is None:
            with decompressing(self._saved) as file:
                self._model = Model.load(file)
        self._saved = b""
        self.release()
        if posts <= SMALL_POSTS:
            self._awake[self] = None
            if len(self._awake) > MOST_AWAKE:
                self._awake.popitem(last=False)[0]._sleep()
        return self._model

    def saved(self, spool: Spool | None = None) -> Section:
        if not self._saved and self._model is not None:
            self._saved = compressed(self._model.save, spool)
        else:
            self._saved = bytes(self._saved) if spool is None else spool.take_in(self._saved)
        return self._saved

    def release(self) -> None:
        """Leave the list of those that may be put to sleep."""
        self._awake.pop(self, None)

    def _sleep(self) -> None:
        self._saved, self._live, self._model = self.saved(), self.live, None


class Models(Mapping[str, Model]):
    """Models by stream, to be read. Each is loaded only if it is asked for."""

    def __init__(self, kept: dict[str, KeptModel]) -> None:
        self._kept = kept

    @property
    def live(self) -> int:
        """The live clusters of them all."""
        return sum(kept.live for kept in self._kept.values())

    def __getitem__(self, name: str) -> Model:
        return (kept := self._kept[name]).use(kept.live)

    def __contains__(self, name: object) -> bool:
        return name in self._kept

    def __iter__(self) -> Iterator[str]:
        return iter(self._kept)

    def __len__(self) -> int:
        return len(self._kept)
