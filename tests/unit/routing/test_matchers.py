"""A silence's matchers are shown as they are typed."""

import pytest

from notif_router.routing.matchers import format_matchers, parse_matchers, unquoted


@pytest.mark.parametrize(
    ("match", "lines"),
    [
        ({"source": "hermes-*", "kind": {"not": "quota"}}, ["source=hermes-*", "kind!=quota"]),
        ({"status": {"min": "500", "max": "599"}}, ["status>=500", "status<=599"]),
        ({"message": {"regex": r"^disk \d+"}}, [r"message~^disk \d+"]),
        ({"message": "l'été"}, ["message=l'été"]),
        ({"message": "*exit code=1*"}, ["message=*exit code=1*"]),
        ({"message": "'a'"}, ['{"message": "\'a\'"}']),
        ({"source": "crm", "kind": ["quota", "clé"]}, ["source=crm", '{"kind": ["quota", "clé"]}']),
        ({"model": {"exists": False}}, ['{"model": {"exists": false}}']),
        ({"path": "~/backups"}, ['{"path": "~/backups"}']),
        ({"my field": "x"}, ['{"my field": "x"}']),
        ({"message": "two\nlines"}, [r'{"message": "two\nlines"}']),
    ],
)
def test_what_is_shown_can_be_typed_again(match, lines):
    assert format_matchers(match) == lines
    assert parse_matchers(map(unquoted, lines)) == match
