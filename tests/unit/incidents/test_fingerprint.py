"""The pairs are model-written and model-labelled."""

import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notif_router.incidents.fingerprint import error_codes
from notif_router.incidents.fingerprint.identity import fingerprint
from notif_router.incidents.fingerprint.variable_parts import mask_variable_parts
from notif_router.routing.schema import Rule
from tests.support.timeline import event


def same(one, other, rule=None):
    return fingerprint(one, rule or Rule()) == fingerprint(other, rule or Rule())


def traceback(caller, function, line, said):
    frames = f'  File "/app/{caller}.py", line 1, in main\n    go()\n'
    frames += f'  File "/app/lib.py", line {line}, in {function}\n    x()'
    return f"Traceback (most recent call last):\n{frames}\n{said}"


ONE_FAULT = [
    ("read 1,234,567 rows in 1h30m", "read 12 rows in 2.5s"),
    ("queue depth: 500", "queue depth: 1300"),
    ("tokens: 429", "tokens: 800"),
    ("widget 404 broke", "widget 7 broke"),
    ("Job 503 failed, n=404", "Job 9 failed, n=1"),
    ("query returned 500 rows", "query returned 3 rows"),
    ("request 550e8400-e29b-41d4-a716-446655440000 failed", "request 6ba7b810-9dad-11d1-80b4-00c04fd430c8 failed"),
    ("id req_8fA3kQ91zXb2 refused", "id req_Zk29LmQ0pp7c refused"),
    ("chatcmpl-AbCdEfGhIjKlMnOpQrStUv was cut", "chatcmpl-9x8y7z6w5v4u3t2s1r0qPo was cut"),
    ("commit 9fceb02d0ae598e95dc970b74767f19372d61af8 broke", "commit da39a3ee5e6b4b0d3255bfef95601890afd80709 broke"),
    ("trace deadbeef lost", "trace 12345678 lost"),
    ("trace 1234567d lost", "trace 123e4567 lost"),
    ("<Job object at 0x7f3a2c1d9e50> died", "<Job object at 0x7f00aa00bb00> died"),
    ("failed at 2026-07-02T13:28:11.123Z", "failed at 2026-07-03T09:01:59Z"),
    ("failed at 13:28:11", "failed at 9:05:00"),
    ("reset on Thu, 02 Jul 2026 13:28:11 GMT", "reset on Sat, 01 Aug 2026 09:00:00 GMT"),
    ("timed out after 30.5s", "timed out after 950ms"),
    ("timed out after 500 ms", "timed out after 2 s"),
    ("try again in 1m30s", "try again in 20s"),
    ("failed with 429 items", "failed with 1 item"),
    ("error: 404 rows were skipped", "error: 12 rows were skipped"),
    ("requested 131,072 tokens, limit 8192", "requested 9000 tokens, limit 8192"),
    ("attempt 1/3 failed", "attempt 3/3 failed"),
    ("order 404 not shipped", "order 17 not shipped"),
    ("job 401 failed", "job 12 failed"),
    ("job-17 crashed", "job-90210 crashed"),
    ("invoice INV-2026-0042 rejected", "invoice INV-2026-0977 rejected"),
    ("pod api-7d9f8b6c5d-x2x9k evicted", "pod api-5c6b7a8f9e-qwzrt evicted"),
    ("connect ECONNREFUSED 10.0.0.5:5432", "connect ECONNREFUSED 10.0.3.17:5432"),
    ("reset by 10.0.0.5:51234", "reset by 10.0.0.9:40001"),
    ("no route to 2001:db8::1", "no route to fe80::a00:27ff:fe4e:66a1"),
    ("cannot mail alice@example.com", "cannot mail bob.b@other.org"),
    ("cannot open /tmp/tmpab_cdxyz/out.json", "cannot open /tmp/tmpqrstuvwx/out.json"),
    ("GET https://api.example/v1/items?page=2&q=cat failed", "GET https://api.example/v1/items?q=dog failed"),
    ("GET /users/123/orders/9 failed", "GET /users/404/orders/500 failed"),
    ("balance is -12", "balance is 7"),
    ("chunk blk_-4410938271650192837 is lost", "chunk blk_7719203847561029384 is lost"),
    ("请求超时，已重试3次，耗时1520毫秒", "请求超时，已重试5次，耗时980毫秒"),
    ("thrown in app.js:4040", "thrown in app.js:5012"),
    ("no cart for user:1234", "no cart for user:9876"),
    ("import failed (12000)", "import failed (90210)"),
    ("cannot bind /tmp/pymp-a1b2c3/listener-x9y8z7", "cannot bind /tmp/pymp-d4e5f6/listener-q1w2e3"),
    ("HTTP 429, retry in 20s", "HTTP 429, retry in 3s"),
    (traceback("a", "load", 10, "KeyError: 'x'"), traceback("b", "load", 99, "KeyError: 'x'")),
]
TWO_FAULTS = [
    *(
        (text.format(401), text.format(429))
        for text in (
            "GET /v1/models {}",
            "OpenAI {}",
            "Unexpected {} while fetching",
            "Error {} credentials rejected",
            "http_status={}",
            "llm failed:{}",
            "POST https://api.example/v1/chat {} (35ms)",
            "L'API retourne {}",
            "expected 200, was {}",
            "Server antwortete mit {}",
            "Fehler {} beim Abruf",
            "El servidor devolvió {}",
            "La API respondió con {}",
            "请求失败，状态码{}",
        )
    ),
    ("KeyError: 'file_s3_bucket'", "KeyError: 'file_s3_region'"),
    ("KeyError: 'user_2fa_enabled'", "KeyError: 'user_2fa_phone'"),
    ("KeyError: 'customer_address1'", "KeyError: 'customer_address2'"),
    ("task-s3-sync failed", "task-s3-purge failed"),
    ("llama3:8b not found", "llama3:70b not found"),
    ("Gemini 1.5 Pro is gone", "Gemini 2.5 Pro is gone"),
    ("ECONNREFUSED 127.0.0.1:8000", "ECONNREFUSED 127.0.0.1:3000"),
    ("ssh git@github.com", "ssh git@gitlab.com"),
    ("backup.sh returned 1", "backup.sh returned 137"),
    ("curl: (6) failed", "curl: (28) failed"),
    ("SMTP 550", "SMTP 421"),
    ("/dev/nvme0n1p1 is full", "/dev/nvme1n1p2 is full"),
    ("HTTP 401", "HTTP 429"),
    ("HTTP/1.1 502", "HTTP/1.1 503"),
    ("Error code: 401 - denied", "Error code: 403 - denied"),
    ("Request failed with status code 404", "Request failed with status code 500"),
    ("the provider returned 401", "the provider returned 429"),
    ("401 from the provider", "429 from the provider"),
    ("call failed (401)", "call failed (429)"),
    ("call failed: 502", "call failed: 504"),
    ("<Response [401]>", "<Response [429]>"),
    ('{"status":401}', '{"status":429}'),
    ("HTTP401", "HTTP429"),
    ("ECONNREFUSED", "ENOTFOUND"),
    ("KeyError: 'customer'", "KeyError: 'invoice'"),
    ("KeyError: 'address_line_1'", "KeyError: 'address_line_2'"),
    ("KeyError: 'sha256'", "KeyError: 'sha512'"),
    ("missing key S3_BUCKET", "missing key EC2_BUCKET"),
    ("missing key API_KEY_1", "missing key API_KEY_2"),
    ("exit code 1", "exit code 137"),
    ("exited with status 2", "exited with status 127"),
    ("killed by signal 9", "killed by signal 11"),
    ("[Errno 28] write failed", "[Errno 13] write failed"),
    ("SQLSTATE 23505", "SQLSTATE 23503"),
    ("SQLSTATE 42P01", "SQLSTATE 42P07"),
    ("Query failed (42703)", "Query failed (23514)"),
    ("Query failed [42P01]", "Query failed [42P07]"),
    ("connect ECONNREFUSED 127.0.0.1:7700", "connect ECONNREFUSED 127.0.0.1:8108"),
    ("cannot reach localhost:7700", "cannot reach localhost:8108"),
    ("host='search', port=7700", "host='search', port=8108"),
    ("Cannot connect to /tmp/mysql.sock", "Cannot connect to /tmp/redis.sock"),
    ("exit code -9", "exit code -11"),
    ("ORA-00942", "ORA-01017"),
    ("model gpt-4o not found", "model gpt-5 not found"),
    ("model claude-3.5-sonnet not found", "model claude-3.7-sonnet not found"),
    ("model llama-8b not found", "model llama-70b not found"),
    ("connect ECONNREFUSED 127.0.0.1:5432", "connect ECONNREFUSED 127.0.0.1:6379"),
    ("cannot reach db.example:5432", "cannot reach cache.example:5432"),
    ("cannot open /etc/app.conf", "cannot open /etc/db.conf"),
    ("GET /v1/items failed", "GET /v2/items failed"),
    ("Base64DecodeError", "Base32DecodeError"),
    (traceback("a", "load", 10, "KeyError: 'x'"), traceback("a", "save", 10, "KeyError: 'x'")),
    (traceback("a", "load", 10, "KeyError: 'x'"), traceback("a", "load", 10, "KeyError: 'y'")),
]


@pytest.mark.parametrize(("one", "other"), ONE_FAULT)
def test_variable_parts_do_not_split_a_fault(one, other):
    assert same(event(message=one), event(message=other))


@pytest.mark.parametrize(("one", "other"), TWO_FAULTS)
def test_different_faults_stay_apart(one, other):
    assert not same(event(message=one), event(message=other))
    assert not same(event(error=one), event(error=other))


@pytest.mark.parametrize("name", ["source", "kind", "model", "status", "workflow", "node", "error_type"])
def test_telling_fields_split_and_others_do_not(name):
    assert not same(event(**{name: "1"}), event(**{name: "2"}))
    assert same(event(status=429, latency_ms=1), event(status="429", latency_ms=2))


def test_fingerprint_and_group_by_override():
    assert same(event(message="a", fingerprint="db"), event(message="b", source="other", fingerprint="db"))
    by_customer = Rule(group_by=["customer"])
    assert same(event(message="a", customer=1), event(message="b", customer=1), by_customer)
    assert not same(event(customer=1), event(customer=2), by_customer)
    assert not same(event(message="a"), event(message="b"), by_customer)


def test_an_event_without_text_is_told_apart_by_its_fields():
    assert not same(event(message="", job="backup"), event(message="", job="billing"))
    assert same(event(message="", job="backup", rows=1), event(message="", job="backup", rows=2))


PIECES = [
    " ",
    " ",
    ":",
    ".",
    "-",
    "_",
    "/",
    "=",
    "x",
    "ms",
    "b",
    "HTTP ",
    "port ",
    "job",
    "exit ",
    "gpt",
    "', ",
    " Jan ",
]
NUMBERS = st.sampled_from(["0", "404", "503", "5432", "6379", "0x8007"]) | st.integers(0, 10**9).map(str)


@settings(max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | NUMBERS, min_size=1, max_size=12).map("".join))
def test_stand_ins_for_numbers_change_no_fingerprint(text):
    with mock.patch.object(error_codes, "with_stand_ins", str):
        without_them = mask_variable_parts(text)
    assert mask_variable_parts(text) == without_them


@pytest.mark.parametrize("word", ["1" * 80 + "z", "1m" * 80 + "z", "12," * 80 + "1z", "Abc" * 80 + "1z2"])
def test_a_long_word_that_nearly_fits_a_pattern_is_read_to_its_end(word):
    # In a process, so that a pattern which backtracks without end fails the test and does not hang the suite.
    code = f"from {mask_variable_parts.__module__} import mask_variable_parts as mask; print(mask('got {word} back'))"
    masked = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60).stdout
    assert masked.split()[::2] == ["got", "back"]
