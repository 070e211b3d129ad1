"""Open the socket that a server listens on."""

import contextlib
import os
import resource
import socket

import structlog

from notif_router.model.finding import Finding
from notif_router.settings import SettingError
from notif_router.support.phrases import Phrase, joined
from notif_workers.runtime.lifecycle import SUPERVISOR_VARIABLE, Stop
from notif_workers.runtime.witness import Witness

log = structlog.get_logger()

_BACKLOG = 2048


def listen(host: str, port: int, stop: Stop, *, role: str, setting: str) -> socket.socket | None:
    """None if a stop is requested while the port is taken."""
    _allow_many_connections()
    has_complained, witness = False, Witness(role)
    while not stop.requested:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
        except OSError as error:
            address, why = f"{host}:{port}", os.strerror(error.errno or 0)
            cause = Phrase("the {role} process cannot listen on {address} ({why})", role=role, address=address, why=why)
            mend = Phrase("Free that port, or choose another {setting}.", setting=setting)
            # Under `up`, alerts go on meanwhile, and the port may come free.
            if SUPERVISOR_VARIABLE not in os.environ:
                raise SettingError(joined(cause, mend, by=". ")) from None
            if not has_complained:
                log.error(f"{role}_unavailable", cause=cause, mend=mend)
            has_complained = True
            witness.tell([Finding(Phrase("workers"), cause, mend)])
            stop.sleep(1)
        else:
            witness.tell([])
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    return None


def _allow_many_connections() -> None:
    """Each connection takes a descriptor, a stream through the gateway takes two, and the usual soft limit is 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if most == resource.RLIM_INFINITY else most, most))
