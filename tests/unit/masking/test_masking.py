import html
import json
import string
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.limits import EVENT_BYTES
from notif_router.masking import is_secret_key, mask_text
from notif_router.producer import repair
from notif_router.producer.envelope import seal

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
    "[(b'host', b'x'), (b'authorization', b'Basic {}')]",
    '[["Set-Cookie", "sid={}; Path=/"]]',
    "cookies=[('theme', 'dark'), ('sid', '{}')]",
    "cookies=[{{'name': 'sid', 'value': '{}', 'path': '/'}}]",
    "<RequestsCookieJar[<Cookie sid={} for example.com/>]>",
    "HTTPBasicAuth('admin', '{}')",
    '{{"value": "{}", "name": "X-Api-Key"}}',
    '{{"key": "token", "type": "string", "value": "{}"}}',
    "- name: DB_PASSWORD\n  value: {}",
    "user[password]={}",
    '<wsse:Password Type="text">{}</wsse:Password>',
    "<apiKey><![CDATA[{}]]></apiKey>",
    "<token>\n  {}\n</token>",
    '<db user="app" password="{}"/>',
    '<add key="ApiKey" value="{}"/>',
    '<entry key="db.password">{}</entry>',
    "<name>db.password</name><value>{}</value>",
    "mysql -u root -p{} shop",
    "docker exec db /usr/bin/mysqldump -p'{}' shop",
    "redis-cli -h cache -p 6379 -a {} ping",
    "sshpass -p '{}' ssh -p 22 host",
    "docker login -u me \\\n  -p {} registry",
    "['docker', 'login', '-p', '{}']",
    "['sh', '-c', 'redis-cli -a {} ping']",
    "curl -H 'X-Api-Key: {}' host",
    "curl -b 'sid={}' host",
    "curl -uadmin:{} host",
    "curl -u {}: host",
    "curl -su admin:{} host",
    "cache_key=a?token={}",
    "auth: password: {}",
    "secret=[unclosed token={}",
    'Cookie: theme="dark"; sid={}',
    "Authorization: Splunk {}",
    'Authorization: Digest username="a", response="{}"',
    "password=SecretStr('{}')",
    "GET /v1?key=a%26{}",
    "MYSQL_PWD={} mysql shop",
    "SSHPASS={} sshpass -e ssh host",
]
SECRET = "Zq7abcdefghijklmnop123"
CASES = [json.loads(line) for line in (Path(__file__).parents[2] / "cases/secrets.jsonl").read_text().splitlines()]
SHAPES += [
    case["text"].replace("{", "{{").replace("}", "}}").replace("SECRET", "{}") for case in CASES if case["secret"]
]


def escape_punctuation(text, template):
    return "".join(character if character.isalnum() else template.format(ord(character)) for character in text)


ENCODINGS = {
    "plain": str,
    "url": quote,
    "url twice": lambda text: quote(quote(text, safe=""), safe=""),
    "form": quote_plus,
    "form twice": lambda text: quote_plus(quote_plus(text)),
    "json": json.dumps,
    "json in json": lambda text: json.dumps({"body": json.dumps({"text": text})}),
    "json with slashes": lambda text: json.dumps(text).replace("/", r"\/"),
    "unicode escapes": lambda text: escape_punctuation(text, "\\u{:04x}"),
    "repr": repr,
    "repr twice": lambda text: repr(repr(text.encode())),
    "html": html.escape,
    "numeric entities": lambda text: escape_punctuation(text, "&#{};"),
    "json in a url": lambda text: quote_plus(json.dumps(text)),
    "html in json": lambda text: json.dumps(html.escape(text)),
}
every_encoding = pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
secrets = st.text(string.ascii_letters + string.digits, min_size=18, max_size=60).map(lambda text: f"Zq7{text}")
words = st.lists(st.sampled_from(["error", "é", "at", "42", "token", "key", "\n", "(x)", "http"])).map(" ".join)


@given(st.sampled_from(SHAPES), secrets, words, words)
def test_no_secret_survives_in_any_part_of_an_event(shape, secret, before, after):
    text = f"{before} {shape.format(secret)} {after}"
    arguments = {"event": "x", "message": text, "error": ValueError(text), "source": text, "nested": [{text: text}]}
    assert secret[3:] not in seal(arguments).payload.decode()


@every_encoding
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_masked_and_masking_again_changes_nothing(shape, encode):
    # A terminal acts on a colour code only where it is not encoded.
    if encode is not str:
        shape = shape.removeprefix("\x1b[1m")
    masked = mask_text(encode(shape.format(SECRET)))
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
        "mysql -u root -p shop",
        "docker run --name mysql -p3306:3306 -p 80:80 mysql",
        "find /var/lib/mysql -print",
        "sshpass -e ssh -p 2222 host",
        "redis-cli -p 6379 ping && ls -a /srv",
        "docker login --password-stdin registry",
        "pg_dump --no-password shop",
        "curl -b jar.txt -H 'Accept: text/html' host",
        "usage: login <user> <password> <host>",
        "<max_tokens>4096</max_tokens><auth><user>app</user></auth>",
        '[{"name": "token"}, {"name": "model", "value": "gpt-4o"}]',
        "session_id=20260101_abc123 PWD=/srv/app",
        'File "/app/auth.py", line 3, at auth.py:12 and token.js:40:7',
        *(case["text"] for case in CASES if not case["secret"]),
    ],
)
@every_encoding
def test_what_is_no_secret_is_left_alone(text, encode):
    assert mask_text(encode(text)) == encode(text)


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


@every_encoding
@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("GET /cb?token=SECRET&page=2 failed", SECRET),
        ("GET /cb?password=SECRET&page=2 failed", "a%26b%3Dc%20d%22e"),
        ("postgres://app:SECRET@db/main is down", "a%40b%20c"),
        ('{"password": "SECRET", "user": "app"}', r"a\"b c"),
        ("<password>SECRET</password><user>app</user>", "a&lt;b c"),
        ("mysql -pSECRET shop\nERROR 1045", SECRET),
        ("Authorization: Basic SECRET\nHost: example.com", "ab+cd/ef12=="),
        ("get(url, auth=('admin', 'SECRET'), timeout=3)", SECRET),
    ],
)
def test_the_whole_secret_is_masked_and_nothing_else(template, secret, encode):
    masked = mask_text(encode(template.replace("SECRET", secret)))
    assert masked == encode(template).replace("SECRET", "[masked]")


@pytest.mark.parametrize(
    "value",
    [
        ["mysqldump", "-uroot", f"-p{SECRET}", "shop"],
        [b"/usr/bin/redis-cli", b"-p", 6379, b"-a", SECRET.encode()],
        ("sshpass", "-p", SECRET, "ssh", "host"),
        ["docker", "login", "-p", SECRET],
        ["curl", "-H", f"X-Api-Key: {SECRET}", "-u", f"me:{SECRET}", "-b", f"sid={SECRET}"],
        ["env", f"PGPASSWORD={SECRET}", "psql"],
        ("Authorization", f"Basic {SECRET}"),
        [(b"cookie", f"sid={SECRET}".encode())],
        {"value": SECRET, "name": "X-Api-Key"},
        {b"Name": b"DB_PASSWORD", b"Value": SECRET},
        {"sessionid": SECRET},
    ],
)
def test_commands_and_pairs_are_masked_as_field_values(value):
    assert SECRET not in seal({"event": "x", "detail": value}).payload.decode()


@pytest.mark.parametrize("value", [["mkdir", "-p", "/srv"], ["password", "username"], ["ssh", "-p", 22, "host"]])
def test_harmless_lists_are_left_alone(value):
    assert json.dumps(value, separators=(",", ":")) in seal({"event": "x", "detail": value}).payload.decode()


FRAGMENTS = [
    *("password=", "token: ", "cookie: ", "cookies={", "auth=(", "a_key=", "('token', '", "name=token ", "value='"),
    *("<token>", "<token><![CDATA[", "</", "--token ", "mysql ", "'curl', ", "-p", "-u ", "://a:", "@b", "Bearer "),
    *("%25", "%22", "\\", "&amp;", "+", "'", '"', " ", "\n", "eyJ", "sk-", "a:", SECRET),
]


@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_masking_any_text_twice_equals_masking_it_once(text):
    masked = mask_text(text)
    assert mask_text(masked) == masked


@pytest.mark.parametrize("fragment", FRAGMENTS)
def test_a_long_repetitive_text_is_masked_in_linear_time(fragment):
    text = "token value < " + fragment * (200_000 // len(fragment))
    started = time.process_time()
    mask_text(text)
    assert time.process_time() - started < 3


def test_the_rules_are_not_loaded_for_text_with_no_hint():
    program = (
        "import sys; from notif_router.masking import mask_text; mask_text('disk full');"
        "assert 'notif_router.masking.rules' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "shape",
    [
        "['Host', 'x', 'X-Api-Key', '{}']",
        "['Host', 'x', 'Cookie', 'sid={}']",
        "map[Accept:[*/*] X-Api-Key:[{}]]",
        "aws configure set aws_secret_access_key {}",
        "sqlplus scott/{}@db",
        "keytool -list -storepass {}",
        "smbclient //files/share -U me%{}",
        "zip -P {} out.zip notes.txt",
        '<input type="password" value="{}">',
        "[SQL: CREATE ROLE app LOGIN PASSWORD '{}']",
        "CREATE USER app IDENTIFIED BY '{}'",
    ],
)
def test_a_secret_in_another_programs_spelling_is_masked_once(shape):
    masked = mask_text(shape.format("Zq7xK2mW9pL4"))
    assert "Zq7xK2mW9pL4" not in masked
    assert mask_text(masked) == masked


def test_flat_headers_and_encoded_keys_are_masked_in_fields():
    fields = {"raw": ["Host", "x", "Authorization", "Zq7xK2mW9pL4"], "user%5Bpassword%5D": "Zq7xK2mW9pL4"}
    assert b"Zq7xK2mW9pL4" not in seal({"event": "x", "fields": fields}).payload


def test_one_sign_is_no_secret():
    assert mask_text("Unexpected token: '<' in JSON") == "Unexpected token: '<' in JSON"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (r"password=ab\ncdEF12 retry", "password=[masked] retry"),
        (r"DB_PASSWORD=Zx\t9q\rrest user=bob", "DB_PASSWORD=[masked] user=bob"),
        (r'{"log": "password=hunter22\nTraceback"}', r'{"log": "password=[masked]\nTraceback"}'),
        ("password=hunter22\nTraceback", "password=[masked]\nTraceback"),
    ],
)
def test_a_backslash_belongs_to_the_password_unless_it_is_an_escape_inside_quotes(text, masked):
    assert mask_text(text) == masked


@pytest.mark.parametrize(
    "template",
    [
        *("STRIPE_KEY={}", "export SENDGRID_KEY='{}'", "DEPLOY_KEY_PROD={}", "GITHUB_PAT={}", "stripe_key={}"),
        *("mdp={}", "mdp : {}", "jeton={}", "jeton_acces={}", "cle_api={}", '"clé_api": "{}"', "MDP_ADMIN={}", "PW={}"),
        *("Mot de passe\u00a0: {}", "MOT DE PASSE\u202f: '{}'", "Mot De Passe = {}", "password\u00a0: {}"),
        *("the password is {}", "le mot de passe est {}", "password: invalid ({})", "requirepass {}"),
        "Phrase secrète : {}",
        *('password := "{}"', "token := {}", 'password: str = "{}"'),
        *("db:\n  password:\n    {}\n  host: db1", "password: |\n  {}\nhost: db1", "secret: >-\n  {}"),
        *("password: # prod\n  {}", "NTFY_TOPIC={}", "PGPW={}"),
        *("POST https://ntfy.sh/{} failed", "curl -d hi ntfy.sh/{}", "https://ntfy.example.com:8443/{}/json"),
        *("ntfys://push.example.com/{}?priority=max", "ntfy://{}"),
        "HTTPSConnectionPool(host='ntfy.sh', port=443): Max retries exceeded with url: /{} (Caused by",
    ],
)
def test_a_plainly_named_secret_is_masked(template):
    assert mask_text(template.format("hunter2xq")) == template.format("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        *("cache_key=orders", "CACHE_KEY=orders", "KeyError: 'STRIPE_KEY'", "STRIPE_KEY: missing", "jetons=1200"),
        "Access denied for user 'app'@'10.0.0.5' (using password: YES)",
        *("the password is incorrect", "requirepass is not set", "password: invalid (minimum 8 characters)"),
        *("password:\nhost: db1", "auth:\n  user: app", "if not password:\n    raise ValueError(name)"),
        *("See https://docs.ntfy.sh/publish/", "GET https://ntfy.sh/v1/health", "cycle_count=3"),
    ],
)
def test_what_only_looks_like_one_is_spared(text):
    assert mask_text(text) == text


@pytest.mark.parametrize(
    "fields",
    [
        {"rows": ["token " * 1700] * 2000},
        {"rows": {f"row{number}": "password=" + "x" * 10_000 for number in range(2000)}},
        {f"row{number}": "token " * 1700 for number in range(2000)},
        {"rows": {f"{number} " + "token " * 1700: 1 for number in range(2000)}},
    ],
)
def test_little_more_is_masked_than_an_event_can_keep(fields, monkeypatch):
    read = []
    monkeypatch.setattr(repair, "mask_text", lambda text: read.append(len(text)) or mask_text(text))
    sealed = seal({"event": "x", "fields": fields, "status": 503})
    assert sum(read) < 20 * EVENT_BYTES
    assert json.loads(sealed.payload)["fields"]["status"] == 503


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("db:\n  password: correct horse battery\n  host: db1", "db:\n  password: [masked]\n  host: db1"),
        ("[db]\r\npassword = correct horse # old\r\n", "[db]\r\npassword = [masked] # old\r\n"),
        ("DB_PASSWORD=correct horse 9!", "DB_PASSWORD=[masked]"),
        ("gpg failed with passphrase=correct horse, exit 2", "gpg failed with passphrase=[masked], exit 2"),
        ("PGPASSWORD=hunter2 pg_dump -h db1", "PGPASSWORD=[masked] pg_dump -h db1"),
        ("password=hunter2 user=bob failed", "password=[masked] user=bob failed"),
        ("login with password=hunter2 was refused", "login with password=[masked] was refused"),
        ("client_secret: purple monkey dish washer", "client_secret: [masked]"),
        ("mot de passe : correct horse battery", "mot de passe : [masked]"),
        ("SECRET_KEY=red green blue", "SECRET_KEY=[masked]"),
        ("password: correct horse, battery; staple", "password: [masked]"),
        ("password: it's a long way", "password: [masked]"),
        ("password: open sesame 2+2=4 ok", "password: [masked]"),
        ("password: do not (ever) tell", "password: [masked]"),
        ("password: hunter2 is invalid", "password: [masked] is invalid"),
        ("pass: 12 fail: 3", "pass: [masked] fail: 3"),
        ("login failed with password=correct horse, exit 2", "login failed with password=[masked], exit 2"),
        ("login with password=swordfish was refused", "login with password=[masked] was refused"),
        ("ran PGPASSWORD=postgres psql -h db1", "ran PGPASSWORD=[masked] psql -h db1"),
        ("connexion avec mot_de_passe: soleil", "connexion avec mot_de_passe: [masked]"),
        ("connexion avec motdepasse: soleil", "connexion avec motdepasse: [masked]"),
        ("password: must love dogs", "password: [masked]"),
        ("password: this is my phrase", "password: [masked]"),
        ("password: not-a-real-one", "password: [masked]"),
        ("password: correct horse, user: bob", "password: [masked], user: bob"),
        ("Id=sa;Password=correct horse battery;Database=x", "Id=sa;Password=[masked];Database=x"),
        ("smtp login failed, password: abcd efgh ijkl mnop", "smtp login failed, password: [masked]"),
        ("login with password: swordfish was refused", "login with password: [masked] was refused"),
        ("password: this is not my dog", "password: this is not [masked]"),
        ("password: wrong horse battery staple\nhost: db1", "password: wrong [masked]\nhost: db1"),
        ("login with password: empty blue river was refused", "login with password: empty [masked] was refused"),
        ("password: invalid 123456", "password: invalid [masked]"),
        ("password: wrong, horse battery", "password: wrong, [masked]"),
        ("password: invalid $ecret99", "password: invalid [masked]"),
        ("password: invalid value 'hunter22'", "password: invalid value '[masked]'"),
        ("password: too short: hunter2", "password: too short: [masked]"),
        ('password: must be longer (got "hunter2")', 'password: must be longer (got "[masked]")'),
        ("login with password=hunter22 returned HTTP 401", "login with password=[masked] returned HTTP 401"),
        ("login with password: hunter22 got 502 Bad Gateway", "login with password: [masked] got 502 Bad Gateway"),
        ("login with password: Tr0ub4dor horse-battery staple", "login with password: [masked]"),
        ("user=app password=correct horse battery dbname=shop", "user=app password=[masked] dbname=shop"),
        ("mysql --password=hunter22 shop exited with 2", "mysql --password=[masked] shop exited with 2"),
        ("password: failed, token=abc123xyz got 'hunter22'", "password: failed, token=[masked] got '[masked]'"),
        ("psk: correct horse battery staple", "psk: [masked]"),
        (
            "Refusé (utilisateur : alice, mot de passe : chocolat)",
            "Refusé (utilisateur : alice, mot de passe : [masked])",
        ),
        ("Refusé, mot de passe : cheval correct batterie", "Refusé, mot de passe : [masked]"),
        ("Refusé, mot de passe : chocolat, hôte : db1", "Refusé, mot de passe : [masked], hôte : db1"),
        ("Nouveau mot de passe : chocolat", "Nouveau mot de passe : [masked]"),
        ("Phrase de passe : mon chat dort bien", "Phrase de passe : [masked]"),
        ("Mot de passe de la base : « Soleil2024! »", "Mot de passe de la base : « [masked] »"),
        ("password for admin: Soleil2024!", "password for admin: [masked]"),
        ("password: invalid hunter22", "password: invalid [masked]"),
        ("login with password: Tr0ub4dor horse battery on db1", "login with password: [masked] on db1"),
        ("login with password=Tr0ub4dor horse battery, exit 2", "login with password=[masked], exit 2"),
        ("ran PGPASSWORD=hunter22 psql shop", "ran PGPASSWORD=[masked] psql shop"),
        ("login with password: hunter2 from db1", "login with password: [masked] from db1"),
    ],
)
def test_an_unquoted_value_is_masked_with_its_spaces_where_it_can_have_some(text, masked):
    assert mask_text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "password: must be at least 8 characters",
        "password: must contain one uppercase letter, one digit and a symbol",
        'password: authentication failed for user "app"',
        "password: is too short (minimum is 6 characters)",
        "Failed to reset password: connection refused host=db1",
        "Job rotate-passwords: failed because disk is full",
        "reset_password: failed with status 500 from auth service",
        "Failed to reset password: connection refused by smtp.example.com:587",
        "Failed to reset password: invalid signature from the server",
        "Failed to reset password: HTTP 503 Service Unavailable",
        "password: cannot be decrypted with the current encryption key",
        "password: not found in vault at secret/prod/db",
        "password: This password is too common.",
        "Mot de passe : ne correspond pas",
        "Mot de passe expiré le : 12/03/2026",
        "password: has appeared in a data breach",
        "password: This field is required.",
        "Password: authentication failed for user bob",
        "DB_PASSWORD: variable is not set",
        "bash: line 1: DB_PASSWORD: unbound variable",
        "passwd: Authentication token manipulation error",
        "cat: /run/secrets/db_password: No such file or directory",
        "/etc/passwd: Permission denied",
        "Invalid password: please try again",
        "Failed to reset password: SMTP server unreachable",
        "ValidationError: password: String should have at least 8 characters",
        "secrets: the vault is sealed",
        "Failed to refresh token: ECONNREFUSED 10.0.0.9:443",
        "Mot de passe : ce champ est obligatoire",
        "Erreur de mot de passe : veuillez recommencer",
    ],
)
def test_a_cause_that_follows_the_name_of_a_secret_stays(text):
    assert mask_text(text) == text
