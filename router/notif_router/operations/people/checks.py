"""Ask Mattermost about each person whom the routing file names in a rota or as an operator."""

from collections.abc import Iterator, Mapping

from notif_router.model.finding import Finding
from notif_router.model.posts.transport import DeliveryError
from notif_router.routing.table import RoutingTable
from notif_router.support.phrases import Phrase
from notif_router.transports.choosing import bot_for, settings_for_talking


def check_people(table: RoutingTable, variables: Mapping[str, str]) -> Iterator[Finding]:
    """The subject of each finding is the key in the routing file."""
    lists = {f"on_call.{name}": rota.everyone for name, rota in table.file.on_call.items()}
    for key, people in (lists | {"operators": list(table.file.operators)}).items():
        try:
            yield from filter(None, (_check(key, person, table, variables) for person in people))
        except DeliveryError as error:
            cause = Phrase("its people could not be checked: {cause}", cause=error.cause)
            yield Finding(key, cause, error.mend, "warning")


def _check(key: str, person: str, table: RoutingTable, variables: Mapping[str, str]) -> Finding | None:
    bot = bot_for(settings_for_talking(f"@{person}", table, variables))
    if bot is None and key == "operators":
        return Finding(key, Phrase("only a bot can send a link, and none is set up"), result="warning")
    user = bot.api.user_named(person) if bot else {}
    mend = Phrase("Correct the name in the routing file.")
    if user is None:
        return Finding(key, Phrase("there is no user {name} (HTTP 404)", name=f"@{person}"), mend)
    if user.get("delete_at"):
        return Finding(key, Phrase("the user {name} is deactivated", name=f"@{person}"), mend)
    return None
