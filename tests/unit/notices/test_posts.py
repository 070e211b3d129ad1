"""How posts read, and that an event's text stays text. They are sent to the double, rewriting included."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.model.posts.delivery import Delivery, Lane, Single
from notif_router.model.posts.progress import Told
from notif_router.notices.compose import Composer
from notif_router.notices.controls import Controls
from notif_router.notices.words import Words
from notif_router.transports.mattermost.webhook import Webhook
from tests.support import mattermost_text
from tests.support.mattermost import LONGEST_POST
from tests.support.timeline import START, event, table

TRACEBACK = """Traceback (most recent call last):
  File "app.py", line 3, in <module>
    def f(x: int | None) -> str: ...
KeyError: 'customer'"""


@pytest.fixture
def posted(mattermost):
    hook = Webhook(mattermost.webhook_url, channel="ops", setting="HOOK")

    def send(sent, rule=None, *, language="en", age=0, minimal=False):
        destination = table({"events": {"llm_error": {}}, "defaults": rule or {}}).route(sent).destinations[0]
        delivery = Delivery("d", "ops", Lane.EVENT, START, Single(sent.sample(), destination))
        composer = Composer(Words(language, "Europe/Paris"), Controls(), START + age)
        before = len(mattermost.posts)
        hook.send(composer.notice(delivery, "first", Told()), key="k", minimal=minimal)
        (only,) = mattermost.posts[before:]
        return only

    return send


def test_an_alert_says_what_failed_where_and_why(posted):
    sent = event("llm_error", "HTTP 503", source="hermes-perso", model="m-1", status=503, url="https://ci.example/7")
    post = posted(sent)
    assert post.title == "LLM call failed in hermes-perso: m-1: HTTP 503"
    assert post.attachment["fallback"] == f"[Error] {post.title}"
    assert post.fields == {"Source": "`hermes-perso`", "Model": "`m-1`", "Status": "`503`"}
    assert post.attachment["title_link"] == "https://ci.example/7"
    assert post.attachment["footer"] == f"Error · 15:46:40 CEST · {sent.id}"


def test_each_severity_has_its_colour(posted):
    severities = ("info", "warning", "error", "critical")
    assert len({posted(event(severity=severity)).attachment["color"] for severity in severities}) == 4


def test_french_and_a_late_post_shows_its_age(posted):
    post = posted(event("workflow_error", "délai dépassé", workflow="relance"), language="fr", age=5400)
    assert post.title == "relance a échoué (app) : délai dépassé"
    assert "il y a 1 h 30 min" in post.attachment["text"]


def test_the_title_has_a_tracebacks_cause_and_the_traceback_is_not_scrambled(posted):
    post = posted(event("workflow_error", "sync failed", error=TRACEBACK))
    assert post.title == "Workflow failed in app: sync failed — KeyError: 'customer'"
    assert TRACEBACK.replace("|", "¦") in post.attachment["text"]


def test_the_cause_survives_an_exception_with_a_huge_text(posted):
    error = (
        "Traceback (most recent call last):\n"
        + '  File "a.py", line 1, in f\n' * 500
        + "OSError: full\n"
        + "x\n" * 9000
    )
    assert posted(event(message="", error=error)).title.endswith("OSError: full")


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (
            "/app/index.js:12\n  throw err;\n  ^\n\nError: Cannot find module 'x'\n    at load",
            "Error: Cannot find module 'x'",
        ),
        ("  | ExceptionGroup: in a TaskGroup (1 sub-exception)\n  +-+--- 1 ---\n    | OSError: full", "OSError: full"),
    ],
)
def test_the_cause_is_found_in_a_node_crash_and_in_an_exception_group(posted, error, cause):
    assert posted(event(message="", error=error)).title == f"LLM call failed in app: {cause}"


def test_an_undeclared_event_says_so(posted):
    assert "undeclared" in posted(event("disk_full")).attachment["text"]
    assert "undeclared" not in posted(event("llm_error")).everything


def test_without_details_nothing_of_the_content_is_posted_even_by_a_template(posted):
    sent = event("workflow_error", "PRIVATE", error="PRIVATE", workflow="PRIVATE", url="https://PRIVATE.example")
    rule = {"details": False, "title": "{{ message }}", "text": "{{ fields }}{{ error }}"}
    assert "PRIVATE" not in posted(sent, rule).everything + posted(sent, rule, minimal=True).everything


def test_templates_and_runbook(posted):
    rule = {
        "title": "Facture {{ fields.number }}",
        "text": '**{{ "%.2f" | format(fields.total) }} €** `{{ fields.items | join("_") }}`',
        "runbook": "https://wiki.example/{{ fields.number }}",
    }
    post = posted(event(number="F-042", total=12.5, items=["a", "b"]), rule)
    assert post.title == "Facture F-042"
    assert post.attachment["text"] == "[Runbook](https://wiki.example/F-042)\n\n**12\\.50 €** `a_b`"


@pytest.mark.parametrize(
    "template",
    [
        "{{ fields.missing }}",
        "{{ 1 / 0 }}",
        "{{ message * 999999999999 }}",
        "{{ message.__class__ }}",
        "{{ fields.big | replace('', fields.big) | replace('', fields.big) }}",
        "{% for a in fields.big %}"
        + "{% if fields.big|replace('x', 'abcdefghijklmnopqrstuvwxyz')|sort|sort %}!{% endif %}" * 20
        + "{% endfor %}",
        "{{ '%999999999d' % 1 }}",
    ],
)
def test_a_template_that_fails_falls_back_to_the_built_in_one(posted, template):
    post = posted(event(big="x" * 2000), {"title": template, "text": template})
    assert (post.title, post.attachment["text"]) == ("LLM call failed in app: boom", "`llm_error`")


@pytest.mark.parametrize("url", ["javascript:alert(1)", "https://a.example/ @all", 7])
def test_only_a_web_address_becomes_a_link(posted, url):
    assert "title_link" not in posted(event(url=url)).attachment


def test_a_direct_message_keeps_its_markdown(posted):
    text = "# Report\n| a | b |\n|---|---|\n| **1** | [x](https://a.example) |\nbob@example.com"
    post = posted(event(message=text, post_to="ops"))
    assert (post.message, post.props["unsafe_links"]) == (text, "true")


hostile = st.lists(
    st.sampled_from(
        [*"`~\\\n\r\0 <>|*_[]()!&@#.-:", "```", "~~~", "    ", "\n\n", "@channel", "@ALL", "x.@here", "&#64;all",
         "&commat;all", "<!channel>", "<@id>", "![x](https://a.example/i.png)", "<https://a.example|x>", "\x1b[0m",
         "channel", "\u2028", "https://a.example/", "😀"]
    ),
    min_size=1,
    max_size=12,
).map("".join)  # fmt: skip
TEMPLATES = [None, "{{ message }}", "a `{{ message }}` b", "```\n{{ message }}\n```", "@{{ message }}",
             "[x]({{ message }})", "!{{ message }}{{ message }}"]  # fmt: skip


def assert_inert(post):
    assert post.mentions == set()
    assert not any(map(mattermost_text.has_image, [*post.scanned, post.title, *post.fields]))
    assert "\n" not in post.title
    assert all(len(text) <= LONGEST_POST for text in post.scanned)


@given(hostile, hostile, st.sampled_from(TEMPLATES), st.booleans())
def test_event_text_never_pings_or_loads_an_image(posted, text, other, template, minimal):
    sent = event(text, other, source=other, error=text, **{text: other, "url": f"https://a.example/{other}"})
    assert_inert(posted(sent, {"title": template, "text": template}, minimal=minimal))


@given(hostile)
def test_event_text_stays_inside_its_code_block(posted, text):
    blocks = mattermost_text.tokens(posted(event(message=f"x\n{text}x")).attachment["text"])
    assert [token.type for token in blocks] == ["fence"]


@given(hostile)
def test_a_direct_message_never_pings_or_loads_an_image(posted, text):
    assert_inert(posted(event(message=f"x {text}", post_to="ops")))


@pytest.mark.parametrize("filler", ["`", "@all ", "😀", "<!here>", "<a|b>\n", "<@"])
def test_the_largest_event_fits_in_one_post(posted, filler):
    text = filler * (60_000 // len(filler))
    fields = {f"{filler}{number}": text for number in range(60)}
    assert_inert(posted(event(message=text, error=text + "!", **fields)))
    assert_inert(posted(event(message=text), {"text": "{{ message }} {{ message }}", "runbook": "{{ message }}"}))
    assert_inert(posted(event(message=text, post_to="ops")))


def test_a_short_message_is_shown_once(posted):
    post = posted(event(message="the disk is full"))
    assert (post.title.count("the disk is full"), "the disk is full" in post.attachment["text"]) == (1, False)
    assert "second line" in posted(event(message="the disk is full\nsecond line")).attachment["text"]


def test_the_model_and_the_status_come_before_the_providers_words(posted):
    post = posted(event(message="We are sorry. " * 30, model="deepseek-flash", status=503))
    assert post.title.startswith("LLM call failed in app: deepseek-flash, HTTP 503: We are sorry.")


@pytest.mark.parametrize(
    ("message", "title", "text"),
    [("", "Invoice paid", "`invoice_paid`"), ("Invoice 42\nwas *paid*", "Invoice 42", "Invoice 42\nwas \\*paid\\*")],
)
def test_a_business_event_does_not_look_like_an_error(posted, message, title, text):
    post = posted(event("invoice_paid", message, audience="business"))
    assert (post.attachment["fallback"], post.attachment["text"]) == (f"[Info] {title}", text)
