"""The rules that turn one record into a `Post`, for files and for Kafka alike.

They are idempotent: a post that `pdhp ingest` parsed and encoded is parsed to the same post by the worker.
"""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from pdhp.records import DEFAULT_STREAM, Post
from pdhp.records.columns import Columns, choose_columns
from pdhp.records.decoding import decode_json, unframed
from pdhp.records.links import post_link
from pdhp.records.names import candidates
from pdhp.records.times import DateOrder, parse_time
from pdhp.records.values import AROUND, is_missing, value_at
from pdhp.records.wrappers import records_in

# Past these a record is refused. Reddit's longest titles have about 4,200 characters.
MAX_RECORD_BYTES = 16 * 2**20
MAX_TITLE = 10_000
MAX_WORDS = 10_000
MAX_WORDS_CHARACTERS = 100_000
MAX_NAME = 256
# Past these the text is cut, so that every post fits in a Kafka record.
KEPT_SELFTEXT = 1_000
KEPT_URL = 2_000
KEPT_CAUSE = 1_000

TOO_LONG = f"longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"

_PLACEHOLDER = re.compile(r"\s*\[\s*(?:deleted|removed)(?: by [^\]]{1,80})?\s*\]\s*", re.IGNORECASE)
_NAME_IN_LIST = re.compile(r"""['"]name['"]: ?['"]t3_(\w+)""")
_ENTITY = re.compile(r"&(?:amp;)*(amp|lt|gt);")
_CHARACTERS = {"amp": "&", "lt": "<", "gt": ">"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_ID_PREFIX = re.compile(r"^(?:t3_|\s)+")
_YES = frozenset(("true", "t", "yes", "1", "1.0"))  # as tables write it
_SUBREDDIT_PREFIX = re.compile(r"^(?:[rR]/|[/\s]|(?:https?://)?(?:\w+\.)?reddit\.com/)+")


class _Usual(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A record with Pushshift's names and types, and no other fields."""

    id: str
    created_utc: int | float | str
    title: str
    subreddit: str | None = None
    url: str | None = None
    selftext: str | None = None
    stream: str | None = None
    words: list[str] | None = None
    label: str | None = None
    saga: str | None = None
    deleted: bool | None = None
    crosspost_parent: str | None = None


class _Parent(msgspec.Struct, gc=False):
    id: str | None = None


class _Meta(msgspec.Struct, gc=False):
    was_deleted_later: bool | None = None


class _Wider(_Usual, gc=False, forbid_unknown_fields=False):
    """The decoder skips other fields without building them. A value in one of these stops it."""

    removed_by_category: str | None = None
    crosspost_parent_list: list[_Parent] | None = None
    meta: _Meta | None = msgspec.field(default=None, name="_meta")
    flat_meta: None = msgspec.field(default=None, name="_meta.was_deleted_later")
    was_deleted_later: None = None
    removedByCategory: None = None
    Stream: None = None
    STREAM: None = None
    Words: None = None
    WORDS: None = None
    Label: None = None
    LABEL: None = None
    Saga: None = None
    SAGA: None = None


class _Envelope(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """The two wrappers that whole topics come in: Reddit's own, and Kafka Connect's."""

    kind: Literal["t3"] = "t3"
    data: msgspec.Raw = msgspec.Raw()
    schema: msgspec.Raw = msgspec.Raw()
    payload: msgspec.Raw = msgspec.Raw()


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_usual = msgspec.json.Decoder(_Usual).decode
_decode_wider = msgspec.json.Decoder(_Wider).decode
_decode_names = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def parse_post(value: bytes, given: Mapping[str, str] | None = None) -> Post:
    """Read one JSON record, or raise `ValueError` with the cause. `given` points fields at other names.

    >>> parse_post(b'{"id": "t3_a1", "created_utc": "1555329600", "title": "Q&amp;A", "score": NaN}').title
    'Q&A'
    """
    try:
        if len(value) > MAX_RECORD_BYTES:
            raise ValueError(TOO_LONG)
        if not given and (post := parse_usual(value)):
            return post
        if not given and (bare := unframed(value)) is not value:
            return parse_post(bare)
        record = sole_record(value, given or {})
        columns = choose_columns([record], given) if isinstance(record, dict) else None
        return post_from_record(record, columns)
    except Exception as error:
        raise ValueError(cause_of(error)) from error


def sole_record(value: bytes, given: Mapping[str, str]) -> object:
    """What a Kafka record holds, out of its wrappers."""
    records = records_in(decode_json(unframed(value)), given)
    if len(records) > 1:
        raise ValueError(f"{len(records):,} records in one; send each alone, or through `pdhp ingest -`")
    return records[0] if records else None


def cause_of(error: Exception) -> str:
    """Why a record is refused, given whatever its reading raised. A library may raise anything."""
    if isinstance(error, MemoryError):
        raise error  # It says nothing of the record, which another try may read.
    cause = str(error) if isinstance(error, ValueError) else f"reading it raised {error!r}"
    return well_formed(cause[:KEPT_CAUSE])


def well_formed(text: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def parse_usual(value: bytes, date_order: DateOrder | None = None) -> Post | None:
    """The fast path of `parse_post`: None for a record that needs the slow one."""
    try:
        try:
            usual = _decode_usual(value)
        except msgspec.ValidationError:
            if (wider := _wider(value)) is None:
                return None
            usual = wider
            later = usual.meta and usual.meta.was_deleted_later
            usual.deleted = usual.deleted or later or _is_given(usual.removed_by_category)
            if usual.crosspost_parent_list and not usual.crosspost_parent:
                usual.crosspost_parent = usual.crosspost_parent_list[0].id
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return _normalise(usual, date_order)


def _wider(value: bytes) -> _Wider | None:
    """None if a field that is missing may be among the skipped ones, under another name."""
    try:
        usual = _decode_wider(value)
    except msgspec.ValidationError:
        envelope = _decode_envelope(value)
        value = bytes(envelope.data or envelope.payload)
        usual = _decode_wider(value)
    if None not in (usual.subreddit, usual.url, usual.selftext):
        return usual
    members = _decode_names(value)
    named = candidates(tuple(members))
    if usual.subreddit is None and (
        "permalink" in named or any(bytes(raw)[:1] == b"{" for raw in members.values())
    ):
        return None
    missing = (field for field in ("subreddit", "url", "selftext") if getattr(usual, field) is None)
    return None if any(named.get(field, (field,)) != (field,) for field in missing) else usual


def post_from_record(record: object, columns: Columns | None = None) -> Post:
    """Make a post of a decoded object or a table's row. Without `columns`, they are chosen from it alone."""
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    if len(record) == 1 and isinstance(record.get("set"), dict):
        raise ValueError("a change of settings, which counts only from `pdhp set`, not a submission")
    columns = columns or choose_columns([record])
    columns.require(every_given=False)
    assert columns.time
    fields = {field: value_at(record, path) for field, path in columns.paths.items()}
    words = _words(fields.get("words"))
    title = _text(fields, "title")
    if title is None and words is not None:
        title = " ".join(words)[:MAX_TITLE]
    if title is None:
        raise ValueError("a comment, not a submission" if fields.get("comment") else "no title")
    time = columns.time.read(record, columns.date_order)
    post_id, subreddit = _identity(fields, title, columns)
    usual = _Usual(
        post_id,
        time,
        title,
        subreddit or _text(record, AROUND),
        _text(fields, "url"),
        _text(fields, "selftext"),
        _text(fields, "stream"),
        words,
        _text(fields, "label"),
        _text(fields, "saga"),
        _is_deleted(fields),
        _text(fields, "crosspost_parent") or _first_parent(fields.get("parents")),
    )
    return _normalise(usual, None)


def is_placeholder(title: str) -> bool:
    """Whether Reddit put this text where a deleted or removed one was.

    >>> is_placeholder("[ Removed by Reddit ]"), is_placeholder("[removed] is all I see")
    (True, False)
    """
    return "[" in title and _PLACEHOLDER.fullmatch(title) is not None


def bare_id(text: str) -> str:
    """A post's id without `t3_`, as assignments spell it."""
    return _ID_PREFIX.sub("", text).rstrip()


def subreddit_name(text: str) -> str:
    """A subreddit's name without `r/` or `/r/`."""
    return _SUBREDDIT_PREFIX.sub("", text).partition("/")[0].strip() if "/" in text else text.strip()


def _identity(fields: Mapping[str, Any], title: str, columns: Columns) -> tuple[str, str | None]:
    """The id and the subreddit, which some exports give only inside the post's link."""
    post_id, subreddit = _text(fields, "id") or "", _text(fields, "subreddit")
    if is_missing(post_id):
        post_id = ""
    if (post_id and subreddit) or not (link := post_link(fields.get("permalink"))):
        return post_id, subreddit
    if post_id.removeprefix("t3_") == link.id:
        return post_id, link.subreddit
    if columns.links.are_own:
        is_own = True
    else:
        # A crosspost has its parent's title, and only the subreddit tells the two apart.
        is_here = link.is_in(subreddit and subreddit_name(subreddit))
        is_own = (
            (columns.links.only if is_here is None else is_here)
            and not link.to_comment
            and (
                not columns.links.spell_titles or link.spells(title) or (columns.links.only and not link.slug)
            )
            and link.id not in str(fields.get("crosspost_parent"))
        )
    return (post_id or link.id, subreddit or link.subreddit) if is_own else (post_id, subreddit)


def _first_parent(parents: object) -> str | None:
    if isinstance(parents, list) and parents and isinstance(parents[0], dict):
        return _text(parents[0], "id") if isinstance(parents[0].get("id"), str) else None
    # A table holds the list as text.
    found = _NAME_IN_LIST.search(parents) if isinstance(parents, str) else None
    return found[1] if found else None


def _parent(named: str | None, post: Post) -> str | None:
    """A crosspost's link is its parent's: relative, or at least with the same title in it."""
    if named and not is_missing(parent := bare_id(named)) and len(parent) <= MAX_NAME:
        return parent if parent != post.id else _parent(None, post)
    link = post_link(post.url)
    if not link or link.to_comment or link.id == post.id or len(link.id) > MAX_NAME:
        return None
    # With an id that is not Reddit's, a link within the subreddit may be the post's own.
    is_elsewhere = link.is_in(post.subreddit) is False
    return link.id if is_elsewhere and (link.is_relative or link.spells(post.title)) else None


def _made_id(post: Post) -> str:
    """The same on every run. The hyphen keeps it apart from Reddit's ids."""
    text = f"{float(post.created_utc)} {post.subreddit or ''} {post.title}"
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    return "made-" + hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def _text(fields: Mapping[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):  # from Scrapy's selectors
        value = value[0]
    if isinstance(value, str):
        return well_formed(value)
    # pandas writes NaN for a missing text, and a number for one that looks like a number.
    if isinstance(value, int | float) and not isinstance(value, bool):
        return None if value != value else str(value).removesuffix(".0")
    if value is not None and name in ("id", "title", "stream"):
        raise ValueError(f"the {name} is not text")
    return None


def _is_given(value: object) -> bool:
    return isinstance(value, str) and not is_missing(value)


def _is_deleted(fields: Mapping[str, Any]) -> bool:
    marks = (fields.get("deleted"), fields.get("deleted_later"))
    return _is_given(fields.get("removed_by")) or any(
        isinstance(mark, str | int | float) and str(mark).strip().lower() in _YES for mark in marks
    )


def _words(value: object) -> list[str] | None:
    if not isinstance(value, list):
        return None
    if not all(isinstance(word, str | int) for word in value):
        raise ValueError("the words are not all text")
    return [well_formed(str(word)) for word in value]


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda match: _CHARACTERS[match[1]], text)


def _normalise(record: _Usual, date_order: DateOrder | None) -> Post:
    """Every post comes this way, so each call that most do not need stands behind a quick test."""
    post_id, time, title, words = record.id, record.created_utc, record.title, record.words
    if not post_id.isalnum():
        post_id = bare_id(post_id)
    if type(time) is not int or not 0 <= time < 10**11:
        time = parse_time(time, date_order)
    if len(title) > MAX_TITLE:
        raise ValueError(f"the title is longer than the limit of {MAX_TITLE:,} characters")
    if words and (len(words) > MAX_WORDS or sum(map(len, words)) > MAX_WORDS_CHARACTERS):
        raise ValueError(f"more than the limit of {MAX_WORDS:,} words or {MAX_WORDS_CHARACTERS:,} characters")
    if (subreddit := record.subreddit) and not subreddit.isidentifier():
        subreddit = subreddit_name(subreddit)
    stream = record.stream or DEFAULT_STREAM
    if len(post_id) > MAX_NAME or len(stream) > MAX_NAME or (subreddit and len(subreddit) > MAX_NAME):
        raise ValueError(f"the id, subreddit or stream is longer than the limit of {MAX_NAME} characters")
    if url := record.url:
        if len(url := url.strip()) > KEPT_URL:
            url = url[:KEPT_URL].rstrip()
        if "&" in url:
            url = _unescape(url)
    if selftext := record.selftext:
        if len(selftext := selftext.strip()) > KEPT_SELFTEXT:
            selftext = selftext[:KEPT_SELFTEXT].rstrip()
        if "&" in selftext:
            selftext = _unescape(selftext)
        if "[" in selftext and is_placeholder(selftext):
            selftext = None
    post = Post(
        post_id,
        time,
        _unescape(title.strip()) if "&" in title else title.strip(),
        subreddit or None,
        url or None,
        selftext or None,
        stream,
        words,
        record.label or None,
        record.saga or None,
        record.deleted or False,
    )
    if not post_id:
        post.id = _made_id(post)
    if record.crosspost_parent or (url and "/comments/" in url and post.id not in url):
        post.crosspost_parent = _parent(record.crosspost_parent, post)
    return post
