"""The colour of a notice, for the media that have one."""

from notif_router.model.posts.notice import Notice

_BY_SEVERITY = {"info": "#2f81f7", "warning": "#e3a008", "error": "#d93025", "critical": "#8b0000"}
_BY_STATE = {"acknowledged": "#8b949e", "quiet": "#8b949e", "resolved": "#2da44e"}


def colour_of(notice: Notice) -> str:
    return _BY_STATE.get(notice.look) or _BY_SEVERITY[notice.severity]
