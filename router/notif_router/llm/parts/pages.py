"""Render a document to PNG pages, to be looked at before it is delivered. Needs the `review` extra."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from notif_router.llm.dialects.reply import parse_json

_PAGE = """#set page(paper: "a4", margin: 2cm, numbering: "1 / 1")
#set text(size: 11pt)
#show raw.where(block: true): block.with(fill: luma(245), inset: 8pt, width: 100%)
"""
_WRAPPERS = {"paragraph": "parbreak() + {} + parbreak()", "strong": "strong({})", "em": "emph({})", "s": "strike({})"}
_WRAPPERS |= {"link": "underline({})", "blockquote": "quote(block: true, {})", "th": "strong({})"}
_LEAVES = {"softbreak": "[ ]", "hardbreak": "linebreak()", "hr": "line(length: 100%)"}


def review_pages(
    folder: str | os.PathLike[str], inspect: Callable[[list[Path]], object] | None = None
) -> Callable[[str], bool]:
    """A `review` that writes page-001.png… in `folder`. `inspect` gets them, and refuses by returning False."""
    try:
        import typst
    except ImportError:
        # Said now, not after every part has been paid for.
        raise ImportError("review_pages needs notif-router's `review` extra") from None

    def review(document: str) -> bool:
        # A root of its own: the document can read no other file.
        with tempfile.TemporaryDirectory() as root:
            (source := Path(root, "document.typ")).write_text(_source(document), encoding="utf-8")
            images: Any = typst.compile(str(source), root=root, format="png", ppi=100)
        Path(folder).mkdir(parents=True, exist_ok=True)
        for stale in Path(folder).glob("page-[0-9][0-9][0-9].png"):
            stale.unlink()
        pages = []
        for number, image in enumerate([images] if isinstance(images, bytes) else images, 1):
            pages.append(Path(folder, f"page-{number:03}.png"))
            pages[-1].write_bytes(image)
        return inspect is None or inspect(pages) is not False

    return review


def _source(document: str) -> str:
    if isinstance(data := parse_json(document), dict | list):
        return f'{_PAGE}#raw({_string(json.dumps(data, ensure_ascii=False, indent=2))}, block: true, lang: "json")'
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return _PAGE + "".join(f"#{_content(block)}\n" for block in SyntaxTreeNode(parser.parse(document)).children)


def _string(text: str) -> str:
    """The document's text only ever stands inside a string, so it cannot become Typst code."""
    return '"' + re.sub(r'[\\"\x00-\x1f]', lambda found: f"\\u{{{ord(found[0]):x}}}", text) + '"'


def _breakable(code: str) -> str:
    return re.sub(r"\S{60}", "\\g<0>\u200b", code)


def _content(node: SyntaxTreeNode) -> str:
    if node.type in _LEAVES:
        return f"{{{_LEAVES[node.type]}}}"
    if node.type == "text":
        return f"text({_string(node.content)})"
    if node.type in ("code_inline", "fence", "code_block"):
        return f"raw({_string(_breakable(node.content.rstrip()))}, block: {str(node.type != 'code_inline').lower()})"
    if node.type == "table":
        rows = [row for part in node.children for row in part.children]
        cells = ", ".join(_content(cell) for row in rows for cell in row.children)
        return f"table(columns: {len(rows[0].children)}, stroke: 0.5pt, {cells})"
    children = [_content(child) for child in node.children]
    if node.type in ("bullet_list", "ordered_list"):
        opening = "list(" if node.type == "bullet_list" else f"enum(start: {int(node.attrs.get('start', 1))}, "
        return f"{opening}{', '.join(children)})"
    inner = "{[];" + ";".join(children) + "}"
    if node.type == "heading":
        return f"heading(level: {node.tag[1]}, {inner})"
    return "{" + _WRAPPERS.get(node.type, "{}").format(inner) + "}"
