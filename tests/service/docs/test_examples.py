"""The examples in the README and in docs/ run against a real service, and do what their pages say."""

import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from notif_router import emit
from notif_router.routing.loading import load_bytes
from tests.support.provider import answer, failure
from tests.support.service import REPOSITORY
from tests.support.waiting import wait_until

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted((REPOSITORY / "docs").rglob("*.md"))]


def blocks(language):
    pattern = rf"```{language}\n(.*?)```"
    return [(page.name, it) for page in PAGES for it in re.findall(pattern, page.read_text("utf-8"), re.DOTALL)]


def examples(language, page):
    return [block for name, block in blocks(language) if name == page]


def titles(service, mattermost):
    service.settle()
    return [post.title for post in mattermost.posts]


@pytest.fixture
def python(service, provider):
    """Runs a page's Python examples, and gives what they print."""

    def run(page, most=None):
        results = [service.execute(sys.executable, "-c", code) for code in examples("python", page)[:most]]
        assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * len(results)
        return "".join(result.stdout for result in results)

    return run


@pytest.fixture
def shell(service, provider):
    """Runs one of a page's shell examples, with our values for those that it makes up, and gives what it prints."""

    def run(page, index=0, replacing=None):
        script = examples("sh", page)[index].replace(".venv/bin/", "")
        for made_up, ours in (replacing or {}).items():
            assert made_up in script
            script = script.replace(made_up, ours)
        result = service.execute("sh", "-ec", script, ROUTER_TOKEN="send-token")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture
def running(service, mattermost):
    service.start(mattermost.as_webhook)


def test_each_page_with_an_example_has_a_test():
    # Not run: the make targets, `docker run`, and the one example of deployment.md, since Sentinel has its own tests.
    tests = "".join(
        Path(__file__).with_name(name).read_text("utf-8") for name in ("test_examples.py", "test_manual.py")
    )
    pages = {name for language in ("sh", "python") for name, _ in blocks(language)}
    assert [name for name in pages - {"deployment.md"} if f'"{name}"' not in tests] == []


@pytest.mark.parametrize("text", [pytest.param(block, id=name) for name, block in blocks("json")])
def test_routing_examples_load_without_a_warning(text):
    assert load_bytes(text.encode(), Path("example.json")).warnings == []


def test_readme(service, mattermost, shell, python):
    service.start_redis()
    service.spawn("up")
    service.wait_for(lambda status: status["healthy"])
    shell("README.md", 1)
    wait_until(lambda: "HTTP 503 from the provider" in service.output)
    shell("README.md", 2, {"https://chat.example.com/hooks/…": mattermost.webhook_url})
    python("README.md")
    wait_until(lambda: any("hermes-perso: HTTP 503 from the provider" in it for it in titles(service, mattermost)))


def test_llm_calls(service, mattermost, provider, running, python):
    provider.will(failure(401, "Incorrect API key"))
    assert python("llm-calls.md", 1).startswith("auth False ")
    assert ["Incorrect API key" in title for title in titles(service, mattermost)] == [True]


def test_producers(service, mattermost, running, python):
    python("producers.md")
    (title,) = titles(service, mattermost)
    assert all(words in title for words in ("billing", "Could not send the invoice", "KeyError: 'customer'"))


def test_long_outputs(service, provider, running, python, shell):
    provider.will(answer("Invoices are sent monthly."))
    printed = python("long-outputs.md")
    assert printed.index("Why it matters") < printed.index("Month end") < printed.index("True None 2")
    (service.folder / "brief.md").write_text("A course on invoicing")
    (service.folder / "titles.txt").write_text("Why it matters\nMonth end\n")
    shell("long-outputs.md")
    assert (service.folder / "course.md").read_text().count("Invoices are sent monthly.") == 2


def test_watching(service, mattermost, running, python, shell):
    assert shell("watching.md", 0, {"pg_dump": "echo"}) == "-f backup.sql main\n"


def test_jobs(service, mattermost, running, python, shell):
    python("jobs.md")
    (script := service.folder / "backup.sh").write_text("#!/bin/sh\necho saved\n")
    script.chmod(0o755)
    assert re.search(r"backup +\S+ +succeeded +0 2 \* \* 1-5", shell("jobs.md", 0))
    shell("jobs.md", 1)
    shell("jobs.md", 2)
    wait_until(lambda: [job["name"] for job in service.json("jobs")] == ["nightly_export", "weekly_report"])
    assert titles(service, mattermost) == ["Deploy of api: v1.4.2"]


def test_http(service, mattermost, running, shell):
    service.start_web()
    assert '"queued"' in shell("http.md", 0, {"http://127.0.0.1:8070": service.url})
    assert ["Backup failed" in title for title in titles(service, mattermost)] == [True]


def test_incidents(service, running, shell):
    emit("llm_error", "overloaded")
    service.settle()
    (incident,) = service.json("incidents")
    earlier = service.json("silence", "add", "source=other", "--for", "1h")
    ours = {"inc-0a1b2c3d4e5f": incident["id"], "sil-1a2b3c4d": earlier["id"]}
    ours["2027-01-31"] = f"{datetime.now(UTC) + timedelta(days=30):%Y-%m-%d}"
    assert "provider upgrade" in shell("incidents.md", 0, ours)
    silences = [silence["id"] for silence in service.json("silence", "list")]
    assert (len(silences), earlier["id"] in silences) == (2, False)


def test_a_recovery_in_incidents(service, running, python):
    python("incidents.md")
    service.settle()
    assert [incident["state"] for incident in service.json("incidents")] == ["resolved"]


def test_groups(service, mattermost, running, shell):
    for source, message in (("a", "the disk is full"), ("b", "the disk is full"), ("c", "another fault")):
        emit("llm_error", message, source=source)
    wait_until(lambda: any("2 affected" in title for title in titles(service, mattermost)))
    apart, member, _ = service.json("incidents")
    shell("groups.md", 0, {"grp-0a1b2c3d4e5f": member["group"], "inc-5f4e3d2c1b0a": apart["id"]})
    assert {incident["state"] for incident in service.json("incidents")} == {"acknowledged"}


def test_recap_and_history(service, running, shell):
    emit("llm_error", "overloaded")
    service.settle()
    assert "overloaded" in shell("recap.md")
    (service.folder / "new.json").write_text('{"defaults": {"channel": "ops"}}')
    assert "ops" in shell("routing.md")


def test_gateway(service, shell):
    service.configure(examples("json", "gateway.md")[0])
    assert "/deepseek/hermes-perso/nrt_" in shell("gateway.md")


def test_telemetry(postgres, shell):
    shell("telemetry.md", 0, {"postgresql://admin:…@db/main": f"'{postgres.url()}'"})
    assert postgres.query("SELECT count(*) FROM telemetrie.appels_llm") == [(0,)]
