"""Read a routing file. Every problem names its place, its cause and, where there is one, its mend."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from notif_router import settings
from notif_router.limits import MIB
from notif_router.routing import json_text, review
from notif_router.routing.json_text import Document, JsonError, KeyPath
from notif_router.routing.schema import RoutingFile
from notif_router.routing.table import RoutingTable
from notif_router.routing.values import did_you_mean
from notif_router.support.phrases import Phrase, joined
from notif_router.support.text import decode_file

PACKAGED_FILE = Path(__file__).with_name("routage_notifs.json")
USUAL_FILE = Path("config/routage_notifs.json")

_LARGEST = 2 * MIB
_PLAIN_WORDS = {
    "missing": Phrase("this key is needed"),
    "model_type": Phrase("expected an object: { … }"),
    "dict_type": Phrase("expected an object: { … }"),
    "tuple_type": Phrase("expected a list: [ … ]"),
    "string_type": Phrase("expected text, in quotes"),
    "string_too_short": Phrase("this may not be empty"),
    "bool_type": Phrase("expected true or false"),
    "bool_parsing": Phrase("expected true or false"),
    "float_type": Phrase("expected a number"),
    "float_parsing": Phrase("expected a number, such as 0.5"),
    "int_type": Phrase("expected a whole number"),
    "int_parsing": Phrase("expected a whole number"),
    "int_from_float": Phrase("expected a whole number"),
}
_BOUNDS = {
    "greater_than": Phrase("expected a value greater than {bound}"),
    "greater_than_equal": Phrase("expected a value greater than or equal to {bound}"),
    "less_than_equal": Phrase("expected a value less than or equal to {bound}"),
    "literal_error": Phrase("expected a value {bound}"),
}


@dataclass(frozen=True)
class Problem:
    file: str
    line: int
    column: int
    key: str
    message: str

    def __str__(self) -> str:
        # The place is left as editors read it.
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        return joined(place, joined(self.key, self.message, by=": "), by="  ")


class RoutingFileError(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(joined(*map(str, problems), by="\n"))
        self.problems = problems


@dataclass(frozen=True)
class Loaded:
    table: RoutingTable
    warnings: list[Problem]


def routing_file_path() -> Path:
    if chosen := settings.setting("ROUTER_CONFIG"):
        return Path(os.path.expanduser(chosen))
    return USUAL_FILE if os.path.lexists(USUAL_FILE) else PACKAGED_FILE


def load(path: Path) -> Loaded:
    return load_bytes(read_bytes(path), path)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(_LARGEST + 1)
    except OSError as error:
        hint = Phrase("`notif-router init` writes one.") if isinstance(error, FileNotFoundError) else ""
        cause = joined(Phrase("{cause}.", cause=Phrase(str(error.strerror))), hint)
        raise RoutingFileError([Problem(str(path), 0, 0, "", cause)]) from None
    if len(raw) > _LARGEST:
        raise RoutingFileError([Problem(str(path), 0, 0, "", Phrase("larger than 2 MiB. Is it the routing file?"))])
    return raw


def load_bytes(raw: bytes, path: Path) -> Loaded:
    """Raises RoutingFileError, also when one of the file's own tests fails."""
    document = Document(decode_file(raw))

    def problems(findings: Iterator[review.Finding]) -> list[Problem]:
        found = [Problem(str(path), *document.position_of(at), _dotted(at), text) for at, text in findings]
        return sorted(found, key=lambda problem: (problem.line, problem.column))

    try:
        json_text.parse(document)
        table = RoutingTable(document.data, os.path.abspath(path))
    except JsonError as error:
        problem = Problem(str(path), *document.position(error.offset), _dotted(error.path), str(error))
        raise RoutingFileError([problem]) from None
    except ValidationError as error:
        raise RoutingFileError(problems(_explain(error, document))) from None
    if errors := problems(review.errors(table, document.data)):
        raise RoutingFileError(errors)
    return Loaded(table, problems(review.warnings(table)))


def plain_message(error: ErrorDetails) -> str:
    """pydantic's verdict without its jargon, and without the value, which may be a secret."""
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] in _BOUNDS:
        return _BOUNDS[error["type"]].given(bound=next(iter(error["ctx"].values())))
    return _PLAIN_WORDS.get(error["type"]) or error["msg"].replace("Input should be", "expected a value")


def _explain(error: ValidationError, document: Document) -> Iterator[review.Finding]:
    for details in error.errors():
        at = tuple(part for part in details["loc"] if part != "[key]")
        if details["type"] == "extra_forbidden":
            known = _keys_allowed(RoutingFile, at[:-1])
            hint = did_you_mean(str(at[-1]), known) or Phrase(" Known: {names}.", names=", ".join(known))
            message: str = Phrase("unknown key.{mend}", mend=hint)
        else:
            message = plain_message(details)
        # A list written as its only item has no [0] in the file.
        written: KeyPath = ()
        for part in at:
            if part != 0 or (*written, 0) in document.offsets:
                written = (*written, part)
        yield written, message


def _keys_allowed(model: type[BaseModel], path: KeyPath) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    if not path:
        return list(fields)
    inner, holds_named_sections = _section_in(fields[str(path[0])].annotation)
    rest = path[2:] if holds_named_sections else path[1:]
    return _keys_allowed(inner, tuple(part for part in rest if isinstance(part, str))) if inner else []


def _section_in(annotation: Any) -> tuple[type[BaseModel] | None, bool]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, False
    for argument in get_args(annotation):
        if inner := _section_in(argument)[0]:
            return inner, getattr(annotation, "__origin__", None) is dict
    return None, False


def _dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
