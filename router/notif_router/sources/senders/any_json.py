"""Any JSON body, as the fields of the event that the query names."""

from notif_router.sources.bodies import parse_json
from notif_router.sources.senders.contract import Firing, Item, Request


def parse(request: Request) -> list[Item]:
    body = parse_json(request.body)
    fields = body if isinstance(body, dict) else {"body": body}
    message = fields.get("message")
    event = request.query.get("event", "").strip() or "webhook_message"
    return [Firing({"event": event, "message": message if isinstance(message, str) else "", "fields": fields})]
