"""Grafana's webhook contact point. Its body is Alertmanager's, with more links and the values that were measured."""

from typing import Any

from notif_router.sources import as_string
from notif_router.sources.bodies import parse_json
from notif_router.sources.senders.alertmanager import alerts_of, item_of
from notif_router.sources.senders.contract import Ignored, Item, Recovered, Request, notice_of_a_test
from notif_router.support.loose_json import as_dict
from notif_router.support.phrases import Phrase

_WITHOUT_DATA = {
    "DatasourceNoData": Phrase("The rule “{rule}” has no data."),
    "DatasourceError": Phrase("The query of the rule “{rule}” fails."),
}


def parse(request: Request) -> list[Item]:
    body = as_dict(parse_json(request.body))
    if "ruleName" in body and "alerts" not in body:
        raise ValueError(
            Phrase("this is from Grafana's legacy alerting. Use a contact point, which Grafana 8 and later have.")
        )
    items = [_item(alert, body, request.now) for alert in alerts_of(body, "Grafana")]
    return items or [Ignored("it holds no alert")]


def _item(alert: dict[str, Any], body: dict[str, Any], now: float) -> Item:
    labels, annotations = alert["labels"], as_dict(alert.get("annotations"))
    if (labels.get("alertname"), labels.get("instance")) == ("TestAlert", "Grafana"):
        # No `resolved` ever follows it.
        return notice_of_a_test(f"TestAlert: {as_string(annotations.get('summary')) or 'Notification test'}", now)
    if without_data := _WITHOUT_DATA.get(as_string(labels.get("alertname"))):
        # The annotations are the rule's own, and state a fault that nobody has measured.
        summary = without_data.given(rule=as_string(labels.get("rulename")) or "?")
        kept = {name: annotations[name] for name in ("Error", "grafana_state_reason") if name in annotations}
        alert = alert | {"annotations": kept | {"summary": summary}}
    link = alert.get("panelURL") or alert.get("dashboardURL") or alert.get("generatorURL")
    more = {"link": link, "values": alert.get("values"), "alerts_left_out": body.get("truncatedAlerts")}
    item = item_of(alert, more)
    if isinstance(item, Recovered):
        # Grafana also resolves an alert whose rule was paused, edited or deleted, and says so here.
        return item._replace(message=as_string(annotations.get("grafana_state_reason")))
    return item
