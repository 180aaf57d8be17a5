"""What an ingest's place is named after."""

import hashlib

import msgspec

from pdhp.records import Post

_encode = msgspec.msgpack.Encoder().encode


class Fingerprint:
    """The same whenever the same posts were added in the same order."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    def add(self, posts: list[Post]) -> None:
        # The places that ingest has stored are named after posts without the fields added since 0.1.
        released = [
            msgspec.structs.replace(post, saga=None, deleted=False, crosspost_parent=None)
            if post.saga or post.deleted or post.crosspost_parent
            else post
            for post in posts
        ]
        self._digest.update(b"".join(map(_encode, released)))

    def __str__(self) -> str:
        return self._digest.hexdigest()[:32]
