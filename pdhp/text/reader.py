"""Posts to documents: their words, where they were posted and lead to, and perhaps their sentence vector."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import repeat
from operator import is_not
from typing import TYPE_CHECKING

import numpy as np

from pdhp.errors import UserError
from pdhp.settings import Settings
from pdhp.text.documents import Document as Document
from pdhp.text.documents import Documents
from pdhp.text.numbering import id_hashes
from pdhp.text.scanner import MOST_POSTS, Column, Scanner, Words
from pdhp.text.words import MAX_WORDS, Tokeniser

if TYPE_CHECKING:
    from pdhp.text.embeddings import Encoder

_TEXT_CHARACTERS = 400
_NO_PARENTS = np.empty(0, np.int64)


class Reader:
    def __init__(self, tokeniser: Tokeniser, encoder: "Encoder | None" = None, cleans: bool = True) -> None:
        """Unless it `cleans`, boilerplate counts as words, as it does in the paper."""
        self.tokeniser = tokeniser
        self.encoder = encoder
        self.cleans = cleans

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.tokeniser)

    def documents(
        self,
        titles: Sequence[str],
        urls: Column = None,
        selftexts: Column = None,
        words: Words = None,
        subreddits: Column = None,
        parents: Column = None,
    ) -> Documents:
        """Ready-made `words` stand in for a post's text, and are taken as they are."""
        posts, columns = len(titles), (urls, selftexts, words, subreddits, parents)
        for column in columns:
            if column is not None and len(column) != posts:
                raise UserError(f"got {posts} texts and a column of {len(column)}: give one value a post")
        if not 0 < posts <= MOST_POSTS:
            parts = (slice(start, start + MOST_POSTS) for start in range(0, posts, MOST_POSTS))
            return Documents.joined(
                self.documents(titles[part], *[column and column[part] for column in columns])  # type: ignore[arg-type]
                for part in parts
            )
        hashes = _NO_PARENTS
        if parents and any(parents):
            places = [place for place, parent in enumerate(parents) if parent]
            hashes = np.zeros(posts, np.int64)
            hashes[places] = id_hashes([parent.removeprefix("t3_") for parent in parents if parent])
        own = selftexts and [text and text[:_TEXT_CHARACTERS] for text in selftexts]
        ready = None
        if words and any(map(is_not, words, repeat(None))):
            ready = [None if given is None else list(map(str, given))[:MAX_WORDS] for given in words]
        documents = Documents(self.scanner.scan([titles, urls, own, subreddits], ready, hashes, self.cleans))
        if self.encoder is None:
            return documents
        said = [title or " ".join(documents[row].tokens) for row, title in enumerate(titles)]
        return documents.with_vectors(self.encoder.encode(said))


@cache
def _encoder(model: str) -> "Encoder":
    from pdhp.text.embeddings import Encoder

    return Encoder(model)


@cache
def _reader(language: str, embeddings: str | None, cleans: bool) -> Reader:
    return Reader(Tokeniser(language), _encoder(embeddings) if embeddings else None, cleans)


def reader(settings: Settings) -> Reader:
    """The reader that all models with this language and embedding model share."""
    return _reader(settings.language, settings.embeddings, settings.text == "fitted")
