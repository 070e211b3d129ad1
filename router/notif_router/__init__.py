"""Tell a team in Mattermost, once and clearly, when its agents and workflows fail."""

from notif_router.producer.api import (
    emit,
    emit_async,
    emit_many,
    mattermost_post_message,
    notify_business,
    notify_system,
)
from notif_router.producer.receipt import Receipt

__all__ = ["Receipt", "emit", "emit_async", "emit_many", "mattermost_post_message", "notify_business", "notify_system"]
