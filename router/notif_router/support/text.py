"""Small operations on text that every layer needs."""

import codecs
import os

COLOUR_CODE = r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\))"


def shorten(text: str, limit: int) -> str:
    """Keep the head and the tail: a traceback names its origin first and its cause last."""
    if len(text) <= limit:
        return text
    marker = "\n[…]\n" if "\n" in text else " […] "
    room = limit - len(marker)
    if room < 2:
        return text[:limit]
    head = room * 2 // 5
    return text[:head] + marker + text[head - room :]


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str) -> str:
    return " ".join(text.split())


def encodable(text: str) -> str:
    """Replace what UTF-8 or PostgreSQL cannot hold: lone surrogates and NUL."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "\ufffd")


_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_file(raw: bytes) -> str:
    """Read a file in whichever encoding and line ending its editor chose."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if raw.startswith(mark)), None)
    if encoding is None and b"\0" in raw[:2]:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    # Line by line, since a second editor may have added Windows-1252 lines to a UTF-8 file.
    text = raw.decode(encoding, "replace") if encoding else "".join(map(_decode_line, raw.splitlines(keepends=True)))
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: os.PathLike[str], text: str, *, sync: bool = True) -> None:
    """A reader sees the old file or the new one, whenever the writer is killed."""
    draft = f"{os.fspath(path)}.{os.urandom(4).hex()}.tmp"
    with open(draft, "w", encoding="utf-8") as file:
        file.write(text)
        if sync:
            file.flush()
            os.fsync(file.fileno())
    os.replace(draft, path)


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")
