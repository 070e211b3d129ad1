"""Draw a notice in the terminal."""

import sys

from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from notif_router.model.posts.notice import Notice
from notif_router.model.posts.transport import DeliveryError, Transport
from notif_router.support.phrases import Phrase
from notif_router.transports import markdown
from notif_router.transports.colours import colour_of

_WIDEST = 110
_LONGEST_MESSAGE = 15_000
_LONGEST_TITLE = 240
_LONGEST_LABEL = 40


class Terminal(Transport):
    name = Phrase("the terminal")
    is_stand_in = True

    def __init__(self, channel: str) -> None:
        self._channel = channel

    def send(self, notice: Notice, *, key: str, root_id: str | None = None, minimal: bool = False) -> None:
        try:
            draw(self._channel, notice)
            sys.stdout.flush()
        # rich answers a broken pipe by exiting.
        except (OSError, SystemExit):
            raise DeliveryError(
                Phrase("the terminal is gone"), Phrase("Give a Mattermost setting."), blocked=True
            ) from None

    def check(self) -> str:
        return Phrase("alerts are drawn in the terminal")


def draw(channel: str, notice: Notice) -> None:
    console = Console()
    console.width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    if notice.markdown is None:
        content, colour = Group(*_parts(notice)), colour_of(notice)
    else:
        content, colour = Group(_rendered(markdown.tamed(notice.markdown, _LONGEST_MESSAGE))), "none"
    console.print(Panel(content, title=Text(f"~{channel}"), title_align="left", border_style=colour))


def _parts(notice: Notice) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if notice.mentions:
        parts.append(Text(" ".join(notice.mentions)))
    parts.append(Text(markdown.plain(notice.title, _LONGEST_TITLE), style="bold"))
    parts.append(_rendered(markdown.of_blocks(notice.blocks)))
    if notice.fields:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="dim")
        grid.add_column(overflow="fold")
        for label, value in notice.fields:
            grid.add_row(Text(markdown.plain(label, _LONGEST_LABEL)), _rendered(markdown.of_span(value)))
        parts.append(grid)
    parts.append(Text(notice.footer, style="dim"))
    return parts


def _rendered(text: str) -> Markdown:
    return Markdown(text, code_theme="ansi_dark", hyperlinks=False)
