"""What is to be written, and the prompt for one part of it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

Format = Literal["markdown", "json"]

_WHAT_CAME_BEFORE = 1200
_FEWEST_WORDS_AFTER_A_CUT = 20
_FEWEST_WORDS = 10
_FORM = {
    "markdown": "Answer in Markdown with its text only: no title, no preamble, no closing remark.",
    "json": "Answer with one complete JSON value, the content of this part, and nothing else.",
}


@dataclass(frozen=True)
class Section:
    title: str
    description: str = ""


@dataclass(frozen=True)
class Piece:
    """A section, or one of the halves of a piece that was cut."""

    index: int
    # Which half was taken at each split.
    path: str = ""
    most_words: int | None = None

    @property
    def name(self) -> str:
        return f"{self.index + 1:02}" + (f"-{self.path}" if self.path else "")

    def halves(self, tokens_when_cut: int | None) -> list[Self]:
        limits = []
        if tokens_when_cut:
            # At about two tokens a word, this fills two thirds of what was seen to fit.
            limits.append(max(_FEWEST_WORDS_AFTER_A_CUT, tokens_when_cut // 3))
        if self.most_words:
            limits.append(max(_FEWEST_WORDS, self.most_words // 2))
        words = min(limits, default=None)
        return [replace(self, path=self.path + half, most_words=words) for half in "ab"]


@dataclass(frozen=True)
class Outline:
    brief: str
    sections: tuple[Section, ...]
    format: Format

    @classmethod
    def of(cls, brief: str, sections: Iterable[object], format: Format) -> Self:
        """Raises ValueError."""
        if isinstance(sections, str):
            raise ValueError("sections is a list of titles, not one text")
        read = tuple(map(_section, sections.items() if isinstance(sections, Mapping) else sections))
        if not str(brief or "").strip() or not read or not all(section.title for section in read):
            raise ValueError("it needs a brief, and sections that each have a title")
        if format not in _FORM:
            raise ValueError('format is "markdown" or "json"')
        if format == "json" and len({section.title for section in read}) < len(read):
            raise ValueError("in JSON the titles are the keys, so no two may be the same")
        return cls(str(brief), read, format)

    @property
    def digest(self) -> str:
        """Changes with anything that a part depends on, so that a changed brief reuses no old part."""
        said = [self.brief, [(section.title, section.description) for section in self.sections], self.format]
        return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16]

    def prompt(self, piece: Piece, before: str, was_refused: bool) -> list[dict[str, str]]:
        section = self.sections[piece.index]
        outline = "\n".join(f"{number}. {it.title}" for number, it in enumerate(self.sections, 1))
        task = [f"Write section {piece.index + 1}: {section.title}", section.description]
        if piece.path:
            # Read as a binary number, the path is the piece's place among its equals.
            number = int(piece.path.replace("a", "0").replace("b", "1"), 2) + 1
            total = 2 ** len(piece.path)
            task.append(
                f"It is too long for one reply. Divide it into {total} equal parts, and write only part {number}."
            )
            task.append(f"Stay under {piece.most_words} words." if piece.most_words else "Keep it short.")
        task.append(_FORM[self.format])
        if was_refused:
            task.append("Your last answer did not pass its check. Write it anew.")
        request = "\n".join(line for line in task if line)
        if before:
            ending = before[-_WHAT_CAME_BEFORE:]
            request = f"The text just before ends like this. Do not repeat it.\n…{ending}\n\n{request}"
        system = f"You write one part of a longer document, in the language of its brief.\n\nBrief:\n{self.brief}"
        return [
            {"role": "system", "content": f"{system}\n\nOutline:\n{outline}"},
            {"role": "user", "content": request},
        ]


def _section(given: object) -> Section:
    if isinstance(given, Mapping):
        given = given.get("title") or given.get("name"), given.get("description") or given.get("brief")
    title, description = given, ""
    if isinstance(given, tuple | list):
        title, description = (*given, "")[:2]
    return Section(" ".join(str(title or "").split()), str(description or "").strip())
