"""The daily post about LLM calls. A phone's notification shows only its first line."""

from notif_router.notices.kinds import name_of_a_failed_call
from notif_router.notices.words import Words
from notif_router.operations.reports.usage import Usage
from notif_router.telemetry.budgets import amount_in_words
from notif_router.telemetry.tally import Figures
from notif_router.transports.markdown import code_span

_MOST_LINES = 5
_LONGEST_NAME = 60


def usage_as_markdown(report: Usage, words: Words) -> str:
    if not report["calls"]:
        return words("LLM calls in the last 24 h: none")
    lines = [words("LLM calls in the last 24 h: {figures}", figures=usage_in_words(report, words)), ""]
    costliest = sorted(report["groups"], key=lambda group: -(group["cost"] or 0))
    for group in costliest[:_MOST_LINES]:
        names = [code_span(str(name), _LONGEST_NAME) for name in (group["model"], group["source"])]
        lines.append("- " + words.labelled(" · ".join(names), usage_in_words(group, words)))
    if report["failures"]:
        kinds = list(report["failures_by_kind"].items())[:_MOST_LINES]
        named = ", ".join(
            f"{code_span(words.show(name_of_a_failed_call(kind)), _LONGEST_NAME)} ×{words.number(count)}"
            for kind, count in kinds
        )
        lines += ["", words("Failures: {kinds}.", kinds=named)]
    if more := len(costliest[_MOST_LINES:]):
        lines += ["", words("And {count} more. {command} lists them.", count=more, command="`notif-router report`")]
    return "\n".join(lines)


def usage_in_words(figures: Figures, words: Words) -> str:
    parts = [words(amount_in_words(figures["calls"], "calls"))]
    if figures["failures"]:
        parts.append(words("{share} failed", share=words.percent(figures["failure_rate"])))
    if figures["cost"] is not None:
        parts.append(f"{words.money(figures['cost'])} {figures['currency']}")
    if figures["estimated_calls"]:
        parts.append(words("{count} estimated", count=words.number(figures["estimated_calls"])))
    if figures["unpriced_calls"]:
        parts.append(words("{count} unpriced", count=words.number(figures["unpriced_calls"])))
    return ", ".join(parts)
