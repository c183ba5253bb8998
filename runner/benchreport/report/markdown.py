"""Markdown as the theme reads it.

Titles and the cells of tables are plain text. Blocks are Markdown already: pass users' text through `escape`.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Control characters, lone surrogates, and the marks that reverse the text around them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
# Only what could act, so that index.md stays readable: 8.0.36 and point_query are left alone.
_ACTIVE = re.compile(
    r"""[\\`*\[\]<>&|~{}!#@$"']
    | (?<![^\W_])_ | _(?![^\W_])       # emphasis, which can't start inside a word
    | -(?=-) | \.(?=\.)                # dashes and ellipses
    | :(?=\S) | (?<=www)\.             # addresses and emoji codes
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BLOCK_MARKER = re.compile(r"^(\s*(?:\d+(?=[.)](?:\s|$))|(?=[-+:=](?:\s|$))))")
_BROAD_COLUMNS = 8
# A table's data, on its way to `lift_cells`. No text of a user's holds a NUL.
_CELLS = re.compile("\0(.*?)\0")


class Figure(str):
    """A table's cell as Markdown, with what the layouts need to know of it."""

    data: dict[str, object]

    def __new__(cls, text: str, **data: object) -> "Figure":
        figure = super().__new__(cls, text)
        figure.data = {name: value for name, value in data.items() if value}
        return figure


def cited(text: str, link: object) -> Figure:
    """A cell that the tl;dr may lead to."""
    return Figure(_cell(text), **getattr(text, "data", {}) | {"link": link and repr(link)})


def stacked(text: str, under: str) -> Figure:
    """A cell with a line of small print."""
    return Figure(f"{escape(text)} *{escape(under.strip())}*".strip() if under.strip() else escape(text))


def _cell(text: str) -> str:
    return text if isinstance(text, Figure) else escape(text)


def lift_cells(text: str, quotes: Mapping[Any, str]) -> tuple[str, dict[str, str], dict[Any, str]]:
    """The text, the file with its tables' data, and the id of the first cell for each link that is quoted."""
    wanted, tables = {repr(link): link for link in quotes}, []
    ids: dict[Any, str] = {}

    def lift(found: re.Match[str]) -> str:
        cells = json.loads(found[1])
        for data in cells.values():
            if (name := data.pop("link", None)) in wanted:
                link = wanted.pop(name)
                ids[link] = data["id"] = f"cell-{len(ids) + 1}"
                data["quoted"] = one_line(quotes[link])
        tables.append({place: data for place, data in cells.items() if data})
        return f'cells="{len(tables) - 1}"'

    text = _CELLS.sub(lift, text)
    lines = ",\n".join(json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in tables)
    return text, {"cells.json": f"[\n{lines}\n]\n"} if tables else {}, ids


def printable(text: str) -> str:
    """Text with the characters that can't be shown spelled out. Lines and tabs are kept."""
    unix = text.replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], unix)


def one_line(text: str) -> str:
    return re.sub(r"[\n\t]", " ", printable(text))


def escape(text: str) -> str:
    """Markdown that shows `text` as typed."""
    inert = _BLOCK_MARKER.sub(r"\1\\", _ACTIVE.sub(r"\\\g<0>", one_line(text)))
    # Hugo looks for this word after rendering, so no escape hides it. An empty image becomes a <wbr>.
    return inert.replace("HAHAHUGO", "HAHA![]()HUGO")


def names(items: Iterable[str]) -> str:
    """Users' names as a phrase: a, b and c."""
    *most, last = map(escape, items)
    return f"{', '.join(most)} and {last}" if most else last


def link(text: str, address: str) -> str:
    return f"[{text}]({address})"


def heading(level: int, title: str, anchor: str) -> str:
    return f"{'#' * level} {escape(title)} {{#{anchor}}}"


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item.strip()}" for item in items)


def aside(text: str) -> str:
    return f"{text.strip()}\n{{.aside}}"


def join(blocks: Iterable[str]) -> str:
    return "\n\n".join(block.strip() for block in blocks if block)


def fold(title: str, *blocks: str, attributes: str = "") -> str:
    return _quote(f"[!NOTE]- {escape(title)}", blocks) + (f"\n{{{attributes}}}" if attributes else "")


def warning(title: str, *blocks: str) -> str:
    return _quote(f"[!WARNING] {title}", blocks)


def table(
    headers: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    text_columns: int | None = 1,
    styles: Sequence[str] = (),
    anchor: str | None = None,
) -> str:
    """Columns after the first `text_columns` hold numbers. None: all hold text."""
    from tabulate import tabulate

    left = len(headers) if text_columns is None else text_columns
    alignment = ["left"] * left + ["right"] * (len(headers) - left)
    # Without disable_numparse, release 1.10 becomes 1.1.
    heads, *body = ([_cell(cell) for cell in row] for row in (headers, *rows))
    text = tabulate(body, heads, tablefmt="pipe", colalign=alignment, disable_numparse=True)
    classes = [*styles, *(["broad"] if len(headers) > _BROAD_COLUMNS else [])]
    attributes = [f".{name}" for name in classes] + ([f"#{anchor}"] if anchor else [])
    figures = ((f"{y}.{x}", cell) for y, row in enumerate(rows) for x, cell in enumerate(row))
    if data := {place: cell.data for place, cell in figures if isinstance(cell, Figure) and cell.data}:
        attributes.append(f"\0{json.dumps(data)}\0")
    return f"{text}\n{{{' '.join(attributes)}}}" if attributes else text


def _quote(first_line: str, blocks: Iterable[str]) -> str:
    return "\n".join(f"> {line}".rstrip() for line in join([first_line, *blocks]).split("\n"))
