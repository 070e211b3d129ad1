"""The daily post about LLM calls. A phone's notification shows only its first line."""

from notif_router.notices.words import Words
from notif_router.operations import Report
from notif_router.transports.markdown import code_span

_MOST_LINES = 5
_LONGEST_NAME = 60


def usage_as_markdown(report: Report, words: Words) -> str:
    if not report["calls"]:
        return words("LLM calls in the last 24 h: none")
    lines = [words("LLM calls in the last 24 h: {figures}", figures=usage_in_words(report, words)), ""]
    costliest = sorted(report["groups"], key=lambda group: -(group["cost"] or 0))
    for group in costliest[:_MOST_LINES]:
        names = [code_span(str(group[key]), _LONGEST_NAME) for key in ("model", "source")]
        lines.append(f"- {' · '.join(names)}{words(': ')}{usage_in_words(group, words)}")
    if report["failures"]:
        kinds = list(report["failures_by_kind"].items())[:_MOST_LINES]
        named = ", ".join(f"{code_span(kind, _LONGEST_NAME)} ×{words.number(count)}" for kind, count in kinds)
        lines += ["", words("Failures: {kinds}.", kinds=named)]
    if len(costliest) > _MOST_LINES:
        lines += [
            "",
            words(
                "And {count} more. {command} lists them.",
                count=len(costliest) - _MOST_LINES,
                command="`notif-router report`",
            ),
        ]
    return "\n".join(lines)


def usage_in_words(figures: Report, words: Words) -> str:
    parts = [words("{count} call{s}", count=words.number(figures["calls"]))]
    if figures["failures"]:
        parts.append(words("{share} failed", share=words.percent(figures["failure_rate"])))
    if figures["cost"] is not None:
        parts.append(f"{words.money(figures['cost'])} {figures['currency']}")
    if figures["unpriced_calls"]:
        parts.append(words("{count} unpriced", count=words.number(figures["unpriced_calls"])))
    return ", ".join(parts)
