"""What logging out has ended. Sessions and links are signed, so nothing else of them is stored."""

from typing import Any

from notif_router.store import keys


def end_session(client: Any, session_id: str, now: float, *, remembered_for: int) -> None:
    pipeline = client.pipeline().set(keys.ENDED_SESSION + session_id, 1, ex=remembered_for)
    pipeline.set(keys.LOGGED_OUT, now, ex=remembered_for).execute()


def has_ended(client: Any, session_id: str) -> bool:
    return bool(client.exists(keys.ENDED_SESSION + session_id))


def last_logout_at(client: Any) -> float:
    return float(client.get(keys.LOGGED_OUT) or 0)
