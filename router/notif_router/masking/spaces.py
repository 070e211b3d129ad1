"""After a secret's name, words with no quotes are a passphrase, or else the cause of an error."""

from __future__ import annotations

import re

from notif_router.masking.decoding import Span, View
from notif_router.masking.names import looks_random
from notif_router.masking.values import find_end

_LEADING = (
    "this|the|field|value|variable|parameter|is|was|are|has|does|did|can|could|may"
    "|authentication|token|manipulation|server|connection|permission|access|operation|please|string|smtp"
    "|ce|champ|est|doit|ne|peut"
)
_TELLING = (
    "must (?:be|have|contain|match|include|not)|should (?:be|have|contain|match|not)|not|no such|cannot|can't|doesn't"
    "|required|invalid|missing|empty|blank|undefined|unbound|incorrect|wrong|mismatch|too (?:short|long|weak|common)"
    "|failed|failure|error|denied|refused|rejected|expired|unreachable|timed out|appeared in|try again"
    "|ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|EHOSTUNREACH|ENOENT|EACCES"
    "|obligatoire|invalide|manquant|expiré|refusé|trop court|contenir|pas"
)
# What a cause may go on with.
_FURTHER = (
    "be|been|have|set|found|provided|given|valid|allowed|accepted|match(?:es)?|contain|include|same|again|later|null"
    "|least|most|more|less|fewer|than|between|longer|shorter|length|strong|enough|similar|entirely|numeric|one|two"
    r"|char(?:acter)?s?|digits?|numbers?|letters?|symbols?|spaces?|special|(?:upper|lower)(?:[ -]?case)?"
    r"|\d{1,3}|\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?"
    r"|file|directory|data|breach|policy|host|database|login|credentials|password|passphrase|key|(?:user|role) \S+"
    "|confirmation|username|timeout"
    "|au|moins|plus|une?|caractères?|chiffres?|lettres?|majuscules?|minuscules?|vide|être|défini|valide"
)
# These show that the sentence around a secret goes on.
_JOINING = (
    "a|an|and|or|but|at|as|by|for|from|in|into|of|on|to|via|with|when|while|after|because|retry"
    "|à|avec|dans|de|depuis|et|mais|ou|par|pour|sur"
)
_END_OF_A_WORD = r"(?=[.,:;!]?(?:[\s\"')]|\Z))"
# Closed lists, so that no word of a secret comes before the one that tells.
_CAUSE = rf"(?i:(?:(?:{_LEADING}) ){{0,4}}(?:{_TELLING}))(?=[.,:;]?(?:\s|\Z))"
_STARTS_A_CAUSE = re.compile(_CAUSE)
_WORDS_OF_A_CAUSE = re.compile(
    rf"{_CAUSE}(?i:,? (?:{_TELLING}|{_FURTHER}|{_LEADING}|{_JOINING}){_END_OF_A_WORD}){{0,30}}"
)
_WORDS_OF_NO_SENTENCE = re.compile(
    rf"(?: (?!{_CAUSE}|(?i:{_LEADING}|{_JOINING})\b)[^\W_]{{1,40}}{_END_OF_A_WORD}(?!:)){{0,30}}"
)
_BEFORE_ANOTHER_WORD = re.compile(r",? (?=\w(?![\w.-]{0,40}(?:=|: )))")
_NEXT_THING = r"""[\r\n]|["'](?!\w)|</| #|[,;] ?[\w.-]{1,40}[=:]| [A-Za-z_][\w.-]{0,40}(?:=|: )"""
_END_ON_ITS_OWN_LINE = re.compile(_NEXT_THING)
_END_IN_A_SENTENCE = re.compile(rf"{_NEXT_THING}|[(){{}}\[\]]|,? {_CAUSE}")
# In a shell an assignment may be followed by a command, which an option or another assignment gives away.
_WORDS_OF_NO_COMMAND = re.compile(r"""(?: {1,3}(?![-#])[^\s"'(){}\[\]<>=:,;]++){1,30}+(?=[\r\n"',;)]| +#| *\Z)""")
_START_OF_A_LINE = re.compile(r"(?:\A|\n)[ \t]*(?:- |export )?\Z")
_LONGEST_INDENT = 120
_PHRASE = re.compile("(?i)phrase|mnemonic")
_PASSWORD = re.compile("(?i)(?<!mot de )pass|pw|mdp")
# Inside a sentence these often come before a cause, as in "missing secret: stripe".
_SECRET_ON_ITS_OWN_LINE = re.compile("(?i)secret(?!s)|passe")


def starts_a_cause(view: View, start: int) -> bool:
    """As in "password: must be longer" and "/etc/passwd: Permission denied"."""
    return bool(_STARTS_A_CAUSE.match(view.text, start))


def words_after_a_cause(view: View, assignment: re.Match[str]) -> Span | None:
    """A passphrase may begin like a cause. So a cause stays only as far as its words are those of causes."""
    cause = _WORDS_OF_A_CAUSE.match(view.text, assignment.end())
    gap = cause and _BEFORE_ANOTHER_WORD.match(view.text, cause.end())
    if not (gap and may_be_plain_words(view, assignment)):
        return None
    start = gap.end()
    return start, start + len(view.text[start : find_end(view, start, _END_IN_A_SENTENCE)].rstrip())


def may_be_plain_words(view: View, assignment: re.Match[str]) -> bool:
    """People choose these secrets themselves. A token or a key always looks random."""
    name = assignment["name"]
    return bool(_PASSWORD.search(name) or (_SECRET_ON_ITS_OWN_LINE.search(name) and _starts_a_line(view, assignment)))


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
        if words is None or (name.isupper() and not may_go_on):
            return end
        return words.end() if may_go_on else _end_before_the_sentence_goes_on(view, end)
    if not (is_phrase or starts_a_line) and looks_random(first_word):
        return _end_before_the_sentence_goes_on(view, end)
    is_followed_by_a_cause = not (first_word.isalpha() and first_word.islower()) and starts_a_cause(view, end + 1)
    ending = _END_ON_ITS_OWN_LINE if starts_a_line and not is_followed_by_a_cause else _END_IN_A_SENTENCE
    return end + len(view.text[end : find_end(view, end, ending)].rstrip())


def _end_before_the_sentence_goes_on(view: View, end: int) -> int:
    words = _WORDS_OF_NO_SENTENCE.match(view.text, end)
    return words.end() if words else end


def _starts_a_line(view: View, assignment: re.Match[str]) -> bool:
    start = assignment.start()
    return bool(_START_OF_A_LINE.search(view.text[max(0, start - _LONGEST_INDENT) : start]))
