"""Each way that a turn or a job of Hermes ends badly, with the lines that show it.

Truncations and freezes are in `log.py`. A line that Hermes writes before it tries again does not belong here.
"""

import re
from typing import NamedTuple

from notif_router.support.phrases import Phrase


class Ending(NamedTuple):
    event: str
    # None when the status and the provider's words decide.
    kind: str | None
    # Each is matched from the start of what Hermes says. A sign that opens with a symbol is a line of the console.
    signs: tuple[str, ...]
    # Empty for the usual sentence of its kind.
    message: str = ""
    severity: str | None = None
    # Whether Hermes has just logged the failed attempt, with its status and its model.
    follows_an_attempt: bool = False


_WARNING_SIGN = "⚠\ufe0f? +"
_JOB = r"Job '(?P<job>.{1,200}?)'"
_PLATFORM = r"\[(?P<platform>[\w .-]{1,40})\]"
_PENDING_TOOL = r"Turn ended with pending tool result \(agent may appear stuck\)\. "


def _turn_ended(*reasons: str) -> str:
    return rf"(?:{_PENDING_TOOL})?Turn ended: reason=(?:{'|'.join(reasons)})\b"


FAILED_JOB = Ending(
    "workflow_error",
    "job_failed",
    (
        rf"{_JOB} failed: (?P<error_type>\w{{1,80}}):",
        # A name that was taken from a prompt may hold a line break.
        r"Job '(?P<job>[^']{1,200})$",
        rf"{_JOB}(?: not dispatched: |: no_agent=True but no script)",
        r"Error processing job (?P<job>\w{1,80}): ",
        r"Cron job future failed",
    ),
    Phrase("A scheduled job failed. `hermes cron list` shows its error."),
)

ENDINGS = (
    Ending(
        "llm_error",
        None,
        (
            r"API call failed after \d+ retries\. ?(?P<words>.*?)(?: \| provider=.*)?$",
            r"Non-retryable client error: (?P<words>.*)",
            r"❌ (?:API failed|Rate limited) after \d+ (?:retries|attempt) — (?P<words>.*)",
            r"❌ Non-retryable error \(HTTP \w+\): (?P<words>.*)",
            r"❌ (?P<words>(?:Billing or credits exhausted|Provider safety filter blocked|TLS certificate verif).*)",
            r"❌ [^:]{1,80} rejected the request and retrying won['’]t help: (?P<words>.*)",
            r"❌ (?P<words>The provider's (?:safety filter refused this request|security certificate could not be).*)",
            r"❌ (?P<words>(?:A firewall/CDN in front of the provider|Request still exceeded the provider's size).*)",
            r"❌ Provider reported usage/credit exhaustion \([^)]*\) — (?P<words>.*)",
        ),
        follows_an_attempt=True,
    ),
    Ending(
        "llm_error",
        "context_length",
        (
            r"Context length exceeded: [\d,]+ tokens\. Cannot compress further",
            r"Context compression failed after \d+ attempts",
            r"Context overflow \(\w+\) with auto-compaction disabled",
            r"413 (?:payload too large\. Cannot compress further|compression failed after \d+ attempts)",
            r"❌ (?:Context length exceeded|Payload too large) and cannot compress further",
            r"❌ Max compression attempts \(\d+\) reached",
            r"❌ Context overflow, but auto-compaction is disabled",
        ),
        follows_an_attempt=True,
    ),
    Ending(
        "llm_error",
        "bad_request",
        (
            r"Output-cap error not routed into compression",
            r"❌ The provider rejected the request because max_tokens exceeds",
        ),
        follows_an_attempt=True,
    ),
    Ending(
        "llm_error",
        "context_length",
        (
            r"Ollama runtime context too small for Hermes tool use",
            r"❌ Ollama runtime context is too small",
            _turn_ended("ollama_runtime_context_too_small"),
        ),
        Phrase("Ollama runs the model with a context that is too small for Hermes's tools."),
    ),
    Ending(
        "llm_error",
        "empty",
        (
            r"Empty response \(no content or reasoning\) after \d+ retries\. No fallback",
            r"Reasoning-only response \(no visible content\) after exhausting",
            r"Suppressing hidden-reasoning-only incomplete gateway turn",
            r"❌ Model returned no content after all retries",
            rf"{_WARNING_SIGN}Model produced reasoning but no visible response after all retries",
            _turn_ended("empty_response_exhausted"),
        ),
    ),
    Ending(
        "llm_error",
        "malformed",
        (
            r"Invalid API response after \d+ retries",
            r"❌ Max retries \(\d+\) exceeded for invalid responses",
            r"❌ Max retries \(\d+\) for incomplete scratchpad",
        ),
    ),
    Ending(
        "llm_error",
        "malformed",
        (r"❌ Max retries \(\d+\) for invalid tool calls exceeded",),
        Phrase("The model kept calling a tool that does not exist."),
    ),
    Ending(
        "llm_error",
        "malformed",
        (r"🔁 Response dominated by repeated text",),
        Phrase("The model kept repeating itself, and Hermes stopped it."),
    ),
    Ending(
        "llm_error",
        "content_filter",
        (
            r"Model declined to respond \(finish_reason=content_filter\)",
            rf"{_WARNING_SIGN}The model declined to respond to this request \(safety refusal\)",
        ),
    ),
    Ending("llm_error", "rate_limited", (r"⏳ Nous Portal rate limit active — resets in [^.]*\.$",)),
    Ending(
        "llm_error",
        "provider_error",
        (
            r"codex app-server turn failed",
            r"❌ All API retries exhausted with no successful response",
            _turn_ended("all_retries_exhausted_no_response"),
        ),
    ),
    # The next two are warnings because the user still gets an answer, which says that the work is not finished.
    Ending(
        "workflow_error",
        "iteration_limit",
        (
            rf"{_WARNING_SIGN}Iteration budget exhausted \(\d+/\d+\) — asking model",
            rf"{_WARNING_SIGN}Reached maximum iterations \(\d+\)",
            r"Job '.{1,200}?' reached the iteration limit",
            _turn_ended("max_iterations_reached", "budget_exhausted"),
        ),
        Phrase("The agent used all of its iterations before it had finished."),
        severity="warning",
    ),
    Ending(
        "workflow_error",
        "tool_loop",
        (rf"{_WARNING_SIGN}Tool guardrail halted (?P<tool>[\w.-]{{1,80}}):", _turn_ended("guardrail_halt")),
        Phrase("Hermes stopped the agent, which kept calling a tool without progress."),
        severity="warning",
    ),
    Ending(
        "workflow_error",
        "crashed",
        (
            r"❌ Error during local message processing after",
            _turn_ended("local_processing_error", "error_near_max_iterations"),
            r"Agent error in session ",
            r"Background task \S+ failed$",
            r"Proxy connection error to ",
            rf"{_PLATFORM} Error handling message: ",
        ),
        Phrase("An error inside Hermes ended the turn. Its errors.log has the details."),
    ),
    # It stands below every ending that knows the turn's reason, since the first match wins.
    Ending(
        "workflow_error",
        "unfinished",
        (_PENDING_TOOL,),
        Phrase("The turn ended after a tool had run, and the agent gave no answer."),
    ),
    Ending(
        "workflow_error",
        "delivery_failed",
        (
            rf"{_JOB}: (?:delivery error: |delivery to \S+ (?:failed: |skipped ))",
            rf"{_JOB}: (?:no delivery target resolved|failed to load gateway config|unknown platform ')",
            rf"{_JOB}: platform '(?P<platform>[\w.-]{{1,40}})' not configured",
            r"Delivery failed for job (?P<job>\w{1,80}): ",
        ),
        Phrase("The result of a scheduled job was not delivered. `hermes cron list` shows why."),
    ),
    Ending(
        "workflow_error",
        "delivery_failed",
        (
            rf"{_JOB}: (?:cannot send media|media send failed|failed to send media) ",
            rf"{_JOB}: \d+ media attachment\(s\) not delivered",
        ),
        Phrase("An attachment of a scheduled job was not delivered."),
        severity="warning",
    ),
    Ending(
        "workflow_error",
        "delivery_failed",
        (
            rf"{_PLATFORM} Failed to deliver response after \d+ retries",
            rf"{_PLATFORM} (?:Fallback send also failed|response_delivery_dropped):",
        ),
        Phrase("The agent's answer was not delivered to its chat."),
    ),
    Ending(
        "workflow_error",
        "job_failed",
        (rf"{_JOB} \(ID: \w+\): blocked by prompt-injection scanner",),
        Phrase("Hermes's scanner for prompt injection blocked a scheduled job."),
    ),
    FAILED_JOB,
)
_SIGNS = [(re.compile(sign), ending) for ending in ENDINGS for sign in ending.signs]


def find_ending(text: str) -> tuple[Ending, re.Match[str]] | None:
    for sign, ending in _SIGNS:
        found = sign.match(text)
        if found:
            return ending, found
    return None
