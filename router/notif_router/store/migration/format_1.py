"""Read the records of format 1. Pure.

There one record played a place, a fault and a conversation, and a group was a copy of its first member. A value that
equalled its default was left out, and 0.1.0 wrote fewer keys than 0.2.0.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from notif_router.incidents.cases import failures, reach
from notif_router.incidents.cases.places import place_of
from notif_router.incidents.grouping.keys import cause_of
from notif_router.incidents.threads.snapshot import snapshot_of, standing_of
from notif_router.incidents.threads.steps import step_name
from notif_router.model.events import RANK, Event, Severity
from notif_router.model.incidents.case import Acknowledgement, Case, End, Evidence, Proportion
from notif_router.model.incidents.hold import Hold
from notif_router.model.incidents.incident import Incident, PreviousEpisode
from notif_router.model.incidents.recovery import Recoveries
from notif_router.model.incidents.snapshot import Affected, Snapshot
from notif_router.model.incidents.thread import Alarm, Moment, Thread, thread_id
from notif_router.model.posts.delivery import Delivery, Lane
from notif_router.model.rule import Destination
from notif_router.store.codec import from_plain
from notif_router.support.periods import period_at

Old = dict[str, Any]

# It told no more sets of fields apart.
_MOST_FAILURES = 20


class Converter:
    def __init__(self, holds: Iterable[Hold], time_zone: str) -> None:
        self._holds = {hold.id: hold for hold in holds}
        self._zone = ZoneInfo(time_zone)
        # By thread: how many of its cases were worth a post when they joined.
        self._newcomers: dict[str, int] = {}

    def thread(self, told: Old, *members: Old) -> Thread:
        """`told` is the record that channels were told of: a group, or the one incident that is also its member."""
        first, episode_id = told.get("thread") or told["id"], _episode_id(told)
        thread = Thread(
            id=told["id"] if told.get("thread") else thread_id(first, episode_id),
            channel=told["destination"]["channel"],
            episode_id=episode_id,
            incident_ids=(first,),
            touched_at=told["touched_at"],
            is_pending=told.get("state", "pending") == "pending",
            recent=tuple(sorted(told.get("recent", []) + told.get("recent_held", []))),
            story=tuple(from_plain(Moment, moment) for moment in told.get("story", ())),
            alarms=_alarms(told),
            **{name: told[name] for name in _AS_THEY_WERE if name in told},
        )
        if told.get("group"):
            # Its group is lost, so no channel knows of it under its own name.
            told, thread.revision, thread.alarms = told | {"opened_at": None}, 0, ()
        for member in sorted(members, key=lambda member: (member["id"] != first, member["started_at"])):
            thread.add(self._incident(member, told))
        _take_over_what_waits(thread, told)
        thread.standing = standing_of(thread, self._holds, thread.revised_at)
        self._newcomers[thread.id] = told.get("roster", {}).get("newcomers", 0)
        return thread

    def announce_the_untold(self, thread: Thread, newcomers_told: int) -> None:
        untold = self._newcomers[thread.id] - newcomers_told
        for case in thread.cases[-untold:] if untold > 0 else ():
            if case.is_live:
                case.set_news("new", case.touched_at)

    def past_episode(self, old: Old) -> Incident:
        incident = self._incident(old, old)
        incident.thread, incident.is_member = old.get("group", ""), "group" in old
        return incident

    def delivery(self, old: Old) -> Delivery | None:
        """None for one that is about no incident, which format 2 reads as it is."""
        if "started_at" not in old.get("subject", ()):
            return None
        subject = self._snapshot(old["subject"])
        return Delivery(old["id"], old["channel"], Lane(old["lane"]), old["queued_at"], subject, old.get("meant_for"))

    def _snapshot(self, told: Old) -> Snapshot:
        thread = self.thread(told, told | {"id": told.get("thread") or told["id"], "roster": {}})
        snapshot = replace(snapshot_of(thread, self._holds, thread.revised_at), id=told["id"])
        if "silenced_by" in told and snapshot.is_live:
            standing = snapshot.standing._replace(silenced_until=told["silenced_until"])
            snapshot = replace(snapshot, silenced_by=told["silenced_by"], standing=standing)
        roster = told.get("roster", {})
        entries = sorted(roster.get("named", {}).values(), key=lambda it: (not it.get("is_critical"), -it["count"]))
        if not entries:
            return snapshot
        affected = tuple(_affected(entry, snapshot) for entry in entries)
        return replace(snapshot, affected=affected, unnamed=max(0, roster.get("members", 1) - len(affected)))

    def _incident(self, old: Old, told: Old) -> Incident:
        event = self._event(old)
        sources = {entry["source"]: entry for entry in old.get("roster", {}).get("named", {}).values()}
        cases = []
        for source, entry in (sources or {event.source: old}).items():
            case = self._case(old, told, event.model_copy(update={"source": source}))
            case.count = entry.get("count", 0)
            if entry.get("is_over") and case.is_live:
                case.end = End("recovered", case.last_seen, evidence="sender")
            cases.append(case)
        cases[0].count += old.get("count", 0) - sum(case.count for case in cases)
        cases[0].held = old.get("held", 0)
        # Otherwise its hold's summary has them already.
        if cases[0].is_waiting and not old.get("went_quiet"):
            cases[0].untold = old.get("waiting", 0)
        return Incident(
            id=old["id"],
            thread="",
            started_at=old["started_at"],
            cases=cases,
            episode=old.get("episode", 1),
            returned=from_plain(PreviousEpisode, old["returned"]) if "returned" in old else None,
            copies=tuple(old.get("twins", ())),
            crowded=old.get("crowded", False),
            reserve=old.get("reserve"),
            acknowledged_at=old.get("acknowledged_at", min(_acknowledgement_times(told), default=None)),
            activity={int(span): count for span, count in old.get("activity", {}).items()},
        )

    def _case(self, old: Old, told: Old, event: Event) -> Case:
        destination, severity = from_plain(Destination, old["destination"]), _severity_of_events(old)
        times = old["first_seen"], old["last_seen"], old["touched_at"]
        case = Case(old["id"], place_of(event), event, destination, severity, *times)
        reach.describe(case, event, cause_of(event, destination).things)
        tracked = old.get("cases") or [" ".join(failures.digests_of(event.fields))]
        case.failures = dict.fromkeys(tracked, case.last_seen)
        # It kept one event for all its hosts, so the case stands for every place at which they differ.
        shared = tuple(field for field in case.place.fields if failures.agree_on(case, [field[0]]))
        case.place = case.place._replace(fields=shared)
        if len(tracked) >= _MOST_FAILURES:
            case.untracked = "", case.last_seen
        if "proportion" in old:
            case.proportion = from_plain(Proportion, old["proportion"])
        if "escalated_at" in told:
            escalation = destination.rule.escalate
            case.escalated_to = max(severity, escalation.severity if escalation else "info", key=RANK.__getitem__)

        # A member followed its group a moment later.
        standing = told if old.get("state") != "resolved" else old
        case.end, case.acknowledgement = _end(standing, event, told), _acknowledgement(told)
        case.recoveries = max(old.get("recoveries", 0), old.get("false_recoveries", 0) + old.get("recovered", False))
        case.held_by = None if case.is_over else old.get("held_by", told.get("held_by"))
        case.silences = tuple(hold.id for hold in self._holds.values() if hold.incident in (old["id"], told["id"]))
        if told.get("opened_at") is None:
            case.news = "new" if case.is_live else None
            return case
        case.opened_at, case.named_in = old.get("opened_at", told["opened_at"]), 1
        case.waiting_since = told.get("steps_from") or told["opened_at"]
        case.steps_taken, case.newest_step_at = _steps_taken(told, destination), told.get("newest_step_at", 0)
        return case

    def _event(self, old: Old) -> Event:
        event = Event.model_validate(old["event"])
        if event.event == "llm_budget" and "per" in event.fields:
            return event.model_copy(update={"until": period_at(event.at, event.fields["per"], self._zone).end})
        return event


_AS_THEY_WERE = (
    *("count", "revision", "revised_at", "revised_count", "acknowledged_revision"),
    *("digests", "digest_wait", "digest_at", "announced_count", "digest_can_wait", "looked_at"),
)


def follows(member: Old, group: Old) -> bool:
    """Only a person closed a group before its members. A member that outlived it otherwise was on its own."""
    is_left_alone = group.get("state") == "resolved" != member.get("state") and "acted_by" not in group
    return member.get("group") == group["id"] and not is_left_alone


def hold(old: Old) -> Hold:
    in_summaries = sum(summary.get("events", 0) for summary in old.get("held", {}).values())
    held = {channel: summary for channel, summary in old.get("held", {}).items() if summary.get("events")}
    return from_plain(Hold, {"events": in_summaries} | old | {"held": held})


def recoveries(old: Old) -> Recoveries:
    return from_plain(Recoveries, {"latest": [it | {"digests": it.get("marks", ())} for it in old.get("latest", ())]})


def _episode_id(old: Old) -> str:
    return f"{old.get('episode', 1)}.{int(old['started_at']):x}"


def _severity_of_events(old: Old) -> Severity:
    # 0.1.0 kept no alarms, and did not say what an escalation had raised.
    is_raised = "escalated_at" in old and "alarms" not in old and "group" not in old
    own = old["destination"]["rule"].get("severity", "error") if is_raised else old["severity"]
    severity: Severity = old.get("severity_of_events", own)
    return severity


def _alarms(told: Old) -> tuple[Alarm, ...]:
    if "alarms" in told:
        return tuple(from_plain(Alarm, alarm) for alarm in told["alarms"] if alarm.get("revision"))
    destination = from_plain(Destination, told["destination"])
    rule, alarms = destination.rule, []
    if rule.mention and "opened_at" in told:
        alarms.append(Alarm("mention", destination.channel, told["opened_at"], 1, rule.mention))
    for channel in told.get("escalated_to", ()):
        mention = rule.escalate.mention if rule.escalate else None
        alarms.append(Alarm("escalation", channel, told["escalated_at"], 1, mention or ""))
    return tuple(alarms)


def _take_over_what_waits(thread: Thread, told: Old) -> None:
    """The times that count towards an escalation, and the news that a hold has kept back."""
    live = [case for case in thread.cases if case.is_waiting]
    if not live:
        thread.acknowledged_revision = thread.acknowledged_revision or thread.is_live
        return
    live[0].recent = list(told.get("recent", ()))
    withheld = {alarm["kind"] for alarm in told.get("alarms", ()) if not alarm.get("revision")}
    gravest = max(live, key=lambda case: RANK[case.severity])
    if withheld and gravest.is_shown:
        gravest.set_news("back" if "back" in withheld else "graver", gravest.touched_at)


def _acknowledgement_times(told: Old) -> list[float]:
    moments = (moment for moment in told.get("story", ()) if moment["what"] == "acknowledged")
    return [moment["at"] for moment in moments if moment["at"] >= told["started_at"]]


def _acknowledgement(told: Old) -> Acknowledgement | None:
    by = told.get("acted_by", "") if told.get("state") == "acknowledged" else told.get("acknowledged_by")
    if by is None:
        return None
    return Acknowledgement(
        max(_acknowledgement_times(told), default=told["touched_at"]), by, told.get("acted_because", "")
    )


def _end(old: Old, event: Event, told: Old) -> End | None:
    if old.get("state") != "resolved":
        return None
    at = old["resolved_at"]
    if old.get("acted_by"):
        return End("resolved", at, old["acted_by"], said=old.get("acted_because", ""))
    if not old.get("recovered"):
        return End("quiet", at)
    evidence: Evidence = "beat" if event.ongoing else "calls"
    if "recovered_at" in old:
        evidence = "sender"
    return End("recovered", at, None, evidence, old.get("recovery_message", ""), "settles_at" not in told)


def _steps_taken(told: Old, destination: Destination) -> dict[str, float]:
    """A step with a mention was known by that alone."""
    taken, old_names, names = {}, Counter[str](), Counter[str]()
    for step in sorted(destination.rule.steps, key=lambda step: step.after):
        old_whom, whom = step.mention or " ".join(step.channel), step_name(step)
        old_names[old_whom] += 1
        names[whom] += 1
        if at := told.get("steps_taken", {}).get(f"{old_whom} {old_names[old_whom]}"):
            taken[f"{whom} {names[whom]}"] = at
    return taken


def _affected(entry: Old, snapshot: Snapshot) -> Affected:
    source, workflow = entry["source"], entry.get("workflow", "")
    name = source if workflow in ("", source) else f"{workflow} ({source})"
    ended = snapshot.ended or ("recovered" if entry.get("is_over") else None)
    is_acknowledged = snapshot.state == "acknowledged"
    return Affected(
        name, entry["count"], 1, entry.get("cause", ""), entry.get("is_critical", False), is_acknowledged, ended
    )
