"""Markdown tables."""

from collections.abc import Iterable, Sequence


def row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def head(columns: Sequence[str]) -> str:
    return f"{row(columns)}\n{'|---' * len(columns)}|"


def table(title: str, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "\n".join([f"### {title}\n", head(columns), *map(row, rows), ""])
