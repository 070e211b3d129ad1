"""One cause is one thread, as timelines."""

import pytest

from notif_router.model.incidents.command import Command
from tests.support.cases import cases
from tests.support.timeline import HOUR, MINUTE, Timeline, event

DOWN = "connect ECONNREFUSED 10.0.0.5:5432"
BOTH_WAYS = pytest.mark.parametrize("bot", [False, True])
PAYMENTS = {"match": {"source": "payments"}}


def fail(timeline, *sources, message=DOWN, **keywords):
    for source in sources:
        timeline.emit("workflow_error", message, source=source, **keywords)


def threads(timeline):
    return {incident.group or incident.id for incident in timeline.incidents.values()}


def members(timeline):
    found = [incident for incident in timeline.incidents.values() if incident.group]
    # Redis lists them in any order.
    return sorted(found, key=lambda incident: incident.cases[0].event.id)


def posts(timeline):
    return [sent for sent in timeline.sent if sent.key]


def silence_group(timeline, seconds):
    timeline.silence(seconds, timeline.group.id)


@BOTH_WAYS
@pytest.mark.parametrize(("first", "pace"), [(0, 0), (1, 0.2), (2, 1), (2, 0)])
@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("case", cases("outages"), ids=lambda case: case["id"])
def test_an_outage_is_one_thread_that_names_everyone(case, one_by_one, first, pace, bot):
    events = case["events"][first:] + case["events"][:first]
    events = [it for it in events for _ in range(3)] if one_by_one else events * 3
    timeline = Timeline(bot=bot)
    for place, sent in enumerate([*events[:20], case["bystander"], *events[20:]]):
        timeline.at(place * pace).emit(sent["event"], sent["message"], source=sent["source"], **sent.get("fields", {}))
    timeline.at(14 * MINUTE)

    (apart,) = [sent for sent in timeline.sent if "thumbnails" in sent.title + sent.text]
    assert (apart.at, apart.kind) == (pytest.approx(20 * pace), "first")
    assert len(posts(timeline)) - 1 <= (3 if bot else 4), timeline.kinds
    assert [names for _, *names in timeline.pings] == [["@channel"]]
    told = timeline.sent[-1].text if bot else " ".join(sent.text for sent in timeline.sent)
    assert [sent["source"] for sent in events if f"`{sent['source']}`" not in told] == []
    assert [member.count for member in members(timeline)] == [3] * 15


@pytest.mark.parametrize("case", cases("cause_pairs"), ids=lambda case: case["why"])
def test_pairs_from_one_source(case):
    timeline = Timeline({})
    for message in case["messages"]:
        fail(timeline, "app", message=message)
    assert len(threads(timeline)) == (1 if case["same"] else 2)


CLIENTS = [
    'connection to server at "db.internal" (10.0.0.5), port 5432 failed: Connection refused',
    "dial tcp 10.0.0.5:5432: connect: connection refused",
    "read tcp 10.0.0.2:51234->10.0.0.5:5432: read: connection reset by peer",
    "[Errno 111] Connect call failed ('10.0.0.5', 5432)",
    "Can't reach database server at `db.internal`:`5432`",
    "java.net.ConnectException: Failed to connect to db.internal/10.0.0.5:5432",
    "curl: (7) Failed to connect to db.internal port 5432 after 0 ms: Couldn't connect to server",
    "getaddrinfo ENOTFOUND db.internal",
    "dial tcp: lookup db.internal on 127.0.0.11:53: no such host",
    'could not translate host name "db.internal" to address: Name or service not known',
    "Timed out waiting for postgresql://app:[masked]@db.internal/main",
    "Connexion refusée par db.internal:5432",
    "ssh: Could not resolve hostname db.internal: Name or service not known",
    "wget: unable to resolve host address ‘db.internal’",
    "php_network_getaddresses: getaddrinfo for db.internal failed: Temporary failure",
    "queryA ESERVFAIL db.internal",
    "Unable to connect to db.internal/<unresolved>:5432",
    "Couldn't connect to host, port: db.internal, 5432; timeout -1",
    'could not connect to server: Connection refused Is the server running on host "db.internal" (10.0.0.5) and'
    " accepting TCP/IP connections on port 5432?",
    "PostgreSQL is unreachable (retries:10)",
]
AN_API = [
    "503 Server Error: Service Unavailable for url: https://api.stripe.com/v1/charges",
    "HTTPSConnectionPool(host='api.stripe.com', port=443): Read timed out. (read timeout=30)",
    "Server error '502 Bad Gateway' for url 'https://api.stripe.com/v1/x'\nFor more information check: https://mdn.example/502",
    "Cannot connect to host api.stripe.com:443 ssl:default",
    "The Stripe API returned 500",
    "HTTP 503 from api.stripe.com",
    "api.stripe.com returned 502",
    "Timeout calling api.stripe.com",
    'Get "https://api.stripe.com/v1/x": dial tcp 192.0.2.7:443: i/o timeout',
    'Post "https://api.stripe.com/v1/x": EOF',
    "error sending request for url (https://api.stripe.com/v1/x)",
]


@pytest.mark.parametrize(("one", "other"), [(some[0], it) for some in (CLIENTS, AN_API) for it in some[1:]])
def test_one_thing_is_known_in_any_clients_words(one, other):
    for messages in ((one, other), (other, one)):
        timeline = Timeline({})
        for source, message in zip("ab", messages, strict=True):
            fail(timeline, source, message=message)
        assert len(threads(timeline)) == 1


@pytest.mark.parametrize(
    "message",
    [
        "connect ECONNREFUSED 10.0.0.9:5432",
        "connect ECONNREFUSED 10.0.0.5:6379",
        "connect ECONNREFUSED 127.0.0.1:5432",
        "Connection to other.internal:5432 refused.",
        'connection to server at "db.internal" (10.0.0.5), port 5432 failed: FATAL: password authentication failed',
    ],
)
def test_another_thing_is_not_gathered_with_it(message):
    timeline = Timeline({})
    fail(timeline, "a", message="Connection to db.internal:5432 refused.")
    fail(timeline, *"bcdefghijklm")
    fail(timeline, "z", message=message)
    assert len(threads(timeline)) == 2


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Customer John Smith not found", "Customer Ann Marie Lee not found", True),
        ("invalid literal for int() with base 10: 'abc'", "invalid literal for int() with base 10: 'n/a'", True),
        ("red-mug has no price in the catalogue", "blue-cap has no price in the catalogue", True),
        ("Could not parse LLM output: Sure, here is what you asked for", "Could not parse LLM output: I cannot", True),
        ("alpha failed for job 1 after 2 ms", "bravo failed for job 1 after 2 ms", False),
        ("An error occurred (SlowDown) when calling Put", "An error occurred (NoSuchKey) when calling Put", False),
        ("The render worker was ended by SIGKILL", "The render worker was ended by SIGSEGV", False),
        ("The charge of the card ended as card_declined", "The charge of the card ended as lost_card", False),
        ("The installer stopped early with 0x80070005", "The installer stopped early with 0x80070070", False),
        ("The mail server answered 550 5.1.1 sorry", "The mail server answered 552 5.2.2 sorry", False),
        ("Step one timed out (retries:10)", "The upload was refused (retries:10)", False),
        ("Payments are down", "Emails are down", False),
        ("KeyError: 'customer'", "KeyError: 'invoice'", False),
        ("TypeError while reading the nightly report file", "ValueError while reading the nightly report file", False),
        ("Upload of the nightly report failed: ECONNRESET", "Upload of the nightly report failed: EACCES", False),
        (
            "Could not write the nightly report to disk: denied",
            "Could not write the nightly report to disk: full",
            False,
        ),
        ("HTTP 502 for https://shop.example/p/a", "HTTP 503 for https://shop.example/p/a", False),
        ('The call was refused: {"code": "too_long"}', 'The call was refused: {"code": "bad_key"}', False),
    ],
)
def test_other_values_are_one_cause_and_other_codes_are_not(one, other, same):
    timeline = Timeline({})
    fail(timeline, "app", message=one)
    fail(timeline, "app", message=other)
    assert len(threads(timeline)) == (1 if same else 2)


def test_a_fault_that_quotes_its_data_escalates_and_its_template_is_learnt():
    timeline = Timeline()
    for name in ("alice", "bruno", "the night shift of store twelve"):
        fail(timeline.wait(5 * MINUTE), "app", message=f"Could not send the welcome letter to {name} today")
    assert [sent.kind for sent in timeline.sent if sent.kind != "digest"] == ["first", "escalation"]
    assert timeline.sent[-1].title.startswith("Keeps happening (×3) — 3 alike — ")


@pytest.mark.parametrize(
    "rule", [{"gather": False}, {"group_by": ["source"]}, {"channel": "other"}, {"details": False}]
)
def test_what_keeps_an_incident_out_of_a_group(rule):
    timeline = Timeline({"routes": [PAYMENTS | rule]})
    fail(timeline, "payments", "a", "b")
    assert len(threads(timeline)) == 2


def test_the_root_becomes_the_groups_and_lists_the_largest_twenty():
    timeline = Timeline({}, bot=True)
    fail(timeline, *(f"job{number}" for number in range(30)), "job29")
    root = timeline.at(MINUTE).sent[-1]
    assert [sent.kind for sent in posts(timeline)] == ["first", "spread"]
    assert (root.kind, root.title, root.text.count("\n- ")) == ("edit", f"30 affected: {DOWN}", 20)
    assert root.text.startswith("- **×2** `job29`") or "\n- **×2** `job29`" in root.text
    assert "`job27` ×1, `job28` ×1." in root.text


def test_by_webhook_a_slow_outage_takes_few_posts_to_name_everyone():
    timeline = Timeline({"defaults": {"digest_every": "4h"}})
    for number in range(100):
        fail(timeline.wait(5), f"job{number}")
    timeline.wait(20 * MINUTE)
    assert len(timeline.sent) <= 5
    assert [number for number in range(100) if f"`job{number}`" not in timeline.sent[-1].text] == []


@BOTH_WAYS
def test_with_group_by_the_post_names_every_source(bot):
    timeline = Timeline({"defaults": {"group_by": ["event"]}}, bot=bot)
    fail(timeline, *"abcdefgh" * 2)
    assert [source for source in "abcdefgh" if f"**×2** `{source}`" not in timeline.at(MINUTE).sent[-1].text] == []
    assert len(posts(timeline)) == (1 if bot else 2)


def test_a_threshold_and_steps_count_for_the_group():
    steps = {"after": "2h", "mention": "@bob"}
    timeline = Timeline({"defaults": {"threshold": {"count": 3}, "severity": "critical", "unacknowledged": steps}})
    fail(timeline, "a", "b")
    assert timeline.sent == []
    fail(timeline, "c")
    assert [member.state for member in members(timeline.at(1.5 * HOUR))] == ["open"] * 3
    assert (timeline.at(5 * HOUR).pings, timeline.sent[0].title) == ([(2 * HOUR, "@bob")], f"3 affected: {DOWN}")


@pytest.mark.parametrize("through_a_member", [False, True])
def test_an_acknowledgement_is_for_all_and_for_those_who_cannot_reach_the_same_thing_within_the_hour(through_a_member):
    timeline = Timeline()
    fail(timeline, *"abc")
    timeline.at(MINUTE).command("ack", members(timeline)[1].id if through_a_member else timeline.group.id)
    fail(timeline, "d")
    assert {member.state for member in members(timeline)} == {"acknowledged"}
    assert [sent.kind for sent in timeline.at(50 * MINUTE).sent if sent.at >= MINUTE] == ["acknowledged", "spread"]
    assert ("`d`" in timeline.sent[-1].text, timeline.sent[-1].notice.mentions) == (True, ())


def test_resolving_a_group_closes_its_members_also_within_one_turn():
    timeline = Timeline({}, bot=True)
    fail(timeline, *"abc")
    first, again = timeline.group, event("workflow_error", DOWN, source="b")
    timeline.turn([Command("c", "resolve", first.id, "alice"), timeline.routed(again)])
    states = {it.event.source: (it.state, it.episode) for it in timeline.wait(0).incidents.values()}
    assert states == {"a": ("resolved", 1), "b": ("open", 2), "c": ("resolved", 1)}
    assert sorted(sent.kind for sent in posts(timeline)) == ["first", "first"]


def test_a_group_closes_when_its_last_member_has():
    timeline = Timeline({}, bot=True)
    fail(timeline, "a", "b")
    fail(timeline.at(30 * MINUTE), "b")
    assert "`a` _went quiet_" in timeline.at(70 * MINUTE).sent[-1].text
    assert [sent.at for sent in timeline.at(5 * HOUR).sent if sent.kind == "closing"] == [90 * MINUTE]


@BOTH_WAYS
@pytest.mark.parametrize("before", ["nothing", "ack", "silence"])
@pytest.mark.parametrize(
    "rule",
    [{"severity": "critical", "mention": "@alice"}, {"mention": "@alice"}],
    ids=["graver", "another mention"],
)
def test_a_member_that_stands_out_is_still_heard(rule, before, bot):
    timeline = Timeline({"routes": [PAYMENTS | rule]}, bot=bot)
    fail(timeline, "a", "b")
    if before == "ack":
        timeline.command("ack", timeline.group.id)
    if before == "silence":
        silence_group(timeline, HOUR)
    fail(timeline.at(MINUTE), "payments", "payments")
    assert (timeline.pings, len(threads(timeline))) == ([(MINUTE, "@alice")], 1 if before == "nothing" else 2)
    assert "payments" in " ".join(sent.everything for sent in timeline.at(MINUTE + 5).sent)


def test_a_member_keeps_its_own_escalation_and_its_own_steps():
    own = {"escalate": {"after": 2, "mention": "@alice"}, "unacknowledged": {"after": "5m", "channel": "phone"}}
    timeline = Timeline({"defaults": {"escalate": {"after": 2, "mention": "@channel"}}, "routes": [PAYMENTS | own]})
    fail(timeline, "a", "b")
    fail(timeline.at(10 * MINUTE), "payments")
    assert timeline.at(HOUR).pings == [(0, "@channel"), (10 * MINUTE, "@alice")]
    assert (15 * MINUTE, "phone", "reminder") in timeline.posts


@BOTH_WAYS
def test_each_critical_that_joins_is_in_a_new_post_within_five_seconds_and_their_pings_are_merged(bot):
    timeline = Timeline({"defaults": {"severity": "critical", "mention": "@alice"}}, bot=bot)
    for number in range(90):
        fail(timeline.at(number), f"job{number}")
    fail(timeline.at(20 * MINUTE), "late")
    for number in range(1, 90):
        shown = [it.at for it in posts(timeline) if f"`job{number}`" in it.text or f"job{number}:" in it.title]
        assert shown[0] <= number + 5
        assert any(number <= at <= number + 30 for at, _ in timeline.pings)
    assert [at for at, _ in timeline.pings if at < 70] == [0, 2.5, 27.5, 52.5]
    assert timeline.pings[-1] == (20 * MINUTE, "@alice")


def test_a_silence_of_the_group_covers_a_newcomer_of_the_same_outage_but_names_it():
    timeline = Timeline()
    fail(timeline, "a", "b")
    silence_group(timeline.at(MINUTE), 30 * MINUTE)
    fail(timeline.at(10 * MINUTE), *"abcc")
    assert {outcome.outcome for outcomes in list(timeline.outcomes.values())[2:] for outcome in outcomes} == {"held"}
    named, after = [sent for sent in timeline.at(40 * MINUTE).sent if sent.at >= MINUTE]
    assert (named.at < 11 * MINUTE, "**×2** `c`" in named.text) == (True, True)
    assert (after.at, after.kind, timeline.pings) == (31 * MINUTE, "reminder", [])


def test_a_silence_of_one_member_does_not_hold_the_group_and_one_of_all_does():
    for source, pings in (("a", 2), ("*", 1)):
        timeline = Timeline()
        fail(timeline, *"abc")
        timeline.silence(HOUR, source=source)
        fail(timeline, "a")
        assert len(timeline.at(20 * MINUTE).pings) == pings


@BOTH_WAYS
def test_what_a_hold_kept_apart_is_one_post_when_it_ends(bot):
    timeline = Timeline({"defaults": {"threshold": {"count": 5}, "mention": "@alice"}}, bot=bot)
    timeline.silence(10 * MINUTE, event="*")
    fail(timeline, *"abcdef")
    about_it = [sent for sent in timeline.at(20 * MINUTE).sent if sent.notice.ids and sent.key]
    assert [(sent.title, sent.notice.mentions) for sent in about_it] == [(f"6 affected: {DOWN}", ("@alice",))]


def test_a_group_escalates_in_quiet_hours_if_its_rule_says_so():
    escalate = {"after": 4, "mention": "@alice", "in_quiet_hours": True}
    timeline = Timeline({"defaults": {"quiet_hours": {"from": "00:00", "to": "23:00"}, "escalate": escalate}})
    fail(timeline, *"abc")
    assert timeline.sent == []
    fail(timeline, "d")
    assert (timeline.pings, timeline.sent[0].title) == ([(0, "@alice")], f"4 affected: {DOWN}")


def test_a_fallback_is_told_of_the_group_and_of_a_critical_that_joins_it():
    routing = {"defaults": {"severity": "critical"}, "channels": {"system-errors": {"fallback": {"channel": "phone"}}}}
    timeline = Timeline(routing)
    timeline.down = {"system-errors"}
    fail(timeline, "a", "b")
    fail(timeline.at(10 * MINUTE), "c")
    assert [sent.title.rpartition("— ")[2] for sent in timeline.at(20 * MINUTE).sent] == [
        f"2 affected: {DOWN}",
        f"3 affected: {DOWN}",
    ]


def test_a_summary_names_the_members_of_a_group():
    timeline = Timeline({"channels": {"system-errors": {"max_posts_per_minute": 1}}})
    timeline.emit()
    fail(timeline, "a", "b")
    assert "`a, b`" in timeline.at(30).sent[-1].text


def test_members_are_posted_on_their_own_if_the_record_of_their_group_is_lost():
    timeline = Timeline({})
    fail(timeline, "a", "b")
    timeline.at(MINUTE).store.lose(timeline.group.id)
    fail(timeline, "b")
    assert timeline.sent[-1].title == f"Workflow failed in b: {DOWN}"


@BOTH_WAYS
def test_a_member_is_named_even_if_all_is_over_before_its_turn(bot):
    timeline = Timeline({}, bot=bot)
    for source in "ab":
        fail(timeline, source, fingerprint=source)
    for source in "ab":
        timeline.beat(source)
    assert (timeline.sent[-1].notice.state, "`b`" in timeline.sent[-1].text) == ("resolved", True)


@pytest.mark.parametrize(
    "messages",
    [
        ("OSError: [Errno 28] No space left on device", "no space left on device"),
        ("openai.InternalServerError: Error code: 500", "The OpenAI API is overloaded"),
        ("Error 111 connecting to cache:6379. Connection refused.", "JedisConnectionException: no resource"),
        ("connect ECONNREFUSED database:5433", "Connection to database:5433 refused."),
        ("dial tcp [fd00::5]:8108: connection refused", "Failed to connect to [fd00::5] port 8108"),
        ("HTTP 503 from login.acme.com", "getaddrinfo ENOTFOUND login.acme.com"),
    ],
)
def test_two_sources_with_one_cause(messages):
    timeline = Timeline({})
    for source, message in zip("ab", messages, strict=True):
        fail(timeline, source, message=message)
    assert len(threads(timeline)) == 1


def test_acknowledging_a_group_reaches_a_members_incident_in_another_channel():
    timeline = Timeline({"routes": [PAYMENTS | {"channel": ["system-errors", "billing"]}]})
    fail(timeline, "a", "payments")
    timeline.command("ack", members(timeline)[0].id)
    assert {incident.state for incident in timeline.incidents.values()} == {"acknowledged"}


def test_steps_end_with_the_member_that_made_the_group_critical():
    steps = {"severity": "critical", "unacknowledged": {"after": "5m", "mention": "@bob"}}
    timeline = Timeline({"routes": [PAYMENTS | steps]})
    fail(timeline, "a", "payments")
    (critical,) = [it for it in members(timeline) if it.cases[0].severity == "critical"]
    timeline.command("resolve", critical.id)
    assert timeline.at(HOUR).pings == []
