"""What `status` mentions, although it does not make the service unhealthy."""

from collections.abc import Iterator

import redis

from notif_router import limits, settings
from notif_router.model.incidents.hold import Hold
from notif_router.operations.health.problems import MOST_NAMED
from notif_router.operations.reports.budgets import BudgetReport
from notif_router.routing.table import RoutingTable
from notif_router.store.health import disk
from notif_router.store.health.presence import Process
from notif_router.store.health.refusals import Refusals
from notif_router.store.lookup.records import Totals
from notif_router.store.outbox import listening
from notif_router.support.phrases import Phrase, joined, labelled

_MOST_REFUSALS_NAMED = 10
_BY_COUNTER = {
    "dead_forgotten": Phrase("Lost past the dead list's cap of {cap}: {count}.", cap=limits.DEAD_DELIVERIES),
    "history_forgotten_early": Phrase("Forgotten early from history, because Redis needed the room: {count}."),
    "runs_refused": Phrase(
        "Runs not followed, past the caps of {cap} jobs, {share} for one source: {count}. Their failures were told.",
        cap=limits.JOBS,
        share=limits.JOBS_OF_A_SOURCE,
    ),
    "runs_unrecorded": Phrase("Runs missing from their jobs' history, because the database was away: {count}."),
    "shortened": Phrase("Posts shortened, because their channel was far behind and Redis short of memory: {count}."),
    "crowded": Phrase("Events grouped coarsely or posted alone, because too many incidents were open: {count}."),
}


def of_the_counts(totals: Totals, workers: list[Process], spooled: int, old_dead: int) -> Iterator[str]:
    if any(worker.draws_in_terminal for worker in workers):
        yield Phrase("No Mattermost setting: alerts are drawn in the terminal of `up`, and posted nowhere.")
    if not settings.setting("ROUTER_REDIS_URL") and disk.is_nearly_full(disk.redis_folder()):
        yield Phrase("The disk of ROUTER_HOME is nearly full. Once it is, no alert can be stored or posted.")
    if old_dead:
        # The newer ones are a problem.
        yield Phrase(
            "Given up on more than 24 h ago: {count}. `notif-router dead` lists them, and `replay` sends them.",
            count=old_dead,
        )
    if spooled:
        yield Phrase("In this disk's spool: {count}. They go out as soon as Redis takes them.", count=spooled)
    if totals.calls and not any(worker.role == "record" for worker in workers):
        yield Phrase("LLM calls waiting for `notif-router worker record`: {count}.", count=totals.calls)
    if totals.refused_calls:
        lost = totals.counts.get("calls_forgotten", 0)
        yield Phrase(
            "LLM calls that the database refuses, retried hourly: {count} ({lost} lost).",
            count=totals.refused_calls,
            lost=lost,
        )
    for counter, note in _BY_COUNTER.items():
        if count := totals.counts.get(counter):
            yield note.given(count=count)


def of_refused_requests(refused: list[Refusals], now: float) -> Iterator[str]:
    for it in refused[:_MOST_REFUSALS_NAMED]:
        last = Phrase("The last got {status}, {age:duration} ago", status=it.status, age=now - it.at)
        refusals = Phrase("Requests refused from {source}: {count}.", source=it.source, count=it.count)
        yield joined(refusals, labelled(last, it.cause))
    if others := refused[_MOST_REFUSALS_NAMED:]:
        yield Phrase("Other senders were refused too: {count}. `status --json` lists them.", count=len(others))


def of_spent_budgets(budgets: list[BudgetReport]) -> Iterator[str]:
    all_spent = sorted((it for it in budgets if it["level"] == "critical"), key=lambda it: not it["stops"])
    for it in all_spent[:MOST_NAMED]:
        whose = Phrase(" of {spender}", spender=it["spender"]) if it["spender"] else ""
        spent = Phrase(
            "The budget “{name}”{whose} is spent: {amounts}.", name=it["name"], whose=whose, amounts=it["in_words"]
        )
        yield joined(spent, Phrase("Its calls are refused until {until}.", until=it["until"]) if it["stops"] else "")
    if others := all_spent[MOST_NAMED:]:
        yield Phrase(
            "Other spenders are past a limit too: {count}. `notif-router report` lists them.", count=len(others)
        )


def of_inhibitions(holds: list[Hold]) -> Iterator[str]:
    inhibitions = [hold for hold in holds if hold.inhibition]
    for hold in [hold for hold in inhibitions if hold.events][:MOST_NAMED]:
        yield Phrase("Events held by {reason}: {count}.", reason=hold.holder, count=hold.events)
    if (count := len(inhibitions)) >= limits.INHIBITIONS:
        yield Phrase(
            '"inhibit" has {count} causes at once, which is its cap. A further cause holds nothing.', count=count
        )


def of_listening(client: redis.Redis, table: RoutingTable) -> Iterator[str]:
    for name in table.outbox_names:
        bookmark, has_live_threads = listening.look(client, name)
        if bookmark and bookmark.trouble and has_live_threads:
            yield Phrase(
                "What people answer in {channel} cannot be read: {cause}", channel=name, cause=bookmark.trouble
            )
