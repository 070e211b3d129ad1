"""An agent that repeats a call of a tool and gets nowhere. A request carries its own history, so nothing is stored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_SAME_RESULTS, _SAME_RESULTS_OF_A_WAIT, _SAME_ERRORS = 4, 10, 5
_CALLS_FOR_EACH_REPEAT = 5
# More that is new between the repeats is work, such as a test that is run again after each edit.
_MOST_NEWS_BETWEEN = 2
_ARGUMENTS_OF_A_GUESSER = 3
_STOPPED_AFTER_TIMES_MORE = 3

_WAITS = re.compile(r"(?i)wait|sleep|poll|status|progress")
_ARGUMENTS_OF_A_WAIT = re.compile(r'(?i)\bsleep \d|"action": ?"(?:wait|poll|status|log)"')
_SAYS_ERROR = re.compile(
    r"(?i)(?:API output:|Observation:)?(?!\s*\{)\W{0,4}"
    r"(?:(?:(?:there was )?an |mcp |tool )?\w{0,30}(?:error|exception)\b(?!\W{1,4}(?:null|none|false|0\b|[\"']{2}))"
    r"|traceback|fatal|fail(?!\w*\W{1,4}\d+\b)|http\W{0,3}[45]\d\d\b|[45]\d\d\W{1,3}[a-z]+\b(?<!s)"
    r"|invalid|unknown (?:tool|command|function)|unable to"
    r"|could not|cannot|(?:permission|access) denied|forbidden|unauthori[sz]ed|erreur|échec)"
    r"""|\s*\{.{0,600}?"(?:(?:error(?:_?message)?|exception)": ?(?:"[^"]|\{"|true)"""
    r"""|(?:success|ok)": ?false|status": ?"(?:error|fail))"""
    r'|\s*\{"output": ?"[^"].*?"exit_code": ?[1-9]'
    r"|.{0,60}?(?:returncode>|exit.?code:? )[1-9].{0,400}?(?:error|not found|denied|no such)",
    re.DOTALL,
)
_NUMBER_OR_ID = re.compile(r"[\w-]*\d[\w-]*")
_LONGEST_ERROR_READ = 1500


class ToolUse(NamedTuple):
    # Of the model's reply that asked for it. One reply may ask for several.
    turn: int
    # How many times the user had said something new by then.
    said: int
    id: str
    tool: str
    arguments: str
    # None once the agent has replaced it with a placeholder.
    result: str | None
    is_marked_as_an_error: bool = False


class Loop(NamedTuple):
    tool: str
    times: int
    has_failed: bool
    # The first of its calls, and the requests that were made since.
    first: ToolUse
    requests: int
    # What the history has grown by since each of those requests, in characters and added up.
    growth: int
    # The requests just before showed no loop.
    is_the_first: bool
    # It has gone on well after it could be told, with no new word from the user.
    should_stop: bool


@dataclass
class _Repeats:
    """Positions of alike uses, one for each turn."""

    needed: int
    at: list[int] = field(default_factory=list)
    # Those from which on they have made a loop.
    loop_from: int | None = None


def loop_in(uses: Sequence[ToolUse]) -> Loop | None:
    """The loop that the latest turn is part of."""
    scan, found, had_one_before = _Scan(uses), None, False
    for position, use in enumerate(uses):
        loops = [it for it in (scan.same_result(position), scan.same_error(position)) if it]
        if loops and use.turn < uses[-1].turn:
            is_recent = len(uses) - position <= _CALLS_FOR_EACH_REPEAT * _SAME_RESULTS
            had_one_before |= is_recent and use.said == uses[-1].said
        elif loops:
            found = max([*loops, *filter(None, [found])], key=lambda loop: (loop.should_stop, loop.times))
    if found is None:
        return None
    growth = sum(max(0, use.turn - found.first.turn) * len(use.result or "") for use in uses)
    return found._replace(is_the_first=not had_one_before, growth=growth)


class _Scan:
    def __init__(self, uses: Sequence[ToolUse]) -> None:
        self._uses = uses
        self._results: dict[object, _Repeats] = {}
        self._errors: dict[str, tuple[str, _Repeats]] = {}
        self._error_of = {use.result: _error_in(use) for use in {it.result: it for it in uses}.values()}
        first_at: dict[object, int] = {}
        self._is_news = [first_at.setdefault(_pair(use), at) == at for at, use in enumerate(uses)]

    def same_result(self, position: int) -> Loop | None:
        use = self._uses[position]
        if use.result is None:
            return None
        is_a_wait = (_WAITS.search(use.tool) or _ARGUMENTS_OF_A_WAIT.search(use.arguments[:500])) is not None
        needed = _SAME_RESULTS_OF_A_WAIT if is_a_wait else _SAME_RESULTS
        repeats = self._results.setdefault((use.said, _pair(use)), _Repeats(needed))
        latest = self._add(repeats, position)
        is_close = len(latest) == needed and position - latest[0] < _CALLS_FOR_EACH_REPEAT * needed
        return self._loop(
            repeats, is_a_loop=is_close and sum(self._is_news[latest[0] + 1 : position]) <= _MOST_NEWS_BETWEEN
        )

    def same_error(self, position: int) -> Loop | None:
        use = self._uses[position]
        if use.result is None:
            return None
        error = self._error_of[use.result]
        if error is None or error != self._errors.get(use.tool, ("",))[0]:
            self._errors[use.tool] = error or "", _Repeats(_SAME_ERRORS)
        if error is None:
            return None
        repeats = self._errors[use.tool][1]
        latest = self._add(repeats, position)
        if len(latest) < _SAME_ERRORS:
            return None
        is_guessing = len({self._uses[at].arguments for at in latest}) >= _ARGUMENTS_OF_A_GUESSER
        between = range(latest[0] + 1, position)
        news = sum(self._is_news[at] for at in between if self._uses[at].tool != use.tool)
        return self._loop(repeats, is_a_loop=is_guessing or news <= _MOST_NEWS_BETWEEN)

    def _add(self, repeats: _Repeats, position: int) -> list[int]:
        """Gives the latest, as many as make a loop."""
        if not repeats.at or self._uses[repeats.at[-1]].turn != self._uses[position].turn:
            repeats.at.append(position)
        return repeats.at[-repeats.needed :]

    def _loop(self, repeats: _Repeats, *, is_a_loop: bool) -> Loop | None:
        if not is_a_loop:
            repeats.loop_from = None
            return None
        if repeats.loop_from is None:
            repeats.loop_from = len(repeats.at) - repeats.needed
        first, last = self._uses[repeats.at[repeats.loop_from]], self._uses[repeats.at[-1]]
        times, stop_at = len(repeats.at) - repeats.loop_from, _STOPPED_AFTER_TIMES_MORE * repeats.needed
        should_stop = times >= stop_at and self._uses[repeats.at[-stop_at]].said == last.said
        has_failed = self._error_of[last.result] is not None
        return Loop(last.tool, times, has_failed, first, last.turn - first.turn + 1, 0, False, should_stop)


def _pair(use: ToolUse) -> object:
    return use.tool, use.arguments, use.result


def _error_in(use: ToolUse) -> str | None:
    """Without its numbers and ids. None for a result that is no error."""
    head = (use.result or "")[:_LONGEST_ERROR_READ]
    if use.is_marked_as_an_error or _SAYS_ERROR.match(head):
        return _NUMBER_OR_ID.sub("#", f"{head} {(use.result or '')[_LONGEST_ERROR_READ:][-300:]}")
    return None
