"""The daily post about LLM calls and the weekly recap, which the record worker sends."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import redis
import structlog

from notif_router.limits import DAY, HISTORY_SECONDS, HOUR
from notif_router.model.rule import DAYS
from notif_router.notices.words import Words
from notif_router.operations import OperationError
from notif_router.operations.reports.recap import recap
from notif_router.operations.reports.recap_post import recap_as_markdown
from notif_router.operations.reports.usage import usage
from notif_router.operations.reports.usage_post import usage_as_markdown
from notif_router.producer.dispatch import dispatch
from notif_router.producer.envelope import seal_message
from notif_router.routing.schema import RoutingFile
from notif_router.store import keys

log = structlog.get_logger()

_REPORT_IS_STALE_AFTER = 6 * HOUR
_RECAP_IS_STALE_AFTER = DAY
_TRY_AGAIN_AFTER = 60


class PeriodicPosts:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._not_before: dict[str, float] = {}

    def send_those_due(self, file: RoutingFile, variables: Mapping[str, str]) -> None:
        words, now = Words.of(file), datetime.now(ZoneInfo(file.timezone))

        def report() -> str:
            return usage_as_markdown(usage(variables, file.telemetry, DAY), words)

        def weekly_recap() -> str:
            return recap_as_markdown(recap(self._client, variables, file, 7 * DAY), words)

        daily, weekly = file.telemetry.report, file.recap
        if daily and (day := day_due(now, DAYS, daily.at, _REPORT_IS_STALE_AFTER)):
            self._send_once("report", keys.REPORTED, day, daily.channel, report)
        if weekly and (day := day_due(now, [weekly.day], weekly.at, _RECAP_IS_STALE_AFTER)):
            self._send_once("recap", keys.RECAPPED, day, weekly.channel, weekly_recap)

    def _send_once(self, name: str, key: str, day: str, channel: str, compose: Callable[[], str]) -> None:
        if time.monotonic() < self._not_before.get(name, 0) or self._client.get(key) == day.encode():
            return
        try:
            # The id makes it count once, should this worker die before it notes the day.
            (receipt,) = dispatch([seal_message(channel, compose(), source="notif-router", event_id=f"{name} {day}")])
            if receipt.status == "rejected":
                raise OperationError(receipt.reason)
        except OperationError as error:
            self._not_before[name] = time.monotonic() + _TRY_AGAIN_AFTER
            log.warning(f"{name}_failed", cause=str(error))
        else:
            self._client.set(key, day, ex=HISTORY_SECONDS)


def day_due(now: datetime, days: Sequence[str], at: str, stale_after: float) -> str | None:
    """The date of the post whose time has come, and is not long past."""
    hour, minute = map(int, at.split(":"))
    today = now.replace(hour=hour % 24, minute=minute, second=0, microsecond=0)
    for due in (today, today - timedelta(days=1)):
        if DAYS[due.weekday()] in days and 0 <= (now - due).total_seconds() < stale_after:
            return due.date().isoformat()
    return None
