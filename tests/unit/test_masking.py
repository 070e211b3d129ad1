import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.producer.envelope import seal
from notif_router.support.masking import is_secret_key, mask_text

SHAPES = [
    "\x1b[1msk-{}",
    r"'a\nsk-{}'",
    r"line\nBearer {}",
    "smtp://me@mail.example:{}@smtp.example:587",
    "password=ab&{}",
    "OPENAI_KEY={}",
    "curl -u admin:{}",
    "['curl', '-u', 'admin:{}']",
    "--access-token {}",
    "[('x-api-key', '{}')]",
    "api_keys=['{}']",
    "mot de passe : {}",
    "Authorization: Bearer {}",
    "{{'Authorization': 'Basic {}'}}",
    "authorization={}",
    "sent bearer {} upstream",
    "Incorrect API key provided: sk-proj-{}.",
    "Incorrect API key provided: {}",
    "key sk-or-v1-{} was revoked",
    "ghp_{}",
    "AIza{}abcd",
    "postgres://app:{}@db:5432/main",
    "redis://:{}@cache",
    "amqp://user:p@ss/{}@broker",
    "https://{}@sentry.example.com/4",
    "POST https://chat.example.com/mm/hooks/{} failed",
    "https://hooks.slack.com/services/T01/B02/{}",
    "https://discord.com/api/webhooks/123/{}",
    "https://api.telegram.org/bot123456789:{}/sendMessage",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}",
    "GET /v1/models?key={}&page=2",
    "GET /cb?code=1&access_token={}",
    "OPENAI_API_KEY={}",
    "apiKey: {}",
    "x-api-key: {}",
    "password: {}",
    'connect(password="two words {}")',
    '{{"client_secret": "{}"}}',
    '"{{\\"token\\": \\"{}\\"}}"',
    "KeyError: 'password={}'",
    "AWS_SECRET_ACCESS_KEY = {}",
    "Cookie: theme=dark; sid={}",
    "['psql', '--password', '{}']",
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
]
secrets = st.text(string.ascii_letters + string.digits, min_size=18, max_size=60).map(lambda text: f"Zq7{text}")
words = st.lists(st.sampled_from(["error", "é", "at", "42", "token", "key", "\n", "(x)", "http"])).map(" ".join)


@given(st.sampled_from(SHAPES), secrets, words, words)
def test_no_secret_survives_in_any_part_of_an_event(shape, secret, before, after):
    text = f"{before} {shape.format(secret)} {after}"
    arguments = {"event": "x", "message": text, "error": ValueError(text), "source": text, "nested": [{text: text}]}
    assert secret[3:] not in seal(arguments).payload.decode()


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_masked_and_masking_again_changes_nothing(shape):
    masked = mask_text(shape.format("Zq7abcdefghijklmnop123"))
    assert "abcdefghijklmnop" not in masked
    assert mask_text(masked) == masked


def test_a_secret_at_the_edge_of_a_huge_text_does_not_leak_by_half():
    text = "password=" + "a" * 3000 + " "
    for padding in range(0, 3000, 700):
        assert b"aaaa" not in seal({"event": "x", "message": "." * padding + " " + text * 300}).payload


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=4096 exceeded; prompt_tokens: 120000, token_count=3",
        '{"max_tokens": 100, "total_tokens": 33, "tokenizer": "cl100k_base"}',
        "KeyError: 'OPENAI_API_KEY'",
        "missing secret: DB_PASSWORD",
        "SyntaxError: Unexpected token: <",
        "Invalid token: expired",
        "Bearer token is missing",
        "at /app/src/hooks/useInvoices.js:12",
        "https://chat.example.com:8065/acme/messages/@alice",
        "task-runner-0123456789 and disk-usage-report-2026",
        "sk-learn-compatible estimator",
        "primary key=42 already exists",
        "Missing secret: stripe_key",
        "Missing credential: gmailOAuth",
        "auth: invalid_grant",
        "KeyError: 'password': not found",
        "required: ['password', 'username']",
        "idempotency_key=0123456789abcdef0123",
        "mail bob@example.com",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    "key", ["password", "apiKey", "X-API-Key", "OPENAI_API_KEY", "token", "refresh_token", "DB_PASS", "credentials"]
)
def test_secret_keys(key):
    assert is_secret_key(key)


@pytest.mark.parametrize(
    "key", ["max_tokens", "maxTokens", "max_token", "tokens", "token_count", "prompt_tokens", "key", "author", "bypass"]
)
def test_ordinary_keys(key):
    assert not is_secret_key(key)


def test_keys_are_masked_at_any_depth_and_in_header_pairs():
    fields = {"request": {"headers": [("X-Api-Key", "s3cret")], "auth": {"pin": 1234}}, "prompt": "s3cret"}
    fields |= {"command": ["psql", "--password", "s3cret"], "openai_key": "s3cret0123456789abc"}
    fields |= {"parameters": [{"name": "X-Api-Key", "value": "s3cret"}]}
    payload = seal({"event": "x", "fields": fields, "max_tokens": 4096}).payload
    assert b"s3cret" not in payload
    assert b'"auth":"[masked]"' in payload
    assert b'"max_tokens":4096' in payload
