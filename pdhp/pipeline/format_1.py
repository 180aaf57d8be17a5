"""What a snapshot of format 1 needs in order to go on. Its models migrate as they are loaded."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from pdhp.pipeline.keeping import KeptModel
from pdhp.pipeline.packing import pack, unpack
from pdhp.pipeline.seen import Seen, keys_of
from pdhp.pipeline.sleeping import Saved, SavedStream, save
from pdhp.pipeline.stream import Stream
from pdhp.settings import Settings, from_format_1
from pdhp.spool import Section, Spool
from pdhp.text.documents import Document, Documents
from pdhp.text.reader import reader


def partition(section: Section) -> bytes:
    fields = unpack(section, dict[str, msgspec.Raw], "the snapshot")
    stored = msgspec.msgpack.decode(fields.get("settings", b"\x80"))
    retired = msgspec.msgpack.decode(fields.get("retired", b"\x80"))
    retired = {name: _timeline(name, each) for name, each in retired.items()}
    settings, buffer = from_format_1(stored), msgspec.msgpack.decode(fields.get("buffer", b"\x80"))
    kept = buffer.get("documents", {})
    buffer["documents"] = dict(zip(kept, _rows(list(kept.values()), Settings.of(**settings)), strict=True))
    return pack({**fields, "settings": settings, "retired": retired, "buffer": buffer})


def streams(sections: Mapping[str, Section], settings: Settings) -> Iterator[tuple[str, Saved]]:
    """It had one section for all streams, and one for all their titles."""
    quoted, spool = unpack(sections["titles"], dict[str, msgspec.Raw], "the snapshot"), Spool()
    for name, fields in unpack(
        sections["streams"], dict[str, dict[str, msgspec.Raw]], "the snapshot"
    ).items():
        timeline = _timeline(name, msgspec.msgpack.decode(fields.get("timeline", b"\x80")))
        window = msgspec.msgpack.decode(fields.get("window", b"\x80"))
        window["documents"] = _rows(window.get("documents", []), settings)
        packed = pack({**fields, "timeline": timeline, "window": window, "titles": quoted.get(name)})
        own = unpack(packed, SavedStream, "the snapshot")
        stream = Stream(name, settings, own.timeline, True, None)
        stream.window, stream.titles = own.window, own.titles
        if (model := sections.get(f"model/{name}")) is not None:
            stream.kept = KeptModel(model)
            stream.settings = stream.kept.use().settings
            stream.titles.make_up_for(stream.kept.use().clusters())
        yield name, save(stream, spool)


def _timeline(stream: str, fields: dict[str, Any]) -> dict[str, Any]:
    """It held the ids themselves."""
    ids, ahead = fields.get("ids", {}), fields.get("ahead", {})
    seen = Seen(dict(zip(keys_of(stream, ids), ids.values(), strict=True)))
    return fields | {"ids": seen, "ahead": dict.fromkeys(keys_of(stream, ahead))}


def _rows(stored: list[Any], settings: Settings) -> list[bytes]:
    """Vectors that were pooled otherwise than now become zeros, which count as no evidence."""
    documents, encoder = unpack(pack(stored), list[Document], "the snapshot"), reader(settings).encoder
    if encoder is not None and encoder.fingerprint != encoder.format_1_fingerprint:
        for document in documents:
            document.vector = bytes(4 * encoder.dimensions)
    return Documents.of(documents).rows
