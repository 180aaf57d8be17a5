"""Assignments and cluster events as JSON Lines, CSV or Parquet."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import inspect

from pdhp import __version__
from pdhp.errors import UserError
from pdhp_topics.terminal import inert_cell, json_lines
from pdhp_worker.batch.files import whole_file, written_behind

FORMATS = ("jsonl", "csv", "parquet")
_ROW_GROUP = 100_000

Write = Callable[[Sequence[Any]], None]


def format_of(name: str, given: str | None) -> str:
    suffix = Path(name).suffix.lower().removeprefix(".")
    return suffix if suffix in FORMATS and not given else given or "jsonl"


@contextmanager
def export(
    name: str, form: str, record: type[msgspec.Struct], about: Mapping[str, Any], extra: Sequence[str] = ()
) -> Iterator[Write]:
    """Yield a function that writes a batch of `record`s.

    A table has a column for each field that is always set, and for the `extra` ones.
    Parquet keeps the version and `about`, which may be filled in until the first batch.
    """
    fields = msgspec.structs.fields(record)
    columns = [*(field.name for field in fields if field.default is not msgspec.UNSET), *extra]
    with whole_file(name) as file:
        if form == "parquet":
            with _parquet(file, record, columns, about) as write:
                yield write
        else:
            with written_behind(file) as put:
                yield _csv(put, columns) if form == "csv" else _json_lines(put, file.isatty())


def _json_lines(put: Callable[[bytes], None], to_terminal: bool) -> Write:
    encode = json_lines if to_terminal else msgspec.json.Encoder().encode_lines
    return lambda records: put(encode(records))


def _csv(put: Callable[[bytes], None], columns: list[str]) -> Write:
    put(",".join(columns).encode() + b"\r\n")
    row = attrgetter(*columns)

    def write(records: Sequence[Any]) -> None:
        text = io.StringIO()
        # All text is quoted, or a spreadsheet that splits on ';' would find a formula in mid-title.
        rows = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        rows.writerows(map(inert_cell, row(each)) for each in records)
        put(text.getvalue().encode())

    return write


@contextmanager
def _parquet(
    file: BinaryIO, record: type[msgspec.Struct], columns: list[str], about: Mapping[str, Any]
) -> Iterator[Write]:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise UserError("writing Parquet needs an extra: pip install 'pdhp[parquet]'") from None

    def column(kind: inspect.Type) -> Any:
        match kind:
            case inspect.UnionType(types):
                kinds = [column(each) for each in types if not isinstance(each, inspect.NoneType)]
                return pa.float64() if pa.float64() in kinds else kinds[0]
            case inspect.Metadata():
                return column(kind.type)
            case inspect.ListType():
                return pa.list_(column(kind.item_type))
            case inspect.StructType():
                return pa.struct([(field.name, column(field.type)) for field in kind.fields])
        plain = {inspect.BoolType: pa.bool_(), inspect.IntType: pa.int64(), inspect.FloatType: pa.float64()}
        return plain.get(type(kind), pa.string())

    fields = column(inspect.type_info(record))
    schema = pa.schema([fields.field(name) for name in columns])
    group: list[Any] = []

    @cache
    def writer() -> Any:
        metadata = {"pdhp": msgspec.json.encode({"version": __version__, **about})}
        return stack.enter_context(pq.ParquetWriter(file, schema.with_metadata(metadata), compression="zstd"))

    def flush() -> None:
        writer().write_table(pa.Table.from_pylist(msgspec.to_builtins(group), schema))
        group.clear()

    def write(records: Sequence[Any]) -> None:
        group.extend(records)
        if len(group) >= _ROW_GROUP:
            flush()

    with ExitStack() as stack:
        yield write
        writer()
        if group:
            flush()
