"""Everything on one machine: a private Redis, and a process for each role."""

import contextlib
import importlib
import os
import time
from collections.abc import Iterator, Mapping
from functools import partial

import redis
import structlog

from notif_router import settings
from notif_router.model.finding import Finding
from notif_router.notices.words import Words
from notif_router.pipeline.router import prepare_records
from notif_router.routing import loading
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.migration.run import refuse_a_later_format
from notif_router.store.routing.source import RoutingSource
from notif_router.support import tokens
from notif_router.support.environment import Environment
from notif_router.support.phrases import Phrase
from notif_router.transports.choosing import has_any_setting
from notif_router.transports.mattermost.choosing import HOW_TO_SET_UP
from notif_workers import cli
from notif_workers.gateway import address as gateway_address
from notif_workers.gateway.configuration import saved_copy
from notif_workers.gateway.server import FINISH_WITHIN
from notif_workers.runtime import private_redis, redis_files
from notif_workers.runtime.last_start import note_start
from notif_workers.runtime.lifecycle import Stop
from notif_workers.runtime.supervisor import Child, sole_owner_of_home, stop_all
from notif_workers.runtime.witness import Witness
from notif_workers.watch.watches import follower_for
from notif_workers.web import address, login

log = structlog.get_logger()

_LOOK_EVERY = 0.5
_UNSAVED = "the disk is full, and the private Redis has stopped with data that it could not write. That data is lost."


def up(environment: Environment) -> None:
    stop = Stop()
    with sole_owner_of_home(), running_redis(environment.inherited, stop) as servers:
        if stop.requested:
            return
        table = _table_to_start_with()
        draws = not has_any_setting(table, environment.current())
        tokens.generate_missing(environment)
        note_start(environment)
        address.remember_port(environment.current(), address.listen_address(environment.current())[1])
        _greet(table, environment.current(), draws=draws)
        source, witness = RoutingSource(connection.connect(_LOOK_EVERY), saved_copy()), Witness("up")
        # These run only once the routing file asks for them.
        starters = [_start_watching, _start_the_gateway]
        with running_workers(environment.inherited, draws=draws) as workers:
            workers += start_web(environment.inherited) if address.is_installed() else []
            while not stop.requested:
                for start in list(starters):
                    if (started := start(source, environment.inherited)) is not None:
                        workers += started
                        starters.remove(start)
                _tend([*servers, *workers], witness)


def start_web(variables: Mapping[str, str]) -> list[Child]:
    return [Child("web", partial(cli.main, ["web"]), variables)]


def start_gateway(variables: Mapping[str, str], *, quiet: bool = False) -> list[Child]:
    command = ["gateway", *(["--quiet"] if quiet else [])]
    return [Child("gateway", partial(cli.main, command), variables, stop_within=FINISH_WITHIN + 15)]


def _start_watching(source: RoutingSource, variables: Mapping[str, str]) -> list[Child] | None:
    watches = source.watches()
    # Now, so that nothing is missed of what is written while the process starts.
    for watch in watches:
        follower_for(watch).skip_the_past()
    return [Child("watch", partial(cli.main, ["watch"]), variables)] if watches else None


def _start_the_gateway(source: RoutingSource, variables: Mapping[str, str]) -> list[Child] | None:
    table = source.table_or_none()
    if not (table and table.file.gateway and table.file.gateway.upstreams):
        return None
    if not gateway_address.is_installed():
        log.error("gateway_unavailable", cause=gateway_address.NEEDS_THE_EXTRA)
        return []
    return start_gateway(variables)


def redis_alone(environment: Environment) -> None:
    """For the Procfile. With ROUTER_REDIS_URL it only waits: honcho stops everything when one line ends."""
    stop = Stop()
    lock = contextlib.nullcontext() if settings.setting("ROUTER_REDIS_URL") else sole_owner_of_home()
    with lock, running_redis(environment.inherited, stop) as servers:
        log.info("redis" if servers else "redis_is_external", at=connection.redis_address())
        witness = Witness("up")
        while not stop.requested:
            _tend(servers, witness)
        # The workers were signalled at the same moment, and need Redis to record the post in hand.
        time.sleep(1.5 if servers else 0)


def _tend(children: list[Child], witness: Witness) -> None:
    for child in children:
        if pid := child.restart_if_ended():
            witness.note_death(pid)
    mend = Phrase("Read the log of `notif-router up`, which says why.")
    causes = [Phrase("the {role} process keeps restarting", role=it.name) for it in children if it.keeps_restarting]
    witness.tell(Finding(Phrase("workers"), cause, mend) for cause in causes)
    redis_files.sync(private_redis.folder())
    time.sleep(_LOOK_EVERY)


@contextlib.contextmanager
def running_redis(variables: Mapping[str, str], stop: Stop) -> Iterator[list[Child]]:
    if settings.setting("ROUTER_REDIS_URL"):
        yield []
        return
    command = private_redis.command()
    private_redis.prepare()
    for sentence in redis_files.mend_torn_ends(private_redis.folder()):
        log.warning("redis_file_mended", what=sentence)
        _say(sentence)
    redis_files.keep_a_reserve(private_redis.folder())
    server = Child("redis", partial(os.execv, command[0], command), variables, own_group=True)
    try:
        while not stop.requested and not _redis_answers():
            if server.has_ended:
                raise settings.SettingError(
                    Phrase("the private Redis did not start:\n{log}", log=private_redis.log_tail())
                )
            time.sleep(0.02)
        if not stop.requested:
            private_redis.refuse_one_that_is_too_old()
        yield [server]
    finally:
        is_saved = redis_files.save_before_stopping(private_redis.folder())
        stop_all([server])
        if not is_saved:
            log.error("redis_stopped_unsaved", cause=_UNSAVED)
    if not is_saved:
        raise settings.SettingError(_UNSAVED)


@contextlib.contextmanager
def running_workers(variables: Mapping[str, str], *, draws: bool, quiet: bool = False) -> Iterator[list[Child]]:
    _load_what_workers_share()
    worker = ["worker", *(["--quiet"] if quiet else [])]
    children: list[Child] = []
    try:
        for role, *options in (["route"], ["deliver", *(["--draw"] if draws else [])], ["record"]):
            children.append(Child(role, partial(cli.main, [*worker, role, *options]), variables))
        yield children
    finally:
        stop_all(children)


def _load_what_workers_share() -> None:
    """Before they are forked, so that there is one copy."""
    for module in ("route", "deliver", "record", "cli.running"):
        importlib.import_module(f"notif_workers.{module}")
    prepare_records()
    # This loads Babel's data.
    Words().number(0)


def _redis_answers() -> bool:
    with contextlib.suppress(redis.RedisError), connection.connect() as client:
        return bool(client.ping())
    return False


def _table_to_start_with() -> RoutingTable | None:
    """Raises RoutingFileError when the file is broken and there is no earlier good one."""
    client = connection.connect()
    source = RoutingSource(client)
    try:
        refuse_a_later_format(client)
    except redis.RedisError:
        return source.table_or_none()
    table = source.table()
    if source.error:
        _say(f"{source.error}\nThe routing file is broken, so the last good one stays in force.")
    return table


def _greet(table: RoutingTable | None, variables: Mapping[str, str], *, draws: bool) -> None:
    path = table.path if table else "unknown until Redis answers"
    if path == str(loading.PACKAGED_FILE):
        path += " (the packaged copy; `notif-router init` writes one of your own)"
    _say(f"Routing file: {path}\nRedis:        {connection.redis_address()}")
    _say(f"Console:      {login.link(variables) if address.is_installed() else 'none; it needs the `web` extra'}")
    if draws:
        _say(f"No Mattermost setting: alerts are drawn here, and posted nowhere.\n{HOW_TO_SET_UP}")
    _say(f'From another shell, try: {address.COMMAND} emit llm_error "HTTP 503 from the provider"')


def _say(text: str) -> None:
    print(text, flush=True)
