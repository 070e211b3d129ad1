"""Tell a team in Mattermost, once and clearly, when its agents and workflows fail."""

from notif_router.producer.api import (
    emit,
    emit_async,
    emit_many,
    mattermost_post_message,
    notify_business,
    notify_system,
    recovered,
)
from notif_router.producer.receipt import Receipt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from notif_router.llm.call import agent_call, agent_call_async
    from notif_router.llm.parts.generation import generate_in_parts
    from notif_router.llm.parts.pages import review_pages
    from notif_router.llm.result import CallError, CallFailedError, CallResult
    from notif_router.llm.sdk_guard import guard
    from notif_router.producer.call_record import log_llm_call
    from notif_router.producer.handlers import error_handler, rq_exception_handler, rq_killed_handler
    from notif_router.producer.logging_handler import LoggingHandler
    from notif_router.producer.runs.watching import heartbeat, watchdog

__all__ = [
    "CallError",
    "CallFailedError",
    "CallResult",
    "LoggingHandler",
    "Receipt",
    "agent_call",
    "agent_call_async",
    "emit",
    "emit_async",
    "emit_many",
    "error_handler",
    "generate_in_parts",
    "guard",
    "heartbeat",
    "log_llm_call",
    "mattermost_post_message",
    "notify_business",
    "notify_system",
    "recovered",
    "review_pages",
    "rq_exception_handler",
    "rq_killed_handler",
    "watchdog",
]

# Imported at first use, so that a program which only emits does not pay for `requests`.
_ON_DEMAND = {
    "llm.call": ("agent_call", "agent_call_async"),
    "llm.parts.generation": ("generate_in_parts",),
    "llm.parts.pages": ("review_pages",),
    "producer.runs.watching": ("heartbeat", "watchdog"),
    "llm.result": ("CallError", "CallFailedError", "CallResult"),
    "llm.sdk_guard": ("guard",),
    "producer.call_record": ("log_llm_call",),
    "producer.handlers": ("error_handler", "rq_exception_handler", "rq_killed_handler"),
    "producer.logging_handler": ("LoggingHandler",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        from notif_router.support.late_imports import late_imports

        for module, names in _ON_DEMAND.items():
            if name in names:
                with late_imports:
                    return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
