"""What the commands share: settings, `--json`, and errors as one clear line."""

from __future__ import annotations

import contextlib
import io
import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from notif_router import settings
from notif_router.support.display import json_for_a_terminal, printable
from notif_router.support.durations import parse_duration
from notif_router.support.environment import Environment

if TYPE_CHECKING:
    import redis

    from notif_router.notices.words import Words

_AS_JSON = "notif-router.json"
_LONG_LIST = 1000
_SUMMARY_WIDTH = 120
# Long enough for a worker that was killed to count as gone, and for its lease to end.
_WAIT_FOR_MIGRATION = 8

environment = cache(Environment)


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    context.meta[_AS_JSON] = value


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print JSON, for programs."
)


def report(data: Any, view: Callable[[Any], None], *, ok: bool = True) -> None:
    if click.get_current_context().meta.get(_AS_JSON):
        click.echo(_as_json(data))
    else:
        view(data)
    if not ok:
        sys.exit(1)


def _as_json(data: Any) -> str:
    if sys.stdout.isatty():
        return json_for_a_terminal(json.dumps(data, indent=2, ensure_ascii=False))
    # Python indents several times more slowly than it encodes, and a program has no use for the spaces.
    if isinstance(data, list) and len(data) > _LONG_LIST:
        return json.dumps(data, separators=(",", ":"), check_circular=False)
    return json.dumps(data, indent=2)


def report_in_words(
    data: Any, view: Callable[[Any, Words], None], *, ok: bool = True, words: Words | None = None
) -> None:
    """In the routing file's language and time zone. JSON keeps its times in UTC."""
    from notif_router.operations.language import translated, with_local_times, words_even_without_redis

    chosen = words or words_even_without_redis(client())
    report(translated(data, chosen), lambda data: view(with_local_times(data, chosen), chosen), ok=ok)


def shell_source() -> str:
    return settings.setting("ROUTER_SOURCE") or "shell"


def client() -> redis.Redis:
    from notif_router.store import connection

    return connection.connect()


def migrated_client() -> redis.Redis:
    """For a command that reads incidents. It may be the first thing that runs after an upgrade."""
    import redis

    from notif_router.limits import STORE_FORMAT
    from notif_router.store import connection, keys

    opened, give_up_at = client(), time.monotonic() + _WAIT_FOR_MIGRATION
    # The command itself says what is wrong with Redis.
    with contextlib.suppress(redis.RedisError):
        if opened.mget(keys.FORMAT, keys.MIGRATING) in ([None, None], [b"%d" % STORE_FORMAT, None]):
            return opened
        from notif_router.store.migration.run import migrate

        while waits_for := migrate(opened):
            if time.monotonic() > give_up_at:
                raise connection.FormatError(waits_for)
            time.sleep(0.25)
    return opened


# Older releases of click crash on `ParamType[float]`.
class _Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


DURATION = _Duration()


class Commands(click.Group):
    """Lists its commands by job, and shows a foreseen error as one line."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._jobs: dict[str, Sequence[click.Command]] = {}

    def add_job(self, heading: str, *commands: click.Command) -> None:
        self._jobs[heading] = commands
        for command in commands:
            self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, commands in self._jobs.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{it.name:{width}}", it.get_short_help_str(_SUMMARY_WIDTH)) for it in commands])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            environment()
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except Exception as error:
            # The foreseen classes are slow to import, so they are not named here. Any other exception goes on.
            message = _message_for(error)
            if message is None:
                raise
            message = _in_the_files_language(message)
            if ctx.meta.get(_AS_JSON):
                click.echo(json.dumps({"error": message}))
            raise click.ClickException(printable(message)) from None


def _in_the_files_language(message: str) -> str:
    from notif_router.operations.language import words_of_this_machine

    return words_of_this_machine().diagnosis(message)


def _message_for(error: Exception) -> str | None:
    import redis

    from notif_router.operations import OperationError
    from notif_router.routing.loading import RoutingFileError
    from notif_router.store import connection

    if isinstance(error, redis.RedisError):
        return f"{connection.describe(error)} at {connection.redis_address()}. Is `notif-router up` running?"
    known = settings.SettingError, OperationError, RoutingFileError, connection.FormatError
    return str(error) if isinstance(error, known) else None
