"""An event shows a word only if a post that it quotes has it.

So no word outlives the posts that supplied it, and a record can be corrected with nothing else in hand.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from pdhp.records import RecentPost
from pdhp.text.words import SPELT, Tokeniser

_SPACES = bytes(byte if chr(byte).isalnum() or byte > 127 else 32 for byte in range(256)).lower()


def vouched(
    words: list[str], posts: Sequence[RecentPost], given: Mapping[str, list[str]] | None, tokeniser: Tokeniser
) -> list[str]:
    """A model's words that these posts have, in their spelling. `given` has their ready-made words by id."""
    titles = f" {posts[0].title if len(posts) == 1 else ' '.join([post.title for post in posts])} "
    # Most stand plainly in a title, which is far quicker to see than to split the titles again.
    plain, folded = titles.encode().translate(_SPACES).decode(), titles.casefold()
    ready = {word for post in posts for word in given.get(post.id, ())} if given else ()
    shown = []
    for word in words:
        if f" {word} " in plain or word in ready:
            shown.append(word)
        elif word[:2] in folded and (spelt := _as_written(word, folded, tokeniser)):
            shown.append(spelt)
    return words if shown == words else list(dict.fromkeys(shown))


def _as_written(word: str, titles: str, tokeniser: Tokeniser) -> str | None:
    """The model's spelling is the stream's commonest, and the titles may have another of the same stem."""
    for own in tokeniser.split(word)[:1]:
        stem = own.partition(SPELT)[0]
        start, stop = word[: len(stem) - 1 if len(stem) > 2 else 2], 0
        while (at := titles.find(start, stop)) >= 0:
            stop = titles.find(" ", at + 1) % (len(titles) + 1)
            run = titles[titles.rfind(" ", 0, at) + 1 : stop]
            # Looking a plain word up would take longer than stemming it.
            for token in tokeniser.split(run) if run.isalnum() else tokeniser.tokens(run):
                if token.partition(SPELT)[0] == stem:
                    return token.rpartition(SPELT)[2]
    return None


@cache
def _any_language() -> Tokeniser:
    return Tokeniser("none")


def in_titles(words: list[str], titles: Iterable[str]) -> list[str]:
    """Those of a published record's words that stand in these titles, whatever the stream's language."""
    text = " ".join(titles)
    found = {token.rpartition(SPELT)[2] for token in _any_language().tokens(text)}.union(text.split())
    return [word for word in words if word in found]
