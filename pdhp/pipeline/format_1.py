"""What a snapshot of format 1 needs in order to go on. Its models migrate as they are loaded."""

from collections.abc import Iterable

import msgspec

from pdhp.pipeline.packing import pack, unpack
from pdhp.settings import Settings, from_format_1
from pdhp.spool import Section
from pdhp.text.reader import Document, reader


def sections(partition: Section, streams: Section, titles: Section) -> dict[str, bytes]:
    """Format 1 had one section for all streams, and one for all their titles."""
    fields = unpack(partition, dict[str, msgspec.Raw], "the snapshot")
    stored = msgspec.msgpack.decode(fields.get("settings", b"\x80"))
    saved = unpack(streams, dict[str, dict[str, msgspec.Raw]], "the snapshot")
    quoted = unpack(titles, dict[str, msgspec.Raw], "the snapshot")
    return {
        "partition": pack({**fields, "settings": from_format_1(stored)}),
        "streams": pack(list(saved)),
        **{f"stream/{name}": pack({**each, "titles": quoted.get(name)}) for name, each in saved.items()},
    }


def waiting(documents: Iterable[Document], settings: Settings) -> None:
    """Vectors that were pooled otherwise than now become zeros, which count as no evidence."""
    encoder = reader(settings).encoder
    if encoder is not None and encoder.fingerprint != encoder.format_1_fingerprint:
        for document in documents:
            document.vector = bytes(4 * encoder.dimensions)
