"""Turns posts into what their models read."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pdhp.choices import Choices
from pdhp.pipeline.forgetting import blank
from pdhp.pipeline.titles import LONGEST_QUOTE
from pdhp.records import Post
from pdhp.records.parsing import cause_of, is_placeholder
from pdhp.settings import Settings
from pdhp.text.documents import Documents
from pdhp.text.reader import Reader, reader
from pdhp.text.words import SPELT


def documents_of(posts: Sequence[Post], settings: Settings) -> Documents:
    """A post whose text raises has no words."""
    return documents_and_causes(posts, settings)[0]


def documents_and_causes(posts: Sequence[Post], settings: Settings) -> tuple[Documents, dict[int, str]]:
    """With the cause for each post, by place, whose text raised while it was split into words."""
    ours = reader(settings)
    try:
        return _read(posts, ours), {}
    except Exception:
        # Without the sentence model, whose failure is no post's fault and is raised again below.
        plain = Reader(ours.tokeniser)
        causes = {place: cause for place, post in enumerate(posts) if (cause := _cause(post, plain))}
    return _read([blank(p) if place in causes else p for place, p in enumerate(posts)], ours), causes


def _cause(post: Post, plain: Reader) -> str | None:
    try:
        _read([post], plain)
    except Exception as error:
        return f"post {post.id!r} could not be split into words: {cause_of(error)}"
    return None


def _read(posts: Sequence[Post], ours: Reader) -> Documents:
    return ours.documents(
        [p.title for p in posts],
        [p.url for p in posts],
        [p.selftext for p in posts],
        [p.words and [word[:LONGEST_QUOTE] for word in p.words] for p in posts],
        [p.subreddit for p in posts],
        [p.crosspost_parent for p in posts],
    )


def with_vocabulary_size(choices: Choices, batches: Iterable[Sequence[Post]]) -> Choices:
    """Count the dirichlet model's V, for a driver that can look at its posts in advance."""
    settings = choices.settings
    if settings.text != "dirichlet" or "vocabulary_size" in choices.named:
        return choices
    tokens: set[str] = set()
    for batch in batches:
        documents = documents_of([post for post in batch if not is_placeholder(post.title)], settings)
        tokens.update(*[document.tokens for document in documents])
    size = len({token.partition(SPELT)[0] for token in tokens})
    return replace(choices, settings=replace(settings, vocabulary_size=size)) if size else choices
