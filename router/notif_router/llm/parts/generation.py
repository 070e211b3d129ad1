"""`generate_in_parts`: one call a part, each checked and saved before the next."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from notif_router import settings
from notif_router.llm import reporting
from notif_router.llm.call import CallRunner, Request, refuse_async
from notif_router.llm.endpoint import Endpoint
from notif_router.llm.parts.assembly import assemble, tidy
from notif_router.llm.parts.outline import Format, Outline, Piece
from notif_router.llm.result import Answer, CallError, CallFailedError, CallResult
from notif_router.producer import api
from notif_router.producer.repair import to_text
from notif_router.producer.reported import was_reported
from notif_router.support.phrases import Phrase
from notif_router.support.signals import is_from_signal_handler
from notif_router.support.swallow import swallow
from notif_router.support.text import decode_file, encodable, write_atomically

_TRIES_PER_PART = 3
_LONGEST_REASON = 600
# These are how a check says no, `json.loads` included. Any other exception ends the run.
_REFUSALS = (ValueError, AssertionError, LookupError)

Callback = Callable[[Any], object]


@dataclass(frozen=True)
class Part:
    index: int
    title: str
    content: str
    path: Path | None = None
    # It was found in the working folder, and cost nothing.
    reused: bool = False


@dataclass(frozen=True)
class Document:
    success: bool
    content: str | None
    error: CallError | None
    # On a failure, those that were finished.
    parts: list[Part] = field(default_factory=list)


def generate_in_parts(
    brief: str,
    sections: Iterable[object],
    *,
    model: str,
    workdir: str | os.PathLike[str] | None = None,
    verify: Callback | None = None,
    review: Callback | None = None,
    deliver: Callback | None = None,
    format: Format = "markdown",
    max_depth: int = 3,
    on_part: Callable[[Part], object] | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    source: str | None = None,
    max_tokens: int | None = None,
    stream: bool = False,
    deadline: float | str = 300,
    retries: int = 2,
    extra_body: Mapping[str, Any] | None = None,
) -> Document:
    """Write a long document section by section. A failure is a result and one alert; calling again resumes.

    `verify` gets each part and must return a true value. `review` gets the whole, and refuses it by returning False.
    `deliver` then gets it once. Each is given text. Raises ValueError for an outline that cannot be used.
    """
    refuse_async(verify=verify, review=review, deliver=deliver, on_part=on_part)
    outline = Outline.of(brief, sections, format)
    folder = Path(workdir or os.path.join(settings.home(), "parts"), outline.digest)
    request = Request(model, None, max_tokens, None, stream, extra_body)
    writer = _Writer(
        outline,
        folder,
        request,
        lambda: CallRunner(Endpoint(base_url, api_key), source, deadline, retries),
        verify,
        max_depth,
    )
    with swallow("writing a document in parts") as writing:
        try:
            settings.make_private_folder(str(folder))
            whole = assemble(outline, writer.write_all(on_part))
            document = Document(True, whole, None, writer.parts)
            if review and _run_callback(review, Answer.of(whole, document)) is False:
                return Document(
                    False, whole, CallError("refused", Phrase("The review refused the document.")), writer.parts
                )
            if deliver:
                _run_callback(deliver, Answer.of(whole, document))
        except _GaveUpError as failure:
            result = CallResult(False, None, None, failure.error, model=model, latency_ms=writer.milliseconds)
            reporting.alert(result, source, part=f"{writer.section + 1} of {len(outline.sections)}")
            return Document(False, None, failure.error, writer.parts)
        except _CallbackError as failure:
            return _report_exception(failure.error, source, writer.parts)
        except OSError as error:
            if is_from_signal_handler(error):
                raise
            return _report_exception(error, source, writer.parts)
    if writing.error is not None:
        writing.raise_if_interrupted()
        return _report_exception(writing.error, source, writer.parts)
    # Otherwise next week's run of the same brief would be handed this week's document.
    if workdir is None:
        shutil.rmtree(folder, ignore_errors=True)
    return document


def _report_exception(error: BaseException, source: str | None, parts: list[Part]) -> Document:
    if not was_reported(error):
        api.emit("workflow_error", source=source, error=error, workflow="generate_in_parts")
    return Document(False, None, CallError("workflow_error", to_text(error, _LONGEST_REASON)), parts)


class _GaveUpError(CallFailedError):
    """One of our own calls failed. A failed call that a callback made is not this, and is reported already."""


class _CallbackError(Exception):
    """One of the caller's functions raised `error`."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


def _run_callback(callback: Callback, argument: object) -> object:
    with swallow("running a callback", foreign=True) as running:
        return callback(argument)
    running.raise_if_interrupted()
    assert running.error is not None
    raise _CallbackError(running.error)


class _Writer:
    def __init__(
        self,
        outline: Outline,
        folder: Path,
        request: Request,
        new_runner: Callable[[], CallRunner],
        verify: Callback | None,
        max_depth: int,
    ) -> None:
        self.parts: list[Part] = []
        self.section = 0
        self._outline = outline
        self._folder = folder
        self._request = request
        self._new_runner = new_runner
        self._verify = verify
        self._max_depth = max_depth
        self._started = time.monotonic()

    @property
    def milliseconds(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

    def write_all(self, on_part: Callable[[Part], object] | None) -> list[list[str]]:
        """Raises _GaveUpError on giving up."""
        for index in range(len(self._outline.sections)):
            self.section, pending = index, [Piece(index)]
            while pending:
                piece = pending.pop(0)
                outcome = self._saved(piece) or self._known_split(piece) or self._write(piece)
                if isinstance(outcome, list):
                    pending[:0] = outcome
                    continue
                self.parts.append(outcome)
                if on_part:
                    _run_callback(on_part, outcome)
        return [[it.content for it in self.parts if it.index == index] for index in range(self.section + 1)]

    def _path(self, piece: Piece) -> Path:
        return self._folder / f"{piece.name}.{'md' if self._outline.format == 'markdown' else 'json'}"

    def _cut_mark(self, piece: Piece) -> Path:
        """The file that says this piece was cut. Another model or limit has another file, so is tried afresh."""
        request = self._request
        digest = hashlib.sha256(repr((request.model, request.max_tokens, request.extra_body)).encode()).hexdigest()
        return self._folder / f"{piece.name}.cut-{digest[:8]}"

    def _checked(self, piece: Piece, text: str) -> Part | None:
        title = self._outline.sections[piece.index].title
        try:
            content = tidy(encodable(text), title, self._outline.format)
        except (ValueError, RecursionError):
            return None
        part = Part(piece.index, title, content, self._path(piece))
        if _run_callback(self._passes_verify, part):
            return part
        return None

    def _passes_verify(self, part: Part) -> bool:
        if self._verify is None:
            return True
        try:
            return bool(self._verify(Answer.of(part.content, part)))
        except _REFUSALS:
            return False

    def _saved(self, piece: Piece) -> Part | None:
        path = self._path(piece)
        if not path.exists():
            return None
        part = self._checked(piece, decode_file(path.read_bytes()))
        return part and replace(part, reused=True)

    def _known_split(self, piece: Piece) -> list[Piece] | None:
        mark = self._cut_mark(piece)
        if mark.exists():
            return self._split(piece, int(mark.read_text() or 0))
        prefix = piece.name if piece.path else f"{piece.name}-"
        has_saved_halves = any(self._folder.glob(f"{prefix}[ab]*{self._path(piece).suffix}"))
        if has_saved_halves:
            return piece.halves(None)
        return None

    def _split(self, piece: Piece, tokens: int) -> list[Piece]:
        if len(piece.path) >= self._max_depth:
            message = Phrase(
                "A part is still cut at the output limit after being split. Raise max_tokens, or use smaller sections."
            )
            raise _GaveUpError(CallError("truncated", message))
        return piece.halves(tokens)

    def _write(self, piece: Piece) -> Part | list[Piece]:
        before = self.parts[-1].content if self.parts else ""
        for attempt in range(_TRIES_PER_PART):
            request = replace(self._request, messages=self._outline.prompt(piece, before, attempt > 0))
            runner = self._new_runner()
            result = runner.ask_and_record(request)
            error = result.error
            if error and error.kind == "truncated" and not (error.retryable and piece.path):
                tokens = int(runner.tokens_when_cut or request.max_tokens or 0)
                # A stream that merely broke off is split once, and may go through whole next time.
                if not error.retryable:
                    write_atomically(self._cut_mark(piece), str(tokens))
                return self._split(piece, tokens)
            if error:
                raise _GaveUpError(error)
            part = self._checked(piece, result.content or "")
            if part:
                write_atomically(self._path(piece), part.content + "\n")
                return part
        raise _GaveUpError(
            CallError(
                "malformed", Phrase("A part failed its check {number} times.", number=_TRIES_PER_PART), None, True
            )
        )
