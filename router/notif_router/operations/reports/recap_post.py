"""The weekly post. A phone's notification shows only its first line."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from notif_router.notices.words import Words
from notif_router.operations.reports.failures import Fault
from notif_router.operations.reports.recap import Allowance, Muted, Recap, unfolded_in_words
from notif_router.operations.reports.usage_post import usage_in_words
from notif_router.telemetry.budgets import WARN_AT, amount_in_words
from notif_router.transports.markdown import code_span

_MOST_FAULTS = 3
_MOST_BUDGETS = 2
_LONGEST_TITLE = 100


def recap_as_markdown(report: Recap, words: Words) -> str:
    headline = words.counted(
        "Weekly recap: {count:number} incident, {critical:number} critical (the week before: {before:number})",
        "Weekly recap: {count:number} incidents, {critical:number} critical (the week before: {before:number})",
        report["incidents"],
        critical=report["critical"],
        before=report["previous"]["incidents"],
    )
    quote = partial(code_span, limit=_LONGEST_TITLE)
    faults = [
        f"- **{count_in_words(it, words)}** {quote(words.show(it['title']))}" for it in report["top"][:_MOST_FAULTS]
    ]
    lines = figures_in_words(report, words, quote)
    lines += _named(words("Jobs that stopped"), report["stopped_jobs"]["top"], report["stopped_jobs"]["more"], words)
    lines += _named(words("Drift"), report["drift"]["top"], report["drift"]["more"], words)
    lines += _named(words("Muted faults"), report["muted"], 0, words)
    # Nobody acts on how many sales were announced.
    needless = None if report["unfolded_failures"] else unfolded_in_words(report["unfolded"])
    lines += [code_span(words.show(note)) for note in report["notes"] if note != needless]
    return "\n\n".join(filter(None, [headline, "\n".join(faults), "\n".join(lines)]))


def count_in_words(fault: Fault, words: Words) -> str:
    return ("≈" if fault["estimated"] else "×") + words.number(fault["count"])


def _named(heading: str, listed: Sequence[Fault | Muted], more: int, words: Words) -> list[str]:
    if not listed:
        return []
    titles = [code_span(words.show(it["title"]), _LONGEST_TITLE) for it in listed[:_MOST_FAULTS]]
    count = len(listed) + more
    return [words.labelled(f"{heading} ({count})", ", ".join(titles) + "…" * (count > len(titles)))]


def figures_in_words(report: Recap, words: Words, quote: Callable[[str], str]) -> list[str]:
    """A few short lines. Each figure has the one of the period before in brackets. `quote` is for users' text."""
    previous, lines = report["previous"], []

    def counts(key: Literal["new", "came_back", "unacknowledged"]) -> str:
        return f"{words.number(report[key]['count'])} ({words.number(previous[key]['count'])})"

    def times(key: Literal["seconds_to_acknowledge", "seconds_to_resolve"]) -> str:
        now, before = ("–" if it is None else words.duration(it) for it in (report[key], previous[key]))
        return f"{now} ({before})"

    if report["incidents"] or previous["incidents"]:
        values = {"new": counts("new"), "back": counts("came_back"), "unacknowledged": counts("unacknowledged")}
        lines.append(words("New: {new}. Came back: {back}. Nobody acknowledged: {unacknowledged}.", **values))
        values = {"acknowledge": times("seconds_to_acknowledge"), "resolve": times("seconds_to_resolve")}
        lines.append(words("Time to acknowledge: {acknowledge}. To resolve: {resolve}.", **values))
    if report["llm"] and previous["llm"] and (report["llm"]["calls"] or previous["llm"]["calls"]):
        now, before = (usage_in_words(it, words) for it in (report["llm"], previous["llm"]))
        lines.append(words("LLM: {now} (before: {before}).", now=now, before=before))
        fullest = sorted(report["llm"]["budgets"], key=lambda it: -it["spent"] / it["allowed"])[:_MOST_BUDGETS]
        lines += [_budget(budget, words, quote) for budget in fullest if is_tight(budget)]
    return lines


def is_tight(budget: Allowance) -> bool:
    return budget["spent"] >= WARN_AT * budget["allowed"]


def _budget(budget: Allowance, words: Words, quote: Callable[[str], str]) -> str:
    name = quote(" · ".join(filter(None, (budget["name"], budget["spender"]))))
    spent, allowed = (amount_in_words(it, budget["unit"]) for it in (budget["spent"], budget["allowed"]))
    return words(
        "Budget {name}: {spent} spent, of {allowed} allowed over this period.", name=name, spent=spent, allowed=allowed
    )
