"""The README and the pages under docs/, taken apart."""

import re
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def anchors(page):
    """As GitHub makes them from headings."""
    titles = [text.content for before, text in pairwise(tokens(page)) if before.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def shell_lines(code):
    return [line.strip() for line in code.replace("\\\n", " ").splitlines() if line.strip()]


def examples(page):
    """The language and code of each Python block, and of each shell block that has only pdhp commands.

    `<!-- not run: why -->` on the line before a block leaves it out.
    """
    found = []
    for before, block in pairwise(tokens(page)):
        if block.type == "fence" and not before.content.startswith("<!-- not run: "):
            ours = all(line.startswith("pdhp ") for line in shell_lines(block.content))
            if block.info == "python" or (block.info == "sh" and ours):
                found.append((block.info, block.content))
    return found
