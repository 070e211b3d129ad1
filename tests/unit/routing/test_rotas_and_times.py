from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from notif_router.operations.people.wishes import time_and_reason, wish_in
from tests.support.timeline import table

PARIS = ZoneInfo("Europe/Paris")


def at(written):
    moment = datetime.fromisoformat(written)
    return moment.replace(tzinfo=moment.tzinfo or PARIS).timestamp()


def rota(**keys):
    duty = {"people": ["alice", "@Bruno", "dan"], "start": "2027-01-04T09:00"} | keys
    return table({"timezone": "Europe/Paris", "on_call": {"duty": duty}}).on_call


@pytest.mark.parametrize(
    ("moment", "people"),
    [
        ("2026-06-01", "alice bruno"),
        ("2027-01-11T08:59:59", "alice bruno"),
        ("2027-01-11T09:00", "bruno dan"),
        # The clocks change on the day before each of these.
        ("2027-03-29T08:59", "dan alice"),
        ("2027-03-29T09:00", "alice bruno"),
        ("2027-11-01T08:59", "alice bruno"),
        ("2027-11-01T09:00", "bruno dan"),
        ("2027-02-12T23:59", "dan alice"),
        ("2027-02-13", "chloe alice"),
        ("2027-02-20T12:00", "bruno dan"),
        ("2027-02-22", "alice bruno"),
    ],
)
def test_who_is_on_call(moment, people):
    overrides = [
        {"person": "chloe", "from": "2027-02-13", "to": "2027-02-22"},
        {"person": "bruno", "from": "2027-02-20", "to": "2027-02-21"},
    ]
    assert " ".join(rota(overrides=overrides).duty("duty", at(moment))[:2]) == people


@pytest.mark.parametrize("night", ["2027-03-28", "2027-10-31"])
def test_a_shift_that_changes_in_a_skipped_or_repeated_hour_changes_once(night):
    daily = rota(shift="1d", start="2027-01-04T02:30")
    people = [daily.at("@duty", at(night) + 60 * minute) for minute in range(6 * 60)]
    assert sum(one != other for one, other in pairwise(people)) == 1


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"people": []}, "at least one person"),
        ({"people": ["Alice Martin"]}, "one Mattermost username"),
        ({"people": ["channel"]}, "one Mattermost username"),
        ({"start": "04/01/2027"}, "expected a date or a time"),
        ({"overrides": {"person": "dan", "from": "2027-02-13", "to": "2027-02-13"}}, "give the next day"),
    ],
)
def test_a_bad_rota_is_refused(keys, said):
    with pytest.raises(ValidationError, match=said):
        rota(**keys)


@pytest.mark.parametrize(
    ("said", "until", "reason"),
    [
        ("2h", "2027-03-26T17:00", ""),
        ("for 1 h 30 min, waiting for the bank", "2027-03-26T16:30", "waiting for the bank"),
        ("3 jours", "2027-03-29T16:00", ""),
        ("Monday", "2027-03-29T09:00", ""),
        ("lundi 9h", "2027-03-29T09:00", ""),
        ("jusqu’à lundi à 14h30 la banque est fermée", "2027-03-29T14:30", "la banque est fermée"),
        ("friday", "2027-04-02T09:00", ""),
        ("friday 6pm", "2027-03-26T18:00", ""),
        ("demain", "2027-03-27T09:00", ""),
        ("tomorrow 14:00", "2027-03-27T14:00", ""),
        ("à 9h", "2027-03-27T09:00", ""),
        ("2h a new disk is coming", "2027-03-26T17:00", "a new disk is coming"),
        ("2h until the deploy", "2027-03-26T17:00", "until the deploy"),
        ("18h30", "2027-03-26T18:30", ""),
        ("1h30", "2027-03-26T16:30", ""),
        ("lundi soir", "2027-03-29T18:00", ""),
        ("tomorrow morning", "2027-03-27T09:00", ""),
        ("18:30", "2027-03-26T18:30", ""),
        ("2027-04-01 08:00", "2027-04-01T08:00", ""),
        ("2027-04-01T08:00Z", "2027-04-01T10:00", ""),
    ],
)
def test_times_as_people_say_them(said, until, reason):
    assert time_and_reason(said, PARIS, at("2027-03-26T15:00")) == (at(until), reason)


@pytest.mark.parametrize("said", ["", "2", "a while", "25:00", "next", "2027-13-01"])
def test_what_is_no_time(said):
    with pytest.raises(ValueError, match="expected a time"):
        time_and_reason(said, PARIS, at("2027-03-26T15:00"))


@pytest.mark.parametrize(
    ("said", "wish"),
    [
        ("ACK!", ("ack", "")),
        ("je prends", ("ack", "")),
        ("Résolu : jeton renouvelé", ("resolve", "jeton renouvelé")),
        ("resolve 2 tokens renewed", ("resolve", "2 tokens renewed")),
        ("note\nline one\nline two", ("note", "line one\nline two")),
        ("snooze 2", ("snooze", "2")),
        ("on call?", ("on-call", "")),
        ("resolved?", ("help", "")),
        ("résolu ?", ("help", "")),
        ("fixed yet?", ("help", "")),
        ("mute or not? I wonder", ("help", "")),
        ("take a look at this please", ("help", "")),
        ("corrige ça stp", ("help", "")),
        ("resolve see https://wiki/page?id=3", ("resolve", "see https://wiki/page?id=3")),
        ("do not resolve", ("help", "")),
        ("", ("help", "")),
    ],
)
def test_what_is_asked_of_the_bot(said, wish):
    assert wish_in(said) == wish
