"""One turn of the route worker: a batch of events, commands and timers in, one set of changes out."""

from collections.abc import Iterable

from notif_router.incidents import crowding, inputs
from notif_router.incidents.batch import Changes, Prefetched, Routed, Situation
from notif_router.incidents.commands import Commands
from notif_router.incidents.groups import membership
from notif_router.incidents.keeper import Keeper, Repeats
from notif_router.incidents.sender_news import SenderNews
from notif_router.incidents.step import only_counts
from notif_router.incidents.targets import twins_of
from notif_router.model.command import Command
from notif_router.model.delivery import Single
from notif_router.model.events import Event
from notif_router.model.hold import Hold
from notif_router.model.incident import Incident
from notif_router.model.outcome import Outcome
from notif_router.model.rule import Destination
from notif_router.model.summary import SummaryLine
from notif_router.routing.table import RoutingTable


def decide(
    batch: Iterable[Routed | Command], situation: Situation, prefetched: Prefetched, table: RoutingTable
) -> Changes:
    turn = _Turn(situation, prefetched, table)
    for item in batch:
        if isinstance(item, Command):
            turn.take_command(item)
        else:
            turn.take_event(item)
    # A hold ends last, so that its summary has the incidents that close in this turn.
    hold_ids = {hold.id for hold in situation.holds}
    for key in sorted(situation.timers, key=hold_ids.__contains__):
        turn.take_timer(key)
    return turn.finish()


class _Turn:
    def __init__(self, situation: Situation, prefetched: Prefetched, table: RoutingTable) -> None:
        self._table = table
        self._now = situation.now
        self._situation = situation
        self._prefetched = prefetched
        self._keeper = Keeper(situation, prefetched, table)
        self._ledger, self._holds = self._keeper.ledger, self._keeper.holds
        self._sender_news = SenderNews(self._keeper, prefetched, situation.now)
        self._commands = Commands(self._keeper, situation, table)
        self._changes = Changes(
            incidents=self._ledger.changed,
            reserve=self._ledger.reserve,
            holds=self._holds.changed,
            ended_holds=self._holds.ended,
            sightings=self._keeper.finder.changed,
            recoveries=self._sender_news.remembered,
            unfinished=self._sender_news.unfinished,
        )

    def take_event(self, routed: Routed) -> None:
        event, routing, incident_ids = routed
        if event.id in self._prefetched.seen_event_ids or event.id in self._changes.outcomes:
            self._changes.duplicates += 1
            return
        if event.recovered and not routing.suppressed:
            self._changes.outcomes[event.id] = self._sender_news.take_recovery(event)
            return
        places = zip(routing.destinations, incident_ids, strict=True)
        outcomes = [self._outcome_at(routed, destination, key) for destination, key in places]
        if routing.suppressed:
            outcomes.append(Outcome("suppressed", reason=routing.suppressed))
        if routing.dropped_by:
            outcomes.append(Outcome("dropped", route=routing.dropped_by))
        self._changes.outcomes[event.id] = outcomes

    def take_command(self, command: Command) -> None:
        self._keeper.count_all_repeats()
        self._changes.replies[command.id] = self._commands.apply(command)

    def take_timer(self, key: str) -> None:
        self._keeper.count_all_repeats()
        hold = self._holds.by_id.get(key)
        if hold is None:
            if key not in self._holds.changed:
                self._keeper.fire_timer(key)
        elif hold.until <= self._now:
            self._commands.end_hold(hold)
        else:
            # Saving sets its timer again.
            self._holds.save(hold)
            for cause in hold.inhibition.causes if hold.inhibition else ():
                self._holds.update_cause(cause, self._ledger.get(cause))

    def finish(self) -> Changes:
        self._keeper.count_all_repeats()
        self._sender_news.end_late_failures()
        self._changes.listings = self._ledger.listings()
        self._changes.past_episodes = self._ledger.past_episodes()
        self._changes.reworded = self._ledger.reworded() | set(self._situation.timers)
        self._changes.revisions = self._ledger.revisions()
        self._changes.moved_groups = self._ledger.moved_groups()
        return self._changes

    def _outcome_at(self, routed: Routed, destination: Destination, key: str) -> Outcome:
        event, repeats = routed.event, self._keeper.repeats.get(key)
        # A monitor's alert needs an incident whatever its rule says, or each resend would be a post.
        folds = destination.rule.fold or event.firing_since is not None
        if folds and not repeats and (outcome := self._sender_news.outcome_if_no_news(event, destination, key)):
            return outcome
        hold = self._hold_of(event, destination, key)
        if hold:
            self._holds.count_event(hold)
        # A missed deadline is reported once and then lasts, so only an incident can bring it through a hold.
        if not folds and not (hold and event.ongoing):
            return self._send_alone(event, destination, key, hold)
        if repeats and repeats.destination is destination and not hold:
            repeats.events.append(event)
            return repeats.outcome
        calls, twins = self._keeper.calls_of(event), twins_of(routed, destination)
        occurred = inputs.Occurred(event, key, destination, calls=calls, hold=inputs.HeldBy.of(hold), twins=twins)
        if self._ledger.live < self._situation.incident_cap or event.is_missed_deadline or self._ledger.get_live(key):
            return self._fold(occurred, hold)
        return self._past_the_cap(occurred, hold)

    def _hold_of(self, event: Event, destination: Destination, key: str) -> Hold | None:
        rule = destination.rule
        if event.post_to or not self._holds.may_hold(rule):
            return None
        return self._holds.holding(event, key, rule, self._keeper.live(key) if rule.fold else None)

    def _send_alone(self, event: Event, destination: Destination, key: str, hold: Hold | None) -> Outcome:
        if hold:
            self._holds.sum_up(hold.id, SummaryLine(key, event, destination, 1))
            delivery = hold.delivery_id(destination.channel)
            return Outcome("held", destination.channel, destination.route, delivery=delivery, reason=hold.holder)
        channel, calls = destination.channel, self._keeper.calls_of(event)
        single = Single(event.sample(), destination, calls.proportion if calls else None)
        if event.post_to and channel not in self._table.channel_names:
            reason = f'the routing file names no channel "{channel}". Add it under "channels", then replay.'
            self._changes.misdirected.append((single, reason))
            return Outcome("dead", channel, delivery=single.delivery_id(channel), reason=reason)
        self._changes.singles.append(single)
        return Outcome("queued", channel, destination.route, delivery=single.delivery_id(channel))

    def _fold(self, occurred: inputs.Occurred, hold: Hold | None) -> Outcome:
        key, destination = occurred.incident_id, occurred.destination
        before = self._keeper.live(key)
        if before is None and not occurred.crowded:
            self._sender_news.note_beginning(key, occurred.event)
        group = self._keeper.group_for(occurred, before)
        if group is None:
            incident = thread = self._keeper.step(key, occurred)
        else:
            hold = hold or self._silence_of_group(occurred, group)
            incident, thread = self._keeper.count_in_group(occurred._replace(hold=inputs.HeldBy.of(hold)), group)

        channel = destination.channel
        outcome = Outcome("counted", channel, destination.route, key, thread.delivery_id(channel), group=incident.group)
        if hold and (thread.held_by or (group and not _has_escalated_now(group, thread))):
            delivery = outcome.delivery if incident.state == "open" else hold.delivery_id(channel)
            return outcome._replace(outcome="held", delivery=delivery, reason=hold.holder)
        if incident.state == "pending":
            return outcome._replace(delivery=None, reason="below its threshold")
        was_open = before is not None and before.opened_at is not None
        if incident.opened_at is not None and not was_open:
            outcome = outcome._replace(outcome="opened")
        if occurred.crowded:
            return outcome._replace(reason="too many incidents are open, so unlike faults share this one")
        if was_open and not occurred.event.ongoing and only_counts(thread, destination.rule):
            self._keeper.repeats[key] = Repeats(destination, outcome, [])
        return outcome

    def _silence_of_group(self, occurred: inputs.Occurred, group: Incident) -> Hold | None:
        hold = self._holds.silence_of(group, occurred.event)
        if hold is None or membership.stands_out(occurred.destination.rule, group):
            return None
        self._holds.count_event(hold)
        return hold

    def _past_the_cap(self, occurred: inputs.Occurred, hold: Hold | None) -> Outcome:
        event, destination = occurred.event, occurred.destination
        live, cap, share = self._ledger.live, self._situation.incident_cap, crowding.share_of(event, destination)
        in_share = self._prefetched.reserve.get(share, 0) + self._ledger.reserve[share]
        if crowding.reserve_has_room(destination, in_share, live, cap):
            return self._fold(occurred._replace(reserve=share), hold)
        self._changes.crowded += 1
        if destination.rule.severity == "critical":
            # Merged with another fault, it would never be shown.
            alone = self._send_alone(event, destination, occurred.incident_id, hold)
            return alone._replace(reason=alone.reason or "too many incidents are open, so it is posted without one")
        of_its_kind, of_all = crowding.crowded_ids(event, destination)
        has_own = self._ledger.get_live(of_its_kind) or crowding.has_room_for_coarse(live, cap)
        return self._fold(occurred._replace(incident_id=of_its_kind if has_own else of_all, crowded=True), hold)


def _has_escalated_now(before: Incident, after: Incident) -> bool:
    return before.escalated_at != after.escalated_at
