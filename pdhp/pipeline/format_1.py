"""What a snapshot of format 1 needs in order to go on. Its models migrate as they are loaded."""

from collections.abc import Iterable
from typing import Any

import msgspec

from pdhp.pipeline.packing import pack, unpack
from pdhp.pipeline.seen import Seen, keys_of
from pdhp.settings import Settings, from_format_1
from pdhp.spool import Section
from pdhp.text.reader import Document, reader


def sections(partition: Section, streams: Section, titles: Section) -> dict[str, bytes]:
    """Format 1 had one section for all streams, and one for all their titles."""
    fields = unpack(partition, dict[str, msgspec.Raw], "the snapshot")
    stored = msgspec.msgpack.decode(fields.get("settings", b"\x80"))
    saved = unpack(streams, dict[str, dict[str, msgspec.Raw]], "the snapshot")
    quoted = unpack(titles, dict[str, msgspec.Raw], "the snapshot")
    retired = msgspec.msgpack.decode(fields.get("retired", b"\x80"))
    retired = {name: _timeline(name, each) for name, each in retired.items()}
    return {
        "partition": pack({**fields, "settings": from_format_1(stored), "retired": retired}),
        "streams": pack(list(saved)),
        **{f"stream/{name}": _stream(name, each, quoted.get(name)) for name, each in saved.items()},
    }


def _stream(name: str, fields: dict[str, msgspec.Raw], titles: msgspec.Raw | None) -> bytes:
    timeline = _timeline(name, msgspec.msgpack.decode(fields.get("timeline", b"\x80")))
    return pack({**fields, "timeline": timeline, "titles": titles})


def _timeline(stream: str, fields: dict[str, Any]) -> dict[str, Any]:
    """It held the ids themselves."""
    ids, ahead = fields.get("ids", {}), fields.get("ahead", {})
    seen = Seen(dict(zip(keys_of(stream, ids), ids.values(), strict=True)))
    return fields | {"ids": seen, "ahead": dict.fromkeys(keys_of(stream, ahead))}


def waiting(documents: Iterable[Document], settings: Settings) -> None:
    """Vectors that were pooled otherwise than now become zeros, which count as no evidence."""
    encoder = reader(settings).encoder
    if encoder is not None and encoder.fingerprint != encoder.format_1_fingerprint:
        for document in documents:
            document.vector = bytes(4 * encoder.dimensions)
