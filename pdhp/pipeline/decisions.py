"""Everything that a call decided, apart from the posts themselves.

The pipeline first decides and then carries out, and a replay only carries out. So what was published stands
even under a version with another buffer, other rules for skipping or another sampler.
"""

import zlib
from collections.abc import Iterable
from typing import Any, Self

import msgspec

from pdhp.core.state.layout import DECISION
from pdhp.errors import DamagedStateError
from pdhp.pipeline.packing import pack, unpack
from pdhp.records import Skip

# By a post's place in its step: why it is skipped, if it is, and its stream's clock after it.
# Most posts have no entry: they are clustered, and the clock moves to their time.
Verdicts = dict[int, tuple[Skip | None, float]]


class Step(msgspec.Struct, array_like=True):
    """One stream's part of a round. `strides` are the differences between its posts' arrival numbers."""

    stream: str
    strides: list[int]
    verdicts: Verdicts
    fed: bool  # whether the model was called, or the posts saved up


class Round(msgspec.Struct, array_like=True):
    """One release from the reorder buffer, made when `arrived` posts had come in all."""

    arrived: int
    steps: list[Step]
    flush: bool
    retired: list[str] = []
    unflushed: int = 0  # how many streams, the last in its order, a flush left for the next
    change: dict[str, Any] = {}  # the settings that took new values after it
    after: str = ""  # a flush went by name, from the one after this and then from the first


class Decisions(msgspec.Struct, array_like=True):
    """`rejected` holds places in the batch, and `choices` what each call to a model settled."""

    rejected: list[int] = []
    rounds: list[Round] = []
    choices: list[bytes] = []
    fields: dict[str, str] = {}  # by which the records were read, whatever a later owner is given

    def to_bytes(self) -> bytes:
        return zlib.compress(pack(self), 1) if self.rejected or self.rounds or self.fields else b""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            return unpack(zlib.decompress(data), cls, "a progress record") if data else cls()
        except zlib.error as error:
            raise DamagedStateError(f"a progress record is damaged: {error}") from error


class Tape:
    """Notes what models choose or, given the choices of an earlier run, holds them to those."""

    def __init__(self, recorded: Iterable[bytes] = ()) -> None:
        self.choices: list[bytes] = []
        self._recorded, self._played = b"".join(recorded), 0

    @property
    def settled(self) -> int:
        """The posts so far."""
        return self._played // DECISION.itemsize

    def recorded(self, posts: int) -> bytes:
        """For the next so many posts to settle, however the earlier run cut them into calls."""
        return self._recorded[self._played : self._played + posts * DECISION.itemsize]

    def note(self, choices: bytes) -> None:
        self.choices.append(choices)
        self._played += len(choices)
