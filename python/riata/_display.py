"""Summaries in a notebook."""

from html import escape
from itertools import groupby

_SIDES = {"l": "left", "r": "right"}


def as_html(summary: str) -> str:
    """From a summary whose cells each start with a tab and the letter of their side. All text is escaped."""
    blocks = []
    for paragraph in summary.split("\n\n"):
        for is_table, lines in groupby(paragraph.splitlines(), lambda line: line.startswith("\t")):
            blocks.append((_table if is_table else _paragraph)(list(lines)))
    # Notebooks would typeset whatever lies between two dollar signs.
    return f'<div class="riata tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _paragraph(lines: list[str]) -> str:
    text = escape("\n".join(lines))
    return f'<p style="white-space: pre-wrap">{text}</p>'


def _table(lines: list[str]) -> str:
    body = "".join(_row(line, "td") for line in lines[1:])
    head = _row(lines[0], "th")
    return f'<table style="font-variant-numeric: tabular-nums"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _row(line: str, tag: str) -> str:
    style = "padding: 0.15em 0.6em; text-align:"
    cells = (
        f'<{tag} style="{style} {_SIDES.get(cell[:1], "left")}">{escape(cell[1:])}</{tag}>'
        for cell in line.split("\t")[1:]
    )
    return f"<tr>{''.join(cells)}</tr>"
