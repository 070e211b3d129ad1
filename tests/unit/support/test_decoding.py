"""Bytes to text, for .env and the routing file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notif_router.support.environment import Environment
from notif_router.support.text import decode_file

LATIN_1 = ["a", "hello", "é", "À", "où", "é è ê", "ÉÀÇ", "Déjà vu", "§µ°£", "p@ssw0rd!%&*", "coding: cp1252 é"]
WINDOWS = [*LATIN_1, "5 €", "cœur", "l’équipe", "« Alerte » : dépassé…"]
ANY = [*WINDOWS, "🔥", "🔥🚨✅", "日本語", "错误：配额已用完", "한국어", "Привет", "→ ─── ←"]
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
# An encoding, its BOM, and the texts that must survive it.
WAYS_OF_SAVING = [
    ("utf-8", "", ANY),
    ("cp1252", "", WINDOWS),
    *((encoding, "\ufeff", ANY) for encoding in UNICODE),
]


@pytest.mark.parametrize(("encoding", "bom", "texts"), WAYS_OF_SAVING)
def test_short_texts_are_read_as_they_were_written(encoding, bom, texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in texts:
        assert decode_file((bom + text).encode(encoding)) == text
        (tmp_path / ".env").write_bytes(f"{bom}TEAM={text}\r\n".encode(encoding))
        assert Environment().current()["TEAM"] == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_valid_utf_8_is_never_misread(text):
    assert decode_file(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_is_read(encoding):
    text = "plain line\n" * 100_000 + "5 € dépensés"
    assert decode_file(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_an_empty_file_is_empty_text(encoding):
    assert decode_file("".encode(encoding)) == ""


def test_bytes_that_windows_1252_lacks_are_still_read():
    assert decode_file(b"caf\xe9 \x81") == "café \x81"
