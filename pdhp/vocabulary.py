"""An open vocabulary: tokens get numbers as they come and give them back once unused."""

from collections.abc import Iterable
from functools import lru_cache

from pdhp.words import SPELT


@lru_cache(maxsize=1 << 15)
def _parts(token: str) -> tuple[str, str, str]:
    """Remembered so that thousands of small models share one copy of a word."""
    return token.partition(SPELT)


class Vocabulary(dict[str, int]):
    """Token to number. No result depends on which number a token has."""

    def __init__(self, tokens: Iterable[str | None] = ()) -> None:
        self.tokens = list(tokens)
        super().__init__((token, i) for i, token in enumerate(self.tokens) if token is not None)
        self.spellings = [
            _parts(token)[2] if token and SPELT in token else token or "" for token in self.tokens
        ]
        self._free = [i for i, token in enumerate(self.tokens) if token is None]
        # The (number, number of its stem) of tokens that the arrays have yet to learn.
        self.fresh: list[tuple[int, int]] = []

    def __missing__(self, token: str) -> int:
        stem, spelt, spelling = _parts(token) if SPELT in token else (token, "", token)
        stem_number = self[stem] if spelt else -1
        if not self._free:
            self._free.append(len(self.tokens))
            self.tokens.append(None)
            self.spellings.append("")
        number = self[token] = self._free.pop()
        self.tokens[number] = token
        self.spellings[number] = spelling
        self.fresh.append((number, stem_number if spelt else number))
        return number

    def release(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if (token := self.tokens[number]) is not None:
                del self[token]
                self.tokens[number] = None
                self.spellings[number] = ""
                self._free.append(number)
