"""Do what someone has asked of the bot, and say what it is to reply."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import redis

from notif_router.limits import HOUR
from notif_router.model.posts.heard import Heard, OurPost
from notif_router.model.posts.notice import Link, Notice, Paragraph
from notif_router.model.rule import WHOLE_CHANNEL
from notif_router.notices.words import Words
from notif_router.operations.incidents.answering import Action, Answer, answer_post
from notif_router.operations.incidents.commands import RefusedCommandError
from notif_router.operations.people import open_incidents
from notif_router.operations.people.wishes import Wish, time_and_reason, wish_in
from notif_router.routing.table import RoutingTable
from notif_router.store import connection
from notif_router.store.lookup.records import Records
from notif_router.support.phrases import Phrase
from notif_router.transports.markdown import code_span

_ABOUT_A_THREAD = re.compile(r"(?P<incident>inc-\w+)\.(?P<episode>\d+\.[0-9a-f]+)\b")
_HELP = (
    Phrase("Under an incident's post, react with 👀 to take it or ✅ to resolve it. Or reply:"),
    Phrase("- `@{bot} ack`, to take it"),
    Phrase("- `@{bot} resolve`, and what fixed it"),
    Phrase("- `@{bot} snooze 2h`, or `monday`, to be reminded then"),
    Phrase("- `@{bot} mute`, for a harmless fault, until it gets worse"),
    Phrase("- `@{bot} note` and a text, which is shown when the fault returns"),
    Phrase("- Anywhere: `@{bot} open`, or `on-call`. In a direct message: `login`."),
)


@dataclass(frozen=True)
class Conversation:
    client: redis.Redis
    table: RoutingTable
    channel: str
    bot_name: str
    # When the channel was last read. What is heard now was said since.
    polled_at: float
    login_link: Callable[[str], str]

    @property
    def _words(self) -> Words:
        return Words.of(self.table.file)

    def reply_to(self, heard: Heard, person: str) -> Notice | None:
        """None when the incident's own post shows what was done. Raises OperationError if it must be tried again."""
        wish = wish_in(heard.text)
        match wish.verb:
            case "help":
                return self._text(*(line.given(bot=self.bot_name) for line in _HELP))
            case "open":
                return self._open()
            case "on-call":
                return self._on_call()
            case "login":
                return self._login(person)
        try:
            self._act(wish, heard, person)
        except RefusedCommandError as refusal:
            return self._text(refusal.args[0])
        return None

    def _act(self, wish: Wish, heard: Heard, person: str) -> None:
        about = _ABOUT_A_THREAD.match(heard.under.key) if heard.under else None
        if heard.is_a_reaction and not about:
            # A tick under the news of a sale is only a tick.
            return
        if not (about and heard.under):
            mend = Phrase("That works under the post of one incident. `@{bot} open` lists them.", bot=self.bot_name)
            raise RefusedCommandError(mend)
        said_at = self._on_our_clock(heard, heard.under)
        mention = "" if f"@{person}" in WHOLE_CHANNEL or self.table.on_call.is_a_rota(f"@{person}") else f"@{person}"
        seconds, text = self._length(wish)
        answer = Answer(heard.id, cast(Action, wish.verb), person, text, seconds, said_at, mention, self.channel)
        answer_post(self.client, about["incident"], about["episode"], answer)

    def _length(self, wish: Wish) -> tuple[float | None, str]:
        """With the rest of the text."""
        if wish.verb not in ("snooze", "mute"):
            return None, wish.text
        now = connection.now(self.client)
        with contextlib.suppress(ValueError):
            until, reason = time_and_reason(wish.text, self._words.zone, now)
            return until - now, reason
        if wish.verb == "mute":
            return None, wish.text
        if wish.text:
            raise RefusedCommandError(Phrase("Until when? Say `2h`, `monday`, `tomorrow 14:00` or `2027-01-31`."))
        return HOUR, ""

    def _on_our_clock(self, heard: Heard, post: OurPost) -> float:
        """The post has a time on both clocks. 0 where ours is no longer known."""
        progress, _, _ = Records(self.client).delivery(post.key.partition("#")[0])
        posted_at = next((it.at for it in progress.attempts if it.post_id == post.id), None) if progress else None
        return max(self.polled_at, posted_at + heard.at - post.at) if posted_at else 0

    def _open(self) -> Notice:
        here = [thread for thread in Records(self.client).live_threads() if self.channel in thread.channels]
        return self._text(*open_incidents.as_markdown(self.client, here, self._words) or [Phrase("Nothing is open.")])

    def _on_call(self) -> Notice:
        now, lines = connection.now(self.client), []
        for name in self.table.file.on_call:
            duty = self.table.on_call.duty(name, now)
            values = {"rota": code_span(name), "person": code_span(duty.person), "next": code_span(duty.next_person)}
            until = self._words.time(duty.until, now)
            lines.append(Phrase("{rota}: {person}, until {until}. Next: {next}.", until=until, **values))
        return self._text(*lines or [Phrase('The routing file has no rota under "on_call".')])

    def _login(self, person: str) -> Notice:
        if self.channel != f"@{person}":
            return self._text(Phrase("Send `login` to me in a direct message."))
        if person not in self.table.file.operators:
            return self._text(Phrase('You are not among the routing file\'s "operators".'))
        # Mattermost opens a link in a plain message to preview it, which would use it up.
        link = Link(self._words("Open the console"), self.login_link(person))
        return Notice(self._words("This link works once, for ten minutes"), blocks=(Paragraph((link,)),))

    def _text(self, *lines: str) -> Notice:
        return Notice(markdown="\n".join(map(self._words.show, lines)))
