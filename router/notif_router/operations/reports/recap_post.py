"""The weekly post. A phone's notification shows only its first line."""

from collections.abc import Callable
from functools import partial

from notif_router.notices.words import Words
from notif_router.operations import Report
from notif_router.operations.reports.usage_post import usage_in_words
from notif_router.telemetry.budgets import amount_in_words
from notif_router.transports.markdown import code_span

_MOST_FAULTS = 3
_MOST_BUDGETS = 2
_LONGEST_TITLE = 100


def recap_as_markdown(report: Report, words: Words) -> str:
    previous = report["previous"]
    values = {
        "count": words.number(report["incidents"]),
        "critical": words.number(report["critical"]),
        "before": words.number(previous["incidents"]),
    }
    headline = words("Weekly recap: {count} incident{s}, {critical} critical (the week before: {before})", **values)
    faults = [
        f"- **×{words.number(it['count'])}** {code_span(it['title'], _LONGEST_TITLE)}"
        for it in report["top"][:_MOST_FAULTS]
    ]
    lines = figures_in_words(report, words, partial(code_span, limit=_LONGEST_TITLE))
    lines += [code_span(words.diagnosis(note)) for note in report["notes"]]
    return "\n\n".join(filter(None, [headline, "\n".join(faults), "\n".join(lines)]))


def figures_in_words(report: Report, words: Words, quote: Callable[[str], str]) -> list[str]:
    """A few short lines. Each figure has the one of the period before in brackets. `quote` is for users' text."""
    previous, lines = report["previous"], []

    def counts(key: str) -> str:
        return f"{words.number(report[key]['count'])} ({words.number(previous[key]['count'])})"

    def times(key: str) -> str:
        now, before = ("–" if it[key] is None else words.duration(it[key]) for it in (report, previous))
        return f"{now} ({before})"

    if report["incidents"] or previous["incidents"]:
        values = {"new": counts("new"), "back": counts("came_back"), "unacknowledged": counts("unacknowledged")}
        lines.append(words("New: {new}. Came back: {back}. Nobody acknowledged: {unacknowledged}.", **values))
        values = {"acknowledge": times("seconds_to_acknowledge"), "resolve": times("seconds_to_resolve")}
        lines.append(words("Time to acknowledge: {acknowledge}. To resolve: {resolve}.", **values))
    if report["llm"] and (report["llm"]["calls"] or previous["llm"]["calls"]):
        now, before = (usage_in_words(it["llm"], words) for it in (report, previous))
        lines.append(words("LLM: {now} ({before}).", now=now, before=before))
        fullest = sorted(report["llm"]["budgets"], key=lambda it: -it["spent"] / it["allowed"])[:_MOST_BUDGETS]
        lines += [_budget(budget, words, quote) for budget in fullest if budget["spent"]]
    return lines


def _budget(budget: Report, words: Words, quote: Callable[[str], str]) -> str:
    name = quote(" · ".join(filter(None, (budget["name"], budget["spender"]))))
    spent, allowed = (amount_in_words(budget[key], budget["unit"], words) for key in ("spent", "allowed"))
    return words(
        "Budget {name}: {spent} spent, of {allowed} allowed over this period.", name=name, spent=spent, allowed=allowed
    )
