"""What the templates cannot do by themselves: times, bars, a notice's text and French spacing."""

import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from babel import Locale
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from notif_router.locale import LANGUAGES
from notif_router.model.posts.notice import Block, Span
from notif_router.notices.words import Words
from notif_router.operations import Verbatim
from notif_router.support.display import web_address
from notif_router.support.phrases import Phrase
from notif_router.transports import markdown
from notif_workers.web.address import COMMAND

LANGUAGES_BY_THEIR_OWN_NAMES = {code: str(Locale.parse(code).language_name).capitalize() for code in LANGUAGES}
_FRENCH_SPACE = re.compile(
    r"(?P<kept><(?P<tag>pre|code|textarea)\b.*?</(?P=tag)>|<[^>]*>)| (?=[:;!?][\s<]|»)|(?<=«) ", re.DOTALL
)


@cache
def _renderer() -> Callable[[str], str]:
    from markdown_it import MarkdownIt

    class PostMarkdown(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return web_address(url) is not None

    return PostMarkdown("commonmark", {"html": False, "breaks": True}).enable("table").disable("image").render


def blocks(of_notice: Sequence[Block]) -> Markup:
    return Markup(_renderer()(markdown.of_blocks(of_notice)))


def span(of_notice: Span) -> Markup:
    return Markup(_renderer()(markdown.of_span(of_notice)))


@pass_context
def in_the_readers_language(context: Context, value: object) -> object:
    """Whatever a template prints goes through this."""
    said = value.said if isinstance(value, Verbatim) else value
    return context["words"].show(said) if isinstance(said, Phrase) else value


@pass_context
def with_code(context: Context, said: str) -> Markup:
    """A sentence written for the terminal, whose commands stand in backticks."""
    text = str(in_the_readers_language(context, said))
    if not text.startswith("inc-"):
        text = text[:1].upper() + text[1:]
    # The command may be a path on the server, which is not for the reader of a link.
    if context.get("is_logged_in"):
        text = text.replace("`notif-router ", f"`{COMMAND} ")
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def with_french_spacing(html: str) -> str:
    """Keep a sign such as ":" on the line of its word. What a reader may copy or send back is left as it is."""
    return _FRENCH_SPACE.sub(lambda found: found["kept"] or "\u00a0", html)


class Bar(NamedTuple):
    """In a box of 100 by 100, from its top left."""

    x: float
    y: float
    width: float
    height: float


def bars(values: Sequence[float | None], top: float | None = None) -> list[Bar]:
    """A value above zero is always tall enough to see."""
    top, step = top or max((value or 0 for value in values), default=0) or 1, 100 / max(1, len(values))
    heights = [max(4, 100 * value / top) if value else 0 for value in values]
    return [
        Bar(round(step * (at + 0.1), 2), round(100 - it, 1), round(step * 0.8, 2), round(it, 1))
        for at, it in enumerate(heights)
    ]


class Clock:
    def __init__(self, words: Words) -> None:
        self._words = words
        self._now = time.time()

    def at(self, iso: str) -> str:
        return self._words.time(datetime.fromisoformat(iso).timestamp(), self._now)

    def short(self, iso: str) -> str:
        local = datetime.fromisoformat(iso).astimezone(self._words.zone)
        return f"{self._words.date(local)} {local:%H:%M}"

    def age(self, iso: str) -> str:
        return " ".join(self._words.duration(self._now - datetime.fromisoformat(iso).timestamp()).split()[:2])
