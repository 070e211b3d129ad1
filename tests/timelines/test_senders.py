"""What other tools send, from their request to the channel, with the shipped routing file."""

import json

import pytest

from notif_router.intake import records as intake
from notif_router.intake import senders
from notif_router.model.events import Event
from notif_router.sources.senders import SENDERS
from notif_router.sources.senders.contract import Request
from tests.support.cases import cases
from tests.support.timeline import DAY, HOUR, MINUTE, Timeline


@pytest.fixture
def tool(monkeypatch):
    """A timeline as a bot, which takes requests."""

    class Tool(Timeline):
        def send(self, kind, body):
            raw = body if isinstance(body, str) else json.dumps(body)
            senders.take(SENDERS[kind].parse(Request(raw.encode(), now=self.now)), "tool")
            return self.wait(2)

        @property
        def roots(self):
            return [sent for sent in self.sent if sent.key and sent.kind == "first"]

        @property
        def live(self):
            return [incident for incident in self.incidents.values() if incident.is_live]

    def store(what, envelopes):
        records = [json.loads(envelope.payload) for envelope in envelopes]
        if what == "runs":
            timeline.runs += records
        else:
            timeline.emit_in_one_turn([Event(**record | {"at": timeline.now}) for record in records])

    monkeypatch.setattr(intake, "store", store)
    timeline = Tool(bot=True)
    timeline.runs = []
    return timeline


def alert(status="firing", starts="2026-07-02T10:00:00Z", **labels):
    annotations = {"summary": "The disk is full"}
    return {"alerts": [{"status": status, "startsAt": starts, "labels": labels, "annotations": annotations}]}


def kuma(status, *, important, name="shop", said="timeout of 48000ms exceeded"):
    return {"heartbeat": {"status": status, "msg": said, "important": important}, "monitor": {"name": name}}


def coloured(colour, text, **more):
    return {"attachments": [{"color": colour, "text": text, **more}]}


@pytest.mark.parametrize("case", cases("sender_bodies"), ids=lambda case: case["id"])
def test_each_reported_body(tool, case):
    for request in case["sends"]:
        tool.send(case["sender"], request["body"])
    expect, posts = case["expect"], tool.wait(MINUTE).sent
    assert len(tool.roots) == expect.get("threads", len(tool.roots)) <= expect.get("most_threads", 9)
    assert len(tool.live) == expect.get("live", len(tool.live))
    assert any(word in root.title for root in tool.roots for word in expect.get("headline", [""]))
    assert any(word in post.everything for post in posts for word in expect.get("says", [""]))


@pytest.mark.parametrize(
    ("kind", "first", "resend", "next_outage"),
    [
        ("uptime-kuma", kuma(0, important=True), kuma(0, important=False), kuma(0, important=True)),
        ("alertmanager", alert(job="a"), alert(job="a"), alert(starts="2026-07-12T10:00:00Z", job="a")),
    ],
)
def test_a_new_outage_is_told_afresh_though_the_last_ones_end_never_came(tool, kind, first, resend, next_outage):
    tool.send(kind, first).command("ack", tool.incident.id)
    tool.at(HOUR).send(kind, resend)
    assert (len(tool.roots), tool.incident.count) == (1, 1)

    tool.at(10 * DAY).send(kind, next_outage).send(kind, resend)
    assert (len(tool.roots), tool.incident.state, tool.incident.episode, tool.incident.count) == (2, "open", 2, 1)
    assert not [sent for sent in tool.sent if sent.title.startswith("Resolved")]


@pytest.mark.parametrize(
    "said", ["timeout of 48000ms exceeded", "getaddrinfo ENOTFOUND {}", "connect ETIMEDOUT {}.lan:80"]
)
def test_monitors_that_fail_alike_are_one_thread_that_reminds(tool, said):
    for name in ("shop", "wiki", "mail"):
        tool.send("uptime-kuma", kuma(0, important=True, name=name, said=said.format(name)))
    tool.send("uptime-kuma", kuma(0, important=True, name="blog", said="certificate has expired"))
    assert len(tool.roots) == 2
    assert [round(at / MINUTE) for at, _ in tool.at(HOUR).pings] == [15, 15]


def test_prometheuss_watchdog_is_a_heartbeat_and_its_end_is_the_fault(tool):
    tool.send("alertmanager", alert(alertname="Watchdog"))
    assert ([(run["says"], run["is_a_guess"]) for run in tool.runs], tool.sent) == ([("ok", True)], [])
    assert "stopped sending" in tool.send("alertmanager", alert("resolved", alertname="Watchdog")).roots[0].title
    assert tool.at(DAY).send("alertmanager", alert(alertname="Watchdog")).incident.ended == "recovered"


@pytest.mark.parametrize("name", ["DatasourceNoData", "DatasourceError"])
def test_grafana_without_data_does_not_state_the_rules_fault(tool, name):
    (root,) = tool.send("grafana", alert(alertname=name, rulename="Disks")).roots
    assert ("“Disks”" in root.title, "disk is full" in root.everything) == (True, False)


@pytest.mark.parametrize(
    ("bad", "good", "closes"),
    [
        ("Backup of db1 failed: disk full", "Backup of db1 succeeded in 3 min", True),
        ("[FIRING:1] HighCPU web1", "[RESOLVED] HighCPU web1", True),
        ("Problem: High load on web1", "Resolved in 5m 3s: High load on web1", True),
        (":red_circle: *shop* is DOWN (502)", ":white_check_mark: *shop* is UP", True),
        ("shop - #12 Failure after 3 min", "shop - #13 Back to normal after 2 min", True),
        ("Backup of db1 failed: disk full", "Backup of db2 succeeded", False),
        ("Build failed: shop", "Build succeeded: billing", False),
        ("Backup of db1 failed", "OK", False),
        ("Server 1 is down", "Server 2 is up", False),
        ("Server 1 is down", "Server 1 is up", True),
        ("10.0.0.1 is down", "10.0.0.2 is up", False),
        ("shop database is down", "shop is up", False),
        ("Backup failed\nshop", "Backup succeeded\nbilling", False),
        ("Backup failed\nshop", "Backup succeeded\nshop", True),
        ("Backup of db1 failed: disk full", "Backup of db1 succeeded: 12 files, 3 GB", True),
        ("Export failed: no route", "Export completed successfully, 1200 rows written", True),
        ("Backup failed on db1", "Backup succeeded in 3 min on db2", False),
        ("Sauvegarde de db1 échouée", "Sauvegarde de db1 réussie", True),
    ],
)
def test_a_green_message_closes_the_red_one_about_the_same_subject_and_is_otherwise_news(tool, bad, good, closes):
    tool.send("slack", coloured("danger", bad)).send("slack", coloured("good", good))
    assert (tool.roots[0].notice.ids[-1] in [it.id for it in tool.live], len(tool.roots)) == (not closes, 2 - closes)


def test_a_short_heading_is_not_the_whole_title_and_a_table_is_read(tool):
    rows = [[{"type": "raw_text", "text": text} for text in row] for row in (("Host", "State"), ("db1", "down"))]
    tool.send("slack", coloured("danger", "The shop is down", title=":fire: Monitor Bot"))
    tool.send("slack", {"blocks": [{"type": "table", "rows": rows}]})
    assert tool.roots[0].title == "From tool: Monitor Bot — The shop is down"
    assert "db1 | down" in tool.roots[1].everything


@pytest.mark.parametrize(
    ("body", "title", "severity"),
    [
        ({"title": "Backup failed", "severity": "critical", "text": "Details"}, "Backup failed", "critical"),
        ({"run": {"name": "CI", "status": "completed", "conclusion": "failure"}}, "CI: failure", "error"),
        ({"type": "deploy", "app": {"name": "shop", "state": "success"}}, "deploy shop: success", "info"),
        ({"data": {"sensor": "rack", "problem": "hot"}, "api_key": "PLANTED"}, "sensor rack, problem hot", "error"),
        ({"status": "ok", "job": {"name": "sync", "state": "failed"}}, "sync: failed", "error"),
        ({"job": {"name": "sync", "success": True}}, "sync: success", "info"),
        ({"title": "Cache warmed", "severity": "debug"}, "Cache warmed", "info"),
        ('"backup" failed', '"backup" failed', "error"),
        ("{backup} failed", "{backup} failed", "error"),
        ("[watchtower] no such image\n", "[watchtower] no such image", "error"),
    ],
)
def test_any_json_has_a_title_and_a_severity(tool, body, title, severity):
    (root,) = tool.send("json", body).roots
    assert (root.title, root.notice.severity) == (f"From tool: {title}", severity)


def test_nested_values_tell_faults_apart_but_ids_and_people_do_not(tool):
    for project, number, who in (("shop", 71, "sam"), ("shop", 72, "kim"), ("billing", 73, "sam")):
        tool.send(
            "json", {"title": "A build failed", "project": {"name": project}, "id": number, "user": {"name": who}}
        )
    assert sorted(incident.count for incident in tool.live) == [1, 2]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"success": False}, {"success": True}),
        ({"status": 500}, {"status": 200}),
        ({"project": {"id": 1}}, {"project": {"id": 2}}),
        ({"sensor": "rack"}, {"sensor": "door"}),
    ],
)
def test_a_flag_a_status_and_an_unusual_key_tell_faults_apart(tool, one, other):
    for run, nested in enumerate((one, one, other)):
        tool.send("json", {"title": "A report", "data": nested | {"run_id": "abc"[run], "seconds": run}})
    assert sorted(incident.count for incident in tool.incidents.values()) == [1, 2]
