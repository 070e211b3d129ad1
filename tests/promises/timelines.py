"""Random timelines: failures on several hosts, recoveries, clicks, holds, outages and reloads, over minutes or days."""

import copy
import math
import random

import structlog

from notif_router.model.incidents.hold import NO_END, Silence
from notif_router.transports.colours import colour_of
from tests.promises.lives import names
from tests.promises.record import (
    COLOURS,
    RANK,
    Click,
    Escalation,
    Failure,
    Hold,
    Outage,
    Post,
    Record,
    Recovery,
    Rule,
    Step,
)
from tests.support.timeline import HOUR, MINUTE, START, Timeline, event

DAY = 24 * HOUR
# After an outage, the next attempt comes within this time.
LONGEST_BACKOFF = 16
# An outage does not last through a longer pause, in which it would only be tried again and again.
LONGEST_OUTAGE_PAUSE = 400

FILE = {
    "defaults": {
        "channel": "ops",
        "escalate": {"after": 3, "within": "1h", "mention": "@dan"},
        "unacknowledged": [{"after": "15m", "every": "4h", "mention": "@channel"}],
    },
    "events": {"disk_full": {"mention": "@erin"}},
    "routes": [
        {
            "match": {"severity": "critical", "env": "production"},
            "mention": "@alice",
            "unacknowledged": [{"after": "5m", "mention": "@bob"}, {"after": "20m", "channel": "phone", "every": "6h"}],
        },
        {"match": {"severity": "critical"}, "mention": "@carol"},
        {
            "match": {"kind": "missed_heartbeat"},
            "unacknowledged": [{"after": "10m", "every": "5h", "mention": "@frank", "severity": "error"}],
        },
    ],
    "inhibit": [{"while": {"event": "site_down"}, "hold": {"event": "export_failed"}, "equal": ["env"]}],
}
# Each is an event's name and its message, then what that says is unreachable.
FAULTS = {
    "disk": ("disk_full", "No space left on device", None),
    "export": ("export_failed", "The export was rejected", None),
    "db": ("workflow_error", "connect ECONNREFUSED 10.0.0.5:5432", "10.0.0.5"),
    "db by libpq": ("workflow_error", "dial tcp 10.0.0.5:5432: connect: connection refused", "10.0.0.5"),
    "other db": ("workflow_error", "connect ECONNREFUSED 10.0.0.9:5432", "10.0.0.9"),
}
ENVIRONMENTS = ("production", "staging")
NIGHT = {"from": "22:00", "to": "07:00"}


def rule_of(name, severity, fields):
    """What FILE means."""
    rule = Rule("ops", severity, "@erin" if name == "disk_full" else "", (), Escalation(3, HOUR, "@dan"))
    if severity == "critical" and fields.get("env") == "production":
        steps = Step(5 * MINUTE, "ops", "@bob"), Step(20 * MINUTE, "phone", every=6 * HOUR)
        return rule._replace(mention="@alice", steps=steps)
    if severity == "critical":
        return rule._replace(mention="@carol", steps=(Step(15 * MINUTE, "ops", "@channel", 4 * HOUR),))
    if fields.get("kind") == "missed_heartbeat":
        return rule._replace(steps=(Step(10 * MINUTE, "ops", "@frank", 5 * HOUR),))
    return rule


def record_of(seed):
    # For the jitter of retries.
    random.seed(seed)
    # Each failed attempt of an outage is a log line.
    with structlog.testing.capture_logs():
        return Play(seed).run()


class Play:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.file = copy.deepcopy(FILE)
        self.record = Record()
        if self.chance.random() < 0.25:
            self.file["defaults"]["quiet_hours"] = NIGHT
            first_night = -START % DAY - 2 * HOUR
            nights = (first_night + day * DAY for day in range(200))
            self.record.holds += [Hold(at, at + 9 * HOUR, {}, spares_criticals=True) for at in nights]
        self.timeline = Timeline(self.file, bot=self.chance.random() < 0.5)
        self.faults = self.chance.sample(sorted(FAULTS), self.chance.randint(1, 4))
        self.pauses = self.chance.choice([(0, 1, 4, 40), (1, 40, 400, 1500), (4, 720, 2400, 5000), (1, 720, 2 * DAY)])
        self.silences, self.inhibitions, self.outages = {}, {}, {}
        self.floods, self.mutes = 0, []

    @property
    def now(self):
        return self.timeline.now - self.timeline.start

    def run(self):
        weights = {self.fail: 30, self.repeat: 12, self.miss: 6, self.recover: 12, self.click: 14, self.silence: 4}
        weights |= {self.expire: 2, self.inhibit: 3, self.outage: 4, self.reload: 2, self.flood: 0.5}
        for action in self.chance.choices(list(weights), list(weights.values()), k=45):
            action()
            pause = self.chance.choice(self.pauses)
            for channel in list(self.outages) if pause > LONGEST_OUTAGE_PAUSE else ():
                self.timeline.wait(self.chance.choice([1, 40, 200]))
                self.outage(channel)
            for environment in list(self.inhibitions) if pause > DAY else ():
                self.inhibit(environment)
            self.timeline.wait(pause)
        for channel in list(self.outages):
            self.outage(channel)
        for environment in list(self.inhibitions):
            self.inhibit(environment)
        self.timeline.wait(7 * HOUR)
        self.record.end = self.now
        self.record.posts = [_post(sent) for sent in self.timeline.sent]
        return self.record

    def fail(self):
        fault, source, host = self.chance.choice(self.faults), self.chance.choice("ab"), self.chance.randrange(3)
        name, message, thing = FAULTS[fault]
        case = f"h{sorted(FAULTS).index(fault)}{source}{host}"
        fields = {"host": case, "env": ENVIRONMENTS[host % 2], "customer": self.chance.choice("xxy")}
        severity = self.chance.choice(["warning", "error", "error", "critical", "critical"])
        age = self.chance.choice([0] * 9 + [30])
        self.send([(case, f"{message} {source}", name, message, f"app-{source}", severity, fields, thing, age)])

    def repeat(self):
        failures = [it for it in self.record.inputs if isinstance(it, Failure) and not it.lasts]
        if failures:
            arguments = self.chance.choice(failures[-5:]).arguments
            self.send([(*arguments[:-1], 0)] * self.chance.choice([1, 1, 3]))

    def flood(self):
        """More criticals than the channel's rate limit lets through one by one."""
        self.floods += 1
        cases = [f"f{self.floods}n{number}" for number in range(24)]
        self.send([(it, it, "boom", "", "flood", "critical", {"host": it, "kind": it}, None, 0) for it in cases])

    def miss(self):
        job = f"job{self.chance.randrange(3)}"
        if any(it.case == job for it in self._unrecovered()):
            self._recover({"workflow": job}, 0, lambda: self.timeline.beat(job))
            return
        fields = {"workflow": job, "kind": "missed_heartbeat"}
        self.timeline.emit(
            "workflow_error", "No heartbeat for 1 h", source="cron", fingerprint=job, ongoing=True, **fields
        )
        rule = rule_of("workflow_error", "error", fields)
        self.record.inputs.append(Failure(self.now, self.now, job, job, fields | {"source": "cron"}, rule, lasts=True))

    def recover(self):
        failures = [it for it in self.record.inputs if isinstance(it, Failure) and "customer" in it.fields]
        if failures:
            fields, age = self.chance.choice(failures[-6:]).fields, self.chance.choice([0] * 9 + [10])
            chosen = self.chance.choice([["host"]] * 4 + [["host", "customer"], ["customer"], ["env"], []])
            given = {name: fields[name] for name in ("source", *chosen)}
            sent_at = self.timeline.now - age
            self._recover(
                given | {"event": fields["event"]},
                age,
                lambda: self.timeline.recover(fields["event"], at=sent_at, **given),
            )

    def click(self):
        """On a recent post. One that is no longer its incident's episode has a button that does nothing."""
        sent = self.timeline.sent
        posts = [it for it in sent[-8:] if it.notice.subject.incident and it.notice.state != "resolved"]
        if not posts:
            return
        post = self.chance.choice(posts)
        if not self._is_current(post):
            return
        target = next(it for it in reversed(sent) if it.thread == post.thread).notice.ids[-1]
        action = self.chance.choice(["ack"] * 4 + ["resolve", "silence", "snooze", "mute"])
        seconds = self.chance.choice([20, HOUR, DAY])
        by = f"person{len(self.record.inputs)}"
        if action == "mute":
            self._note_a_mute(post.thread)
        else:
            self.record.inputs.append(Click(self.now, action, post.thread, len(sent), self.now + seconds, by))
        if action in ("ack", "resolve"):
            self.timeline.command(action, target)
            return
        silence = Silence(by, "", {}, target, action, f"@{by}")
        its_id = f"sil-{len(sent)}-{by}-{self.now}"
        self.timeline.command("silence", its_id, silence=silence, seconds=NO_END if action == "mute" else seconds)

    def _note_a_mute(self, thread):
        """It may hold each case that its thread could have by now, until that case is graver than it ever was."""
        failures = [it for it in self.record.inputs if isinstance(it, Failure)]
        posts = [_post(sent) for sent in self.timeline.sent if sent.thread == thread]
        named = [it for it in failures if any(names(post, it.case) for post in posts)]
        faults, things = {it.fault for it in named}, {it.thing for it in named} - {None}
        for failure in {it.case: it for it in failures if it.fault in faults or it.thing in things}.values():
            fields = {name: value for name, value in failure.fields.items() if value == failure.case}
            gravest = max(RANK[it.rule.severity] for it in failures if it.case == failure.case)
            self.mutes.append((failure.case, gravest, hold := Hold(self.now, math.inf, fields)))
            self.record.holds.append(hold)

    def silence(self):
        failures = [it for it in self.record.inputs if isinstance(it, Failure)]
        fields = self.chance.choice(failures[-5:]).fields if failures else {"source": "app-a"}
        name = self.chance.choice([name for name in ("host", "host", "source", "env", "customer") if name in fields])
        seconds = self.chance.choice([20, 900, 3 * HOUR])
        hold = Hold(self.now, self.now + seconds, {name: fields[name]}, is_a_silence=True)
        self.record.holds.append(hold)
        self.silences[self.timeline.silence(seconds, **hold.fields)] = hold

    def expire(self):
        for key, hold in self.silences.items():
            if hold.until > self.now:
                hold.until = self.now
                self.timeline.command("expire", key)

    def inhibit(self, environment=None):
        environment = environment or self.chance.choice(ENVIRONMENTS)
        given = {"source": "probe", "env": environment}
        if hold := self.inhibitions.pop(environment, None):
            hold.until = self.now
            self._recover(given | {"event": "site_down"}, 0, lambda: self.timeline.recover("site_down", **given))
            return
        hold = self.inhibitions[environment] = Hold(self.now, math.inf, {"event": "export_failed", "env": environment})
        self.record.holds.append(hold)
        case, fields = f"site{environment}", {"env": environment, "site": f"site{environment}"}
        self.timeline.emit("site_down", "The site is dark", source="probe", ongoing=True, **fields)
        fields |= {"event": "site_down", "source": "probe"}
        rule = rule_of("site_down", "error", fields)
        self.record.inputs.append(Failure(self.now, self.now, case, "site", fields, rule, lasts=True))

    def outage(self, channel=None):
        channel = channel or self.chance.choice(["ops", "ops", "phone"])
        self.timeline.down ^= {channel}
        if outage := self.outages.pop(channel, None):
            outage.until = self.now + LONGEST_BACKOFF
        else:
            self.outages[channel] = Outage(self.now, channel=channel)
            self.record.outages.append(self.outages[channel])

    def reload(self):
        """The routes keep their meaning, and change their names."""
        self.file["routes"].insert(0, {"match": {"event": f"unused{len(self.file['routes'])}"}, "drop": True})
        self.timeline.reload(copy.deepcopy(self.file))

    def send(self, failures):
        events = []
        for arguments in failures:
            case, fault, name, message, source, severity, fields, thing, age = arguments
            events.append(event(name, message, at=self.timeline.now - age, source=source, severity=severity, **fields))
            rule, known = rule_of(name, severity, fields), fields | {"event": name, "source": source}
            self.record.inputs.append(Failure(self.now, self.now - age, case, fault, known, rule, thing=thing))
            self.record.inputs[-1].arguments = arguments
            for muted, gravest, hold in self.mutes:
                if muted == case and RANK[severity] > gravest and not age:
                    hold.until = min(hold.until, self.now)
        self.timeline.emit_in_one_turn(events)

    def _recover(self, fields, age, send):
        self.record.inputs.append(Recovery(self.now, self.now - age, fields))
        send()

    def _unrecovered(self):
        missed = {}
        for item in self.record.inputs:
            if isinstance(item, Failure):
                missed[item.case] = item
            elif isinstance(item, Recovery):
                missed.pop(item.fields.get("workflow"), None)
        return missed.values()

    def _is_current(self, post):
        first, episode, _ = post.thread.split(".")
        return post.notice.subject.group or self.timeline.incidents[first].episode == int(episode)


def _post(sent):
    colour = COLOURS.get(colour_of(sent.notice), "loud")
    mentions = frozenset(sent.notice.mentions)
    return Post(sent.at, sent.channel, sent.thread, sent.title, sent.everything, mentions, colour, sent.key is None)
