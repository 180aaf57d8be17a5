"""Turns posts into what their models read."""

from collections.abc import Mapping, Sequence

from pdhp.settings import Settings
from pdhp.words import Document, tokeniser
from topics.records import Post
from worker.pipeline.buffer import Entry
from worker.pipeline.stream import Stream
from worker.pipeline.titles import LONGEST_QUOTE

_UNREAD: Document = []


def documents_of(posts: Sequence[Post], settings: Settings) -> list[Document]:
    return tokeniser(settings.language).documents(
        [p.title for p in posts],
        [p.url for p in posts],
        [p.selftext for p in posts],
        [p.words and [word[:LONGEST_QUOTE] for word in p.words] for p in posts],
    )


def read_round(
    groups: Mapping[Stream, list[Entry]], ready: dict[int, Document]
) -> dict[Stream, list[Document]]:
    """Each stream's documents, in one call a language, since reading may run a sentence model.

    Known duplicates are not read. `ready` has documents by arrival number, and gives up those used.
    """
    wanted: dict[str, tuple[Settings, list[Entry]]] = {}
    for stream, entries in groups.items():
        seen = stream.timeline.ids
        _, unread = wanted.setdefault(stream.settings.language, (stream.settings, []))
        unread += [entry for entry in entries if entry[2] not in seen]
    documents: dict[int, Document] = {}
    for settings, unread in wanted.values():
        read = documents_of([entry[4] for entry in unread], settings)
        documents.update(zip([entry[3] for entry in unread], read, strict=True))
    if ready:
        numbers = (entry[3] for entries in groups.values() for entry in entries)
        documents |= {number: ready.pop(number) for number in numbers if number in ready}
    return {
        stream: [documents.get(entry[3], _UNREAD) for entry in entries] for stream, entries in groups.items()
    }
