"""Names that are stored or sent as they are, and translated when shown. They are listed for the catalogue."""

from notif_router.support.phrases import Phrase as _

SEVERITIES = _("info"), _("warning"), _("error"), _("critical")
STATES = _("pending"), _("open"), _("acknowledged"), _("resolved")
OUTCOMES = _("queued"), _("opened"), _("counted"), _("held"), _("dropped"), _("suppressed"), _("dead"), _("resent")
RECOVERIES = _("recovered"), _("partly recovered"), _("unmatched")
EVENTS = _("spooled"), _("backlog"), _("routed"), _("unreadable")
DELIVERIES = _("posted"), _("edited"), _("drawn"), _("summarised"), _("waiting"), _("none yet")
CHANNELS = _("blocked"), _("retrying"), _("waiting its turn"), _("sending")
_OF_JOBS = {
    "ok": _("succeeded"),
    "failed": _("failed"),
    "stalled": _("frozen"),
    "missed": _("missed"),
    "late": _("late"),
    "no_items": _("too few items"),
    "slow": _("slow"),
    "running": _("running"),
    "waiting": _("waiting"),
    "stopped": _("stopped"),
}
MOMENTS = (
    *(_("gathered"), _("joined a group"), _("spread"), _("escalated"), _("step taken"), _("reopened")),
    *(_("became warning"), _("became error"), _("became critical"), _("back again"), _("came back")),
    *(_("silenced"), _("silence ended"), _("no longer held"), _("held by a silence"), _("held by quiet hours")),
    *(_("held by another incident"), _("went quiet"), _("resolved after going quiet"), _("ended below its threshold")),
    *(_("snoozed"), _("muted"), _("no longer muted"), _("noted"), _("not pushed")),
)
POSTS = (
    *(_("first post"), _("escalation post"), _("graver post"), _("reminder post"), _("back post"), _("spread post")),
    *(_("digest post"), _("acknowledged post"), _("closing post"), _("edit post"), _("snooze post")),
)
# A Lua script and the operating system write these.
CAUSES = _("its channel's outbox was full"), _("No such file or directory"), _("Permission denied")


def job_state(name: str) -> str:
    """Also for the outcome of a run."""
    return _OF_JOBS.get(name, name)
