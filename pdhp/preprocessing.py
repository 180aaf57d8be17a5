"""The step of the paper's preprocessing that needs the whole stream in view."""

from collections import Counter
from collections.abc import Iterable, Sequence


def drop_rare_words(
    posts: Iterable[tuple[str, float, Sequence[str]]], min_count: int = 6
) -> list[tuple[str, float, list[str]]]:
    """Drop the tokens that occur fewer than `min_count` times in all, then the posts left with none.

    Posts are (id, time, tokens). The default gives the inputs of the paper's authors.

    >>> drop_rare_words([("a", 0, ["comet", "seen"]), ("b", 5, ["tax"]), ("c", 9, ["comet"])], 2)
    [('a', 0, ['comet']), ('c', 9, ['comet'])]
    """
    posts = list(posts)
    counts: Counter[str] = Counter()
    for id, _, tokens in posts:
        if isinstance(tokens, str):
            raise TypeError(f"post {id} has a string where a list of tokens is needed: tokenise it first")
        counts.update(tokens)
    kept = [(id, time, [word for word in tokens if counts[word] >= min_count]) for id, time, tokens in posts]
    return [post for post in kept if post[2]]
