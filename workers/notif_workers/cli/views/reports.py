"""What `report` and `recap` answer."""

from collections.abc import Sequence

from notif_router.notices.kinds import name_of_a_failed_call
from notif_router.notices.words import Words
from notif_router.operations.reports.budgets import BudgetReport
from notif_router.operations.reports.failures import Fault
from notif_router.operations.reports.recap import Recap
from notif_router.operations.reports.recap_post import count_in_words, figures_in_words
from notif_router.operations.reports.usage import CallReport, Usage
from notif_router.support.text import clip
from notif_router.telemetry.tally import Figures
from notif_workers.cli.views.terminal import say, table

_LONGEST_MODEL = 48


def usage(data: Usage, words: Words) -> None:
    rows = [
        [clip(group["model"] or "", _LONGEST_MODEL), group["source"], *_cells(group, words)] for group in data["groups"]
    ]
    if len(rows) > 1:
        rows.append(["Total", "", *_cells(data, words)])
    headings = [words("Model"), words("Source"), words("Calls"), words("Failed"), "p50 / p95 / p99 ms"]
    headings += [f"{words('Cost')} ({data['currency']})", words("Of it wasted"), words("Unpriced")]
    table(headings, rows, words("No LLM call since {since}.", since=data["since"]))
    if data["estimated_calls"]:
        say(words.labelled(words("Calls with an estimated cost"), words.number(data["estimated_calls"])))
    if calls := data.get("latest_calls"):
        say()
        _latest_calls(calls, words)
    if data["budgets"]:
        say()
        table(
            ("Budget", words("Of"), words("Spent"), "%", words("Until")),
            [_budget(it, words) for it in data["budgets"]],
            "",
        )


def _budget(it: BudgetReport, words: Words) -> tuple[str, ...]:
    share = words.percent(it["spent"] / it["limit"])
    return it["name"], it["spender"] or words("all"), it["in_words"], share, it["until"]


def _latest_calls(calls: Sequence[CallReport], words: Words) -> None:
    rows = []
    for it in calls:
        outcome = words.show(name_of_a_failed_call(it["error_kind"])) if it["error_kind"] else words("succeeded")
        latency = "–" if it["latency_ms"] is None else words.number(it["latency_ms"])
        rows.append((it["at"], clip(it["model"] or "", _LONGEST_MODEL), outcome, latency, words.money(it["cost"])))
    table((words("Latest calls"), words("Model"), words("Outcome"), "ms", words("Cost")), rows, "")


def _cells(figures: Figures, words: Words) -> list[str]:
    by_kind = figures["failures_by_kind"].items()
    kinds = ", ".join(f"{words.show(name_of_a_failed_call(kind))} ×{count}" for kind, count in by_kind)
    failed = f"{words.percent(figures['failure_rate'])} ({kinds})" if kinds else "0"
    latency = " / ".join("–" if value is None else str(value) for value in figures["latency_ms"].values())
    costs = words.money(figures["cost"]), words.money(figures["wasted_cost"])
    return [words.number(figures["calls"]), failed, latency, *costs, words.number(figures["unpriced_calls"])]


def recap(data: Recap, words: Words) -> None:
    counts = {
        key: f"{words.number(data[key])} ({words.number(data['previous'][key])})" for key in ("incidents", "critical")
    }
    events = (("≈" * it["events_are_estimated"]) + words.number(it["events"]) for it in (data, data["previous"]))
    counts["events"] = "{} ({})".format(*events)
    say(words("Since {since}, with the period before in brackets:", since=data["since"]))
    say(words("Incidents: {incidents}. Critical: {critical}. Events: {events}.", **counts))
    for line in figures_in_words(data, words, quote=str):
        say(line)
    for note in data["notes"]:
        say(f"! {note}", "yellow")
    _faults(words("What failed most"), data["top"], data["more"], words)
    for heading, listed in (
        (words("Jobs that stopped"), data["stopped_jobs"]),
        (words("Drift"), data["drift"]),
        (words("What is new"), data["new"]),
        (words("What came back"), data["came_back"]),
        (words("What nobody acknowledged"), data["unacknowledged"]),
    ):
        _faults(heading, listed["top"], listed["more"], words)
    if data["muted"]:
        say("\n" + words("Muted faults"))
    for it in data["muted"]:
        say(f"  ×{words.number(it['held'])}  {clip(it['title'], 110)} ({it['author']}, {it['since']})")


def _faults(heading: str, faults: Sequence[Fault], more: int, words: Words) -> None:
    if faults:
        say(f"\n{heading}")
    for fault in faults:
        before = ""
        if "previous_count" in fault:
            before = f" ({'≈' * fault['previous_estimated']}{words.number(fault['previous_count'])})"
        say(f"  {count_in_words(fault, words)}{before}  {clip(fault['title'], 110)}")
    if more:
        say("  " + words("And {count} more. The console lists them, under Live and Ended.", count=words.number(more)))
