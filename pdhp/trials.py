"""Running posts through a model one at a time, each as if the others had never come."""

import math
import mmap
import tempfile
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import IO, Any

import numpy as np

from pdhp.core.state import memory, room
from pdhp.core.state.layout import HOUR
from pdhp.engine import Engine
from pdhp.text.documents import Document, Documents
from pdhp.text.numbering import incoming

_ALIGNMENT = 64


def _store(part: Any, file: IO[bytes]) -> Callable[[mmap.mmap], Any]:
    """Append an array, a record or a tuple of them, and return what finds it in a map of the file."""
    if isinstance(part, tuple):
        finders, kind = [_store(member, file) for member in part], type(part)
        return lambda pages: kind(*[find(pages) for find in finders])
    array, is_record = np.ascontiguousarray(part), isinstance(part, np.void)
    shape, dtype, offset = array.shape, array.dtype, file.tell()
    file.writelines([array.ravel().view(np.uint8).data, bytes(_ALIGNMENT - array.nbytes % _ALIGNMENT)])
    if is_record:
        return lambda pages: np.ndarray(shape, dtype, pages, offset)[0]
    return lambda pages: np.ndarray(shape, dtype, pages, offset)


class Trials(Engine):
    """Takes over an engine that has no post waiting, and leaves it of no further use.

    Each post runs on a copy-on-write map of the state, so it costs the pages that it touches and not the
    size of the model. It runs the very code that feeding it would.
    """

    def __init__(self, engine: Engine) -> None:
        self.__dict__.update(engine.__dict__)

    def run(
        self, ids: Sequence[str], seconds: Sequence[float], documents: Sequence[Document]
    ) -> Iterator[str | None]:
        """The cluster that each post joins, or None if it opens one."""
        # Mapped arrays cannot grow, so they get all words and room for any one post first.
        documents, tally = Documents.of(documents), self.state.tally
        _, longest = incoming(ids, seconds, documents, self.state, self.vocabulary, self.tokeniser)
        super()._make_room(1, longest)
        slots, postings, listings = room.to_join(
            max(longest, tally["longest"]), tally["widest"], tally["words"]
        )
        self.state = memory.with_tables(
            self.state, tally["slots"] + 1 + slots, tally["postings"] + postings, tally["listings"] + listings
        )
        with tempfile.TemporaryFile() as file:
            find = _store(self.state, file)
            file.flush()
            self.state = find(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_WRITE))
            for post_id, time, row in zip(ids, seconds, documents.rows, strict=True):
                # Ending old clusters is the same for all later posts, so it is done once, in the file.
                self.step((), (), (), 0, events=False, until=time / HOUR if self.fed else -math.inf)
                branch = copy(self)
                branch.state = find(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
                settled = branch.step([post_id], [time], Documents([row]), 0, events=False)
                self.names.drop_last()
                yield None if settled.new[0] else settled.clusters[0]

    def _make_room(self, posts: int, tokens: int) -> None:
        """`run` has made it."""

    def sweep(self) -> None:
        """It would let go of the words of the posts still to come."""
