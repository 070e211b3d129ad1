"""The route worker's looks at the jobs: what each begins with, and its one write."""

from dataclasses import dataclass

import redis

from notif_router.jobs.turn import Arrived, Changes, Situation
from notif_router.model.jobs.report import Report
from notif_router.store import codec, keys
from notif_router.store.jobs import beats
from notif_router.store.outbox.unreadable import dead_id_of
from notif_router.store.routing.turns import Entry, first_unread
from notif_router.store.scripts import by_name, run, section
from notif_router.support.phrases import Phrase

# Few enough that the events which they make never fill a turn, and so keep no critical waiting.
MOST_REPORTS = 200
_UNREADABLE = codec.encode_said(Phrase("it is not a run in a format that this release reads"))


@dataclass(frozen=True)
class Look:
    situation: Situation
    entries: list[Entry]
    reports: list[Arrived]
    unreadable: list[Entry]

    @property
    def has_work(self) -> bool:
        return bool(self.entries or self.situation.timers or self.situation.has_a_new_table)


class Looks:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._saw_an_outage = False

    def note_outage(self) -> None:
        self._saw_an_outage = True

    def adopt_beats(self) -> None:
        run(self._client, "jobs/adopt_beats")

    def begin(self, table_digest: str) -> Look:
        read = by_name(run(self._client, "jobs/begin_look", MOST_REPORTS, int(self._saw_an_outage)))
        self._saw_an_outage = False
        situation = Situation(
            now=float(read["now"]),
            heard_until=float(read["heard_until"]),
            timers=[key.decode() for key in read["timers"]],
            outages=[(float(start), float(end)) for start, end in map(bytes.split, read["outages"])],
            has_a_new_table=read["table"].decode() != table_digest,
        )
        look = Look(situation, [Entry(keys.REPORTS, *line.split(b" ", 2)) for line in read["entries"]], [], [])
        for entry in look.entries:
            try:
                report = (
                    beats.report_of(entry.payload) if entry.kind == b"beat" else codec.decode(Report, entry.payload)
                )
            except ValueError:
                look.unreadable.append(entry)
                continue
            if report:
                look.reports.append(Arrived(report, min(entry.arrived_at, situation.now)))
        return look

    def commit(self, token: str, table_digest: str, look: Look, changes: Changes) -> None:
        """Raises LeaseLostError."""
        saved = [(key, it) for key, it in changes.jobs.items() if it]
        jobs = [(key, codec.encode(it.job), codec.encode(it.standing), it.look_at) for key, it in saved]
        told = [(name, codec.encode_event(event)) for name, event in changes.told.items()]
        dead = [(dead_id_of("run", it.position.decode()), it.payload, _UNREADABLE) for it in look.unreadable]
        run(
            self._client,
            "jobs/commit_look",
            token,
            *section("read", "first_unread", [(position,) for position in first_unread(look.entries).values()]),
            *section("new_table", "digest", [(table_digest,)] * look.situation.has_a_new_table),
            *section("forgotten", "key", [(key,) for key, it in changes.jobs.items() if it is None]),
            *section("jobs", "key job standing look_at", jobs),
            *section("events", "event", [(codec.encode_event(event),) for event in changes.events]),
            *section("runs", "run", [(codec.encode(it),) for it in changes.runs]),
            *section("told", "name event", told),
            *section("change_logs", "key log", [(key, codec.encode(it)) for key, it in changes.change_logs.items()]),
            *section("dead", "id payload reason", dead),
            *section("counts", "name increase", [("runs_refused", changes.refused)]),
        )
