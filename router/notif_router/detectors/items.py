"""A run that succeeds, yet finds nothing or stops short of a node that it always reached."""

from notif_router.detectors.trouble import Trouble
from notif_router.limits import DAY
from notif_router.model.jobs.history import Reached, Streak
from notif_router.model.jobs.report import Report
from notif_router.support.phrases import Phrase

_RUNS_NEEDED = 10
_MISSES_TOLD = 2
_MOST_DOUBLINGS = 8
# A job that has found nothing for a night is trusted again only after a whole week, with its weekend.
_DISTRUST_PER_DRY_SECOND, _LONGEST_DISTRUST = 20, 8 * DAY
_BREAKS_FORGOTTEN_AFTER = 35 * DAY
_MOST_NODES = 100


def too_few(items: int, least: int) -> Trouble | None:
    if items >= least:
        return None
    message = Phrase.counted(
        "The run had {count:number} item, and needs at least {least:number}",
        "The run had {count:number} items, and needs at least {least:number}",
        items,
        least=least,
    )
    return Trouble("no_items", message)


def learn(reached: Reached, run: Report, at: float) -> Trouble | None:
    """Gives what is amiss as of this run."""
    if run.items is not None:
        _count(reached.items, at, is_usual=run.items > 0)
    if run.nodes:
        _learn_nodes(reached, run, at)
    last = {"node": run.nodes[-1]} if run.nodes else {}
    if lost := next((name for name, streak in reached.nodes.items() if _is_broken(streak)), None):
        message = Phrase("It stops at {node}, and no longer reaches {usual}", usual=lost, **last or {"node": "?"})
        return Trouble("no_items", message, is_a_guess=True, fields=last)
    if not _is_broken(reached.items):
        return None
    message = Phrase("It has found no items twice running, and always had some before")
    if run.nodes:
        message = Phrase("{node} has given no items twice running, and always had some before", **last)
    return Trouble("no_items", message, is_a_guess=True, fields=last)


def accept_as_usual(reached: Reached) -> None:
    for streak in filter(_is_broken, (reached.items, *reached.nodes.values())):
        streak.length = 0


def _learn_nodes(reached: Reached, run: Report, at: float) -> None:
    is_new = [name not in reached.nodes for name in run.nodes]
    if (reached.nodes and is_new[-1]) or run.node_count < reached.node_count:
        # It has been edited, or has taken another branch. A node that is missing may simply be gone.
        gone = [name for name in reached.nodes if name not in run.nodes]
        reached.nodes |= {name: Streak(breaks=reached.nodes[name].breaks + 1) for name in gone}
    reached.node_count = run.node_count
    known = bool(reached.nodes)
    for name in run.nodes:
        if name not in reached.nodes and len(reached.nodes) < _MOST_NODES:
            # The runs before this one did without it.
            reached.nodes[name] = Streak(breaks=int(known))
    last = list(reached.nodes).index(run.nodes[-1]) if run.nodes[-1] in reached.nodes else 0
    for position, (name, streak) in enumerate(reached.nodes.items()):
        # An earlier node that is missing was renamed, or its span was lost.
        if name in run.nodes or position > last:
            _count(streak, at, is_usual=name in run.nodes)
        else:
            streak.length = 0


def _count(streak: Streak, at: float, *, is_usual: bool) -> None:
    if not is_usual:
        streak.missed_at = streak.missed_at if streak.misses else at
        streak.misses += 1
        return
    if streak.misses:
        dry_for = at - streak.missed_at if streak.misses >= _MISSES_TOLD else 0
        streak.counts_from = max(streak.counts_from, at + min(_LONGEST_DISTRUST, _DISTRUST_PER_DRY_SECOND * dry_for))
        streak.length, streak.misses, streak.breaks = 0, 0, streak.breaks + 1
    if not streak.length:
        streak.since = at
    streak.length += 1
    if at - streak.since > _BREAKS_FORGOTTEN_AFTER and streak.length > 3 * _RUNS_NEEDED:
        streak.breaks = 0


def _is_broken(streak: Streak) -> bool:
    needed = _RUNS_NEEDED << min(max(0, streak.breaks - 1) * 2, _MOST_DOUBLINGS)
    return streak.misses >= _MISSES_TOLD and streak.length >= needed and streak.missed_at >= streak.counts_from
