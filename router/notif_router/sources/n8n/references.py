"""The nodes that a node's expressions and code refer to by name. Text that n8n does not run refers to nothing."""

import re
from collections.abc import Iterator

from notif_router.sources.n8n.workflow import Node, parameters_of, type_of

_CODE_NODES = ("code", "function", "functionItem", "toolCode", "aiTransform")
_EXPRESSION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_NAME = r"""(?:\(|node\[|items\()\s*(?P<quote>["'`])(?P<name>(?:\\.|(?!(?P=quote))[^\\\n])*+)(?P=quote)\s*[),\]]"""
_STRING = r"""'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+\""""
_PLACEHOLDER = r"\$\{(?:[^{}]|\{[^{}]*+\})*+\}"
# Comments, strings and patterns are matched too, so that the search steps over them.
_JAVASCRIPT = re.compile(
    "|".join(
        (
            r"(?<![\w$])(?<![\w)\]?]\.)\$" + _NAME,
            r"//[^\n]*|/\*.*?(?:\*/|\Z)",
            _STRING,
            rf"(?P<template>`(?:\\.|{_PLACEHOLDER}|[^`\\])*+`)",
            r"(?:[(,=:\[!&|?]|\breturn)\s*+/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n])++/",
        )
    ),
    re.DOTALL,
)
_PYTHON = re.compile("|".join((r"(?<![\w.])_" + _NAME, r"#[^\n]*", r"'''.*?'''", r'""".*?"""', _STRING)), re.DOTALL)
# Code that parses a page with cheerio has a `$` of its own.
_OWN_DOLLAR = re.compile(r"(?<![\w$])\$\s*=\s*[\w(]|\bfunction\s*\w*\s*\(\s*\$\s*[,)]|\(\s*\$\s*\)\s*=>")


def references(node: Node) -> list[str]:
    names = _names_in(parameters_of(node), key="", runs_code=type_of(node) in _CODE_NODES)
    # A name with a placeholder in it is only known when the node runs.
    return list(dict.fromkeys(_unescaped(name) for name in names if "${" not in name))


def _names_in(value: object, key: str, *, runs_code: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _names_in(inner, inner_key, runs_code=runs_code)
    elif isinstance(value, list):
        for inner in value:
            yield from _names_in(inner, key, runs_code=runs_code)
    elif not isinstance(value, str):
        return
    elif value.startswith("="):
        for code in _EXPRESSION.findall(value):
            yield from _names_in_javascript(code)
    elif runs_code and key == "pythonCode":
        yield from (found["name"] for found in _PYTHON.finditer(value) if found["name"])
    elif runs_code and key in ("jsCode", "functionCode", "code") and not _OWN_DOLLAR.search(value):
        yield from _names_in_javascript(value)


def _names_in_javascript(code: str) -> Iterator[str]:
    for found in _JAVASCRIPT.finditer(code):
        if found["name"]:
            yield found["name"]
        for placeholder in re.findall(_PLACEHOLDER, found["template"] or ""):
            yield from _names_in_javascript(placeholder)


def _unescaped(name: str) -> str:
    name = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), name)
    # JavaScript writes an emoji as two such escapes.
    name = name.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return re.sub(r"\\(.)", r"\1", name)
