"""Find the secrets on a command line, whether it is a string, a printed list or a real list.

A short flag means nothing by itself: `-p` is a password to `mysql`, a port to `ssh`, and neither to `mkdir`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notif_router.masking.decoding import Span, View
from notif_router.masking.names import MASK, is_secret_key
from notif_router.masking.values import OPENING_QUOTE, closing_quote, find_end


class _Program(NamedTuple):
    name: re.Pattern[str]
    secret_flags: tuple[str, ...]
    # `mysql -p shop` asks for the password, and opens the database "shop".
    is_value_attached: bool = False
    # `docker login -p` takes a password, but `docker run -p` takes a port.
    subcommand: str = ""
    # The arguments from this word on belong to another program.
    last_words: tuple[str, ...] = ()


def _named(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{names})(?:\.exe)?(?![^\s\"'])")


_PROGRAMS = (
    _Program(_named(r"mysql[a-z_]{0,12}|mariadb(?:-[a-z]{1,12})?|mariabackup"), ("-p",), is_value_attached=True),
    _Program(_named("redis-cli|valkey-cli"), ("-a",)),
    _Program(_named("sshpass"), ("-p",), last_words=("ssh", "scp", "sftp", "rsync")),
    _Program(_named("docker|podman|buildah|skopeo|nerdctl|helm|oras|oc|az|cf"), ("-p",), subcommand="login"),
    _Program(_named("curl"), ("-u", "--user", "-U", "--proxy-user", "-b")),
    _Program(_named("mongo(?:sh|dump|restore|export|import)?"), ("-p",)),
    _Program(_named("sqlcmd"), ("-P",)),
    _Program(_named("ldap[a-z]{3,8}"), ("-w",)),
    _Program(_named("keytool"), ("-storepass", "-keypass")),
    _Program(_named("zip|unzip"), ("-P",)),
)
_USER_FLAGS = ("-u", "--user", "-U", "--proxy-user")
# In `docker run --name mysql -p3306:3306` and `find /var/lib/mysql -print`, the program's name is only an argument.
_NOT_A_PASSWORD = re.compile(r"-p(?:\d{2,5}:\d{2,5}|rint[0f]?|rune|erm|ath)")
_PORT_MAPPING = re.compile(r"(?:[\d.]{7,15}:)?\d{2,5}:\d{2,5}")
_CURL_CLUSTER = re.compile(r"-[fiIkLsSv]{1,8}[ub]")
_LONGEST_FLAG = 80

_NEXT_LIST_ITEM = re.compile(r"""["']?,\s{0,40}(?:(?=b?["'])|(?=\d)|\w{0,12}Path\()""")
_NEXT_WORD = re.compile(r"(?:[ \t]|\\\r?\n)++(?![|;&])")
_END_OF_WORD = re.compile(r"""[\s"']|</|;(?!\S)""")
_END_OF_NUMBER = re.compile(r"[,\])]")


def is_secret_flag(flag: str) -> bool:
    """True for a long flag that is followed by a secret, whatever the program is."""
    if not flag.startswith("--") or flag.startswith(("--no-", "--ask-", "--skip-", "--with-", "--use-")):
        return False
    return len(flag) <= _LONGEST_FLAG and "=" not in flag and is_secret_key(flag)


def secret_arguments(arguments: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The index of each argument that holds a secret, and the place in that argument where the secret starts."""
    for index in range(1, len(arguments)):
        if is_secret_flag(arguments[index - 1]) and not arguments[index].startswith("--"):
            yield index, 0
    file_names = [argument.rpartition("/")[2] for argument in arguments]
    for program in _PROGRAMS:
        for index, file_name in enumerate(file_names):
            if program.name.fullmatch(file_name):
                yield from _secrets_of(program, arguments, first=index + 1)
                break


def find_in_commands(view: View) -> Iterator[Span]:
    for program in _PROGRAMS:
        found = program.name.search(view.text)
        while found:
            spans = _read_arguments(view, found.end())
            arguments = [view.text[start:end] for start, end in spans]
            for index, offset in _secrets_of(program, arguments, first=0):
                start, end = spans[index]
                if not view.text.startswith(MASK, start + offset):
                    yield start + offset, end
            # Going on from the last argument keeps the time linear when a line names the program many times.
            position = found.end()
            if spans:
                position = spans[-1][0]
            found = program.name.search(view.text, position)


def _secrets_of(program: _Program, arguments: Sequence[str], first: int) -> Iterator[tuple[int, int]]:
    has_subcommand = not program.subcommand
    for index in range(first, len(arguments)):
        argument = arguments[index]
        if argument in program.last_words and arguments[index - 1] not in program.secret_flags:
            return
        if argument == program.subcommand:
            has_subcommand = True
        if not has_subcommand:
            continue
        previous = _last_flag(arguments[index - 1])
        follows_flag = index > first and previous in program.secret_flags
        if follows_flag and not program.is_value_attached and not argument.startswith("--"):
            flag, start = previous, 0
        else:
            flag = _leading_flag(argument)
            start = len(flag)
        if flag not in program.secret_flags or _NOT_A_PASSWORD.fullmatch(argument):
            continue
        secret_start = _start_of_secret(flag, argument, start)
        if secret_start is not None:
            yield index, secret_start


def _last_flag(argument: str) -> str:
    """In a cluster of curl's flags, such as `-sSu`, only the last takes a value."""
    if _CURL_CLUSTER.fullmatch(argument):
        return "-" + argument[-1]
    return argument


def _leading_flag(argument: str) -> str:
    """The flag at the start of `--user=…` or `-p…`."""
    if argument.startswith("--"):
        return argument.partition("=")[0]
    return argument[:2]


def _start_of_secret(flag: str, argument: str, start: int) -> int | None:
    """Where the secret starts in the value of `flag`, or None if this value holds none."""
    if start and argument.startswith(("=", "'", '"'), start):
        start += 1
    value = argument[start:]
    if not value or _PORT_MAPPING.fullmatch(value):
        return None
    if flag in _USER_FLAGS:
        user, colon, password = value.partition(":")
        if not colon:
            return None
        # Stripe and others take the key as the user's name, with an empty password.
        if not password:
            return start
        return start + len(user) + 1
    # Without an equals sign, the value of `curl -b` is the name of a file.
    if flag == "-b" and "=" not in value:
        return None
    return start


def _read_arguments(view: View, position: int) -> list[Span]:
    if _NEXT_LIST_ITEM.match(view.text, position):
        return list(_read_list_items(view, position))
    return list(_read_shell_words(view, position))


def _read_list_items(view: View, position: int) -> Iterator[Span]:
    gap = _NEXT_LIST_ITEM.match(view.text, position)
    while gap:
        quote = OPENING_QUOTE.match(view.text, gap.end())
        if quote:
            start, end = quote.end(), closing_quote(view, quote.end() - 1)
        else:
            start, end = gap.end(), find_end(view, gap.end(), _END_OF_NUMBER)
        yield start, end
        if view.text.startswith("),", end + 1):
            # This item was printed as PosixPath('…').
            end += 2
        gap = _NEXT_LIST_ITEM.match(view.text, end)


def _read_shell_words(view: View, position: int) -> Iterator[Span]:
    text = view.text
    # The program's own path may be in quotes.
    if text.startswith(('" -', "' -"), position):
        position += 1
    gap = _NEXT_WORD.match(text, position)
    while gap:
        start = gap.end()
        end = position = find_end(view, start, _END_OF_WORD)
        # A quote opens a word, or a value as in `-p'…'` and `--user='…'`. Any other quote closes the whole command.
        opens_value = end == start or text[end - 1] == "=" or (text[start] == "-" and end == start + 2)
        if opens_value and text.startswith(("'", '"'), end):
            if end == start:
                start += 1
            end = closing_quote(view, end)
            position = end + 1
        yield start, end
        gap = _NEXT_WORD.match(text, position)
