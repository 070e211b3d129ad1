import json
import unicodedata
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.routing.json_schema import json_schema_text
from notif_router.routing.loading import PACKAGED_FILE, RoutingFileError, load, load_bytes
from notif_router.routing.table import RoutingTable
from notif_router.support.durations import parse_duration
from tests.support.service import REPOSITORY

CLEAN = (REPOSITORY / "tests/example_routing.json").read_text(encoding="utf-8")


def read(content):
    return load_bytes(content if isinstance(content, bytes) else content.encode(), Path("r.json"))


def refusal(content):
    with pytest.raises(RoutingFileError) as caught:
        read(content)
    return str(caught.value)


def changed(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


SAME_AS_CLEAN = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "crlf": changed("\n", "\r\n"),
    "cr": changed("\n", " // note\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "comments": "// top\n" + changed('"version": 1,', '/* a\nb */ "version": 1, # why\n'),
    "notes": changed('"events": {', '"$schema": "x", "events": {"_todo": "a", "_todo": {"b": 1},'),
    "trailing commas": changed('"auth"]}', '"auth",],}'),
    "single quotes and bare keys": changed('"language": "fr"', "language: 'fr'"),
    "curly quotes": changed('"language": "fr"', "“language”: “fr”"),
    "no-break spaces": changed("\n  ", "\n\u00a0\t"),
    "#Channel": changed('"system-errors"', '"#System-Errors"'),
    "~channel": changed('"system-errors"', '" ~system-errors "'),
    "SEVERITY": changed('"critical"', '"CRITICAL "'),
    "quoted flags": changed("true", '"true"').replace("false", '" False"'),
    "python flags": changed("true", "True"),
    "quoted numbers": changed(": 20", ': "20"').replace(": 3,", ': " 3 ",'),
    "5 min": changed('"5m"', '"5 min"').replace('"1h"', "3600"),
    "spaces in keys": changed('"llm_error": {"esc', '" llm_error ": {" esc'),
    "days and hours": changed('["sat", "sun"]', '["Saturday", "dimanche"]').replace('"22:00"', '"22h"'),
    "zone and language": changed("Europe/Paris", "europe/paris").replace('"fr"', '"fr-FR"'),
    "mention without @": changed("@channel", "channel"),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_an_ordinary_way_of_saving_gives_the_same_table(name):
    assert read(SAME_AS_CLEAN[name]).table.file == read(CLEAN).table.file


def test_a_table_survives_being_stored():
    table = read(CLEAN).table
    again = RoutingTable.from_stored(table.stored.encode(), table.digest)
    assert (again.file, again.stored) == (table.file, table.stored)
    assert "${PERSO_WEBHOOK_URL}" in table.stored


def test_an_error_names_line_column_key_and_mend():
    text = '{"routes": [\n  {},\n  {"chanel": "ops"}]}'
    assert refusal(text) == 'r.json:3:4  routes[1].chanel: unknown key. Did you mean "channel"?'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "1:1  the file is empty"),
        ("[]", "expected an object"),
        (CLEAN[:200], "r.json:7:"),
        ('{"events": {}\n "routes": []}', "2:2  expected a comma"),
        ('{"events": {},\n "events": {}}', "2:2  events: duplicate key, first given on line 1"),
        ('{"channels": {"ops": {}, "#Ops": {}}}', 'duplicate key: it means the same as "ops"'),
        ('{"events": {"x": {"escalate": {"after": 1, "withn": 5}}}}', 'withn: unknown key. Did you mean "within"?'),
        ('{"defaults": {"quiet_hours": {"form": "22:00"}}}', 'quiet_hours.form: unknown key. Did you mean "from"?'),
        ('{"defaults": {"severity": "eror"}}', 'Did you mean "error"?'),
        (
            '{"defaults": {"channel": "System Errors"}}',
            "1:15  defaults.channel: expected the name in the channel's URL",
        ),
        ('{"defaults": {"channel": ops}}', "text needs quotes"),
        ('{"defaults": {"digest_every": "5 moons"}}', "expected a duration"),
        ('{"defaults": {"threshold": {"count": true}}}', "expected a number"),
        ('{"timezone": "Paris"}', 'Did you mean "Europe/Paris"?'),
        ('{"version": 2}', "Upgrade notif-router"),
        ('{"routes": [{"match": {"message": {"regex": "(a"}}}]}', "1:24  routes[0].match.message: bad pattern"),
        ('{"routes": [{"match": {"message": {"regex": "(?!a)"}}}]}', "no look-around"),
        ('{"routes": [{"match": {"message": {"regexp": "a"}}}]}', 'Did you mean "regex"?'),
        ('{"routes": [{"match": {"severity": "critcal"}}]}', 'Did you mean "critical"?'),
        ('{"defaults": {"title": "{{ fields.a "}}', "bad template"),
        ('{"defaults": {"title": "{{ mesage }}"}}', 'Did you mean "message"?'),
        ('{"defaults": {"title": "{{ number }}"}}', 'Did you mean "fields.number"?'),
        ('{"defaults": {"title": "{{ 9 ** 9 ** 9 }}"}}', "** may not be used"),
        ('{"defaults": {"title": "{{ range(9) }}"}}', "only these methods"),
        ('{"defaults": {"title": "{{ message.zfill(9) }}"}}', "only these methods"),
        ('{"defaults": {"title": "{% set a = 1 %}"}}', "only {% if %}"),
        ('{"defaults": {"text": "{% for a in id %}{% for b in id %}{% endfor %}{% endfor %}"}}', "another loop"),
        ('{"channels": {"a": {"webhook_url": "$HOOK"}}}', "write a variable as ${NAME}"),
        ('{"tests": [{"event": "x", "expect": "ops"}]}', "test failed: x goes to system-errors, but should go to ops"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_refused_by_its_cause(text, expected):
    assert expected in refusal(text)


def test_a_missing_file_says_how_to_get_one(tmp_path):
    with pytest.raises(RoutingFileError, match=r"No such file.*notif-router init"):
        load(tmp_path / "none.json")


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text('{}[]",:\\0-a /*', max_size=3))
def test_a_damaged_file_loads_or_is_refused_with_a_place(at, length, inserted):
    try:
        problems = read(CLEAN[:at] + inserted + CLEAN[at + length :]).warnings
    except RoutingFileError as error:
        problems = error.problems
    assert all(problem.line >= 1 and problem.column >= 1 for problem in problems)


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ([{"name": "all", "channel": "a"}, {"match": {"kind": "a"}}], 'never match: "all" takes its events first'),
        ([{"match": {"source": "h*"}, "continue": False}, {"match": {"source": "hp*", "kind": "a"}}], "never match"),
        ([{"mention": "@alice"}, {"match": {"kind": "a"}}], None),
        ([{"match": {"status": {"min": 500, "max": 400}}}], "never match"),
        ([{"match": {"soruce": "a"}}], 'Did you mean "source"?'),
        ([{"match": {"event": "llm_eror"}}], 'Did you mean "llm_error"?'),
        ([{"group_by": "sorce"}], 'Did you mean "source"?'),
        ([{"title": "{message}"}], "single braces"),
        ([{"fold": False, "threshold": {"count": 2}}], "no effect"),
        ([{"match": {"source": "a*"}, "continue": True}, {"match": {"source": "ab"}}], None),
        ([{"match": {"source": "ab"}}, {"match": {"source": "a*", "customer": "x"}}], None),
    ],
)
def test_warnings(routes, expected):
    warnings = read(json.dumps({"events": {"llm_error": {}}, "routes": routes})).warnings
    assert [expected in warning.message for warning in warnings] == ([True] if expected else [])


def test_a_secret_in_the_file_is_warned_of_and_never_echoed():
    (warning,) = read('{"channels": {"a": {"webhook_url": "https://chat/hooks/s3cret"}}}').warnings
    assert "secret is written out" in str(warning)
    assert "s3cret" not in str(warning) + refusal('{"channels": {"a": {"webhook_url": "chat/hooks/s3cret"}}}')


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("1h30", 5400), ("7d", 604800), ("1,5 h", 5400), ("30", 30)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("value", ["", "-5m", "0", "5 5", "1,500", "1d12", True, float("nan"), "9" * 5000])
def test_what_is_no_duration(value):
    with pytest.raises(ValueError, match="expected a duration"):
        parse_duration(value)


def test_the_json_schema_is_current_and_agrees_with_the_loader():
    assert (REPOSITORY / "config/routage_notifs.schema.json").read_text() == json_schema_text() + "\n"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema_text()))
    validator.validate(json.loads(CLEAN))
    validator.validate(json.loads(PACKAGED_FILE.read_text()))
    assert not validator.is_valid({"routes": [{"chanel": "ops"}]})
