"""The SQL under sql/. Python and a report's own SQLite both run it, so ranking and search are written once.

A script is a list of statements with named parameters. The columns of a statement's first row become
parameters of the statements after it, and one that has no value is null. A column named `answer` or `error`
ends the script. A line `-- include NAME` stands for another script. static/sources.js has the same rules.

A new view is a script in sql/views and an entry in `views.VIEWS`. A report copies tables in report/pack.
"""

import re
import sqlite3
from collections import defaultdict
from functools import cache
from importlib import resources
from pathlib import PurePosixPath
from typing import Any


@cache
def statements(name: str) -> list[str]:
    text = (resources.files(__package__) / "sql" / f"{name}.sql").read_text("utf-8")
    found: list[str] = []
    statement = ""
    for line in text.splitlines(keepends=True):
        if included := re.fullmatch(r"-- include (\w+)\s*", line):
            found += statements(str(PurePosixPath(name).with_name(included[1])))
        elif not line.startswith("--") and sqlite3.complete_statement(statement := statement + line):
            found.append(statement.strip())
            statement = ""
    return found


def run(db: sqlite3.Connection, name: str, /, **given: Any) -> dict[str, Any]:
    """Returns the parameters as the script left them."""
    known: dict[str, Any] = defaultdict(lambda: None, given)
    for statement in statements(name):
        cursor = db.execute(statement, known)
        for row in cursor.fetchall()[:1]:
            known.update(zip((column[0] for column in cursor.description), row, strict=True))
        if known["answer"] or known["error"]:
            break
    return known
