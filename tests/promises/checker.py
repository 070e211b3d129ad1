"""Judge a record by three promises.

- A critical is heard: it is named in a new post within 5 s, pings within 30 s, and takes its steps until answered.
- Green needs evidence: "Resolved" means that a person or a recovery said so, for every case.
- An acknowledgement covers the cases that had been named, and no others.

And by two more: a snooze ends in a reminder to whoever asked for it, and a mute hides nothing graver or elsewhere.
"""

import math
from dataclasses import replace
from functools import cached_property

from tests.promises.lives import holds_on, lives_of, names

NAMED_WITHIN, PINGED_WITHIN, NEWCOMER_NAMED_WITHIN = 5, 30, 60
# Newcomers to a thread that is still calling are gathered for this long at most.
LONGEST_GATHERING = 15 * 60


def broken_promises(record):
    """One sentence for each. Its first word says which kind it is."""
    record = replace(record, posts=list(_with_summaries_joined(record.posts)))
    lives = lives_of(record)
    broken = [*_false_greens(record, lives), *_late_greens(record, lives)]
    for life in lives:
        broken += [
            f"{sentence}: {life.case} at {life.first.at:.1f}" for sentence in _Judge(record, life, lives).faults()
        ]
    return broken


def _with_summaries_joined(posts):
    """A summary of criticals in several parts pings in the first."""
    earlier = {}
    for post in posts:
        first = earlier.get(post.channel)
        if "more critical alert" not in post.title:
            earlier.pop(post.channel, None)
        elif post.mentions or first is None or post.at - first.at > 1:
            earlier[post.channel] = post
        else:
            post = post._replace(mentions=first.mentions)
        yield post


def _false_greens(record, lives):
    # By thread and case: the life that the thread has last shown as failing.
    shown = {}
    for post in record.posts:
        if post.title.startswith("Resolved") != (post.colour == "green"):
            yield f"green and its word do not agree: {post.title}"
        known = shown.setdefault(post.thread, {})
        begun = [life for life in lives if life.first.at <= post.at]
        named = [life for life in begun if names(post, life.case)]
        if post.colour != "green":
            known |= {life.case: life for life in named}
            continue
        for case in known.keys() | {life.case for life in named}:
            since = known[case].first.at if case in known else 0
            # A post made at the very moment of a new life may be about the one before.
            its = [life for life in begun if life.case == case and life.replaced_at >= since]
            if not any(life.ended_at <= post.at for life in its if life.first.at >= since or life.replaced_at == since):
                yield f"green without evidence: {case} at {post.at:.1f}"
        # A case that a hold has kept out of every post counts too.
        for over in known.values():
            for life in begun:
                is_beside_it = life.first.fault == over.first.fault and over.first.at < life.first.at < over.ended_at
                stays = life.is_critical and life.is_news and life.waits_until > post.at
                if is_beside_it and stays and over.is_critical and over.answered_at >= over.ended_at:
                    yield f"green while another case fails: {life.case} at {post.at:.1f}"


def _late_greens(record, lives):
    """A channel that has heard that a case is back is not then told that it is resolved."""
    for position, post in enumerate(record.posts):
        for life in lives if post.colour == "green" and not post.is_edit else ():
            fails = life.first.at < post.at < min(life.ended_at, life.first.at + life.rule.resolve_after)
            if fails and life.is_news and post.at < life.replaced_at and names(post, life.case):
                since = [it for it in record.posts[:position] if it.at >= life.first.at and it.channel == post.channel]
                if any(it.colour == "loud" and it.thread != post.thread and names(it, life.case) for it in since):
                    yield f"green after its return: {life.case} at {post.at:.1f}"


class _Judge:
    def __init__(self, record, life, lives):
        self._record, self._life, self._lives = record, life, lives
        self._holds = holds_on(record, life)
        self._start = life.first.at

    def faults(self):
        life = self._life
        if life.is_news:
            yield from self._is_heard()
            yield from self._escalates()
        if life.is_critical or life.first.lasts:
            yield from self._takes_its_steps()
            yield from self._stays()
        yield from self._comes_back_from_silences()
        yield from self._reminds_after_snoozes()

    @cached_property
    def _about_it(self):
        """The posts of the threads that name it."""
        threads = {post.thread for post in self._record.posts if names(post, self._life.case)}
        return [post for post in self._record.posts if post.thread in threads]

    def _is_heard(self):
        life, rule = self._life, self._life.rule
        is_alone = life.is_critical or self._has_nobody_to_speak_for_it()
        within = (
            NAMED_WITHIN if is_alone else NEWCOMER_NAMED_WITHIN if life.is_surely_covered else LONGEST_GATHERING + 5
        )
        if life.is_covered and any(other.answered_at > self._start for other in self._others_in_its_threads()):
            # It may as well have joined those that still call.
            within = LONGEST_GATHERING + 5
        named_by = self._deadline(self._start, within, rule.channel)
        if self._is_excused(named_by, when_answered=not life.is_covered):
            return
        posts = [post for post in self._between(self._start, named_by, rule.channel) if names(post, life.case)]
        if not [post for post in posts if not (post.is_edit and is_alone)]:
            yield "unnamed in time"
        pinged_by = self._deadline(self._start, PINGED_WITHIN, rule.channel)
        needs_a_ping = life.is_critical or (self._is_first_of_its_case() and life.ended_at > named_by)
        if is_alone and needs_a_ping and not self._is_excused(pinged_by):
            yield from self._missing_pings(rule.mention, self._start, pinged_by, rule.channel, "unpinged")

    def _escalates(self):
        life, escalation = self._life, self._life.rule.escalation
        if escalation is None or life.is_critical or life.is_covered or not self._is_first_of_its_case():
            return
        counted = [
            it for it in life.failures if it.at == it.sent_at and it.rule == life.rule and not self._is_held(it.at)
        ]
        for first, last in zip(counted, counted[escalation.after - 1 :], strict=False):
            if last.at - first.at <= escalation.within:
                pinged_by = self._deadline(last.at, PINGED_WITHIN, life.rule.channel)
                if life.waits_until > pinged_by and pinged_by < self._record.end and not self._others_have_escalated():
                    yield from self._missing_pings(
                        escalation.mention, self._start, pinged_by, life.rule.channel, "unescalated"
                    )
                return

    def _others_have_escalated(self):
        """Those that call may have done so for it, before it came."""
        others = [] if self._has_nobody_to_speak_for_it() else self._others_in_its_threads()
        threads = {post.thread for post in self._record.posts for other in others if names(post, other.case)}
        before = [post for post in self._record.posts if post.at < self._start and post.thread in threads]
        return any(self._life.rule.escalation.mention in post.mentions for post in before)

    def _takes_its_steps(self):
        life = self._life
        if not life.is_news:
            return
        for step in life.rule.steps:
            posts = self._between(self._start, math.inf, step.channel)
            taken = [it.at for it in posts if not it.is_edit and it.mentions >= set(step.mention.split())]
            last, wait = self._deadline(self._start, NAMED_WITHIN, life.rule.channel), step.after
            # A case that was there already may have had the step, at a lower severity or before it came back.
            was_taken = not self._is_first_of_its_case() and step.every is None
            wait = wait if self._is_first_of_its_case() else max(wait, step.every or 0)
            earliest = self._start
            while wait and not was_taken:
                due = self._deadline_of_a_step(last + wait, step)
                if due >= min(life.waits_until, self._record.end):
                    break
                in_time = [at for at in taken if earliest < at <= due]
                if not in_time:
                    yield f"step of {step.mention or step.channel} not taken by {due:.1f}"
                    break
                earliest = last = in_time[-1]
                wait = step.every

    def _deadline_of_a_step(self, since, step):
        due = self._deadline(since, PINGED_WITHIN, step.channel)
        for snooze in sorted((hold for hold in self._holds if hold.reminds), key=lambda hold: hold.at):
            if snooze.at <= due:
                due = max(due, self._deadline(snooze.until + step.after, PINGED_WITHIN, step.channel))
        return due

    def _reminds_after_snoozes(self):
        life = self._life
        for snooze in (hold for hold in life.holds if hold.reminds and hold.is_a_silence):
            by = self._deadline(snooze.until, NAMED_WITHIN, life.rule.channel)
            was_live = life.first.lasts or snooze.at < self._start + life.rule.resolve_after
            if was_live and not life.may_stay_open and by < min(life.ended_at, life.replaced_at, self._record.end):
                yield from self._missing_pings(snooze.reminds, snooze.until, by, life.rule.channel, "unreminded")

    def _stays(self):
        life, its_thread = self._life, self._its_thread()
        for post in self._about_it if life.is_news else ():
            is_unanswered = self._start + NAMED_WITHIN < post.at < life.waits_until
            is_its_own = names(post, life.case) and post.thread == its_thread
            if is_unanswered and is_its_own and post.colour != "loud" and not self._was_held_until(post.at):
                yield f"shown as answered or quiet at {post.at:.1f}"
                return

    def _comes_back_from_silences(self):
        life = self._life
        for hold in (hold for hold in self._holds if hold.is_a_silence and hold.at > self._start):
            before = self._between(self._start, hold.at - 1, life.rule.channel)
            was_posted = any(names(post, life.case) for post in before if not post.is_edit)
            was_live = life.is_critical or life.first.lasts or hold.at < self._start + life.rule.resolve_after
            holds_all = all(hold.fields.items() <= failure.fields.items() for failure in life.failures)
            reminded_by = self._deadline(hold.until, NAMED_WITHIN, life.rule.channel)
            is_sure = life.is_news and was_posted and was_live and holds_all and not life.may_stay_open
            if is_sure and reminded_by < min(life.waits_until, self._record.end):
                posts = self._between(hold.until, reminded_by, life.rule.channel)
                if not [post for post in posts if post.colour == "loud" and not post.is_edit]:
                    yield f"forgotten after the silence that ended at {hold.until:.1f}"

    def _missing_pings(self, mention, since, until, channel, what):
        pinged = set().union(*(post.mentions for post in self._between(since, until, channel) if not post.is_edit))
        return [f"{what} {name}" for name in sorted(set(mention.split()) - pinged)]

    def _has_nobody_to_speak_for_it(self):
        """Whether every other case of its threads had been answered or had ended before it came."""
        others = self._others_in_its_threads()
        silent_from = [min(it.surely_answered_at, math.inf if it.may_stay_open else it.ended_at) for it in others]
        return not self._life.is_covered and all(at < self._start for at in silent_from)

    def _others_in_its_threads(self):
        threads = {post.thread for post in self._about_it}
        posts = [post for post in self._record.posts if post.thread in threads]
        # While a hold keeps it, others may come and be posted first.
        let_go_at = self._deadline(self._start, 0, self._life.rule.channel)
        others = [it for it in self._lives if it.case != self._life.case]
        beside = [it for it in others if it.first.at <= let_go_at and self._start < it.replaced_at]
        return [
            it for it in beside if it.first.fault == self._life.first.fault or any(names(p, it.case) for p in posts)
        ]

    def _its_thread(self):
        """After an outage, the end of its last thread may be posted later than the start of this one."""
        posts = [post for post in self._about_it if post.at >= self._start and names(post, self._life.case)]
        loud = [post for post in posts if post.colour == "loud"]
        return (loud or posts)[-1].thread if posts else None

    def _is_first_of_its_case(self):
        return next(it for it in self._lives if it.case == self._life.case) is self._life

    def _is_excused(self, deadline, *, when_answered=True):
        """What a hold keeps until it is over goes in a summary. And what a person has answered needs no call."""
        life = self._life
        stops_at = life.ended_at
        if not (life.is_critical or life.first.lasts):
            stops_at = min(stops_at, self._start + life.rule.resolve_after)
        was_held = self._was_held_until(deadline)
        is_answered = (when_answered or life.is_resolved) and life.answered_at <= deadline
        is_replaced = life.replaced_at <= deadline and not life.is_critical
        # After an outage a channel gets the latest state. Below critical, it may be the one that it knew.
        came_and_went = not (life.is_critical or self._is_first_of_its_case()) and self._was_down_until(deadline)
        is_kept = (was_held or came_and_went) and stops_at <= deadline
        return deadline >= self._record.end or is_answered or is_replaced or is_kept

    def _between(self, since, until, channel):
        return [post for post in self._about_it if since <= post.at <= until and post.channel == channel]

    def _is_held(self, moment):
        return any(hold.at <= moment <= hold.until for hold in self._holds)

    def _was_held_until(self, moment):
        return any(hold.at <= moment and hold.until >= self._start for hold in self._holds)

    def _was_down_until(self, moment):
        outages = [it for it in self._record.outages if it.channel in (None, self._life.rule.channel)]
        return any(outage.at <= moment and outage.until >= self._start for outage in outages)

    def _deadline(self, since, seconds, channel):
        """The end of the first stretch of so many seconds in which nothing held it and its channel worked."""
        outages = [it for it in self._record.outages if it.channel in (None, channel)]
        for obstacle in sorted(self._holds + outages, key=lambda it: it.at):
            if obstacle.at <= since + seconds:
                since = max(since, obstacle.until)
        return since + seconds
