"""What a model knows of posts: a batch as compiled code reads it, and one post as it is stored and shown."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import overload

import msgspec
import numpy as np
from numpy.typing import NDArray

from pdhp.errors import UserError
from pdhp.text.cells import pack, strings

# The cells that a row begins with. Then come its vector, filled up to a whole cell, and its tokens.
HEADER = 8
LINK, PARENT, EXTRAS, TRAITS, SITE, FORUM, WORDS, DIMENSIONS = range(HEADER)
FOREIGN = "these documents were not read with this model's settings"

_HEADER = struct.Struct(f"<{HEADER}q")
_BODY = _HEADER.size


class Document(msgspec.Struct, array_like=True, gc=False):
    """It is false when it has no words. The numbers are hashes, or 0."""

    tokens: list[str]
    link: int = 0
    vector: bytes = b""
    extras: int = 0  # how many of the last tokens are from the link and the text
    traits: int = 0
    site: int = 0
    forum: int = 0
    parent: int = 0  # of a crosspost

    def __bool__(self) -> bool:
        return bool(self.tokens)


def _row(d: Document, tokens: bytes) -> bytes:
    dimensions, odd = divmod(len(d.vector), 4)
    if odd:
        raise UserError(FOREIGN)
    header = _HEADER.pack(d.link, d.parent, d.extras, d.traits, d.site, d.forum, len(d.tokens), dimensions)
    return header + d.vector + bytes(dimensions % 2 * 4) + tokens


class Documents(Sequence[Document]):
    """Each post is one `bytes` that refers to nothing else, so any rows make a batch, in any process.

    >>> batch = Documents.of([Document(["barg", "pier"], link=7), Document([]), Document(["comet"])])
    >>> [document.tokens for document in batch.take([2, 0]) + batch[1:]]
    [['comet'], ['barg', 'pier'], [], ['comet']]
    """

    __slots__ = ("rows",)

    def __init__(self, rows: list[bytes]) -> None:
        self.rows = rows

    @staticmethod
    def of(documents: Sequence[Document]) -> "Documents":
        if type(documents) is Documents:
            return documents
        if not len(documents):
            return Documents([])
        return Documents(list(map(_row, documents, pack([document.tokens for document in documents]))))

    @staticmethod
    def joined(batches: Iterable["Documents"]) -> "Documents":
        return Documents(list(chain.from_iterable(batch.rows for batch in batches)))

    @property
    def headers(self) -> NDArray[np.int64]:
        """[post, cell of its header]"""
        return np.frombuffer(b"".join([row[:_BODY] for row in self.rows]), np.int64).reshape(-1, HEADER)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """In words."""
        return self.headers[:, WORDS]

    @property
    def dimensions(self) -> int:
        return int(_HEADER.unpack_from(self.rows[0])[DIMENSIONS]) if self.rows else 0

    @property
    def vectors(self) -> NDArray[np.float32]:
        if (self.headers[:, DIMENSIONS] != (dimensions := self.dimensions)).any():
            raise UserError(FOREIGN)
        data = bytearray().join([row[_BODY : _BODY + 4 * dimensions] for row in self.rows])
        return np.ndarray((len(self.rows), dimensions), np.float32, data)

    def with_vectors(self, vectors: NDArray[np.float32]) -> "Documents":
        """Of documents that have none."""
        posts, dimensions = vectors.shape
        cells = np.zeros((posts, 1 + (dimensions + 1) // 2), np.int64)
        cells[:, 0], cells[:, 1:].view(np.float32)[:, :dimensions] = dimensions, vectors
        parts = zip(self.rows, map(np.ndarray.tobytes, cells), strict=True)
        return Documents([row[: 8 * DIMENSIONS] + middle + row[_BODY:] for row, middle in parts])

    def take(self, rows: Sequence[int] | NDArray[np.integer]) -> "Documents":
        """These rows, in this order."""
        ours = self.rows
        return Documents([ours[row] for row in (rows.tolist() if isinstance(rows, np.ndarray) else rows)])

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, rows: int) -> Document: ...

    @overload
    def __getitem__(self, rows: slice) -> "Documents": ...

    def __getitem__(self, rows: int | slice) -> "Document | Documents":
        if isinstance(rows, slice):
            return Documents(self.rows[rows])
        return next(iter(Documents([self.rows[rows]])))

    def __iter__(self) -> Iterator[Document]:
        link, parent, extras, traits, site, forum, lengths, dimensions = self.headers.T.tolist()
        rows = list(zip(self.rows, dimensions, strict=True))
        tokens = strings(b"".join([row[_BODY + (size + 1) // 2 * 8 :] for row, size in rows]))
        words = [tokens[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]
        vectors = [row[_BODY : _BODY + 4 * size] for row, size in rows]
        return map(Document, words, link, vectors, extras, traits, site, forum, parent)

    def __add__(self, other: Sequence[Document]) -> "Documents":
        return Documents(self.rows + Documents.of(other).rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
