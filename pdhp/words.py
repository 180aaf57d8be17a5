"""Titles to words."""

import html
import unicodedata
from collections.abc import Iterator

import regex
import Stemmer
import stop_words

# A token is a stem, followed by SPELT and the word as written where the two differ.
SPELT = "\x1f"

MAX_WORDS = 1000
_MAX_CACHED = 200_000
_MAX_WORD_LENGTH = 64

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = regex.compile(
    rf"(?V1)([[\p{{L}}\p{{M}}]&&[{_UNSPACED}]]+)|({_LETTER}(?:{_LETTER}|\p{{M}}|(?<=\d)[.,](?=\d))*)"
)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+")
_INITIALS = regex.compile(r"\b(?:\p{L}\.)+\p{L}\b")
_NO_STEMS = frozenset({"ja", "ko", "th", "zh"})


def _without_accents(word: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return _INITIALS.sub(lambda initials: initials[0].replace(".", ""), folded)


class Tokeniser(dict[str, tuple[str, ...]]):
    """Turns titles into stems, without stop words. It remembers the tokens of each run between spaces.

    >>> [token.partition(SPELT)[0] for token in Tokeniser("en").tokens("The bakers' protests")]
    ['baker', 'protest']
    """

    def __init__(self, language: str = "en") -> None:
        code = language.lower().replace("_", "-").partition("-")[0]
        listed = stop_words.safe_get_stop_words({"no": "nb", "cs": "cz"}.get(code, code))
        self._stop = frozenset(word for entry in listed for _, word in _RUN.findall(_plain(entry)))
        try:
            self._stem = Stemmer.Stemmer("no" if code == "nb" else code, 0).stemWord
        except KeyError:
            if not listed and code not in _NO_STEMS and code != "none":
                raise ValueError(
                    f"unknown language {language!r}: give a code such as en, de or ja, or none"
                ) from None
            self._stem = str

    def __missing__(self, run: str) -> tuple[str, ...]:
        tokens = tuple(self._split(run))
        if len(self) >= _MAX_CACHED:
            self.clear()
        if len(run) <= _MAX_WORD_LENGTH:
            self[run] = tokens
        return tokens

    def _split(self, run: str) -> Iterator[str]:
        simple = run.isascii() and run.isalnum()
        for unspaced, word in [("", run.lower())] if simple else _RUN.findall(_plain(run)):
            if unspaced:
                # Where a script has no spaces, pairs of characters stand in for words.
                yield from (unspaced[i : i + 2] for i in range(max(1, len(unspaced) - 1)))
            elif word not in self._stop and len(word) <= _MAX_WORD_LENGTH:
                stem = self._stem(word)
                if not stem.isascii():
                    stem = _without_accents(stem)
                yield word if stem == word else f"{stem}{SPELT}{word}"

    def tokens(self, text: str) -> list[str]:
        return [token for run in text.split() for token in self[run]]
