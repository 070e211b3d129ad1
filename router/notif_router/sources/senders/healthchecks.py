"""A ping, as tools send it to healthchecks' slug URLs: JOB, JOB/start, JOB/fail, JOB/log or JOB/EXIT_STATUS."""

from notif_router.causes import reader
from notif_router.masking import mask_text
from notif_router.sources import Arguments
from notif_router.sources.bodies import text_of
from notif_router.sources.senders.contract import Ignored, Item, Ran, Request
from notif_router.support.phrases import Phrase, labelled
from notif_router.support.text import shorten

# Of a longer log, the end is read, which is where it says what went wrong.
LOG_BYTES = 100_000
_LONGEST_OUTPUT = 8000
_HIGHEST_STATUS = 255


def parse(job: str, ending: str, request: Request) -> list[Item]:
    """`ending` is what follows the job in the URL."""
    details = {"run": request.query.get("rid", "")}
    if ending == "start":
        return [Ran(job, "start", details | {"must_end_in_grace": True})]
    if ending == "log":
        return [Ignored("a log says nothing of how a run went")]
    if ending == "fail":
        return [Ran(job, "failed", details, _failure(job, None, request.body))]
    digits = ending or "0"
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 4 and int(digits) <= _HIGHEST_STATUS):
        raise ValueError(Phrase("after the job comes nothing, start, fail, log, or an exit status from 0 to 255"))
    if int(digits) == 0:
        return [Ran(job, "ok", details)]
    return [Ran(job, "failed", details, _failure(job, int(digits), request.body))]


def _failure(job: str, status: int | None, body: bytes) -> Arguments:
    # Masked before it is cut, so that no secret loses the name that gives it away.
    log = mask_text(text_of(body[-LOG_BYTES:]))
    fields: dict[str, object] = {"workflow": job} if status is None else {"workflow": job, "exit_code": status}
    heading = "" if status is None else Phrase("exit code {number}", number=status)
    event: Arguments = {"event": "workflow_error", "message": heading, "fields": fields}
    if not log:
        return event | {"message": heading or Phrase("The run ended with an error")}
    cause = reader.find_failure(log)
    if cause and cause.is_trace:
        return event | {"error": reader.excerpt(log, _LONGEST_OUTPUT)}
    # A log varies from run to run, so one line alone names the fault.
    said = cause.line if cause else reader.last_words(log)
    if log != said:
        fields["stderr"] = shorten(log, _LONGEST_OUTPUT)
    return event | {"message": labelled(heading, said) if heading else said}
