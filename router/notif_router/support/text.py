"""Small operations on text that every layer needs."""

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


# UTF-16 and UTF-32 are known by their BOM. Latin-1 takes any bytes, so there is always a match.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode_file(raw: bytes) -> str:
    """Read a file in whichever encoding its editor chose."""
    from charset_normalizer import from_bytes

    # With no sample to score, the first encoding that fits the bytes wins. Scoring would read short
    # UTF-8 texts, such as "5 €", as Windows-1252.
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0, steps=1, chunk_size=0, preemptive_behaviour=False)
    return str(matches.best())


def write_atomically(path: os.PathLike[str], text: str, *, sync: bool = True) -> None:
    """A reader sees the old file or the new one, whenever the writer is killed."""
    draft = f"{os.fspath(path)}.{os.urandom(4).hex()}.tmp"
    with open(draft, "w", encoding="utf-8") as file:
        file.write(text)
        if sync:
            file.flush()
            os.fsync(file.fileno())
    os.replace(draft, path)
