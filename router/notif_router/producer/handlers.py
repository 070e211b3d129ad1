"""Report an exception that escapes a workflow or an RQ job."""

import contextlib
import functools
import inspect
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple, Self, TypeVar, cast

from notif_router import settings
from notif_router.producer import api
from notif_router.producer.reported import mark_reported, was_reported
from notif_router.support.phrases import Phrase
from notif_router.support.swallow import swallow

F = TypeVar("F", bound=Callable[..., Any])


class _Run(NamedTuple):
    since: float
    mode: str


# The handlers that are open in this thread or task, outermost first.
_runs: ContextVar[tuple[_Run, ...]] = ContextVar("notif_router_runs", default=())


class error_handler:
    """Emit one `workflow_error` for an exception that escapes, then let it go on.

    A decorator and a context manager, sync or async. Quiet for `mode="manual"`, which the handlers inside it
    inherit, and for Ctrl-C, cancellation and exit 0.
    """

    def __init__(
        self,
        workflow: str,
        *,
        source: str | None = None,
        mode: str | None = None,
        fields: Mapping[str, object] | None = None,
    ) -> None:
        if callable(workflow):
            raise TypeError('error_handler takes the workflow\'s name: write @error_handler("weekly_report")')
        self._mode = mode
        self._keywords: dict[str, Any] = {"workflow": workflow, "source": source, "fields": fields}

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
        _runs.set((*_runs.get(), self._start()))
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._report(error, self._end())

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        run = self._end()
        with swallow("reporting a workflow's error"):
            keywords = self._claim_alert(error, run)
            if keywords:
                await api.emit_async("workflow_error", **keywords)

    @contextlib.contextmanager
    def _around_generator(self) -> Iterator[None]:
        """A suspended generator must not lend its mode to its caller, so it is left off the stack."""
        run = self._start()
        try:
            yield
        except BaseException as error:
            self._report(error, run)
            raise

    def _start(self) -> _Run:
        outer = current_mode() or settings.setting("ROUTER_MODE")
        return _Run(time.monotonic(), str(self._mode or outer or "production").strip().lower())

    def _end(self) -> _Run:
        *outer, run = _runs.get() or (self._start(),)
        _runs.set(tuple(outer))
        return run

    def _report(self, error: BaseException | None, run: _Run) -> None:
        with swallow("reporting a workflow's error"):
            keywords = self._claim_alert(error, run)
            if keywords:
                api.emit("workflow_error", **keywords)

    def _claim_alert(self, error: BaseException | None, run: _Run) -> dict[str, Any] | None:
        """Mark the error as reported, and give the keywords for `emit`. None if no alert is due."""
        if error is None or run.mode == "manual" or not is_failure(error) or was_reported(error, run.since):
            return None
        mark_reported(error)
        return self._keywords | {"error": error, "mode": run.mode}


def current_mode() -> str | None:
    runs = _runs.get()
    return runs[-1].mode if runs else None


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
