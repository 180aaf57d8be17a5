"""Titles to words."""

import gzip
import html
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
import regex
import Stemmer
import stop_words

from pdhp.errors import UserError

# A token is a stem, followed by SPELT and the word as written where the two differ.
SPELT = "\x1f"

MAX_WORDS = 1000
# For each word that a title falls short of FULL_TITLE, EXTRA_WORDS are taken from the link and the text.
FULL_TITLE = 8
EXTRA_WORDS = 3
_MAX_CACHED = 100_000
_MAX_WORD_LENGTH = 64
# Of running text, the part that is stop words, and in another language's forums the part that is English.
_STOP_WORDS_PART, _ENGLISH_PART = 0.5, 0.1

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = regex.compile(
    rf"(?V1)([[\p{{L}}\p{{M}}]&&[{_UNSPACED}]]+)|({_LETTER}(?:{_LETTER}|\p{{M}}|(?<=\d)[.,](?=\d))*)"
)
_ACCENT = regex.compile(r"\p{Mn}(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}].)\p{Mn}*")
_INITIALS = regex.compile(r"\b(?:\p{L}\.)+\p{L}\b")
_ADDRESS = regex.compile(r"(?:https?://|www\.)[!-~]+", regex.IGNORECASE)
# No character has such a number, and `html` raises at one of thousands of digits.
_HUGE_ENTITY = regex.compile(r"&#[0-9]{100,};?")
_NO_STEMS = ("ja", "ko", "th", "zh", "none")
_SCRIPTS = {
    "ARABIC": ("ar", "fa"),
    "ARMENIAN": ("hy",),
    "CYRILLIC": ("ru", "bg", "sr", "uk"),
    "DEVANAGARI": ("hi", "ne"),
    "GREEK": ("el",),
    "TAMIL": ("ta",),
}
# Latin words amid these are taken for English. Serbian is written in both alphabets.
_NOT_LATIN = {code for codes in (_NO_STEMS, *_SCRIPTS.values()) for code in codes} - {"sr", "none"}


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


def _plain(text: str) -> str:
    folded = unicodedata.normalize(
        "NFKC", html.unescape(_HUGE_ENTITY.sub(" ", text) if "&#" in text else text)
    ).casefold()
    return _INITIALS.sub(lambda initials: initials[0].replace(".", ""), folded)


@lru_cache(maxsize=1 << 12)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _frequencies(code: str) -> Path:
    """wordfreq's list for a language. Importing that package would take four times as long as reading it."""
    package = find_spec("wordfreq")
    assert package is not None and package.origin is not None
    return Path(package.origin).with_name("data") / f"small_{code}.msgpack.gz"


class _Language:
    def __init__(self, code: str) -> None:
        listed = stop_words.safe_get_stop_words({"no": "nb", "cs": "cz"}.get(code, code))
        # Every forum on Reddit has some English in it.
        entries = [] if code == "none" else listed + stop_words.get_stop_words("en")
        self.stop = frozenset(word for entry in entries for _, word in _RUN.findall(_plain(entry)))
        self.code = code
        self.stems: Callable[[list[str]], list[str]] = list
        try:
            self.stems = Stemmer.Stemmer("no" if code == "nb" else code, 0).stemWords
        except KeyError:
            if not listed and code not in _NO_STEMS:
                raise UserError(
                    f"unknown language {code!r}: give a code such as en, de or ja, or none"
                ) from None

    def bare_stems(self, words: list[str]) -> list[str]:
        stems = self.stems(words)
        return stems if (joined := "\n".join(stems)).isascii() else _without_accents(joined).split("\n")

    def tokens(self, words: list[str]) -> list[Sequence[str]]:
        """For each word in lower case, one or none."""
        stop = self.stop
        return [
            ()
            if len(word) > _MAX_WORD_LENGTH or word in stop
            else (word if stem == word else f"{stem}{SPELT}{word}",)
            for word, stem in zip(words, self.bare_stems(words), strict=True)
        ]

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each stem's share of the language's words."""
        shares: dict[str, float] = {}
        own = {"no": "nb", "sr": "sh", "hr": "sh"}.get(self.code, self.code)
        for code, part in (
            {"en": _ENGLISH_PART, own: 1.0} if _frequencies(own).exists() else {"en": 1.0}
        ).items():
            _, *bands = msgspec.msgpack.decode(gzip.decompress(_frequencies(code).read_bytes()))
            for centibels, words in enumerate(bands):
                share = part * 10 ** (-centibels / 100) / (1 - _STOP_WORDS_PART)
                for stem in self.bare_stems(words):
                    shares[stem] = shares.get(stem, 0.0) + share
        return shares


_language = cache(_Language)


class Tokeniser:
    """Turns text into stems, without stop words. It remembers the tokens of each run between spaces.

    A word in another script than the language's own is read in that script's commonest language.

    >>> [token.partition(SPELT)[0] for token in Tokeniser("en").tokens("The bakers' protests в соборе")]
    ['baker', 'protest', 'собор']
    """

    def __init__(self, language: str = "en") -> None:
        self._code = language.lower().replace("_", "-").partition("-")[0]
        _language(self._code)
        self._latin = _language("en" if self._code in _NOT_LATIN else self._code)
        self._remembered = lru_cache(_MAX_CACHED)(self.split)

    def _language_of(self, word: str) -> _Language:
        if word.isascii():
            return self._latin
        script = _script(word[0])
        if self._code != "none" and script in _SCRIPTS:
            return _language(self._code if self._code in _SCRIPTS[script] else _SCRIPTS[script][0])
        return self._latin

    def share(self, stem: str) -> float:
        """How common a stem is in its language. 0 if it is rare."""
        return (self._latin if stem.isascii() else self._language_of(stem)).shares.get(stem, 0.0)

    @property
    def latin_stems(self) -> list[str]:
        """Those in ASCII that have a share."""
        return [stem for stem in self._latin.shares if stem.isascii()]

    def split_all(self, runs: list[str]) -> list[Sequence[str]]:
        """As `split`, for many runs. One that is only ASCII's letters and digits must be in lower case."""
        others = [place for place, run in enumerate(runs) if not (run.isalnum() and run.isascii())]
        plain = runs.copy()
        for place in others:
            plain[place] = ""
        found = self._latin.tokens(plain)
        for place in others:
            found[place] = self.split(runs[place])
        return found

    def split(self, run: str) -> Sequence[str]:
        """The tokens of a run between spaces, worked out afresh."""
        if run.isascii() and run.isalnum():
            return self._latin.tokens([run.lower()])[0]
        tokens: list[str] = []
        # An address says who posted, not what about: every post of a feed would share its parts.
        for unspaced, word in _RUN.findall(_plain(_ADDRESS.sub("", run))):
            if unspaced:
                # Where a script has no spaces, pairs of characters stand in for words.
                tokens += (unspaced[i : i + 2] for i in range(max(1, len(unspaced) - 1)))
            else:
                tokens += self._language_of(word).tokens([word])[0]
        return tokens

    def tokens(self, text: str) -> list[str]:
        """Of one text, as it is. Posts to be clustered go through `Reader`, a batch at a time."""
        tokens: list[str] = []
        for run in text.split():
            tokens += self._remembered(run) if len(run) <= _MAX_WORD_LENGTH else self.split(run)
        return tokens
