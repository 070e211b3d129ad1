"""Draw a post in the terminal, much as Mattermost would show it."""

import sys
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from notif_router.mattermost.post import Post
from notif_router.mattermost.transport import DeliveryError

_WIDEST = 110


def draw(channel: str, message: str, attachment: dict[str, Any] | None) -> None:
    console = Console()
    parts: list[RenderableType] = [_markdown(message)] if message else []
    if attachment:
        fields = Table.grid(padding=(0, 2))
        fields.add_column(style="dim")
        fields.add_column(overflow="fold")
        for field in attachment["fields"]:
            fields.add_row(Text(field["title"]), _markdown(field["value"]))
        parts += [Text(attachment["title"], style="bold"), _markdown(attachment["text"])]
        parts += [*([fields] if attachment["fields"] else []), Text(attachment["footer"], style="dim")]
    colour = attachment["color"] if attachment else "none"
    width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    console.width = width
    console.print(Panel(Group(*parts), title=Text(f"~{channel}"), title_align="left", border_style=colour))


def _markdown(text: str) -> Markdown:
    return Markdown(text, code_theme="ansi_dark", hyperlinks=False)


class Terminal:
    """Stands in for a channel while there is no Mattermost setting."""

    def __init__(self, channel: str) -> None:
        self._channel = channel

    def send(self, post: Post, *, key: str, root_id: str | None = None) -> None:
        try:
            draw(self._channel, post.message, post.attachment)
            sys.stdout.flush()
        except (OSError, SystemExit):
            raise DeliveryError("the terminal is gone", "Give a Mattermost setting.", blocked=True) from None

    def check(self) -> str:
        return "alerts are drawn in the terminal"
