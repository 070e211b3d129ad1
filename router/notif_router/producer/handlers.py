"""Report a workflow's runs, and an exception that escapes one or an RQ job."""

import contextlib
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, Self, TypeVar, cast

from notif_router import settings
from notif_router.producer import api
from notif_router.producer.dispatch import dispatch, dispatch_runs
from notif_router.producer.envelope import Envelope, seal
from notif_router.producer.reported import mark_reported, was_reported
from notif_router.producer.runs.bursts import bursts
from notif_router.producer.runs.context import current_mode, open_runs
from notif_router.producer.runs.reports import schedule_of
from notif_router.producer.runs.run import Run
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

F = TypeVar("F", bound=Callable[..., Any])


# The fields that say which run it is.
_INHERITED = ("run_id", "url", "link", "execution_url")


class error_handler:
    """Report each run, and emit one `workflow_error` for an exception that escapes, then let it go on.

    A decorator and a context manager, sync or async. Quiet for `mode="manual"`, which the handlers inside it
    inherit, and for Ctrl-C, cancellation and exit 0. With `every` or `cron` the job is scheduled: a run that does
    not come is told, and a failure stays open until a later run succeeds.
    """

    def __init__(
        self,
        workflow: str,
        *,
        source: str | None = None,
        mode: str | None = None,
        fields: Mapping[str, object] | None = None,
        every: float | str | None = None,
        cron: str | None = None,
    ) -> None:
        if callable(workflow):
            raise TypeError('error_handler takes the workflow\'s name: write @error_handler("weekly_report")')
        self._mode = mode
        self._keywords: dict[str, Any] = {"workflow": workflow, "source": source, "fields": fields}
        self._schedule = schedule_of(every, cron)

    def __call__(self, function: F) -> F:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            async with self:
                return await function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Any:
            with self._around_generator():
                return (yield from function(*args, **kwargs))

        async def async_generator(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            with self._around_generator():
                async with contextlib.aclosing(function(*args, **kwargs)) as items:
                    async for item in items:
                        yield item

        kinds = (
            (inspect.iscoroutinefunction, coroutine),
            (inspect.isgeneratorfunction, generator),
            (inspect.isasyncgenfunction, async_generator),
        )
        wrapper: Any = plain
        for is_kind, candidate in kinds:
            # The second test is for an object that is called like a function.
            if is_kind(function) or is_kind(type(function).__call__):
                wrapper = candidate
                break
        return cast(F, functools.wraps(function)(wrapper))

    def __enter__(self) -> Self:
        self._enter(_now)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._finish(self._leave(), error)

    async def __aenter__(self) -> Self:
        self._enter(_in_a_thread)
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        run = self._leave()
        with swallow("reporting a run"):
            send = self._sender_of_the_end(run, error)
            sending = _in_a_thread(send)
            if sending and error:
                # Shielded, so that an alert raised by a task that is being cancelled still goes out.
                await sys.modules["asyncio"].shield(sending)

    @contextlib.contextmanager
    def _around_generator(self) -> Iterator[None]:
        """A suspended generator must not lend its run to its caller, so it is left off the stack."""
        run = self._start(_now)
        try:
            yield
        except BaseException as error:
            self._finish(run, error)
            raise
        self._finish(run, None)

    def _enter(self, call: Callable[[Callable[[], object]], object]) -> None:
        open_runs.set((*open_runs.get(), self._start(call)))

    def _leave(self) -> Run:
        *outer, run = open_runs.get() or (self._new_run(),)
        open_runs.set(tuple(outer))
        return run

    def _start(self, call: Callable[[Callable[[], object]], object]) -> Run:
        run = self._new_run()
        if self._schedule and run.mode != "manual":
            with swallow("reporting a run"):
                call(functools.partial(bursts.send, run.job, run.report("expect" if run.is_a_part else "start")))
        return run

    def _new_run(self) -> Run:
        mode = str(self._mode or current_mode() or settings.setting("ROUTER_MODE") or "production").strip().lower()
        terms: dict[str, object] = {"schedule": self._schedule} if self._schedule else {"trigger": "demand"}
        run = Run(self._keywords["workflow"] or "a workflow", self._keywords["source"], mode, terms)
        run.join_the_run_around(of_any_source=not self._keywords["source"])
        if isinstance(fields := self._keywords["fields"], dict):
            run.inherited = {name: fields[name] for name in _INHERITED if fields.get(name) is not None}
        return run

    def _finish(self, run: Run, error: BaseException | None) -> None:
        with swallow("reporting a run"):
            self._sender_of_the_end(run, error)()

    def _sender_of_the_end(self, run: Run, error: BaseException | None) -> Callable[[], object]:
        """All is sealed here, in the caller's own context, and only the wait for Redis is left."""
        has_failed = error is not None and is_failure(error)
        if run.mode == "manual" and (error or not self._schedule):
            return lambda: None
        if run.is_a_part and (error is None or not has_failed or was_reported(error, run.since)):
            return lambda: None
        if error is None or not has_failed:
            is_whole = error is None or isinstance(error, SystemExit)
            return functools.partial(bursts.send, run.job, run.report("ok" if is_whole else "stopped"))
        if was_reported(error, run.since):
            return functools.partial(_send, [], run.report("failed", run.last_failure()))
        mark_reported(error)
        arguments = self._keywords | {"event": "workflow_error", "error": error, "mode": run.mode}
        alert = seal(arguments, keep=run.marks | {"fails_its_run": True})
        for outer in open_runs.get():
            outer.events.append(alert)
        if run.is_a_part:
            return functools.partial(dispatch, [alert])
        return functools.partial(_send, [alert], run.report("failed", alert))


def _send(alerts: list[Envelope], report: Envelope) -> None:
    with swallow("reporting a run"):
        if alerts:
            dispatch(alerts)
        bursts.flush()
        dispatch_runs([report])


def _now(send: Callable[[], object]) -> None:
    send()


def _in_a_thread(send: Callable[[], object]) -> Any:
    """So that the event loop never waits for Redis. Gives a future, or None if it was done here."""
    try:
        return sys.modules["asyncio"].get_running_loop().run_in_executor(None, send)
    except (KeyError, RuntimeError):
        # There is no asyncio loop, or its executor has shut down.
        send()
        return None


def is_failure(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(is_failure, error.exceptions))
    if isinstance(error, SystemExit):
        return error.code not in (0, None)
    if _ends_a_command_on_purpose(error):
        return False
    # Ctrl-C, cancellation and a closed generator are not Exceptions.
    return isinstance(error, Exception)


def _ends_a_command_on_purpose(error: BaseException) -> bool:
    """click and Typer leave by exceptions. Since Typer 0.26, its classes are no longer click's."""
    for name in ("click.exceptions", "typer"):
        # A library that the program has not imported cannot have raised the error.
        library = sys.modules.get(name)
        if isinstance(error, getattr(library, "Abort", ())):
            return True
        if isinstance(error, getattr(library, "Exit", ())):
            return not getattr(error, "exit_code", 0)
    return False


def rq_exception_handler(job: Any, _kind: object, error: BaseException, _traceback: object) -> None:
    """For your own RQ workers. Reports a job's last failure, without its arguments."""
    with swallow("reporting a job's failure"):
        if not job.retries_left and is_failure(error) and not was_reported(error):
            mark_reported(error)
            api.emit("workflow_error", error=error, workflow=_function_of(job), queue=job.origin, job_id=job.id)


def rq_killed_handler(job: Any, *_: object) -> None:
    """For a worker's `work_horse_killed_handler`. Reports a job that is killed on its last try.

    Such a job raises nothing for `rq_exception_handler` to see.
    """
    with swallow("reporting a killed job"):
        if job.retries_left:
            return
        message = Phrase("The job's process was killed, perhaps for lack of memory")
        api.emit("workflow_error", message, workflow=_function_of(job), queue=job.origin, job_id=job.id)


def _function_of(job: Any) -> object:
    # RQ unpickles the job to find the name, which runs the host's code.
    with swallow("reading a job's name", foreign=True):
        return job.func_name
    return None
