"""Tell a line that names a failure from chatter, and from a tool's closing words."""

import re
from collections.abc import Sequence
from enum import IntEnum

from notif_router.causes.structured import read_entry
from notif_router.support.text import clip, one_line

_LONGEST_READ = 1000
_LONGEST_LINK = 140
_LONGEST_TYPE = 40

# The name of an exception's class, at the start of its line.
EXCEPTION = re.compile(
    r"(?:Exception in thread \".*?\" |Unhandled [Ee]xception[.:] |Uncaught |\[)?"
    r"[\w.$:\\]*?(?:Error|Exception|Throwable|Fault|Rejection)(?: \[\w+\]| \(\w+\))?(?::|\s*$| \()"
)
_BEFORE_THE_POINT = re.compile(
    r"^(?:Exception in thread \".*?\" |Unhandled [Ee]xception[.:] |npm (?:error|ERR!) "
    r"|\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+)?\]?[ :|-]*"
    r"|\[?UnhandledPromiseRejection: .*? (?=rejected with the reason ))"
)
_PACKAGE = re.compile(rf"^(?=[\w.$]{{{_LONGEST_TYPE}}})(?:\w+\.)+(?=[A-Z])")

_WHAT_WENT_WRONG = (
    r"denied|refused|rejected|can(?:not|'t)|could(?: not|n't)|unable|not found|no such|invalid|missing|expired"
    r"|timed out|timeout|unauthori[sz]ed|forbidden|no space|disk (?:is )?full|unreachable|violates|killed"
    r"|(?:does ?n[o']t|already) exists?|segmentation fault|out of memory|read-only|exceeded|unbound|not permitted"
    r"|impossible|refusée?|introuvable"
)
_SAYS_WHAT = re.compile(rf"\b(?:{_WHAT_WENT_WRONG})\b", re.IGNORECASE)
_FAULT = re.compile(
    rf"\b(?:errors?|fail(?:s|ed|ure)?|fatal|exception|unknown|erreur|échec|échoué|{_WHAT_WENT_WRONG})\b", re.IGNORECASE
)
_GIVES_UP = re.compile(
    r"unhandled|uncaught|unexpected e|crash|exit(?:ing|ed)|shutting down|abort|giving up|terminat|went wrong"
    r"|(?:failed|error|died)[.!]*$",
    re.IGNORECASE,
)
_NO_FAULT = re.compile(
    r"(?:(?:^|(?<=[:,(] )|(?<=\())0 \w+|(?<![\w.:+-])0|\bno|\bwithout) (?:errors?|fail|fatal)(?!:)"
    r"|\b(?:errors?|failed|failures?)[:=] ?(?:0\b|(?:none|null)\W*$)",
    re.IGNORECASE,
)
_LEVEL = re.compile(
    r"\b(?:(?P<grave>FATAL|ERROR|CRITICAL|SEVERE|PANIC|ERREUR|ERR!|^E:|^npm error|(?<=[\dZ]\t)Failed(?=:)"
    r"|(?i:fatal|error|erreur)(?=(?:\[\w+\]| \w+\d| error)? ?[:\]]))"
    r"|WARN|WARNING|INFO|DEBUG|NOTICE|TRACE|^npm (?:warn|notice)|^W:|\w*[Ww]arning(?=[:\]]))(?!\w)"
)
_LEVEL_WITHIN = 100
# As in "tar: x: Cannot open" or "./run.sh: line 3: y: command not found".
_TOOL = re.compile(r"[\w./-]+(?:\[\d+\]| \(\w+\))?: ")
_NPM = ("npm error", "npm ERR!")

# A line of nothing but these says that a program has ended badly, and not why.
_CLOSING_WORDS = (
    "terminat(?:ing|ed)|exit(?:ing|ed)?|finished|completed|ended|done|stopped|aborted|with|status|rc|code|return(?:ed)?"
    "|errors?|warnings?|fail(?:ed|ures?)|abnormal(?:ly)?|unsuccessful(?:ly)?|backup|job|command|run|script|program|some"
    "|there|were|was|occurred|encountered|see|logs?|above|for|details|result|after|in|seconds?|s|the|an?|non|zero|fatal"
    "|unable|could|not|to|complete|finish|sync|copy|échec|échouée?|erreurs?|terminée?|avec|sauvegarde|de|du|des|la|le"
)
# What a tool prints after the cause: that it gave up, a hint, or where its log is.
_FOOTERS = (
    rf"^(?:[\w-]+: )?(?=.*[a-z] [a-z])(?:[\W\d]++|(?:{_CLOSING_WORDS})\b)++$",
    r"exit(?:ed|ing)? (?:with )?(?:a |non-zero |failure |error )*(?:exit )?(?:code|status)\b.{0,40}$",
    r"(?:returned|failed with) (?:a )?(?:non-zero )?(?:\d+ )?(?:exit (?:code|status)|status|code:)[ \d.]*$",
    r"(?:previous|preceding|above) errors?|see (?:above|previous)|not recoverable|\d+ errors? (?:generated|found)",
    r"(?:^|: |\] |(?-i:[A-Z]{5}) )(?:the )?(?:build|job|task|command|script|process|step|run|sync|backup|deploy\w*)"
    r" (?:has )?(?:failed|aborted)(?:[.!:]*$| in \d)",
    r"^(?:fatal: |error: )?(?:aborting|aborted|exiting|giving up|failed|terminated|compilation terminated)[.!]*$",
    r"^g?make(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting)|Leaving|Entering|Target .* not remade)",
    r"^npm (?:error|ERR!)(?:$| (?:code|errno|syscall|path|command|workspace|location|signal|A complete log)\b| +/)",
    r"^(?:fatal|error): (?:could not read from remote|the remote end hung up|failed to push some|could not compile)",
    r"^rsync(?: error: |: connection unexpectedly closed)|^fatal: (?:early EOF|.*index-pack)|^fetch-pack: unexpected",
    r"^\[ERROR\](?:$| (?:->|\[Help|To see|Re-run|For more|After correcting| +mvn))|^BUILD FAIL|^\* (?:Try|Get more)",
    r"^E: Sub-process|^Errors were encountered while|^dpkg: error processing|returned error exit status",
    r"current transaction is aborted|^ ?ELIFECYCLE|^Node\.js v\d|^\(Use `node|^\(Background on this error",
    r"^\W*(?:hint|note|help|info|usage|detail|context|statement|line \d+) ?:",
    r"^\W*(?:please|try|see|run|visit|is the server|for more|and the repository)\b",
    r"^\s+\w+: .*[^:]$|^\S+:\d+:in [`']|^\s+(?:at|from) |^\W*$",
)
_FOOTER = re.compile("|".join(_FOOTERS), re.IGNORECASE)


class Weight(IntEnum):
    """How likely a line is to be the cause."""

    FOOTER = 0
    # It has a level below error.
    CHATTER = 1
    PLAIN = 2
    WORDS_OF_A_FAULT = 3
    ERROR = 4


def weight_of(line: str) -> Weight:
    if entry := read_entry(line):
        if entry.level:
            return Weight.ERROR if entry.is_error else Weight.CHATTER
        line = entry.text
    line = line[:_LONGEST_READ]
    if _FOOTER.search(line):
        return Weight.FOOTER
    if EXCEPTION.match(line):
        return Weight.ERROR
    line = _NO_FAULT.sub("", line)
    if level := _LEVEL.search(line, 0, _LEVEL_WITHIN):
        return Weight.ERROR if level["grave"] else Weight.CHATTER
    if not _FAULT.search(line):
        return Weight.PLAIN
    return Weight.ERROR if _TOOL.match(line) else Weight.WORDS_OF_A_FAULT


def says_what_went_wrong(line: str) -> bool:
    return bool(_SAYS_WHAT.search(line, 0, _LONGEST_READ))


def only_gives_up(line: str) -> bool:
    """Such as "ERROR Worker crashed, exiting", which a program prints after the trace that says why."""
    return bool(_GIVES_UP.search(line[:_LONGEST_READ])) and not says_what_went_wrong(line)


def weightiest(lines: Sequence[str]) -> tuple[int, Weight]:
    """The place of the last of the lines that weigh most."""
    found, most = max(0, len(lines) - 1), Weight.FOOTER
    is_script_failure = any(line.startswith(_NPM) and "lifecycle" in line.lower() for line in lines)
    for index in reversed(range(len(lines))):
        is_npm = lines[index].startswith(_NPM)
        if most == Weight.ERROR and not (is_npm and lines[found].startswith(_NPM)):
            break
        if is_npm and is_script_failure:
            continue
        weight = weight_of(lines[index])
        # npm names the cause first, and marks its advice as errors too.
        if weight > most or weight == Weight.ERROR:
            found, most = index, weight
    return found, most


def first_line(text: str) -> str:
    """The start of a text, as one line and without what a logger put before it."""
    first, _, rest = text.lstrip().partition("\n")
    # "Command failed:" or a lone "{" says nothing without what follows.
    if first.rstrip().endswith((":", "{", "[")):
        first += " " + rest[:_LONGEST_READ]
    return one_line(first[:_LONGEST_READ])


def the_point(text: str) -> str:
    """Of an exception's text. One that wraps a command says that it failed, and quotes the reason further down."""
    lines = text.strip().split("\n")
    if len(lines) > 1 and re.search(r"(?i)command failed|failed with", lines[0]):
        index, weight = weightiest(lines[1:])
        if weight >= Weight.PLAIN:
            text = "\n".join(lines[index + 1 :])
    elif "validation error" in lines[0]:
        # pydantic counts its errors, then gives each one's field and its reason.
        text = f"{lines[0]}: {' '.join(lines[1:3])}"
    line = first_line(text)
    return _PACKAGE.sub("", _BEFORE_THE_POINT.sub("", line)) or line


def chained(first: str, second: str) -> str:
    """Two links of a chain in one line. The second is left out if it adds nothing."""
    words = second.partition(": ")[2] or second
    if not second or words in first:
        return first
    return f"{clip(first, _LONGEST_LINK)} — {second}"
