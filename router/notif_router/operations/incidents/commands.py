"""Hand an operator's wish to the route worker, which alone changes incidents and silences."""

import time

import redis

from notif_router.model.incidents.command import Command
from notif_router.operations import OperationError
from notif_router.store.lookup.records import Records
from notif_router.store.routing.commands import send_command, withdraw_command
from notif_router.store.routing.turns import LEASE_SECONDS
from notif_router.support.phrases import Phrase


class RefusedCommandError(OperationError):
    """The route worker has answered, and says why not."""


def carry_out(client: redis.Redis, command: Command) -> None:
    position = send_command(client, command)
    # Long enough for a standby to take over.
    deadline = time.monotonic() + LEASE_SECONDS + 3
    while (reply := Records(client).history(command.id)) is None:
        if time.monotonic() > deadline:
            withdraw_command(client, position)
            raise OperationError(
                Phrase("no route worker answered, so the request was withdrawn. See `notif-router status`.")
            )
        time.sleep(0.01)
    if reply.refusal:
        raise RefusedCommandError(reply.refusal)
