"""Every Redis key and script. Scripts hold no rule, and treat payloads as opaque."""

from notif_router.support.late_threads import import_thread_pools

# Before any module here imports redis-py, which a producer does only at its first event.
import_thread_pools()
