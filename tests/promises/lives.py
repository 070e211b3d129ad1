"""What the promises say of each case, worked out from the record alone.

Where they leave the router a choice, a life is marked as unsure, and less is asked of it.
"""

import math
import re
from dataclasses import dataclass, field, replace

from tests.promises.record import RANK, Click, Failure, Hold, Recovery, has_all

HOUR = 3600
ENDS_TOLD_AT_ONCE = 2


@dataclass(eq=False)
class Life:
    """A case, from a failure that is news until the next one that is."""

    first: Failure
    # Whether it is surely news: nobody has been told that this case is failing like this.
    is_news: bool
    failures: list = field(default_factory=list)
    # Those that no recovery has matched.
    unmatched: list = field(default_factory=list)
    # From when someone has, or may have, answered for it.
    answered_at: float = math.inf
    surely_answered_at: float = math.inf
    # When evidence or a person ended it.
    ended_at: float = math.inf
    is_resolved: bool = False
    # The router may still hold failures of it that this life does not know.
    may_stay_open: bool = False
    replaced_at: float = math.inf
    # Silences of its thread that reach it, or may.
    holds: list = field(default_factory=list)
    # It came within the hour in which a click answers for its outage.
    is_covered: bool = False
    # And a case of that outage, which the click had reached, was still failing.
    is_surely_covered: bool = False
    # The rank of the gravest event that the router may still hold of it.
    gravest: int = 0

    @property
    def case(self):
        return self.first.case

    @property
    def rule(self):
        return self.first.rule

    @property
    def is_critical(self):
        return self.rule.severity == "critical"

    @property
    def waits_until(self):
        return min(self.answered_at, self.ended_at, self.replaced_at)


def names(post, case):
    return case in post.text and re.search(rf"(?<!\w){re.escape(case)}(?!\w)", post.text) is not None


def holds_on(record, life):
    holds = [it for it in record.holds if any(has_all(failure.fields, it.fields) for failure in life.failures)]
    return [hold for hold in holds if not (hold.spares_criticals and life.is_critical)] + life.holds


def _is_matched(failure, recovery):
    return failure.sent_at <= recovery.sent_at and has_all(failure.fields, recovery.fields)


def _covers(other, failure):
    still_fails = other.ended_at == math.inf and failure.at - other.failures[-1].at < other.rule.resolve_after
    return (
        other.first.thing == failure.thing and failure.at - HOUR < other.surely_answered_at < math.inf and still_fails
    )


def lives_of(record):
    story = _Story(record)
    for item in record.inputs:
        {Failure: story.fail, Recovery: story.recover, Click: story.click}[type(item)](item)
    return story.lives


class _Story:
    def __init__(self, record):
        self.lives = []
        self._record = record
        self._latest = {}
        self._recoveries = []
        self._times_recovered = {}
        # Each with the thing that a case under it could not reach.
        self._clicks = []

    def fail(self, failure):
        life = self._latest.get(failure.case)
        is_late = any(failure.sent_at < it.sent_at and has_all(failure.fields, it.fields) for it in self._recoveries)
        if is_late and life:
            life.may_stay_open, life.gravest = True, max(life.gravest, RANK[failure.rule.severity])
        elif life is None or self._is_another_life(failure, life):
            self._begin(failure, life)
        else:
            life.failures.append(failure)
            life.unmatched.append(failure)
        if is_late and not life:
            self._latest[failure.case].ended_at = failure.at
            self._latest[failure.case].may_stay_open = True

    def recover(self, recovery):
        self._recoveries.append(recovery)
        for life in self._latest.values():
            left = [it for it in life.unmatched if not _is_matched(it, recovery)]
            if life.unmatched and not left:
                life.ended_at = min(life.ended_at, recovery.at)
                self._times_recovered[life.case] = self._times_recovered.get(life.case, 0) + 1
            life.unmatched = left

    def click(self, click):
        seen = [post for post in self._record.posts[: click.posts_seen] if post.thread == click.thread]
        in_it = [life for life in self._latest.values() if any(names(post, life.case) for post in seen)]
        things = {life.first.thing for life in in_it} - {None}
        self._clicks += [(click, thing) for thing in things]
        for life in self._latest.values():
            since = [post for post in seen if post.at >= life.first.at and names(post, life.case)]
            is_of_the_outage = life.first.thing in things and not life.is_critical
            if since or is_of_the_outage or (life in in_it and not life.is_news):
                # A post made just as the case came may still be about its last life.
                is_sure = life.is_news and any(post.at > life.first.at for post in since) and not life.is_covered
                is_only_here = {post.thread for post in self._record.posts if names(post, life.case)} == {click.thread}
                self._act(click, life, is_sure=is_sure and is_only_here)

    def _act(self, click, life, *, is_sure):
        if click.action in ("silence", "snooze"):
            reminds = f"@{click.by}" if click.action == "snooze" else ""
            life.holds.append(Hold(click.at, click.until, {}, is_a_silence=is_sure, reminds=reminds))
            return
        life.answered_at = min(life.answered_at, click.at)
        if is_sure and click.action == "ack":
            life.surely_answered_at = min(life.surely_answered_at, click.at)
        if click.action == "resolve" and life.ended_at == math.inf:
            life.ended_at, life.is_resolved = click.at, True
            life.may_stay_open |= not is_sure

    def _begin(self, failure, earlier):
        is_news = earlier is None or self._is_graver(failure, earlier) or self._is_known_to_be_over(earlier, failure.at)
        life = Life(failure, is_news, [failure], [failure], gravest=RANK[failure.rule.severity])
        if earlier:
            earlier.replaced_at = failure.at
            if self._is_graver(failure, earlier) and earlier.ended_at == math.inf:
                life.may_stay_open = True
            if not is_news:
                # It may go on as it was: as grave, as answered and as silenced.
                life.may_stay_open, life.holds = True, list(earlier.holds)
                life.answered_at = failure.at if earlier.answered_at < math.inf else math.inf
                life.gravest = earlier.gravest
        for click, thing in self._clicks:
            if thing == failure.thing and failure.at - click.at <= HOUR and not life.is_critical:
                life.is_covered = True
                if click.action != "resolve":
                    self._act(replace(click, at=failure.at), life, is_sure=False)
        life.is_surely_covered = life.is_covered and any(_covers(other, failure) for other in self._latest.values())
        self._latest[failure.case] = life
        self.lives.append(life)

    def _is_another_life(self, failure, life):
        return life.ended_at < math.inf or self._is_graver(failure, life) or self._may_have_gone_quiet(life, failure.at)

    def _is_graver(self, failure, life):
        return RANK[failure.rule.severity] > life.gravest

    def _may_have_gone_quiet(self, life, now):
        stays = life.first.lasts or (life.is_critical and life.answered_at == math.inf)
        return not stays and now - life.failures[-1].at >= life.rule.resolve_after

    def _is_known_to_be_over(self, life, now):
        """Whether a post has said, or could have, that it was over or had gone quiet."""
        last = min(life.ended_at, life.failures[-1].at)
        if life.may_stay_open or any(it.at <= now and it.until >= last for it in holds_on(self._record, life)):
            return False
        if life.ended_at == math.inf:
            quiet_from = max(life.failures[-1].at, life.surely_answered_at)
            return now - quiet_from > life.rule.resolve_after + 5
        flaps = self._times_recovered.get(life.case, 0) > ENDS_TOLD_AT_ONCE
        return life.is_resolved or not flaps or now - life.ended_at > life.rule.digest_every
