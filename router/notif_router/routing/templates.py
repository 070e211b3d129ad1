"""Operators' templates: Jinja2's sandbox, less everything that could run long or grow large."""

import math
import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import lru_cache, wraps
from itertools import islice
from typing import Annotated, Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import AfterValidator, Field

from notif_router.model.events import as_text
from notif_router.routing.values import did_you_mean
from notif_router.support.phrases import Phrase, clip_foreign
from notif_router.support.swallow import swallow

VARIABLES = ("event", "message", "source", "severity", "error", "cause", "fields", "id", "count")

_LONGEST_RESULT = 64_000
_LONGEST_REASON = 200
_LONGEST_OPTION = 40
_MOST_ITERATIONS = 50
_LARGEST_OPERAND = 1e18
_MOST_SECONDS = 0.1
_cpu_time_limit: ContextVar[float] = ContextVar("template_cpu_time_limit", default=math.inf)
_NUMBER = re.compile(r"-?[0-9]{1,18}(?:\.[0-9]{1,18})?")
_FILTERS = (
    *("abs", "capitalize", "count", "d", "default", "dictsort", "first", "float", "int", "items", "last"),
    *("length", "lower", "max", "min", "sort", "string", "title", "trim", "truncate", "upper", "urlencode"),
)
_METHODS = (
    *("get", "items", "keys", "values", "lower", "upper", "title", "capitalize", "strip", "split"),
    *("splitlines", "startswith", "endswith"),
)
_ALLOWED_STATEMENTS = (nodes.Output, nodes.If, nodes.For)
# Around each value in the output, so that the caller can tell the event's text from the operator's.
_OPEN, _CLOSE = "\ue000", "\ue001"


class TemplateError(Exception):
    """The template does not suit this event."""


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "%"))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        left, right = _as_number(left), _as_number(right)
        if not all(isinstance(side, int | float) and abs(side) < _LARGEST_OPERAND for side in (left, right)):
            raise TemplateError(Phrase("{operator} takes numbers", operator=operator))
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A field named `items` or `values` wins over the method of that name.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _within_bounds(size: int) -> None:
    if size > _LONGEST_RESULT:
        raise TemplateError(Phrase("the result is too long"))


def _size_of(value: Any) -> int:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        return len(value) + sum(map(_size_of, value))
    return len(value) if isinstance(value, str) else 0


def _with_short_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a filter that goes through an option, such as a list of attributes, once for each item of its input."""

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        texts = [it for it in (*args, *kwargs.values()) if isinstance(it, str | list | tuple | dict)]
        if any(len(option) > _LONGEST_OPTION for option in texts[1:]):
            raise TemplateError(Phrase("an option is too long"))
        return function(*args, **kwargs)

    return checked


def _replace(value: Any, old: str, new: str) -> str:
    text = str(value)
    _within_bounds(len(text) + text.count(old) * len(new))
    return text.replace(old, new)


def _join(items: Iterable[Any], separator: str = "") -> str:
    texts = [as_text(item) for item in items]
    _within_bounds(len(texts) * len(separator))
    return separator.join(texts)


def _format(pattern: str, number: float) -> str:
    if len(pattern) > 8 or sum(char.isdigit() for char in pattern) > 3:
        raise TemplateError(Phrase('format takes a short pattern such as "%.2f"'))
    return pattern % (number if "s" in pattern else _as_number(number))


def _as_number(value: Any) -> Any:
    """A shell, a form or a log can only give "12.50" as text."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return float(value)
    return value


def _marked(value: Any) -> str:
    if isinstance(value, jinja2.Undefined):
        value = str(value)
    if value is None:
        text = ""
    elif callable(value):
        text = str(value)
    else:
        text = as_text(value)
    return _OPEN + text.replace(_OPEN, "").replace(_CLOSE, "") + _CLOSE


def _timed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Stop a template that has used up its time. Each filter or method is quick, so checking before each is enough."""

    @wraps(function)
    def timed(*args: Any, **kwargs: Any) -> Any:
        if time.thread_time() > _cpu_time_limit.get():
            raise TemplateError(Phrase("it takes too long"))
        for argument in (*args, *kwargs.values()):
            _within_bounds(_size_of(argument))
        result = function(*args, **kwargs)
        # Each of a few filters in a row can double a text, so what one gives is bounded too.
        _within_bounds(_size_of(result))
        return result

    return timed


def _make_sandbox() -> _Sandbox:
    sandbox = _Sandbox(undefined=jinja2.StrictUndefined, finalize=_marked, optimized=False)
    own: dict[str, Callable[..., Any]] = {
        "replace": _replace,
        "join": _join,
        "format": _format,
        "round": lambda number, digits=0: round(_as_number(number), max(-20, min(digits, 20))),
        "tojson": as_text,
        "joined": lambda items: "".join(map(str, items)),
        "first_turns": lambda items: list(islice(items, _MOST_ITERATIONS)),
    }
    filters = {name: sandbox.filters[name] for name in _FILTERS} | own
    filters |= {name: _with_short_options(filters[name]) for name in ("sort", "max", "min", "trim")}
    sandbox.filters = {name: _timed(function) for name, function in filters.items()}
    sandbox.call = _timed(sandbox.call)  # type: ignore[method-assign]
    sandbox.globals = {}
    return sandbox


_SANDBOX = _make_sandbox()


def render(source: str, context: Mapping[str, Any]) -> list[str]:
    """Pieces of text: at even places the operator's own, at odd places what came from the event."""
    try:
        template = _compile(source)
    except ValueError as error:
        raise TemplateError(clip_foreign(str(error), _LONGEST_REASON)) from None
    _cpu_time_limit.set(time.thread_time() + _MOST_SECONDS)
    output = ""
    with swallow("rendering a template", foreign=True) as rendering:
        for piece in template.generate(context):
            output += piece
            if len(output) > _LONGEST_RESULT:
                break
    if rendering.error is not None:
        reason = clip_foreign(str(rendering.error), _LONGEST_REASON)
        if field := reason.partition("'dict object' has no attribute ")[2]:
            reason = Phrase("the event has no field {name}", name=field)
        raise TemplateError(reason)
    return output.replace(_CLOSE, _OPEN).split(_OPEN)


@lru_cache(maxsize=1024)
def _compile(source: str) -> jinja2.Template:
    try:
        tree = _SANDBOX.parse(source.replace(_OPEN, "").replace(_CLOSE, ""))
        _refuse_unbounded(tree)
        # `[x] ~ ""` doubles the backslashes in x. As a filter it is bounded, also when Jinja works out a constant.
        for concat in list(tree.find_all(nodes.Concat)):
            concat.nodes = [nodes.Filter(nodes.List(concat.nodes), "joined", [], [], None, None)]
        tree.set_lineno(1).set_environment(_SANDBOX)
        for name in sorted(meta.find_undeclared_variables(tree) - set(VARIABLES)):
            hint = did_you_mean(name, VARIABLES, 0.75) or Phrase(' Did you mean "{name}"?', name=f"fields.{name}")
            raise ValueError(Phrase('bad template: unknown name "{name}".{mend}', name=name, mend=hint))
        for loop in tree.find_all(nodes.For):
            loop.iter = nodes.Filter(loop.iter, "first_turns", [], [], None, None, lineno=loop.lineno)
        return _SANDBOX.from_string(tree.set_environment(_SANDBOX))  # type: ignore[arg-type]
    except jinja2.TemplateSyntaxError as error:
        cause = str(error.message).rstrip(".")
        raise ValueError(Phrase("bad template: {why}. A value is written {{ fields.name }}.", why=cause)) from None
    except (RecursionError, SyntaxError):
        raise ValueError(Phrase("bad template: it is nested too deeply")) from None


def _refuse_unbounded(tree: nodes.Template) -> None:
    for node in tree.find_all(nodes.Node):
        if isinstance(node, nodes.Stmt) and not isinstance(node, _ALLOWED_STATEMENTS):
            raise ValueError(Phrase("bad template: only {% if %} and {% for %} may be used"))
        if isinstance(node, nodes.For) and (node.recursive or node.find(nodes.For)):
            raise ValueError(Phrase("bad template: a loop may not hold another loop"))
        if isinstance(node, nodes.Pow):
            raise ValueError(Phrase("bad template: ** may not be used"))
        if isinstance(node, nodes.Filter) and node.name not in _SANDBOX.filters:
            raise ValueError(
                Phrase(
                    'bad template: no filter "{name}".{mend}',
                    name=node.name,
                    mend=did_you_mean(node.name, _SANDBOX.filters),
                )
            )
        if isinstance(node, nodes.Call) and getattr(node.node, "attr", None) not in _METHODS:
            raise ValueError(
                Phrase("bad template: only these methods may be called: {methods}", methods=", ".join(_METHODS))
            )


def _checked(source: str) -> str:
    _compile(source)
    return source


Template = Annotated[str, Field(max_length=2000), AfterValidator(_checked)]
