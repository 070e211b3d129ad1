"""Tell a channel of the cases that are new, back, graver or no longer answered for."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from notif_router.limits import HOUR
from notif_router.model.incidents.case import Case
from notif_router.model.incidents.thread import AlarmKind, Thread

# Urgent news that comes sooner after other news waits for this long, so that a burst is one post and one ping.
_MERGE_FOR = 2.5
# Newcomers that keep coming are each named at once, but ping together, this far apart.
_PING_EVERY = 25
# For each post about other newcomers in turn: the pause that it waits for, and the longest that it waits.
_WAITS = ((3, 30), (8, 120), (30, 300), (120, 900))
_LONGEST_WAIT_IF_COVERED = 40


class News(NamedTuple):
    cases: list[Case]
    # Those of them that need a new post at once. The others can wait, and a root's edit may tell them.
    urgent: list[Case]
    # Whether no other case was calling, so that these are heard as if they were alone.
    is_alone: bool
    due_at: float

    @property
    def is_urgent(self) -> bool:
        return bool(self.urgent)


NO_NEWS = News([], [], is_alone=False, due_at=math.inf)


def show_newcomers(thread: Thread, now: float) -> None:
    for case in _with_news(thread):
        case.show(now)


def news_of(thread: Thread) -> News:
    cases = _with_news(thread)
    if not cases:
        return NO_NEWS
    calling = [case for case in thread.cases if case.is_calling and not case.news]
    called = set(_mentions(calling))
    urgent = [case for case in cases if _is_urgent(case, called, is_alone=not calling)]
    if thread.revision == 0:
        return News(cases, urgent, not calling, thread.announced_at)
    if urgent:
        pause = _MERGE_FOR if len(thread.cases) > 1 else 0
        return News(cases, urgent, not calling, thread.announced_at + pause)
    known = {case.name for case in thread.cases if case.named_in and not case.news}
    for case in cases:
        if case.name in known and case.news != "covered":
            # The same sender with other values. The next post or edit lists it.
            case.news = None
    cases = [case for case in cases if case.news]
    return News(cases, [], not calling, _due_at(thread, cases)) if cases else NO_NEWS


def announce(thread: Thread, news: News, now: float) -> None:
    if not news.cases:
        return
    if thread.revision == 0:
        thread.note("back again" if thread.incidents[0].returned else "opened", now)
        if mention := " ".join(_mentions(news.urgent)):
            thread.raise_alarm("mention", [thread.channel], mention, now)
    elif news.urgent:
        _raise_urgent(thread, news, now)
    else:
        thread.raise_alarm("spread", [thread.channel], "", now)
        thread.note("spread", now, detail=str(len(thread.cases)))
        thread.announcements = _announcements(thread, now) + (news.due_at <= now)
    thread.announced_at = now
    for case in news.cases:
        case.news = None


def ping_due_at(thread: Thread) -> float:
    return thread.pinged_at + _PING_EVERY if thread.ping_owed else math.inf


def ping(thread: Thread, now: float) -> None:
    if thread.ping_owed:
        thread.raise_alarm("joined", [thread.channel], thread.ping_owed, now)
        thread.pinged_at, thread.ping_owed = now, ""


def mark_as_named(thread: Thread) -> list[Case]:
    """Gives the cases that the revision being made is the first to show as they are."""
    unnamed = [case for case in thread.cases if not case.named_in and case.is_shown]
    named = [case for case in unnamed if not case.is_kept_back]
    for case in named:
        case.named_in = thread.revision
    return named


def _with_news(thread: Thread) -> list[Case]:
    if thread.is_pending:
        return []
    return [case for case in thread.cases if case.news and not case.is_kept_back]


def _is_urgent(case: Case, called: set[str], *, is_alone: bool) -> bool:
    if case.acknowledgement or case.news == "covered":
        return False
    if case.severity == "critical" or case.news in ("graver", "unanswered"):
        return True
    return case.is_live and (is_alone or not called.issuperset(_mentions([case])))


def _due_at(thread: Thread, cases: list[Case]) -> float:
    times = [case.news_at for case in cases]
    pause, longest = _WAITS[min(_announcements(thread, min(times)), len(_WAITS) - 1)]
    covered = [case.news_at + _LONGEST_WAIT_IF_COVERED for case in cases if not case.is_calling]
    return min(max(times) + pause, min(times) + longest, *covered)


def _announcements(thread: Thread, now: float) -> int:
    return thread.announcements if now - thread.announced_at < HOUR else 0


def _raise_urgent(thread: Thread, news: News, now: float) -> None:
    kinds = {case.news for case in news.urgent}
    home, *others = thread.channels
    mentions = _mentions(news.urgent)
    if kinds & {"new", "back"}:
        is_back = "back" in kinds and news.is_alone
        thread.note("came back" if is_back else "spread", now, detail=None if is_back else str(len(thread.cases)))
        if is_back:
            _call_again(thread, "back", thread.channels, mentions, now)
        else:
            _raise_joined(thread, news, mentions, now)
    if "graver" in kinds:
        thread.raise_alarm("graver", [home], " ".join(mentions), now)
        thread.raise_alarm("graver", others, "", now)
    if "unanswered" in kinds:
        _call_again(thread, "reminder", [home], mentions, now)


def _raise_joined(thread: Thread, news: News, mentions: list[str], now: float) -> None:
    called = {name for alarm in thread.alarms if alarm.at <= thread.pinged_at for name in alarm.mention.split()}
    thread.raise_alarm("joined", [thread.channel], "", now)
    thread.ping_owed = " ".join(dict.fromkeys(thread.ping_owed.split() + mentions))
    if news.is_alone or not called.issuperset(mentions) or ping_due_at(thread) <= now:
        ping(thread, now)


def _call_again(thread: Thread, kind: AlarmKind, channels: list[str], mentions: list[str], now: float) -> None:
    """Whoever was called about it has since been given to think that all was well."""
    for channel in channels:
        names = [name for alarm in thread.alarms if alarm.channel == channel for name in alarm.mention.split()]
        if channel == thread.channel:
            names += mentions
        thread.raise_alarm(kind, [channel], " ".join(dict.fromkeys(names)), now)


def _mentions(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in case.rule.names))
