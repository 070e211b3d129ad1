"""After a secret's name, words with no quotes are a passphrase, or else the cause of an error."""

from __future__ import annotations

import re

from notif_router.masking.decoding import Span, View
from notif_router.masking.names import looks_random
from notif_router.masking.values import find_end

_LEADING = (
    "this|the|field|value|variable|parameter|password|is|was|are|has|does|did|can|could|may"
    "|authentication|token|manipulation|server|connection|permission|access|operation|please|string|smtp|user"
    "|ce|champ|est|doit|ne|peut|correspond"
)
# A passphrase may begin with one of these too.
_DOUBTFUL = "not|invalid|missing|empty|blank|incorrect|wrong|pas"
_TELLING = (
    f"{_DOUBTFUL}|must (?:be|have|contain|match|include|not)|should (?:be|have|contain|match|not)"
    "|no such|cannot|can't|doesn't|required|undefined|unbound|mismatch|too (?:short|long|weak|common)"
    "|failed|failure|error|denied|refused|rejected|expired|unreachable|timed out|appeared in|try again"
    r"|HTTP [45]\d\d|rate limit|context deadline"
    "|ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|EHOSTUNREACH|ENOENT|EACCES"
    "|obligatoire|invalide|manquant|expiré|refusé|trop court|contenir"
)
# After a doubtful word, these show that it is a cause.
_CONFIRMING = (
    "be|set|found|provided|given|supplied|specified|configured|defined|available|valid|allowed|accepted|matching"
    "|long|strong|current|credentials|characters?|format|length|type|argument|environment|être|vide|valide|défini"
)
# These show that the sentence around a secret goes on.
_JOINING = (
    "a|an|and|or|but|at|as|by|for|from|in|into|of|on|to|via|with|when|while|after|because"
    "|à|avec|car|dans|de|depuis|et|mais|ou|par|pour|sur"
)
_OF_A_SENTENCE = rf"(?i:{_TELLING}|{_CONFIRMING}|{_LEADING}|{_JOINING})\b"
# Closed lists, so that no word of a secret comes before the one that tells.
_CAUSE = rf"(?i:(?:(?:{_LEADING}) ){{0,4}}(?:{_TELLING}))(?=[.,:;]?(?:\s|\Z))"
_STARTS_A_CAUSE = re.compile(_CAUSE)
_UNCONFIRMED_CAUSE = re.compile(
    rf"(?i:(?:(?:{_LEADING}) ){{0,4}}(?:{_DOUBTFUL}))[,:]? (?!{_OF_A_SENTENCE}|[\w.-]{{1,40}}(?:=|: ))(?=[^\s(\[{{'\"])"
)
# As in "too short: hunter2" and "must be longer, got 'hunter2'".
_VALUE_IN_A_CAUSE = re.compile(
    r"""(?i)[^\r\n]{0,100}?\b(?:too (?:short|long|weak|common):|value:?|got|received) ["']?([^\s"',)]{1,200})"""
)
_MORE_PLAIN_WORDS = re.compile(
    rf"(?: (?!{_OF_A_SENTENCE})[a-z][a-z-]{{0,40}}+(?!=)){{2,30}}+"
    rf"(?=[\r\n\"',.;)]|\Z| {_OF_A_SENTENCE}| \w{{1,40}}=)"
)
_NEXT_THING = r"""[\r\n]|["'](?!\w)|</| #|[,;] ?[\w.-]{1,40}(?:[=:]|\s: )| [A-Za-z_][\w.-]{0,40}(?:=|: )"""
_END_ON_ITS_OWN_LINE = re.compile(_NEXT_THING)
_END_IN_A_SENTENCE = re.compile(rf"{_NEXT_THING}|[(){{}}\[\]]|,? {_CAUSE}")
# In a shell an assignment may be followed by a command, which an option or another assignment gives away.
_WORDS_OF_NO_COMMAND = re.compile(r"""(?: {1,3}(?![-#])[^\s"'(){}\[\]<>=:,;]++){1,30}+(?=[\r\n"',;)]| +#| *\Z)""")
_START_OF_A_LINE = re.compile(r"(?:\A|\n)[ \t]*(?:- |export )?\Z")
_BEFORE_A_LABEL = re.compile(r"(?i)(?:, |\(|with |avec (?:le )?|nouveau |ancien )\Z")
_LONGEST_INDENT = 120
_PHRASE = re.compile("(?i)phrase|mnemonic")
_PASSWORD = re.compile("(?i)(?<!mot de )pass|pw|psk|mdp")
# Inside a sentence this often comes before a cause, as in "missing secret: stripe".
_SECRET_ON_ITS_OWN_LINE = re.compile("(?i)secret(?!s)")
# As in "Échec du changement de mot de passe : annuaire injoignable".
_ENDS_FRENCH_SENTENCES = re.compile("(?i)mot de passe")


def starts_a_cause(view: View, start: int) -> bool:
    """As in "password: must be longer" and "/etc/passwd: Permission denied"."""
    return bool(_STARTS_A_CAUSE.match(view.text, start))


def secret_in_a_cause(view: View, assignment: re.Match[str]) -> Span | None:
    """The value that a cause quotes, or the rest of a passphrase that only begins like a cause."""
    if not (starts_a_cause(view, assignment.end()) and may_be_plain_words(view, assignment)):
        return None
    doubtful = _UNCONFIRMED_CAUSE.match(view.text, assignment.end())
    if doubtful and _labels_a_value(view, assignment):
        return doubtful.end(), _end_before(view, doubtful.end(), _END_IN_A_SENTENCE)
    quoted = _VALUE_IN_A_CAUSE.match(view.text, assignment.end())
    return quoted.span(1) if quoted and looks_random(quoted[1]) else None


def may_be_plain_words(view: View, assignment: re.Match[str]) -> bool:
    """People choose these secrets themselves. A token or a key always looks random."""
    name = assignment["name"]
    if _PASSWORD.search(name) or (_ENDS_FRENCH_SENTENCES.search(name) and _labels_a_value(view, assignment)):
        return True
    return bool(_SECRET_ON_ITS_OWN_LINE.search(name) and _starts_a_line(view, assignment))


def end_of_words(view: View, assignment: re.Match[str], end: int) -> int:
    """Where the value ends, if its first word ends at `end`."""
    name, start = assignment["name"], assignment.end()
    is_phrase, starts_a_line = bool(_PHRASE.search(name)), _starts_a_line(view, assignment)
    if start == end or not (is_phrase or may_be_plain_words(view, assignment)):
        return end
    first_word = view.text[start:end]
    if assignment["separator"] == "=":
        is_plain = not (looks_random(first_word) or starts_a_cause(view, end + 1))
        is_in_a_connection_string = view.text.endswith(";", 0, assignment.start())
        may_go_on = is_phrase or is_plain or is_in_a_connection_string or (starts_a_line and name.isupper())
        words = _WORDS_OF_NO_COMMAND.match(view.text, end)
        if may_go_on and words:
            return words.end()
        is_part_of_a_command = name.isupper() or name.startswith("-")
        return end if is_part_of_a_command else _end_of_plain_words(view, end)
    if not (is_phrase or starts_a_line) and looks_random(first_word):
        return _end_of_plain_words(view, end)
    is_followed_by_a_cause = not (first_word.isalpha() and first_word.islower()) and starts_a_cause(view, end + 1)
    ending = _END_ON_ITS_OWN_LINE if starts_a_line and not is_followed_by_a_cause else _END_IN_A_SENTENCE
    return _end_before(view, end, ending)


def _end_before(view: View, start: int, ending: re.Pattern[str]) -> int:
    return start + len(view.text[start : find_end(view, start, ending)].rstrip())


def _end_of_plain_words(view: View, end: int) -> int:
    """Inside a sentence, a value goes on only over several words that are not those of a sentence."""
    words = _MORE_PLAIN_WORDS.match(view.text, end)
    return words.end() if words else end


def _labels_a_value(view: View, assignment: re.Match[str]) -> bool:
    """Rather than ending a sentence, as in "Failed to reset password: "."""
    start = assignment.start()
    return _starts_a_line(view, assignment) or bool(_BEFORE_A_LABEL.search(view.text[max(0, start - 20) : start]))


def _starts_a_line(view: View, assignment: re.Match[str]) -> bool:
    start = assignment.start()
    return bool(_START_OF_A_LINE.search(view.text[max(0, start - _LONGEST_INDENT) : start]))
